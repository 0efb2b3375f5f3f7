// The release in use, and taking a new one. Its three parts are switched together, and only once they have run.

import { parsePart, ReleaseError, unpack } from "../host/part.js";
import { Ranker } from "../host/ranker.js";
import { NoRuntimeError } from "../host/runtime.js";
import { besideProfile } from "./journal.js";
import { request } from "./server.js";
import { change, read } from "./storage.js";

const KINDS = ["model", "catalogue", "profile"];
export const sameDigests = (one, other) => KINDS.every((kind) => one?.[kind] === other?.[kind]);

class Release {
  #folded = {};

  /** `plain` has the bytes of each part. */
  constructor(digests, plain) {
    [this.digests, this.plain] = [digests, plain];
    this.ranker = new Ranker(parsePart(plain.model), parsePart(plain.catalogue));
    this.profile = plain.profile ? parsePart(plain.profile) : null;
    this.categories = this.ranker.catalogue.categorySizes();
  }

  async person(journal) {
    const { fresh, undone } = besideProfile(journal, this.profile);
    const key = JSON.stringify([fresh, undone].map((events) => events.map(({ seq }) => seq)));
    if (key !== this.#folded.key) this.#folded = { key, person: await this.ranker.person(this.profile, fresh, undone) };
    return this.#folded.person;
  }
}

async function tested(digests, plain) {
  let release;
  try {
    release = new Release(digests, plain);
    await release.ranker.selfTest(release.profile);
    return release;
  } catch (error) {
    release?.ranker.close();
    throw error instanceof NoRuntimeError ? error : new ReleaseError(error.message);
  }
}

export class Releases {
  #current = null;

  /** The stored release, whichever tab installed it, or null. */
  async current() {
    const digests = (await read("installed"))?.digests;
    if (!sameDigests(digests, this.#current?.digests)) {
      const stored = await read("parts");
      if (!sameDigests(stored?.digests, this.#current?.digests))
        this.#use(stored && new Release(stored.digests, stored.plain));
    }
    return this.#current;
  }

  /** Fetches the parts that the phone lacks. A ReleaseError means that they are no good, and nothing has changed. */
  async install(identity, digests, trained_s) {
    const [old, plain] = [await this.current(), {}];
    for (const [kind, digest] of Object.entries(digests)) {
      if (old?.digests[kind] === digest) plain[kind] = old.plain[kind];
      else plain[kind] = await unpack(await (await request(identity, `parts/${digest}`)).arrayBuffer(), digest);
    }
    const release = await tested(digests, plain);
    try {
      await change("installed", (installed) => Object.assign(installed, { digests, trained_s }), {
        parts: { digests, plain },
      });
    } catch (error) {
      release.ranker.close();
      throw error;
    }
    this.#use(release);
  }

  #use(release) {
    this.#current?.ranker.close();
    this.#current = release ?? null;
  }
}
