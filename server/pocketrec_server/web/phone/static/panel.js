// The phone's own section of the settings: installing, the position, and leaving.

import { waiting } from "./device/journal.js";
import { ask } from "./device/server.js";
import { read } from "./device/storage.js";
import { inIosBrowser } from "./join.js";
import { button, h, panel } from "./touch/dom.js";

let installOffer = null;
addEventListener("beforeinstallprompt", (event) => (installOffer = event));

export function thisPhone({ identity, sync, locator, onGone }) {
  function install({ currentTarget }) {
    installOffer.prompt();
    installOffer = null;
    currentTarget.remove();
  }

  async function leave() {
    await sync.run();
    const unsent = waiting(await read("journal")).some(({ kind }) => kind === "feedback");
    const loss = unsent ? "Feedback that has not been sent will be lost." : "The server keeps your feedback.";
    if (!confirm(`Delete all that PocketRec holds on this phone? ${loss}`)) return;
    // With no server to tell, the token is deleted all the same.
    await ask(identity, "leave", {}).catch(console.warn);
    await onGone("This phone has left the server.");
  }

  return panel(
    "This phone",
    h("p", `Joined ${location.host} as `, h("b", identity.user), "."),
    sync.problem && h("p.problem", sync.problem),
    locator.refused &&
      h("p.muted", "The browser keeps your position from this app. To get what is near, allow it for this site."),
    inIosBrowser() &&
      h("p.muted", "Safari may clear this app after a week. One on the Home Screen is kept, and needs a new code."),
    h(
      "div.row",
      installOffer && button("primary", install, "Install the app"),
      sync.unknown && button("primary", () => (location.hash = "code="), "Join again"),
      button("", leave, "Leave this server"),
    ),
  );
}
