// The moment of a list or of feedback: what the browser tells, overruled by what the person states.

import { fullContext, normal } from "../host/context.js";
import { nowS } from "./journal.js";
import { shares } from "./privacy.js";

// Browsers report no more than these, so at the cap the true amount is unknown.
const MEMORY_CAP_GB = 8;
const DOWNLINK_CAP_MBPS = 10;
const TABLET_PX = 600;

export const isPaused = (choices) => nowS() < choices.pausedUntilS;
export const senses = (choices, topic) => choices.levels[topic] !== "off" && !isPaused(choices);

function deviceClass() {
  if (!matchMedia("(pointer: coarse)").matches) return "desktop";
  return Math.min(screen.width, screen.height) < TABLET_PX ? "phone" : "tablet";
}

function networkType() {
  if (!navigator.onLine) return "offline";
  return ["wifi", "cellular", "ethernet"].find((type) => type === navigator.connection?.type);
}

const below = (amount, cap, factor) => (amount > 0 && amount < cap ? amount * factor : null);

/** An empty context value takes a sensed one away. A stated position has the time zone of the catalogue's places there. */
export function momentNow(choices, fix, { at, context: stated = {} } = {}, catalogue = null) {
  const here = !at && senses(choices, "location") ? fix : null;
  const [device, network] = [senses(choices, "device"), senses(choices, "network")];
  const named = Object.entries({
    activity: here?.activity,
    device: device && deviceClass(),
    network: network && networkType(),
  });
  named.push(...Object.entries(stated).map(([name, value]) => [normal(name), value]));
  const context = Object.fromEntries(named.map(([name, value]) => [name, value || ""]));
  const link_kbps = navigator.onLine ? below(navigator.connection?.downlink, DOWNLINK_CAP_MBPS, 1000) : 0;
  return {
    at: at ?? here?.at ?? null,
    accuracy_m: here?.accuracy_m,
    time_s: nowS(),
    utc_offset_s: utcOffsetS(at && catalogue?.zoneNear(at)),
    context: Object.fromEntries(fullContext({ context })),
    link_kbps: network ? link_kbps : null,
    memory_mb: device ? below(navigator.deviceMemory, MEMORY_CAP_GB, 1024) : null,
  };
}

/** In that time zone, or else in the phone's. */
export function utcOffsetS(timeZone) {
  if (!timeZone) return 0 - 60 * new Date().getTimezoneOffset();
  const named = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" }).format(Date.now());
  const [, sign = "+", hours = 0, minutes = 0] = named.match(/GMT(?:([+-])(\d+):(\d+))?/);
  return Number(`${sign}${hours * 3600 + minutes * 60}`);
}

/** The readings that may leave, in the shape of the agent's at its coarse level. */
export async function samples(choices) {
  const readings = {};
  if (isPaused(choices)) return readings;
  if (shares(choices, "network")) readings.network = { type: networkType() };
  if (shares(choices, "device")) {
    const battery = await navigator.getBattery?.().catch(() => null);
    const [width_px, height_px] = [screen.width, screen.height].map((px) => Math.round(px * devicePixelRatio));
    readings.device = {
      class: deviceClass(),
      os: navigator.userAgentData?.platform,
      cpu_cores: navigator.hardwareConcurrency,
      memory_mb: navigator.deviceMemory && navigator.deviceMemory * 1024,
      screen: { width_px, height_px },
      battery: battery ? { percent: Math.round(battery.level * 10) * 10, plugged: battery.charging } : undefined,
    };
  }
  return readings;
}
