// Runs ONNX graphs on onnxruntime-web: plain wasm, one thread.

import { env, InferenceSession } from "../vendor/ort.wasm.bundle.min.mjs";
import { ReleaseError } from "./part.js";

env.wasm.numThreads = 1;
const OPTIONS = { graphOptimizationLevel: "disabled", logSeverityLevel: 4 };
const NO_RUNTIME = "The app could not start its model. Close it, and open it again with a network.";

/** The wasm did not load, which is no fault of a release. */
export class NoRuntimeError extends Error {}

// The runtime has one stack, and gives way in the middle of a run. So only one thing at a time may use it.
let last = Promise.resolve();
function inTurn(work) {
  const result = last.then(work);
  last = result.catch(() => {});
  return result;
}

/** The graphs among a model's arrays. Each loads when first used. */
export class Graphs {
  #arrays;
  #sessions = new Map();

  constructor(arrays) {
    this.#arrays = arrays;
  }

  /** A graph takes its inputs by name from whatever tensors it is offered. */
  run(name, offered) {
    return inTurn(async () => {
      try {
        if (!this.#sessions.has(name)) {
          this.#sessions.set(name, await InferenceSession.create(this.#arrays[`${name}.onnx`].data, OPTIONS));
        }
        const session = this.#sessions.get(name);
        return await session.run(Object.fromEntries(session.inputNames.map((input) => [input, offered[input]])));
      } catch (error) {
        if (error.message?.startsWith("no available backend")) throw new NoRuntimeError(NO_RUNTIME);
        throw new ReleaseError(`the graph ${name} of this release failed: ${error.message ?? error}`);
      }
    });
  }

  /** Garbage collection does not reach the runtime's memory. */
  close() {
    return inTurn(async () => {
      for (const session of this.#sessions.values()) await session.release();
      this.#sessions.clear();
    });
  }
}
