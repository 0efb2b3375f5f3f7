// A result as a card, the sheet with its details, and a list of cards that moves when the order does.

import { button, fill, h, prefersStillness } from "./dom.js";
import { icon, tile } from "./icons.js";
import { attempt, closeSheets, sheet, toast } from "./overlays.js";
import { CRITERIA, capital, distance, label, price } from "./words.js";

const SAID = { like: "You like", never: "Never again:", choose: "You chose" };
/** It says what `fallback` says, in the operator's words. The page offers starter questions instead. */
const STRANGER = "A fallback list: nothing is known";
const MOVE = { duration: 260, easing: "cubic-bezier(.2, .7, .2, 1)" };
let waiting = false;

/** The list moves under the finger, so a second tap in a row would land on another item. */
const once = (work) => async (event) => {
  if (waiting || event.detail > 1) return;
  waiting = true;
  await attempt(work);
  waiting = false;
};

async function give(session, { item, title }, action) {
  await session.give(action, item);
  toast([`${SAID[action]} `, h("b", title)], () => attempt(() => session.undo(item, action)));
}

async function putOff(session, result) {
  await session.putOff(result);
  toast(["Not now: ", h("b", result.title)], () => session.bringBack(result.item));
}

function facts(result) {
  return h(
    "p.facts",
    result.category && h("span", label(result.category)),
    result.distance_km !== null && h("span", distance(result.distance_km)),
    result.open !== null && (result.open ? h("span.open", "Open") : h("span.closed", "Closed")),
    result.price !== null && h("span", price(result.price)),
  );
}

const reasons = (result) =>
  h(
    "ul.reasons",
    result.reasons.map((reason) => h("li", icon("check"), h("span", capital(reason)))),
  );

function details(session, result, results) {
  // A part has no natural zero: all that is in town gets much the same large amount for nearness.
  const mean = (name) => results.reduce((sum, other) => sum + other.parts[name], 0) / results.length;
  const parts = Object.entries(result.parts)
    .map(([name, part]) => [name, part - mean(name)])
    .filter(([, part]) => Math.abs(part) >= 0.005);
  const largest = Math.max(...parts.map(([, part]) => Math.abs(part)));
  const bar = ([name, part]) => [
    h("dt", CRITERIA[name][0]),
    h("dd", h(`span.bar.${part < 0 ? "against" : "for"}`, { "--share": Math.abs(part) / largest })),
    h("dd.number", `${part < 0 ? "−" : "+"}${Math.abs(part).toFixed(2)}`),
  ];
  const choose = once(() => (closeSheets(), give(session, result, "choose")));
  const more = `#/similar/${encodeURIComponent(result.item)}/${encodeURIComponent(result.title)}`;
  sheet(
    result.title,
    facts(result),
    reasons(result),
    parts.length > 0 && [h("h3", "Against the rest of this list"), h("dl.parts", parts.map(bar))],
    h(
      "div.row.ends",
      h("a.button", { href: more, onclick: closeSheets }, "More like this"),
      button("primary", choose, icon("check"), "Choose this"),
    ),
  );
}

/** A card with a `number` is a point of the trade-offs plot. */
function card(session, result, results, number) {
  const { item, title } = result;
  const liked = session.likes(item);
  const act = (name, picture, work, attributes) =>
    button(picture, once(work), { "data-key": `${name} ${item}`, ...attributes }, icon(picture), name);
  const like = () => (liked ? session.undo(item, "like") : give(session, result, "like"));
  const badges = number ? result.labels.map(capital) : result.skyline ? ["Standout"] : [];
  const opener = { "data-key": `open ${item}`, "aria-haspopup": "dialog", dir: "auto" };
  return h(
    "article.card",
    { "data-item": item, "aria-label": title },
    h(
      "div.card-body",
      number ? h("span.tile.numbered", number) : tile(result.category ?? title),
      h(
        "div",
        h(
          "h2",
          button("opener", () => details(session, result, results), opener, title),
        ),
        facts(result),
      ),
      badges.length > 0 &&
        h(
          "p.badges",
          badges.map((badge) => h("span.badge", icon("spark"), badge)),
        ),
      reasons(result),
    ),
    h(
      "div.actions",
      { role: "group", "aria-label": title },
      act("Like", "heart", like, { "aria-pressed": liked }),
      act("Not now", "clock", () => putOff(session, result)),
      act("Never", "ban", () => give(session, result, "never")),
    ),
  );
}

export class Cards {
  #cards = h("div.cards");
  #notes = h("div.notes", { role: "status" });
  element = h("div", { id: "results", "aria-busy": true }, this.#cards, this.#notes);

  constructor(session) {
    this.session = session;
  }

  draw({ results, notes }, { numbered = false } = {}) {
    const cards = this.#cards;
    const before = new Map([...cards.children].map((each) => [each.dataset.item, [each.offsetLeft, each.offsetTop]]));
    const focusedAt = [...cards.children].findIndex((each) => each.contains(document.activeElement));
    fill(
      cards,
      results.map((result, at) => card(this.session, result, results, numbered && at + 1)),
    );
    if (focusedAt >= 0 && document.activeElement === cards) {
      (cards.children[focusedAt] ?? cards.lastChild)?.querySelector("button").focus({ preventScroll: true });
    }
    if (before.size && !prefersStillness())
      for (const each of cards.children) move(each, before.get(each.dataset.item));
    fill(
      this.#notes,
      results.length ? h("span.unseen", `${results.length} shown.`) : h("p.empty", "Nothing to suggest"),
      notes.filter((note) => !note.startsWith(STRANGER)).map((note) => h("p", note)),
    );
    this.session.shown(results);
  }
}

function move(card, from) {
  if (!from) return card.animate({ opacity: [0, 1] }, MOVE);
  const [x, y] = [from[0] - card.offsetLeft, from[1] - card.offsetTop];
  if (x || y) card.animate({ transform: [`translate(${x}px, ${y}px)`, "none"] }, MOVE);
}
