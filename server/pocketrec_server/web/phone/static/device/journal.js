// The person's own doings: `feedback` is exact and stays here, and `events` are reduced and go to the server.
//
// Up to `acknowledged`, the server has committed every event. Up to `sent` it may have, so those never change again.

import { hex } from "../host/part.js";

const KEEP_S = 30 * 86_400;
// With the longest item and context that the server takes, a batch is still under its limit of a mebibyte.
const BATCH_CHARS = 100_000;
const BATCH_EVENTS = 1000;
const SHOWN_ITEMS = 200;
const CLOCK_TOLERANCE_S = 120;

export const nowS = () => Math.floor(Date.now() / 1000);
export const randomHex = (bytes) => hex(crypto.getRandomValues(new Uint8Array(bytes)));

export function newJournal() {
  return {
    outbox: randomHex(8),
    last: 0,
    sent: 0,
    acknowledged: 0,
    events: [],
    feedback: [],
    shown: new Map(),
    samples: {},
  };
}

export function queue(journal, body) {
  // Numbers go on from the clock, so a phone restored from a backup does not use one twice.
  journal.last = Math.max(journal.last + 1, Date.now());
  journal.events.push({ ...body, seq: journal.last, time: nowS() });
  return journal.last;
}

export const waiting = (journal) => journal.events.filter(({ seq }) => seq > journal.acknowledged);

/** `outgoing` is what may leave of the moment. */
export function record(journal, { item, action, moment }, outgoing) {
  const [lat, lon] = outgoing.at ?? [];
  const seq = queue(journal, {
    kind: "feedback",
    item,
    action,
    offset: moment.utc_offset_s,
    lat,
    lon,
    context: outgoing.context,
  });
  journal.feedback.push({ item, action, moment, seq, undoSeq: null });
}

export function undo(journal, item, action) {
  const event = journal.feedback.findLast((one) => !one.undoSeq && one.item === item && one.action === action);
  if (!event) throw new Error("This phone holds no such feedback to undo.");
  if (event.seq <= journal.sent) {
    event.undoSeq = queue(journal, { kind: "undo", of: event.seq });
    return;
  }
  journal.feedback = journal.feedback.filter((one) => one !== event);
  journal.events = journal.events.filter(({ seq }) => seq !== event.seq);
}

export function countShown(journal, items) {
  for (const item of items) journal.shown.set(item, (journal.shown.get(item) ?? 0) + 1);
}

export function queueShown(journal) {
  const counts = [...journal.shown];
  while (counts.length) queue(journal, { kind: "shown", items: Object.fromEntries(counts.splice(0, SHOWN_ITEMS)) });
  journal.shown.clear();
}

/** Queues those of the readings that differ from the last ones. */
export function queueSamples(journal, readings, offset) {
  for (const [sensor, data] of Object.entries(readings)) {
    if (JSON.stringify(data) !== JSON.stringify(journal.samples[sensor]))
      queue(journal, { kind: "sample", sensor, data, offset });
  }
  journal.samples = readings;
}

/** The server sets aside what lies in its future, so unsent events from a clock that runs ahead are moved back. */
export function learnTime(journal, trueNowS) {
  for (const event of journal.events) {
    if (event.seq <= journal.sent || event.time <= trueNowS + CLOCK_TOLERANCE_S) continue;
    event.time = Math.max(0, Math.min(trueNowS, event.time + trueNowS - nowS()));
  }
}

/** The oldest events that are not acknowledged, or null. */
export function nextBatch(journal) {
  const events = [];
  let chars = 0;
  for (const event of waiting(journal).slice(0, BATCH_EVENTS)) {
    events.push(event);
    if ((chars += JSON.stringify(event).length) > BATCH_CHARS) break;
  }
  if (!events.length) return null;
  const last = events.at(-1).seq;
  journal.sent = Math.max(journal.sent, last);
  return { outbox: journal.outbox, first: journal.acknowledged + 1, last, events };
}

function inProfile(journal, profile) {
  const ranges = profile?.meta.included?.[journal.outbox] ?? [];
  return (seq) => seq !== null && ranges.some(([first, last]) => first <= seq && seq <= last);
}

/** What the profile lacks, and what it holds though it was taken back. So each event counts once. */
export function besideProfile(journal, profile) {
  const included = inProfile(journal, profile);
  return {
    fresh: journal.feedback.filter(({ seq, undoSeq }) => !undoSeq && !included(seq)),
    undone: journal.feedback.filter(({ seq, undoSeq }) => undoSeq && included(seq) && !included(undoSeq)),
  };
}

/** What the server has is kept for 30 days, to be undone or sent again. A "never" can be undone for ever. */
export function expire(journal, profile) {
  const [included, oldS] = [inProfile(journal, profile), nowS() - KEEP_S];
  journal.events = journal.events.filter(
    ({ seq, time, kind }) => seq > journal.acknowledged || (time > oldS && kind !== "sample"),
  );
  journal.feedback = journal.feedback.filter(
    ({ action, moment, seq, undoSeq }) =>
      moment.time_s > oldS || !included(undoSeq ?? seq) || (action === "never" && !undoSeq),
  );
}
