// What shapes a list: the category chips, and the sliders and limits.

import { button, chip, field, fill, h, select } from "./dom.js";
import { icon, tile } from "./icons.js";
import { closeSheets, sheet } from "./overlays.js";
import { CRITERIA, distance, label } from "./words.js";

const CHIPS = 8;
const STEPS = [
  [0, "Ignore"],
  [0.5, "Less"],
  [1, "Usual"],
  [2, "More"],
  [4, "Most"],
];
const RADII_KM = [0.5, 1, 2, 5, 10, 25];

/** Returns the row of chips, and a function that brings it up to date. */
export function interests(session) {
  const element = h("div.chips.scrolls", { role: "group", "aria-label": "What are you after?" });
  const ask = (name) => {
    closeSheets();
    session.interest = session.interest === name ? "" : name;
    session.onChange();
  };
  const chipFor = (name) => chip(label(name), session.interest === name, () => ask(name), tile(name));
  const update = () => {
    const names = session.status.release.categories.map(({ name }) => name);
    const first = names.slice(0, CHIPS);
    if (session.interest && !first.includes(session.interest)) first.unshift(session.interest);
    const all = () =>
      sheet("All categories", h("div.chips", names.toSorted((a, b) => a.localeCompare(b)).map(chipFor)));
    element.hidden = names.length === 0;
    fill(
      element,
      chip("Anything", !session.interest, () => ask("")),
      first.map(chipFor),
      names.length > CHIPS && button("chip", all, { "aria-haspopup": "dialog", "data-key": "all" }, "More…"),
    );
  };
  return { element, update };
}

function slider(session, name) {
  const [title, meaning] = CRITERIA[name];
  const said = h("span.step", { "aria-hidden": true });
  const input = h("input", { type: "range", min: 0, max: STEPS.length - 1, "aria-label": `${title}: ${meaning}` });
  input.addEventListener("input", () =>
    session.keep({ tilt: { ...session.kept.tilt, [name]: STEPS[input.value][0] } }),
  );
  const update = () => {
    const step = STEPS.findIndex(([factor]) => factor === (session.kept.tilt[name] ?? 1));
    input.value = step;
    input.style.setProperty("--share", step / (STEPS.length - 1));
    input.setAttribute("aria-valuetext", (said.textContent = STEPS[step][1]));
  };
  return { element: h("label.slider", { title: meaning }, h("span", title), input, said), update };
}

/** Returns the panel, the button that opens it on a narrow screen, and a function that brings both up to date. */
export function tuning(session) {
  const sliders = Object.keys(CRITERIA).map((name) => slider(session, name));
  const open = h("input", { type: "checkbox", onchange: () => session.keep({ openNow: open.checked }) });
  const radius = select([["", "Any distance"], ...RADII_KM.map((km) => [km, distance(km).replace(".0", "")])], "", {
    onchange: () => session.keep({ radiusKm: Number(radius.value) || null }),
  });
  const within = field("Within", radius);
  const reset = button("quiet", () => session.keep({ tilt: {}, radiusKm: null, openNow: true }), "Reset");
  const element = h(
    "section.panel.tuning",
    { id: "tuning", "aria-label": "What matters" },
    h("header", h("h2", "What matters"), reset),
    sliders.map((each) => each.element),
    h("div.row.limits", h("label.check", open, "Open now"), within),
  );
  const flip = () => toggle.setAttribute("aria-expanded", element.classList.toggle("opened"));
  const toggle = button("tune", flip, { "aria-expanded": false, "aria-controls": "tuning" }, icon("sliders"), "Tune");
  const update = () => {
    const { tilt, radiusKm, openNow } = session.kept;
    sliders.forEach((each) => each.update());
    open.checked = openNow;
    radius.value = radiusKm ?? "";
    within.hidden = !session.position;
    toggle.classList.toggle("changed", Boolean(radiusKm) || !openNow || Object.values(tilt).some((by) => by !== 1));
  };
  return { element, toggle, update };
}
