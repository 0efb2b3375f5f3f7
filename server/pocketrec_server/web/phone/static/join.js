// The screen that turns an invitation's code into this phone's token.

import { newJournal, randomHex } from "./device/journal.js";
import { defaultChoices } from "./device/privacy.js";
import { ask } from "./device/server.js";
import { read, startAfresh, write } from "./device/storage.js";
import { field, fill, h } from "./touch/dom.js";

/** Safari on iOS, whose storage the installed app does not share. */
export const inIosBrowser = () => navigator.standalone === false && navigator.maxTouchPoints > 0;
const INSTALL_FIRST =
  "A code works once, so install the app first: tap Share, then Add to Home Screen. Open it from there, and type the code.";

export function notice(title, ...content) {
  const icon = h("img", { src: "touch/icon.svg", alt: "" });
  const paragraphs = content.map((part) => (typeof part === "string" ? h("p", part) : part));
  fill(document.body, h("main.notice", icon, h("h1", title), paragraphs));
}

/** `identity` is that of a phone that has joined before. */
export async function joinScreen(code, identity, onJoined) {
  const typing = { autocapitalize: "characters", autocomplete: "off", autocorrect: "off", spellcheck: "false" };
  const input = h("input.code", { value: code, required: true, maxlength: 40, placeholder: "XXXXX-XXXXX", ...typing });
  const button = inIosBrowser() ? h("button", "Join in this browser instead") : h("button.primary", "Join");
  const problem = h("p.problem", { role: "alert", hidden: true });

  async function onsubmit(event) {
    event.preventDefault();
    const label = button.textContent;
    [button.textContent, button.disabled, problem.hidden] = ["Downloading the app…", true, true];
    try {
      await keepApp();
      await join(input.value, identity);
      await onJoined();
    } catch (error) {
      [button.textContent, button.disabled] = [label, false];
      [problem.textContent, problem.hidden] = [error.message, false];
    }
  }

  notice(
    "Join PocketRec",
    await read("farewell"),
    inIosBrowser() && INSTALL_FIRST,
    identity && `This phone is ${identity.user}'s. Joining as somebody else deletes what it holds.`,
    h("form.join", { onsubmit }, field("Invitation code", input), problem, button),
    identity && h("a", { href: "./" }, "Back to the app"),
    h("p.muted", "The app will ask for your position. Lists are made on this phone, with or without a network."),
  );
}

/** Resolves once the app's files are on the phone, so that a phone that has joined always starts with no network. */
export async function keepApp() {
  const { active, waiting, installing } = await navigator.serviceWorker.register("sw.js").catch(() => ({}));
  const worker = active ?? waiting ?? installing;
  while (worker && !["activated", "redundant"].includes(worker.state)) {
    await new Promise((resolve) => (worker.onstatechange = resolve));
  }
  if (worker?.state !== "activated") {
    throw new Error(
      "The app could not be saved. It needs a network, 20 MB of space, and a certificate that the phone trusts.",
    );
  }
}

async function join(code, before) {
  // The token is kept first: if the answer is lost, only the same token may use the code again.
  const pending = await read("pending");
  const bare = code.replace(/[^a-z0-9]/gi, "").toUpperCase();
  const token = pending?.code === bare ? pending.token : randomHex(32);
  await write({ pending: { code: bare, token } });
  const { device, user, erased } = await ask(null, "join", { code, token, previous: before?.device });
  const identity = { device, user, token };
  if (before?.user === user && !erased) await write({ identity, pending: null });
  else await startAfresh({ identity, journal: newJournal(), choices: defaultChoices(), installed: {} });
  navigator.storage.persist?.();
}
