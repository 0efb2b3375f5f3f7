// What the person has said here, with a way to take each back.

import { button, fill, h, panel } from "./dom.js";
import { attempt } from "./overlays.js";
import { askStarterQuestions } from "./starter.js";
import { ago } from "./words.js";

const GROUPS = {
  like: "Liked",
  choose: "Chosen",
  rate: "Rated",
  dislike: "Disliked",
  never: "Never again",
  view: "Viewed",
};

/** A line of a panel: a name, what there is to say of it, and its buttons. */
export const entry = (name, note, ...buttons) =>
  h("li", h("div", h("b", { dir: "auto" }, name), note && h("span.muted", note)), buttons);

export const entries = (lines) => lines.length > 0 && h("ul.entries", lines);

export function yours(session) {
  const body = h("div.stack");
  const undoable = (title, note, undo) =>
    entry(
      title,
      note,
      button("", () => attempt(undo), { "aria-label": `Undo: ${title}` }, "Undo"),
    );

  function update() {
    const given = (action) =>
      session.history
        .filter((each) => each.action === action)
        .map(({ item, title, time_s }) => undoable(title, ago(time_s), () => session.undo(item, action)));
    const off = session.notNow.map(({ item, title }) =>
      undoable(title, "Back in a few hours", () => session.bringBack(item)),
    );
    const groups = [["Not now", off], ...Object.entries(GROUPS).map(([action, name]) => [name, given(action)])];
    const panels = groups.filter(([, lines]) => lines.length).map(([name, lines]) => panel(name, entries(lines)));
    const scope = session.status.kiosk ? "This screen forgets it when you leave." : "You can take it back here.";
    fill(
      body,
      h(
        "p.muted",
        `What you like, put off or rule out ${panels.length ? "shapes your list" : "will show here"}. ${scope}`,
      ),
      panels,
      h(
        "div.row",
        button("", () => askStarterQuestions(session), { "data-key": "start" }, "Answer the starter questions"),
      ),
    );
  }
  return { title: "Yours", children: body, update };
}
