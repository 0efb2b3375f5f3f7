// The privacy settings: each sensor's level, the pause, and private zones.

import { button, field, form, h, select } from "./dom.js";
import { capital, distance, label, parsePosition, position } from "./words.js";
import { entries, entry } from "./yours.js";

const LEVELS = { off: "Off", local: "Device only", coarse: "Coarse", exact: "Exact" };
const ZONE_RADII_M = [100, 300, 1000, 3000];

export function privacy(session, { paused, sensors, zones }, changeSection) {
  const backend = session.backend.privacy;
  const change = (work, options) => changeSection(() => work().then(() => session.refresh()), options);

  const sensor = ({ name, level, levels }) => {
    const option = (each) => {
      const onchange = () => change(() => backend.setLevel(name, each));
      const input = h("input", { type: "radio", name, checked: each === level, "data-key": name + each, onchange });
      return h("label", input, h("span", LEVELS[each]));
    };
    return h(
      "fieldset",
      h("legend", label(name)),
      h("div.segments", Object.keys(levels).map(option)),
      h("p.muted", `Leaves this device: ${levels[level]}.`.replace("..", ".")),
    );
  };
  const pause = (words, minutes) =>
    button("", () => change(() => backend.pause(minutes)), { "data-key": "pause" }, words);
  const zone = ({ name, at, radius_m }) =>
    entry(
      name,
      capital(`within ${distance(radius_m / 1000)} of ${position(at)}`),
      button("", () => change(() => backend.removeZone(name)), { "aria-label": `Remove ${name}` }, "Remove"),
    );
  const addZone = async ({ name, at, radius }) =>
    backend.addZone({ name, at: parsePosition(at), radius_m: Number(radius) });
  const here = session.status.moment.at;

  return [
    h("p.muted", "Lists are made on this device. Your feedback goes to the server, with no more than you allow here."),
    paused
      ? h(
          "div.offer",
          h("p", h("b", "Sensing is paused.")),
          button("primary", () => change(() => backend.resume()), { "data-key": "pause" }, "Resume"),
        )
      : h("div.row.ends", pause("Pause for an hour", 60), pause("Pause sensing", null)),
    sensors.map(sensor),
    h("h3", "Private zones"),
    h("p.muted", "From inside a zone, nothing about your location leaves."),
    entries(zones.map(zone)),
    form(
      (values) => change(() => addZone(values), { typed: true }),
      h(
        "div.pairs",
        field("Name", h("input", { name: "name", required: true, maxlength: 60 })),
        field(
          "Radius",
          select(
            ZONE_RADII_M.map((m) => [m, distance(m / 1000)]),
            300,
            { name: "radius" },
          ),
        ),
      ),
      h(
        "div.row.inline",
        field(
          "Centre",
          h("input", { name: "at", required: true, value: here && position(here), placeholder: "Latitude, longitude" }),
        ),
        h("button", { "data-key": "add zone" }, "Add zone"),
      ),
    ),
  ];
}
