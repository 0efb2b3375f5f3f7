// Context: named categories that describe a moment. It mirrors pocketrec_shared/context.py.

export const BUILT_IN = "activity interest place daypart weekday month device network app_class".split(" ");
export const APP_CLASSES = ["conversational", "real-time", "non-real-time", "interactive"];

const DAYPART_BEFORE_HOUR = [
  [5, "night"],
  [11, "morning"],
  [14, "midday"],
  [18, "afternoon"],
  [23, "evening"],
  [24, "night"],
];
const WEEKDAYS = "sunday monday tuesday wednesday thursday friday saturday".split(" ");
const MONTHS = "january february march april may june july august september october november december".split(" ");
export const CLOCK_VALUES = new Map([
  ["daypart", DAYPART_BEFORE_HOUR.map(([, daypart]) => daypart)],
  ["weekday", WEEKDAYS],
  ["month", MONTHS],
]);

export const normal = (text) => text.trim().toLowerCase();
export const utf8 = (text) => new TextEncoder().encode(text);

/** A Map of what the clock says, overruled by what was stated. An empty value is a missing one. */
export function fullContext({ context = {}, time_s = null, utc_offset_s = 0 }) {
  const full = new Map();
  if (time_s !== null) {
    const local = new Date((time_s + utc_offset_s) * 1000);
    full.set("daypart", DAYPART_BEFORE_HOUR.find(([hour]) => local.getUTCHours() < hour)[1]);
    full.set("weekday", WEEKDAYS[local.getUTCDay()]).set("month", MONTHS[local.getUTCMonth()]);
  }
  for (const [name, value] of Object.entries(context)) if (value.trim()) full.set(normal(name), normal(value));
  return full;
}

/** The number that stands for a context value in a release. 0 stands for none. */
export const contextToken = (name, value) => crc32(`${name}=${value}`) + 1;

export const contextTokens = (context, names) =>
  names.map((name) => (context.has(name) ? contextToken(name, context.get(name)) : 0));

/** zlib's checksum, which browsers do not offer. */
export function crc32(text) {
  let sum = ~0;
  for (const byte of utf8(text)) {
    sum ^= byte;
    for (let bit = 0; bit < 8; bit++) sum = (sum >>> 1) ^ (sum & 1 ? 0xedb88320 : 0);
  }
  return ~sum >>> 0;
}
