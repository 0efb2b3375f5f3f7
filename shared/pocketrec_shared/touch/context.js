// The context in use, and the sheet in which the person overrules it.

import { button, field, fill, form, h, select } from "./dom.js";
import { icon } from "./icons.js";
import { attempt, closeSheets, sheet } from "./overlays.js";
import { capital, label, parsePosition, plain, position } from "./words.js";

/** The built-in names: the words for each, and its usual values. */
const NAMES = {
  daypart: ["Time of day", "morning midday afternoon evening night"],
  weekday: ["Day", "monday tuesday wednesday thursday friday saturday sunday"],
  place: ["Place", "home work street"],
  activity: ["Activity", "still walking cycling driving"],
  network: ["Network", ""],
  device: ["Device", ""],
  app_class: ["Apps in use", "conversational real-time non-real-time interactive"],
  month: ["Month", "january february march april may june july august september october november december"],
};
const ALWAYS_ASKED = ["daypart", "weekday", "place", "activity"];
/** The clock always says these, so they cannot be left out. */
const CLOCK = ["daypart", "weekday", "month"];
const PLACES = { home: "at home", work: "at work", street: "out and about" };
const AS_SENSED = "\n";

function summary(session) {
  const { place: sensedPlace, activity: sensedActivity, ...rest } = session.status.moment.context;
  const sensed = session.at ? rest : { ...rest, place: sensedPlace, activity: sensedActivity };
  const { weekday, daypart, place, activity } = { ...sensed, ...session.context };
  const own = Object.entries(session.context).filter(([name, value]) => value && !ALWAYS_ASKED.includes(name));
  return [
    `${capital(weekday)} ${daypart}`,
    PLACES[place] ?? place,
    activity !== "still" && activity,
    ...own.map(([name, value]) => `${plain(name)}: ${value}`),
    session.at ? `near ${position(session.at)}` : !session.position && "position unknown",
  ].filter(Boolean);
}

function choice(session, name) {
  const [words, usual] = NAMES[name] ?? [label(name), ""];
  const sensed = session.status.moment.context[name];
  const values = new Set(
    [...usual.split(" ").filter((value) => value !== sensed), session.context[name]].filter(Boolean),
  );
  const options = [
    [AS_SENSED, sensed ? label(sensed) : "Not known"],
    ...[...values].map((value) => [value, label(value)]),
    ...(sensed && !CLOCK.includes(name) ? [["", "Leave out"]] : []),
  ];
  return field(words, select(options, session.context[name] ?? AS_SENSED, { name: `context ${name}` }));
}

function open(session) {
  const { moment, kiosk } = session.status;
  const names = new Set([...ALWAYS_ASKED, ...Object.keys({ ...moment.context, ...session.context })]);
  const use = (at, context) => {
    Object.assign(session, { at, context });
    closeSheets();
    return session.onChange();
  };
  const submit = ({ at = "", name = "", value = "", ...choices }) => {
    const stated = Object.entries(choices).map(([key, chosen]) => [key.slice("context ".length), chosen]);
    if (Boolean(name.trim()) !== Boolean(value.trim())) throw new Error("Give both a name and a value, or neither.");
    if (name.trim()) stated.push([name.trim().toLowerCase(), value.trim()]);
    const context = Object.fromEntries(stated.filter(([, chosen]) => chosen !== AS_SENSED));
    return use(at.trim() ? parsePosition(at) : undefined, context);
  };
  const sensedAt = moment.at ? `${position(moment.at)} (sensed)` : "Latitude, longitude";
  sheet(
    "Here and now",
    h(
      "p.muted",
      "The list is made for this moment. Change what is wrong, or plan ahead. Opening hours follow the clock.",
    ),
    form(
      (values) => attempt(() => submit(values)),
      h(
        "div.pairs",
        [...(kiosk ? ALWAYS_ASKED : names)].map((name) => choice(session, name)),
      ),
      // What a visitor typed would reach the server, where it could name them.
      !kiosk && [
        field("Position", h("input", { name: "at", value: session.at?.join(", "), placeholder: sensedAt })),
        h(
          "div.pairs",
          field("Something else", h("input", { name: "name", placeholder: "weather", maxlength: 40 })),
          field("Its value", h("input", { name: "value", placeholder: "rain", maxlength: 40 })),
        ),
      ],
      h(
        "div.row.ends",
        button("", () => use(undefined, {}), "As sensed"),
        h("button.primary", "Use this"),
      ),
    ),
  );
}

/** Returns the button that names the context, and a function that brings it up to date. */
export function contextButton(session) {
  const element = button("moment", () => open(session), { "aria-haspopup": "dialog" });
  const update = () => {
    const changed = Boolean(session.at) || Object.keys(session.context).length > 0;
    element.classList.toggle("changed", changed);
    fill(element, icon("pin"), h("span", summary(session).join(" · ")), h("b", changed ? "Changed" : "Change"));
  };
  return { element, update };
}
