// The trade-offs view: what nothing beats on both of two criteria.

import { Cards } from "./cards.js";
import { contextButton } from "./context.js";
import { interests } from "./controls.js";
import { field, fill, h, prefersStillness, select } from "./dom.js";
import { plot } from "./plot.js";
import { distance, price } from "./words.js";

const POINTS = 8;
const BACKGROUND = 60;

/** With `words`, less is better and the ends are amounts. Otherwise `ends` names the better end, then the worse. */
const AXES = {
  match: { name: "Match", value: ({ criteria }) => criteria.match, ends: ["Better match", "Worse"] },
  people: { name: "People", value: ({ criteria }) => criteria.people, ends: ["People's choice", "Less so"] },
  near: { name: "Distance", value: (result) => result.distance_km, words: distance },
  price: { name: "Price", value: (result) => result.price, words: price },
};
/** Up, then across. */
const PAIRS = [
  ["match", "near"],
  ["match", "price"],
  ["match", "people"],
  ["people", "near"],
  ["price", "near"],
];

export function tradeoffs(session) {
  const [moment, chips, cards] = [contextButton(session), interests(session), new Cards(session)];
  const pairs = h("div");
  const figure = h("figure");
  const weighing = h("div.panel", pairs, figure);
  let wanted;

  function show({ item }) {
    const card = cards.element.querySelector(`[data-item="${CSS.escape(item)}"]`);
    card.querySelector("button").focus({ preventScroll: true });
    card.scrollIntoView({ block: "center", behavior: prefersStillness() ? "auto" : "smooth" });
  }

  async function update() {
    moment.update();
    chips.update();
    // Or the closest of all, which is always a trade-off, would be of another kind.
    const categories = session.interest ? [session.interest] : [];
    const { results: best } = await session.list({ view: "recommend", categories, k: BACKGROUND });
    const varies = (axis) => axis === "match" || new Set(best.map(AXES[axis].value)).size > 1;
    const offered = PAIRS.filter((pair) => pair.every(varies));
    const criteria = offered.includes(wanted) ? wanted : (offered[0] ?? ["match", "people"]);
    const [up, across] = criteria.map((axis) => AXES[axis]);
    const listing = await session.list({ view: "tradeoffs", criteria, categories, k: POINTS });
    const leftToRight = (result) => (across.value(result) ?? Infinity) * (across.words ? 1 : -1);
    const results = listing.results.toSorted((a, b) => leftToRight(a) - leftToRight(b));
    const others = best.filter(({ item }) => results.every((result) => result.item !== item));
    const name = (pair) => `${AXES[pair[0]].name} and ${AXES[pair[1]].name.toLowerCase()}`;
    const both = `${up.name} and ${across.name}`.toLowerCase();
    const onchange = ({ target }) => ((wanted = offered[target.value]), session.onChange());
    const choice = select(
      offered.map(name).map((words, at) => [at, words]),
      offered.indexOf(criteria),
      { onchange, "data-key": "pair" },
    );
    fill(pairs, offered.length > 1 && field("Weigh up", choice));
    weighing.hidden = results.length === 0;
    fill(
      figure,
      results.length > 0 && [
        plot(across, up, results, others, show),
        h("figcaption.muted", `Nothing beats a numbered one on both ${both}. The dots are the rest of your list.`),
      ],
    );
    cards.draw({ ...listing, results }, { numbered: true });
  }

  return {
    title: "Trade-offs",
    children: [moment.element, chips.element, h("div.columns.plotted", weighing, cards.element)],
    update,
  };
}
