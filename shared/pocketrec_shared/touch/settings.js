// The settings view. Each section loads by itself, so that privacy works while the server is out of reach.

import { button, fill, h, panel } from "./dom.js";
import { family, ownData } from "./family.js";
import { attempt, problem } from "./overlays.js";
import { privacy } from "./privacy.js";

/** `draw` gets what `load` gave, and a function that makes a change and then draws again. */
function section(title, load, draw) {
  const body = h("div.stack", h("p.muted", "Loading…"));
  async function show() {
    try {
      fill(body, draw(await load(), change));
    } catch (error) {
      fill(body, problem(error), h("div.row", button("", show, "Try again")));
    }
  }
  // After a failure, too, the controls must show what holds. A form keeps what was typed.
  const change = async (work, { typed = false } = {}) => ((await attempt(work)) || !typed) && show();
  show();
  return panel(title, body);
}

export function settings(session) {
  const { backend, status } = session;
  const sections = h(
    "div.stack",
    backend.panel?.(),
    backend.privacy &&
      section(
        "Privacy",
        () => backend.privacy.get(),
        (...given) => privacy(session, ...given),
      ),
    status.user && [
      backend.family &&
        section(
          "Family",
          () => backend.family.get(),
          (...given) => family(session, ...given),
        ),
      backend.ownData &&
        section(
          "Your data",
          () => backend.ownData.summary(),
          (summary) => ownData(session, summary),
        ),
    ],
  );
  return { title: "Settings", children: sections, update() {} };
}
