// Draws each .map from its data-view (see maps.py). With no tiles, a graticule and the catalogue's places give bearings.

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Leaflet takes a string for HTML.
const asText = (text) => Object.assign(document.createElement("span"), { textContent: text });
const STEPS = [30, 10, 5, 2, 1, 0.5, 0.2, 0.1, 0.05, 0.02, 0.01, 0.005, 0.002, 0.001, 0.0005];
const MOST_NAMES = 24;

function label(at, text, className) {
  return L.marker(at, { icon: L.divIcon({ className, html: asText(text), iconSize: [0, 0] }), interactive: false, keyboard: false });
}

function drawGraticule(map, layer) {
  const bounds = map.getBounds();
  const [south, west, north, east] = [bounds.getSouth(), bounds.getWest(), bounds.getNorth(), bounds.getEast()];
  const each = (low, high, draw) => {
    const step = STEPS.find((one) => (high - low) / one >= 2.5) ?? STEPS.at(-1);
    for (let n = Math.ceil(low / step); n * step < high; n++) draw(n * step, `${Number((n * step).toFixed(4))}°`);
  };
  const line = (...ends) => L.polyline(ends, { color: colour("line"), weight: 1, interactive: false }).addTo(layer).bringToBack();
  each(south, north, (lat, text) => line([lat, west], [lat, east]) && label([lat, east], text, "degrees lat").addTo(layer));
  each(west, east, (lon, text) => line([south, lon], [north, lon]) && label([north, lon], text, "degrees").addTo(layer));
}

// As many names as fit without touching each other or a mark.
function drawNames(map, layer, places, marks) {
  const shown = (list) => list.filter(([lat, lon]) => map.getBounds().contains([lat, lon]));
  const pixel = ([lat, lon]) => map.latLngToContainerPoint([lat, lon]);
  const taken = shown(marks).slice(0, 200).map(pixel);
  let count = 0;
  for (const place of shown(places)) {
    const at = pixel(place);
    if (at.y < 24 || at.x > map.getSize().x - 150 || taken.some((other) => Math.abs(other.x - at.x) < 125 && Math.abs(other.y - at.y) < 28)) continue;
    label(place.slice(0, 2), place[2], "place").addTo(layer);
    taken.push(at);
    if (++count === MOST_NAMES) break;
  }
}

function drawMarks(map, marks) {
  for (const [lat, lon, text, tone, link, number] of marks) {
    const mark = number
      ? L.marker([lat, lon], { icon: L.divIcon({ className: `pin ${tone}`, html: asText(number), iconSize: [22, 22] }), zIndexOffset: 1000 - number, keyboard: false })
      : L.circleMarker([lat, lon], { radius: marks.length > 300 ? 4 : 8, color: colour("card"), weight: 1.5, fillColor: colour(`${tone}-fill`), fillOpacity: 1 });
    mark.bindTooltip(() => asText(text), { permanent: Boolean(link) && marks.length <= 25, direction: "top", offset: [0, -8] }).addTo(map);
    if (link) mark.on("click", () => location.assign(link));
  }
}

// A click, or Enter for the middle of the map, fills the field.
function pickInto(map, field, start) {
  const here = L.marker([0, 0], { icon: L.divIcon({ className: "here", iconSize: [18, 18] }), interactive: false, keyboard: false, zIndexOffset: 2000 });
  const choose = (at) => {
    if (field.matches(":disabled")) return;
    field.value = `${at.wrap().lat.toFixed(5)}, ${at.wrap().lng.toFixed(5)}`;
    here.setLatLng(at).addTo(map);
    if ("submits" in field.dataset) field.form.requestSubmit();
  };
  if (start) here.setLatLng(start).addTo(map);
  map.on("click", (event) => choose(event.latlng));
  map.on("keypress", ({ originalEvent: key }) => key.key === "Enter" && key.target === map.getContainer() && choose(map.getCenter()));
}

function draw(element) {
  const view = JSON.parse(element.dataset.view);
  const tiles = JSON.parse(element.dataset.tiles);
  const map = L.map(element, { preferCanvas: true, attributionControl: false, scrollWheelZoom: false, zoomSnap: 0.25, maxZoom: 19 });
  map.on("focus", () => map.scrollWheelZoom.enable()).on("blur", () => map.scrollWheelZoom.disable());
  const field = view.pick && document.getElementById(view.pick);
  const typed = field?.value.split(/[,;\s]+/).map(parseFloat);
  const start = view.here ?? (typed?.length === 2 && typed.every(Number.isFinite) ? typed : null);

  const subject = [...view.marks.map((mark) => mark.slice(0, 2)), ...view.cells.flatMap(([b]) => [b.slice(0, 2), b.slice(2)]), ...(start ? [start] : [])];
  const framed = subject.length ? subject : view.landmarks.map((place) => place.slice(0, 2));
  if (framed.length) map.fitBounds(framed, { padding: [36, 36], maxZoom: subject.length > 1 ? 17 : 15 });
  else map.setView([30, 0], 1);

  for (const [lat, lon, title] of view.landmarks) {
    L.circleMarker([lat, lon], { radius: 2.5, stroke: false, fillColor: colour("muted"), fillOpacity: 0.55 }).bindTooltip(() => asText(title)).addTo(map);
  }
  for (const [b, heat, text, link] of view.cells) {
    L.rectangle([b.slice(0, 2), b.slice(2)], { stroke: false, fillColor: colour("accent"), fillOpacity: 0.08 + 0.85 * heat })
      .bindTooltip(() => asText(text)).on("click", () => location.assign(link)).addTo(map);
  }
  drawMarks(map, view.marks);
  if (field) pickInto(map, field, start);
  L.control.scale({ imperial: false }).addTo(map);

  if (tiles.url) {
    L.control.attribution({ prefix: false }).addAttribution(asText(tiles.credit).innerHTML).addTo(map);
    L.tileLayer(tiles.url, { maxZoom: 19, referrerPolicy: "origin" }).addTo(map);
    return;
  }
  const bearings = L.layerGroup().addTo(map);
  const redraw = () => {
    drawGraticule(map, bearings.clearLayers());
    if (!view.cells.length) drawNames(map, bearings, view.landmarks, start ? [start, ...view.marks] : view.marks);
  };
  map.on("moveend", redraw);
  redraw();
}

document.querySelectorAll(".map").forEach(draw);
