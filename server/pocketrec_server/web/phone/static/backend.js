// What the touch page asks of a phone. Lists and feedback need no network.

import * as journals from "./device/journal.js";
import { Locator } from "./device/locator.js";
import { LEVELS, reduce } from "./device/privacy.js";
import { Releases } from "./device/releases.js";
import { isPaused, momentNow, senses } from "./device/senses.js";
import { ask, request } from "./device/server.js";
import { change, read } from "./device/storage.js";
import { Sync } from "./device/sync.js";
import { fullContext } from "./host/context.js";
import { thisPhone } from "./panel.js";

const SYNC_EVERY_MS = 120_000;
const HISTORY_LINES = 200;
// The server's limits, checked here so that it never has to set feedback aside.
const CONTEXT_LIMITS = { names: 32, nameChars: 64, valueChars: 256 };

/** `onGone(words)` is called once this phone is no longer the server's. */
export function openBackend(identity, onGone) {
  const listeners = [];
  const changed = () => listeners.forEach((listener) => listener());
  const releases = new Releases();
  const locator = new Locator(changed);
  const sync = new Sync(identity, releases, { onChange: changed, onGone });

  async function follow() {
    const sensing = senses(await read("choices"), "location");
    if (sensing && !document.hidden) locator.start();
    else locator.stop();
    if (!sensing) locator.forget();
  }

  function attend() {
    follow();
    if (!document.hidden) sync.run();
  }

  async function note(edit) {
    await change("journal", edit);
    sync.run();
  }

  async function choose(edit) {
    await change("choices", edit);
    await follow();
    changed();
  }

  document.addEventListener("visibilitychange", attend);
  for (const event of ["online", "offline"]) addEventListener(event, attend);
  setInterval(attend, SYNC_EVERY_MS);
  attend();

  return {
    onChange: (listener) => listeners.push(listener),
    panel: () => thisPhone({ identity, sync, locator, onGone }),

    async status() {
      const [release, choices, journal] = await Promise.all([releases.current(), read("choices"), read("journal")]);
      const moment = momentNow(choices, locator.fix);
      const queued = journals.waiting(journal).filter(({ kind }) => kind !== "sample" && kind !== "shown").length;
      return {
        user: identity.user,
        kiosk: false,
        idle_s: null,
        release: release && {
          id: Object.values(release.digests).join(),
          trained_s: (await read("installed")).trained_s,
          items: release.ranker.catalogue.length,
          categories: release.categories,
        },
        moment: { at: moment.at, context: Object.fromEntries(fullContext(moment)) },
        sync: { connected: sync.connected, queued, problem: sync.problem },
      };
    },

    async list({ at, context, ...query }) {
      const [release, choices, journal] = await Promise.all([releases.current(), read("choices"), read("journal")]);
      if (!release) throw new Error("This phone has no model yet. It gets one once the server has trained.");
      const moment = momentNow(choices, locator.fix, { at, context }, release.ranker.catalogue);
      return (await release.person(journal)).list(moment, query);
    },

    async feedback({ item, action, at, context }) {
      await locator.noteLongStay();
      // In this order, the choices know of any spot that the fix has made.
      const [fix, choices] = [locator.fix, await read("choices")];
      const moment = momentNow(choices, fix, { at, context });
      checkContext(moment.context);
      await note((journal) => journals.record(journal, { item, action, moment }, reduce(choices, moment)));
    },

    undo: (item, action) => note((journal) => journals.undo(journal, item, action)),

    async history() {
      const [release, { feedback }] = await Promise.all([releases.current(), read("journal")]);
      const catalogue = release?.ranker.catalogue;
      return feedback
        .filter(({ undoSeq }) => !undoSeq)
        .slice(-HISTORY_LINES)
        .reverse()
        .map(({ item, action, moment }) => {
          const index = catalogue?.index(item) ?? null;
          return { item, title: index === null ? item : catalogue.title(index), action, time_s: moment.time_s };
        });
    },

    // A list tells where it was made, so it counts only where the position itself may leave.
    async shown(items) {
      await locator.noteLongStay();
      const [fix, choices] = [locator.fix, await read("choices")];
      if (isPaused(choices) || (fix && !reduce(choices, momentNow(choices, fix)).at)) return;
      await change("journal", (journal) => journals.countShown(journal, items));
    },

    privacy: {
      async get() {
        const choices = await read("choices");
        const sensors = Object.entries(LEVELS).map(([name, levels]) => ({ name, level: choices.levels[name], levels }));
        return { paused: isPaused(choices), sensors, zones: choices.zones };
      },
      setLevel: (sensor, level) => choose(({ levels }) => (levels[sensor] = level)),
      pause: (minutes) => choose((choices) => (choices.pausedUntilS = journals.nowS() + 60 * (minutes ?? Infinity))),
      resume: () => choose((choices) => (choices.pausedUntilS = 0)),
      addZone: (zone) => choose((choices) => (choices.zones = [...zonesBut(choices, zone.name), zone])),
      removeZone: (name) => choose((choices) => (choices.zones = zonesBut(choices, name))),
    },

    family: {
      get: () => ask(identity, "me/family"),
      act: (action, user) => ask(identity, "me/family", { action, user }),
      async share(on) {
        await change("journal", (journal) => journals.queue(journal, { kind: "sharing", on }));
        await sync.run();
      },
    },

    ownData: {
      summary: () => sync.run().then(() => ask(identity, "me")),
      export: () => sync.run().then(async () => (await request(identity, "me/export")).blob()),
      async erase(user) {
        await ask(identity, "me/erase", { user });
        await onGone("Your data was erased.");
      },
    },
  };
}

const zonesBut = ({ zones }, name) => zones.filter((zone) => zone.name !== name);

function checkContext(context) {
  const [pairs, { names, nameChars, valueChars }] = [Object.entries(context), CONTEXT_LIMITS];
  if (
    pairs.length > names ||
    pairs.some(([name, value]) => !name || name.length > nameChars || value.length > valueChars)
  ) {
    throw new Error(`A context has up to ${names} names of ${nameChars} characters, with values of ${valueChars}.`);
  }
}
