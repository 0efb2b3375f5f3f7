// What may leave the phone. It mirrors pocketrec_shared/privacy.py. Pure rules: no storage and no clock.

export const HIDDEN_RADIUS_M = 250;
/** Each activity, and the speed in m/s at which the next begins. */
export const ACTIVITIES = { still: 0.7, walking: 2.5, cycling: 7.5, driving: Infinity };
const METRES_PER_DEGREE = 111_195;
const SAME_SPOT_M = 40;
const MAX_SPOTS = 500;

const NOT_SENT = { off: "nothing, and it is not read", local: "nothing" };
export const LEVELS = {
  location: {
    ...NOT_SENT,
    coarse: "with feedback, the position to about 110 m, but none near a place where you opened the app or stayed long",
    exact: "with feedback, the exact position, at home too",
  },
  device: {
    ...NOT_SENT,
    coarse: "the kind of device, its system, processors, memory and screen, and the battery in tenths",
  },
  network: { ...NOT_SENT, coarse: "the type of connection" },
};

/** `spots` are the places that may be home. */
export function defaultChoices() {
  return { levels: { location: "coarse", device: "coarse", network: "coarse" }, zones: [], spots: [], pausedUntilS: 0 };
}

export const shares = ({ levels }, topic) => ["coarse", "exact"].includes(levels[topic]);
const within = (fix, centre, radiusM) => distanceM(fix.at, centre) <= radiusM + fix.accuracy_m;

/** The person counts as inside when they may be, as they may with no fix at all. */
const inZone = ({ zones }, fix) => zones.some((zone) => !fix || within(fix, zone.at, zone.radius_m));

export function hideSpot(choices, { at, accuracy_m }) {
  const known = choices.spots.find((spot) => distanceM(spot.at, at) + accuracy_m <= SAME_SPOT_M + spot.accuracy_m);
  choices.spots = [...choices.spots.filter((spot) => spot !== known), known ?? { at, accuracy_m }].slice(-MAX_SPOTS);
}

/** The `at` and `context` that feedback may carry. Context that no sensor gives is the person's word, and stays. */
export function reduce(choices, { at, accuracy_m = 0, context }) {
  const fix = at && { at, accuracy_m };
  const located = shares(choices, "location") && !inZone(choices, fix);
  const allowed = new Map([
    ["place", located],
    ["activity", located || !Object.hasOwn(ACTIVITIES, context.activity)],
    ["device", shares(choices, "device")],
    ["network", shares(choices, "network")],
  ]);
  const kept = Object.fromEntries(Object.entries(context).filter(([name]) => allowed.get(name) ?? true));
  if (!fix || !located) return { at: null, context: kept };
  if (choices.levels.location === "exact") return { at, context: kept };
  const hidden =
    context.place === "home" || choices.spots.some((spot) => within(fix, spot.at, HIDDEN_RADIUS_M + spot.accuracy_m));
  return { at: hidden ? null : rounded(at), context: kept };
}

const radians = (degrees) => (degrees * Math.PI) / 180;
const thousandths = (degrees) => Number(degrees.toFixed(3));

/** The nearest point of the agent's grid, whose cells are about 110 m. */
function rounded([lat, lon]) {
  const step = Math.min(1000, Math.round(1 / Math.max(Math.cos(radians(thousandths(lat))), 1e-3))) / 1000;
  const snapped = Math.round(lon / step) * step;
  return [thousandths(lat), thousandths(Math.abs(snapped) > 180 ? snapped - 360 * Math.sign(snapped) : snapped)];
}

export function distanceM([lat, lon], [otherLat, otherLon]) {
  const across = Math.cos(radians(lat)) * Math.cos(radians(otherLat)) * Math.sin(radians(otherLon - lon) / 2) ** 2;
  const haversine = Math.sin(radians(otherLat - lat) / 2) ** 2 + across;
  return (2 * Math.asin(Math.min(1, Math.sqrt(haversine))) * METRES_PER_DEGREE) / radians(1);
}
