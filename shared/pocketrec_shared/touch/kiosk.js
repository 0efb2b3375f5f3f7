// A kiosk's visitors: each begins with a touch, and ends with a button or by standing idle.

import { button, h } from "./dom.js";
import { attempt, closeSheets, hideToast, sheet } from "./overlays.js";

const WARNING_MS = 20_000;

/** Returns the function that ends a visit. `restart` draws the first view anew. */
export function watchVisitors(session, restart) {
  const { visitor } = session.backend;
  let [timers, warning, toldMs] = [[], null, 0];

  async function leave() {
    timers.forEach(clearTimeout);
    closeSheets();
    hideToast();
    session.watched = false;
    session.reset();
    session.history = [];
    await attempt(() => visitor.leave().then(() => session.load()));
    restart();
  }

  function warn() {
    warning?.close();
    const stay = button("primary", () => warning.close(), { autofocus: true }, "I am still here");
    warning = sheet("Still there?", h("p", "This screen is about to forget your choices."), h("div.row.ends", stay));
  }

  function active() {
    if (!session.status.kiosk) return;
    const idleMs = session.status.idle_s * 1000;
    timers.forEach(clearTimeout);
    // The agent forgets by its own clock, so the page ends a visit a little before the agent would.
    const [tellEveryMs, endMs] = [idleMs / 10, idleMs * 0.9];
    timers = [setTimeout(warn, Math.max(endMs / 2, endMs - WARNING_MS)), setTimeout(leave, endMs)];
    if (!session.watched) session.watch();
    if (performance.now() - toldMs < tellEveryMs) return;
    toldMs = performance.now();
    attempt(() => visitor.stay());
  }

  for (const name of ["pointerdown", "keydown", "wheel", "input", "click"]) {
    addEventListener(name, active, { capture: true, passive: true });
  }
  addEventListener("contextmenu", (event) => session.status.kiosk && event.preventDefault());
  return leave;
}
