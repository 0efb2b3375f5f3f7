// Talks with the server whenever it can be reached. docs/sync.md has the messages, which are the agent's.

import { ReleaseError } from "../host/part.js";
import * as journals from "./journal.js";
import { sameDigests } from "./releases.js";
import { samples, utcOffsetS } from "./senses.js";
import { ask, GONE, UNKNOWN } from "./server.js";
import { change, read } from "./storage.js";

export class Sync {
  connected = false;
  problem = null;
  /** The server does not know this phone, as when it was restored from a backup made before the phone joined. */
  unknown = false;
  #identity;
  #releases;
  #listeners;
  #next = null;
  /** The release that failed its test. It is left alone until the server offers anew, or the app starts again. */
  #failed = null;
  #releaseError = null;
  #clockErrorS = null;

  constructor(identity, releases, { onChange, onGone }) {
    [this.#identity, this.#releases, this.#listeners] = [identity, releases, { onChange, onGone }];
  }

  /** Resolves after a round that began after the call. It never rejects: `problem` says what went wrong. */
  run() {
    this.#next ??= navigator.locks.request("pocketrec.sync", async () => {
      this.#next = null;
      try {
        await this.#round();
        [this.connected, this.unknown, this.problem] = [true, false, this.#releaseError];
      } catch (error) {
        if (error.status === GONE) return this.#listeners.onGone(error.message);
        [this.connected, this.unknown] = [false, error.status === UNKNOWN];
        this.problem = error.status === 0 ? null : error.message;
      }
      this.#listeners.onChange();
    });
    return this.#next;
  }

  async #round() {
    const hello = await this.#heartbeat();
    const [readings, release] = [await samples(await read("choices")), await this.#releases.current()];
    await change("journal", (journal) => {
      // A server that was restored from a backup has lost some of what it acknowledged.
      journal.acknowledged = Math.min(journal.acknowledged, hello.received);
      journals.expire(journal, release?.profile);
      journals.learnTime(journal, hello.time);
      journals.queueSamples(journal, readings, utcOffsetS());
      journals.queueShown(journal);
    });
    const sent = await this.#sendQueued();
    const tried = await this.#takeRelease(hello.release);
    if (sent || tried) await this.#heartbeat();
  }

  async #heartbeat() {
    const [journal, installed] = await Promise.all([read("journal"), read("installed")]);
    const status = {
      app: "phone",
      queued: journals.waiting(journal).length,
      release: installed.digests ?? null,
      release_failed: this.#failed,
      release_error: this.#releaseError,
      clock_error_s: this.#clockErrorS,
    };
    const hello = await this.#say("status", { nonce: "-", outbox: journal.outbox, status });
    this.#clockErrorS = journals.nowS() - hello.time;
    return hello;
  }

  async #sendQueued() {
    let sent = false;
    for (let batch; (batch = await change("journal", journals.nextBatch)); sent = true) {
      const { last } = await this.#say("events", batch);
      if (last !== batch.last) throw new Error("The server did not acknowledge the feedback.");
      await change("journal", (journal) => (journal.acknowledged = last));
    }
    return sent;
  }

  /** Whether another release was tried. A failure here never holds up feedback. */
  async #takeRelease(offer, again = true) {
    const { parts, trained_s } = await ask(this.#identity, "release");
    const digests = Object.fromEntries(Object.entries(parts).map(([kind, { digest }]) => [kind, digest]));
    if (this.#failed?.offer === offer && sameDigests(digests, this.#failed)) return false;
    const failedBefore = Boolean(this.#failed);
    this.#failed = this.#releaseError = null;
    if (!digests.model || sameDigests(digests, (await read("installed")).digests)) return failedBefore;
    try {
      await this.#releases.install(this.#identity, digests, trained_s);
    } catch (error) {
      // The server replaced the release while it was being fetched, and the next round is minutes away.
      if (error.status === 404 && again) return this.#takeRelease(offer, false);
      if (!(error instanceof ReleaseError)) throw error;
      [this.#failed, this.#releaseError] = [
        { ...digests, offer },
        `the new release was not installed: ${error.message}`,
      ];
    }
    return true;
  }

  async #say(channel, message) {
    const answer = await ask(this.#identity, channel, message);
    if (answer.type === "refused") throw new Error(`The server refused a message: ${answer.reason}`);
    return answer;
  }
}
