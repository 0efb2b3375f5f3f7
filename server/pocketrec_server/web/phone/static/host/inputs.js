// A query as the tensors that the graphs read. It mirrors inputs.py and query.py in pocketrec_shared/ranking.

import { APP_CLASSES, contextToken, contextTokens, normal } from "./context.js";
import { scalar, tensor } from "./part.js";

export const CRITERIA = ["taste", "similar", "people", "habit", "near", "fit", "price"];
export const SKYLINE = ["match", "people", "near"];
export const AXES = ["match", ...CRITERIA];
const MATCH = ["taste", "similar", "habit", "fit", "price"];
const NO_LINK = ["none", "offline"];

/** `context` is the full one. `ownNames` are the columns of the person's history. */
export function momentInputs({ at, time_s = null, utc_offset_s = 0, link_kbps, memory_mb }, context, ownNames) {
  const [lat, lon] = at ?? [NaN, NaN];
  return {
    lat: tensor("float32", [lat]),
    lon: tensor("float32", [lon]),
    has_position: scalar("bool", Boolean(at)),
    time_s: scalar("int64", time_s ?? 0),
    has_time: scalar("bool", time_s !== null),
    utc_offset_s: scalar("int64", utc_offset_s),
    context_token: tensor("int64", [0, ...Array.from(context, (pair) => contextToken(...pair))]),
    context_own: tensor("int64", contextTokens(context, ownNames)),
    link_kbps: unlimited(link_kbps ?? (NO_LINK.includes(context.get("network")) ? 0 : null)),
    memory_mb: unlimited(memory_mb),
    app_class: scalar("int32", APP_CLASSES.indexOf(context.get("app_class")) + 1 || -1),
  };
}

/** `trained` is the model's meta, which says whether known items may come again. */
export function limitInputs(
  { radius_km, max_price, open_now = true, categories = [], exclude = [] },
  catalogue,
  trained,
) {
  return {
    radius_km: unlimited(radius_km),
    max_price: unlimited(max_price),
    open_now: scalar("bool", open_now),
    category_wanted: byCategory(
      catalogue,
      !categories.length,
      categories.map((name) => [name, true]),
    ),
    category_repeats: byCategory(catalogue, trained.repeats, Object.entries(trained.repeats_by_category)),
    excluded: tensor(
      "int64",
      exclude.map((item) => catalogue.index(item)).filter((index) => index !== null),
    ),
  };
}

export function pageInputs({ tilt = {}, k, offset }, items) {
  return {
    tilt: tensor(
      "float32",
      CRITERIA.map((name) => (tilt[name] ?? 1) * (MATCH.includes(name) ? (tilt.match ?? 1) : 1)),
    ),
    page_start: tensor("int64", [Math.min(offset, items)]),
    page_end: tensor("int64", [Math.min(offset + k, items)]),
  };
}

const unlimited = (amount) => scalar("float32", amount == null ? Infinity : Math.min(amount, 1e30));

function byCategory(catalogue, usual, exceptions) {
  const flags = catalogue.categories.map(() => usual);
  for (const [name, flag] of exceptions) {
    const index = catalogue.categoryIndex.get(normal(name));
    if (index !== undefined) flags[index] = flag;
  }
  return tensor("bool", flags);
}
