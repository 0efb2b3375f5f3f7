// The screen that turns an invitation's code into this phone's token.

import { newJournal, randomHex } from "./device/journal.js";
import { defaultChoices } from "./device/privacy.js";
import { ask } from "./device/server.js";
import { read, startAfresh, write } from "./device/storage.js";
import { h } from "./touch/dom.js";

/** Safari on iOS, whose storage the installed app does not share. */
export const inIosBrowser = () => navigator.standalone === false && navigator.maxTouchPoints > 0;
export const IOS_STEPS = "Tap Share, then Add to Home Screen, and open PocketRec from there.";

export function notice(title, ...content) {
  const icon = h("img", { src: "touch/icon.svg", alt: "", width: 64, height: 64 });
  const paragraphs = content.filter(Boolean).map((part) => (typeof part === "string" ? h("p", {}, part) : part));
  document.body.replaceChildren(h("main.notice", {}, icon, h("h1", {}, title), ...paragraphs));
}

/** `identity` is that of a phone that has joined before. */
export async function joinScreen(code, identity, onJoined) {
  const typing = { autocapitalize: "characters", autocomplete: "off", autocorrect: "off", spellcheck: "false" };
  const input = h("input.code", { value: code, required: true, maxlength: 40, placeholder: "XXXXX-XXXXX", ...typing });
  const button = h("button.primary", { type: "submit" }, inIosBrowser() ? "Join in Safari instead" : "Join");
  const problem = h("p.problem", { role: "alert", hidden: true });

  async function onsubmit(event) {
    event.preventDefault();
    button.disabled = true;
    try {
      await join(input.value, identity);
      await onJoined();
    } catch (error) {
      [problem.textContent, problem.hidden, button.disabled] = [error.message, false, false];
    }
  }

  notice(
    "Join PocketRec",
    await read("farewell"),
    inIosBrowser() && `Install the app first, for a code works only once. ${IOS_STEPS} Then type the code into it.`,
    identity && `This phone is ${identity.user}'s. Joining as somebody else deletes what it holds.`,
    h("form.join", { onsubmit }, h("label.field", {}, "Invitation code", input), problem, button),
    identity && h("a", { href: "./" }, "Back to the app"),
    h("p.muted", {}, "The app will ask for your position. Lists are made on this phone, with or without a network."),
  );
}

async function join(code, before) {
  // The token is kept first: if the answer is lost, only the same token may use the code again.
  const pending = await read("pending");
  const bare = code.replace(/[^a-z0-9]/gi, "").toUpperCase();
  const token = pending?.code === bare ? pending.token : randomHex(32);
  await write({ pending: { code: bare, token } });
  const { device, user } = await ask(null, "join", { code, token });
  const identity = { device, user, token };
  if (before?.user === user) await write({ identity, pending: null });
  else await startAfresh({ identity, journal: newJournal(), choices: defaultChoices(), installed: {} });
  navigator.storage.persist?.();
}
