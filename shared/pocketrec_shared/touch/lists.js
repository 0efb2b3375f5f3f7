// The views that are one ranked list: for you, with its search, and more like an item.

import { Cards } from "./cards.js";
import { contextButton } from "./context.js";
import { interests, tuning } from "./controls.js";
import { button, fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { starterOffer } from "./starter.js";

const PAGE = 12;
const LONGEST = 96;
/** A search waits for a pause in the typing. */
const TYPING_MS = 300;

/** Cards, and a button for more of them. `ask` says which list. */
function pagedList(session, ask) {
  const cards = new Cards(session);
  const more = button("more", () => ((k += PAGE), session.onChange()), { hidden: true }, "Show more");
  const legend = h(
    "p.legend",
    icon("spark"),
    "A standout: nothing above it is as good on match, people and nearness at once.",
  );
  let [k, asked] = [PAGE, ""];
  const load = async () => {
    const now = JSON.stringify([ask(), session.interest]);
    if (now !== asked) [k, asked] = [PAGE, now];
    const listing = await session.list({ ...ask(), k });
    cards.draw(listing);
    more.hidden = listing.results.length < k || k >= LONGEST;
    legend.hidden = listing.results.length === 0;
    return listing.results;
  };
  return { elements: [cards.element, more, legend], load };
}

export function forYou(session) {
  const [moment, chips, tune] = [contextButton(session), interests(session), tuning(session)];
  const list = pagedList(session, () => {
    const text = session.text.trim();
    return text ? { view: "search", text } : { view: "recommend" };
  });
  const offer = h("div");
  const search = h("input", {
    type: "search",
    value: session.text,
    placeholder: "Search",
    "aria-label": "Search",
    maxlength: 200,
    autocomplete: "off",
    enterkeyhint: "search",
    oninput() {
      session.text = search.value;
      list.elements[0].setAttribute("aria-busy", true);
      clearTimeout(session.typing);
      session.typing = setTimeout(() => ((session.typing = null), session.onChange()), TYPING_MS);
    },
    // On a touch screen that puts the keyboard away.
    onkeydown: ({ key }) => key === "Enter" && matchMedia("(pointer: coarse)").matches && search.blur(),
  });
  return {
    title: "For you, here, now",
    children: [
      moment.element,
      h("div.finder", h("div.search", { role: "search" }, icon("search"), search), tune.toggle),
      chips.element,
      h("div.columns", tune.element, h("div", offer, list.elements)),
    ],
    async update() {
      for (const part of [moment, chips, tune]) part.update();
      const results = await list.load();
      const unknown = results[0]?.fallback && !session.history.length && !Object.keys(session.context).length;
      fill(offer, unknown && !session.kept.started && !session.text && starterOffer(session));
    },
  };
}

export function moreLike(session, item, title) {
  const list = pagedList(session, () => ({ view: "similar", item }));
  return {
    title: `More like ${title}`,
    children: [h("a.button.back", { href: "#/" }, "Back to your list"), list.elements],
    update: list.load,
  };
}
