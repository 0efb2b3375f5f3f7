// A person's history as the tensors that the graphs read. It mirrors pocketrec_shared/ranking/history.py.

import { contextTokens, fullContext } from "./context.js";
import { tensor } from "./part.js";

const ACTIONS = ["choose", "view", "like", "dislike", "rate", "never", "visit"];
const COLUMNS = {
  item: "int32",
  action: "int8",
  rating: "float32",
  count: "float32",
  occasions: "float32",
  time_s: "int64",
  offset_s: "int32",
  lat: "float32",
  lon: "float32",
  fresh: "bool",
};

/** Gives `{arrays, names, length}`: the profile's history without `undone` and with `fresh`. */
export function history(profile, fresh, undone, catalogue) {
  const rows = profile ? rowsOf(profile) : [];
  for (const event of undone) takeOut(rows, catalogue.index(event.item), event);

  const known = fresh.filter((event) => catalogue.index(event.item) !== null);
  const contexts = known.map((event) => fullContext(event.moment));
  const names = [...new Set([...(profile?.meta.context_names ?? []), ...contexts.flatMap((one) => [...one.keys()])])];
  known.forEach(({ item, action, moment }, at) => {
    const [lat, lon] = moment.at ?? [NaN, NaN];
    const when = { time_s: moment.time_s, offset_s: moment.utc_offset_s, context: contextTokens(contexts[at], names) };
    const what = { item: catalogue.index(item), action: ACTIONS.indexOf(action), rating: NaN, count: 1, occasions: 1 };
    rows.push({ ...what, ...when, lat, lon, fresh: true });
  });

  const tokens = rows.flatMap((row) => names.map((_, column) => row.context[column] ?? 0));
  const arrays = { history_context: tensor("int64", tokens, [rows.length, names.length]) };
  for (const [name, type] of Object.entries(COLUMNS))
    arrays[`history_${name}`] = tensor(
      type,
      rows.map((row) => row[name]),
    );
  return { arrays, names, length: rows.length };
}

function rowsOf({ arrays }) {
  const [length, width] = arrays.history_context.dims;
  const rows = Array.from({ length }, (_, at) => ({
    context: arrays.history_context.data.subarray(at * width, (at + 1) * width),
  }));
  for (const name of Object.keys(COLUMNS))
    arrays[`history_${name}`].data.forEach((value, at) => (rows[at][name] = value));
  return rows;
}

// The server may have put a wrong clock right, so the times need not be equal.
function takeOut(rows, item, { action, moment }) {
  const gap = (row) => Math.abs(Number(row.time_s) - moment.time_s);
  const same = rows.filter((row) => row.item === item && row.action === ACTIONS.indexOf(action));
  if (same.length) rows.splice(rows.indexOf(same.reduce((best, row) => (gap(row) < gap(best) ? row : best))), 1);
}
