// The touch page. A host calls start(document.body, backend), and the page talks to nothing but that backend.
//
// Every method is async, and throws an Error whose message is fit to show. docs/kiosk.md has the JSON.
//   status(), history(), list({view, ...options}), feedback({item, action, at, context}), undo(item, action)
// These are optional, and the page leaves out what a host lacks:
//   shown(items), visitor.{stay, leave}, privacy.{get, setLevel, pause, resume, addZone, removeZone},
//   family.{get, act, share}, ownData.{summary, export, erase}
//   onChange(listener), by which the host says that the status has changed, and panel(), its own part of Settings

import { button, fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { watchVisitors } from "./kiosk.js";
import { forYou, moreLike } from "./lists.js";
import { closeSheets, problem, toasts } from "./overlays.js";
import { Session } from "./session.js";
import { settings } from "./settings.js";
import { tradeoffs } from "./tradeoffs.js";
import { ago, count } from "./words.js";
import { yours } from "./yours.js";

const TABS = [
  ["", "For you", "spark", forYou],
  ["tradeoffs", "Trade-offs", "steps", tradeoffs],
  ["yours", "Yours", "heart", yours],
  ["settings", "Settings", "shield", settings],
];
const POLL_MS = 30_000;
const RETRY_MS = 2000;
/** Places open and close, even if nothing else changes. */
const STALE_MS = 5 * 60_000;
const logo = () => h("img", { src: new URL("icon.svg", import.meta.url), alt: "" });

const noRelease = () => ({
  title: "Almost ready",
  children: h("p.muted", "This device has no model yet. Your list will appear here as soon as one arrives."),
  update() {},
});

function footnote({ release, sync, kiosk }) {
  const age = release?.trained_s && ago(release.trained_s);
  const facts = [
    Boolean(age) && `Model trained ${age}`,
    release && count(release.items, "item"),
    sync?.connected ? "In touch with the server" : "Working offline",
    !kiosk && sync?.queued > 0 && `${sync.queued.toLocaleString("en")} to send`,
    // Being out of reach is no trouble while there is a list.
    (!release || (sync?.connected && !kiosk)) && sync?.problem,
    kiosk && "Your taps are anonymous",
  ];
  return h(
    "p.facts",
    facts.map((words) => words && h("span", words)),
  );
}

/** What a list depends on, without the jitter of a position. */
const basis = ({ release, moment, user, kiosk }) =>
  JSON.stringify([release?.id, moment.context, moment.at?.map((degrees) => degrees.toFixed(3)), user, kiosk]);

async function firstStatus(root, backend) {
  for (let said = ""; ; await new Promise((resolve) => setTimeout(resolve, RETRY_MS))) {
    try {
      return await backend.status();
    } catch (error) {
      if (said !== error.message) fill(root, h("main.notice", logo(), h("h1", "PocketRec"), problem(error)));
      said = error.message;
    }
  }
}

export async function start(root, backend) {
  const session = new Session(backend, await firstStatus(root, backend));
  const [nav, main, trouble, footer] = [h("nav", { "aria-label": "Views" }), h("main"), h("div"), h("footer")];
  const again = button("again", () => leave(), icon("again"), "Start again");
  const leave = backend.visitor && watchVisitors(session, () => (history.replaceState(null, "", "#/"), route(true)));
  let view, frame, drawing, overdue, drawnMs, drawnFor, retry;

  const frameOf = ({ release, user, kiosk }) => JSON.stringify([Boolean(release), user, kiosk]);

  function route(moved) {
    const { release, kiosk } = session.status;
    const [, name = "", ...rest] = location.hash.split("/");
    const tabs = TABS.filter(([path]) => !kiosk || path !== "settings");
    const tab = tabs.find(([path]) => path === name) ?? tabs[0];
    const make =
      !release && tab[0] !== "settings" ? noRelease : name === "similar" && rest.length === 2 ? moreLike : tab[3];
    view = make(session, ...rest.map(decodeURIComponent));
    frame = frameOf(session.status);
    const link = ([path, words, picture]) =>
      h("a", { href: `#/${path}`, "aria-current": path === tab[0] ? "page" : null }, icon(picture), words);
    const heading = h("h1", { tabindex: -1 }, view.title);
    closeSheets();
    fill(nav, tabs.map(link));
    fill(main, heading, trouble, view.children);
    again.hidden = !kiosk;
    document.documentElement.classList.toggle("kiosk", kiosk);
    document.title = `${view.title} · PocketRec`;
    if (moved) (scrollTo(0, 0), heading.focus({ preventScroll: true }));
    return draw();
  }

  function report(error) {
    if (trouble.textContent !== (error ? problem(error).textContent : "")) fill(trouble, error && problem(error));
    clearTimeout(retry);
    if (error || !session.status.release) retry = setTimeout(poll, RETRY_MS);
  }

  /** One drawing at a time. Whatever changes meanwhile, as under a slider, is drawn by one more. */
  function draw() {
    if (frame !== frameOf(session.status)) return route();
    overdue = true;
    main.querySelector("#results")?.setAttribute("aria-busy", true);
    return (drawing ??= (async () => {
      while (overdue) {
        overdue = false;
        [drawnMs, drawnFor] = [Date.now(), basis(session.status)];
        fill(footer, footnote(session.status));
        await Promise.resolve()
          .then(view.update)
          .then(() => report(), report);
      }
      main.querySelector("#results")?.setAttribute("aria-busy", session.typing !== null);
      drawing = null;
    })());
  }

  async function poll() {
    if (document.hidden) return;
    const before = JSON.stringify(session.history);
    try {
      await session.load();
    } catch (error) {
      return report(error);
    }
    const changed = basis(session.status) !== drawnFor || JSON.stringify(session.history) !== before;
    if (changed || trouble.hasChildNodes() || !session.status.release || Date.now() - drawnMs > STALE_MS) await draw();
    else fill(footer, footnote(session.status));
  }

  session.onChange = draw;
  fill(root, h("header.top", h("span.brand", logo(), "PocketRec"), nav, again), main, footer, toasts);
  addEventListener("hashchange", () => route(true));
  document.addEventListener("visibilitychange", poll);
  setInterval(poll, POLL_MS);
  backend.onChange?.(poll);
  if (session.status.kiosk) return leave();
  await session.load().catch(report);
  await route();
}
