// Numbers, names and times as the page says them.

/** Each criterion's name, and what it stands for. */
export const CRITERIA = {
  taste: ["Taste", "what suits you, and what is popular"],
  similar: ["Similar", "like what you chose or asked for"],
  people: ["People", "chosen by people like you, or whom you trust"],
  habit: ["Habit", "what you usually do"],
  near: ["Nearness", "close to where you are"],
  price: ["Price", "what it costs"],
  fit: ["Device fit", "works on this device and link"],
};

export const plain = (name) => name.replaceAll("_", " ");
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const label = (name) => capital(plain(name));
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const position = (at) => at.map((degrees) => degrees.toFixed(4)).join(", ");

/** Rounded as in the reasons, which are worded before they get here. */
export function distance(km) {
  if (km < 0.995) return `${Math.max(10, Math.round(km * 100) * 10)} m`;
  return `${km < 9.95 ? km.toFixed(1) : Math.round(km).toLocaleString("en")} km`;
}

/** A catalogue names no currency. */
export function price(amount) {
  const digits = Number.isInteger(amount) ? 0 : 2;
  return amount === 0 ? "Free" : `Price ${amount.toLocaleString("en", { minimumFractionDigits: digits })}`;
}

/** Null for a time in the future: a device with no clock battery can start in the past. */
export function ago(timeS) {
  const seconds = Date.now() / 1000 - timeS;
  if (seconds < 60) return seconds < -300 ? null : "just now";
  const [unit, length] = Object.entries({ day: 86400, hour: 3600, minute: 60 }).find(([, each]) => seconds >= each);
  return `${count(Math.floor(seconds / length), unit)} ago`;
}

export function parsePosition(text) {
  const parts = text.trim().split(/\s*[,;]\s*|\s+/);
  const [lat, lon] = parts.map((part) => (part ? Number(part) : NaN));
  if (parts.length === 2 && Math.abs(lat) <= 90 && Math.abs(lon) <= 180) return [lat, lon];
  throw new Error("Write the position as latitude, longitude in degrees, such as 60.170, 24.941.");
}
