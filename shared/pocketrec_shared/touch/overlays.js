// What lies over the page: a sheet that asks something, and a toast that says what happened.

import { button, fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { capital } from "./words.js";

const TOAST_MS = 10_000;

/** Opens a modal dialog, and returns it. It is removed when it closes. */
export function sheet(title, ...children) {
  let pressedOutside = false;
  const close = button("round", () => dialog.close(), { "aria-label": "Close" }, icon("close"));
  const dialog = h(
    "dialog.sheet",
    {
      "aria-label": title,
      onclose: () => dialog.remove(),
      // Closing on the press would let the rest of the tap land on the page below.
      onpointerdown: ({ target }) => (pressedOutside = target === dialog),
      onclick: ({ target }) => pressedOutside && target === dialog && dialog.close(),
    },
    h("div.sheet-body", h("header", h("h2", { dir: "auto" }, title), close), children),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

export const closeSheets = () => document.querySelectorAll("dialog.sheet").forEach((dialog) => dialog.close());

/** The message as a sentence, with what is between backticks set as code. */
export function problem(error) {
  const sentence = capital(error.message).replace(/(?<![.?!])$/, ".");
  const parts = sentence.split("`").map((part, at) => (at % 2 ? h("code", part) : part));
  return h("p.problem", { role: "alert" }, parts);
}

export const toasts = h("div.toasts", { role: "status" });
let timer;

export function hideToast() {
  clearTimeout(timer);
  fill(toasts);
}

/** `undo` is optional. A toast stays for as long as the keyboard's focus is in it. */
export function toast(message, undo) {
  const linger = () => {
    timer = setTimeout(() => (toasts.contains(document.activeElement) ? linger() : hideToast()), TOAST_MS);
  };
  hideToast();
  fill(toasts, h("div.toast", h("span", message), undo && button("", () => (hideToast(), undo()), "Undo")));
  linger();
}

/** Runs what a person asked for, and shows a failure where they are looking. Says whether it worked. */
export async function attempt(work) {
  document.querySelector("dialog[open] .problem")?.remove();
  try {
    await work();
    return true;
  } catch (error) {
    const open = document.querySelector("dialog[open] header");
    if (open) open.after(problem(error));
    else toast(problem(error));
    return false;
  }
}
