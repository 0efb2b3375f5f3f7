// What every page does in the browser. Pages work without it, apart from their maps.

const main = document.querySelector("main");
let refreshS = Number(main.dataset.refreshS);
// A reload would cancel a click whose page is still on its way.
let leaving = false;
addEventListener("beforeunload", () => (leaving = true));
addEventListener("pageshow", () => (leaving = false));

// Keeps each [data-live] part current, and leaves alone one that the operator is using.
async function refresh() {
  if (document.hidden || !getSelection().isCollapsed) return;
  const response = await fetch(location.href).catch(() => null);
  document.body.classList.toggle("stale", !response?.ok);
  if (!response?.ok) return;
  if (response.redirected) return location.assign(response.url);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
  if (document.querySelector("[data-pending]") && !fresh.querySelector("[data-pending]")) {
    if (!leaving && !isEdited(main)) location.reload();
    return;
  }
  refreshS = Number(fresh.querySelector("main").dataset.refreshS);
  for (const shown of document.querySelectorAll("[data-live]")) {
    const next = fresh.getElementById(shown.id);
    if (!next || next.isEqualNode(shown) || isEdited(shown) || shown.matches(":active")) continue;
    const focused = shown.contains(document.activeElement) ? controlName(document.activeElement) : null;
    shown.replaceWith(next);
    [...next.querySelectorAll("a, button")].find((one) => controlName(one) === focused)?.focus({ preventScroll: true });
  }
}

const controlName = (control) => `${control.href ?? control.form?.getAttribute("action")} ${control.textContent}`;
const isEdited = (part) => part.querySelector("[data-edited], :is(input, select, textarea):focus");

function schedule() {
  const seconds = document.querySelector("[data-pending]") ? 1 : refreshS;
  if (seconds) setTimeout(() => refresh().finally(schedule), seconds * 1000);
}

document.addEventListener("submit", (event) => {
  const question = event.target.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
});

// A choice made with the pointer applies at once. Arrow keys change a choice too, so the keyboard keeps its button.
let byPointer = false;
document.addEventListener("pointerdown", () => (byPointer = true));
document.addEventListener("keydown", () => (byPointer = false));
document.addEventListener("change", ({ target }) => {
  target.dataset.edited = "";
  if (byPointer && target.form?.matches("[data-instant]")) target.form.requestSubmit();
});

// Browsers lend the clipboard only to pages on HTTPS or loopback. Elsewhere a click selects the text.
for (const text of navigator.clipboard ? document.querySelectorAll("[data-copy]") : []) {
  const button = Object.assign(document.createElement("button"), { className: "plain small copy", textContent: "Copy" });
  button.onclick = () => navigator.clipboard.writeText(text.textContent).then(() => (button.textContent = "Copied"));
  text.after(button);
}

document.getElementById("zones")?.append(...Intl.supportedValuesOf("timeZone").map((zone) => new Option(zone)));
const area = document.querySelector(".side [aria-current]");
if (area) area.parentElement.scrollLeft = area.offsetLeft - innerWidth / 3;
schedule();
