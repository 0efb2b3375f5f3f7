// The phone's own section of the settings: installing, the position, and leaving.

import { waiting } from "./device/journal.js";
import { ask } from "./device/server.js";
import { read } from "./device/storage.js";
import { inIosBrowser } from "./join.js";
import { h } from "./touch/dom.js";

let installOffer = null;
addEventListener("beforeinstallprompt", (event) => (installOffer = event));

export function panel({ identity, sync, locator, onGone }) {
  const button = (label, onclick) => h("button", { type: "button", onclick }, label);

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

  const hints = [
    locator.refused && "The browser keeps your position from this app. Allow it in the site's settings, to get what is near.",
    inIosBrowser() && "Safari may clear this app after a week without use. An app on the Home Screen is kept, and needs a new code.",
  ];
  const buttons = [
    installOffer && button("Install the app", install),
    sync.unknown && button("Join again", () => (location.hash = "code=")),
    button("Leave this server", leave),
  ];
  return h(
    "section.panel",
    {},
    h("h2", {}, "This phone"),
    h("p", {}, `Joined ${location.host} as ${identity.user}.`),
    ...hints.filter(Boolean).map((hint) => h("p.muted", {}, hint)),
    h("div.row", {}, ...buttons.filter(Boolean)),
  );
}
