// Puts what the graphs found into words. It mirrors pocketrec_shared/ranking/wording.py.

import { CRITERIA } from "./inputs.js";

export const STRANGER =
  "A fallback list: nothing is known of this person yet, so it rests on what is popular, near and picked.";
const OPEN_OF_HOURS = [null, true, false];
const DAYPARTS = new Map([
  ["midday", "at midday"],
  ["night", "at night"],
]);
const PLACES = new Map([
  ["home", "from home"],
  ["work", "from work"],
  ["street", "when out"],
]);

const [whole, tenths] = [0, 1].map(
  (digits) =>
    new Intl.NumberFormat("en-US", {
      minimumFractionDigits: digits,
      maximumFractionDigits: digits,
      roundingMode: "halfEven",
    }).format,
);
const known = (value) => (Number.isNaN(value) ? null : value);
const named = (names, values) => Object.fromEntries(names.map((name, at) => [name, values[at]]));
export const numbers = (tensor) => Array.from(tensor.data, Number);

/** `names` are the columns of the person's history. */
export function lines(found, context, axes, names, catalogue, meta, fallback) {
  return rowsOf(found).map((line) => {
    // A blank that ends in `_item` or `_term` names any output of the graph.
    const fill = (_, blank) => {
      if (blank === "distance") return distance(line.distance_km);
      if (blank === "when")
        return when(
          names.filter((_, at) => line.usual_context[at]),
          context,
          line.usual_context.at(-1),
        );
      return blank.endsWith("_item") ? catalogue.title(line[blank]) : catalogue.terms.at(line[blank]);
    };
    return {
      item: catalogue.id(line.item),
      title: catalogue.title(line.item),
      category: catalogue.categories[line.category] || null,
      score: line.score,
      criteria: named(axes, line.criteria.map(known)),
      parts: named(CRITERIA, line.parts),
      skyline: Boolean(line.skyline),
      reasons: line.reasons.filter((code) => code >= 0).map((code) => meta.reasons[code].replace(/\{(\w+)\}/g, fill)),
      labels: (line.labels ?? []).filter((code) => code >= 0).map((code) => meta.labels[code]),
      relevance: line.relevance ?? null,
      distance_km: known(line.distance_km),
      price: known(Number(line.price.toPrecision(7))),
      open: OPEN_OF_HOURS[line.hours],
      fallback,
    };
  });
}

function rowsOf(found) {
  const rows = Array.from(found.line_item.data, () => ({}));
  for (const [name, column] of Object.entries(found)) {
    if (!name.startsWith("line_")) continue;
    const [values, width] = [numbers(column), column.dims[1]];
    rows.forEach((row, at) => {
      row[name.slice("line_".length)] = width === undefined ? values[at] : values.slice(at * width, (at + 1) * width);
    });
  }
  return rows;
}

/** Such as " on weekday mornings". `usual` names the context in which the person mostly chooses an item. */
export function when(usual, context, sameKindOfDay) {
  const [weekday, daypart] = ["weekday", "daypart"].map((name) => (usual.includes(name) ? context.get(name) : ""));
  let day = weekday.replace(/^./, (first) => first.toUpperCase());
  if (!day && sameKindOfDay) day = ["saturday", "sunday"].includes(context.get("weekday")) ? "weekend" : "weekday";
  const phrases =
    day && daypart && daypart !== "midday"
      ? [`on ${day} ${daypart}s`]
      : [day && `on ${day}s`, daypart && (DAYPARTS.get(daypart) ?? `in the ${daypart}`)];
  const other = usual.find((name) => !["weekday", "daypart", "month"].includes(name));
  if (other)
    phrases.push((other === "place" && PLACES.get(context.get(other))) || `when ${other} is ${context.get(other)}`);
  return phrases.map((phrase) => phrase && ` ${phrase}`).join("");
}

export function distance(km) {
  if (km < 0.995) return `${Math.max(10, whole(km * 100) * 10)} m`;
  return `${(km < 9.95 ? tenths : whole)(km)} km`;
}

export const quoted = (text) => (text.includes("'") ? `"${text}"` : `'${text}'`);
export const unknownContext = (pair) =>
  `A fallback list: the context ${pair} is new to this release, and was left out.`;
export const unknownCategory = (name) => `The catalogue has no category ${quoted(name)}.`;
export function aboutTradeoffs(shown, size) {
  const notes = Object.keys(shown[0].criteria)
    .filter((axis) => shown.every((line) => line.criteria[axis] === null))
    .map((axis) => `No item has a known ${axis === "near" ? "distance" : axis}, so that decides nothing.`);
  return shown.length < size ? [...notes, `An even spread of ${shown.length} of the ${whole(size)} trade-offs.`] : notes;
}

/** Why a list is short. `relation` says what its items have in common, where it is not the whole catalogue. */
export function shortfall(counts, relation, offset, meta) {
  const [[offered], [eligible], barred] = [counts.offered, counts.eligible, counts.barred].map(numbers);
  if (!offered) return relation ? `No item ${relation}.` : "The catalogue is empty.";
  if (eligible && eligible <= offset) return `This page is past the end of the list, which is ${whole(eligible)} long.`;
  const pool = `${whole(offered)} item${offered === 1 ? "" : "s"} ${relation ? "found" : "in the catalogue"}`;
  const causes = Object.values(meta.limits).flatMap((limit, at) => (barred[at] ? `${whole(barred[at])} ${limit}` : []));
  if (!causes.length) return `That is all: ${pool}.`;
  return `Of ${pool}, the limits leave ${eligible || "none"}: ${causes.join("; ")}.`;
}
