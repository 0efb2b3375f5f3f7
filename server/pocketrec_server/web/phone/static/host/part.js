// Reads a model, a catalogue or a profile. pocketrec_shared/release/part.py has the layout.

import { Tensor } from "../vendor/ort.wasm.bundle.min.mjs";

const FORMAT_VERSION = 1;
const MAGIC = "PKTREC\r\n";
const HEADER_START = MAGIC.length + 4;
const ARRAY_OF = {
  bool: Uint8Array,
  int8: Int8Array,
  uint8: Uint8Array,
  int16: Int16Array,
  uint16: Uint16Array,
  int32: Int32Array,
  uint32: Uint32Array,
  int64: BigInt64Array,
  float16: Uint16Array,
  float32: Float32Array,
  float64: Float64Array,
};

/** A release that is damaged, too new, or whose parts do not belong together. */
export class ReleaseError extends Error {}

export function tensor(type, values, dims = [values.length]) {
  return new Tensor(type, ARRAY_OF[type].from(values, type === "int64" ? BigInt : Number), dims);
}

export const scalar = (type, value) => tensor(type, [value], []);

/** The plain form of a part as it travels, once it is known to be the part with that digest. */
export async function unpack(shipped, digest) {
  if (hex(new Uint8Array(await crypto.subtle.digest("SHA-256", shipped))) !== digest) {
    throw new Error("A download was damaged on its way.");
  }
  return new Response(new Blob([shipped]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

export const hex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

/** Gives `{kind, meta, arrays}`. The arrays are tensors that look into `plain`. */
export function parsePart(plain) {
  const text = (from, to) => new TextDecoder().decode(plain.slice(from, to));
  if (text(0, MAGIC.length) !== MAGIC) throw new ReleaseError("not a PocketRec release file");
  const start = HEADER_START + new DataView(plain).getUint32(MAGIC.length, true);
  const { format, kind, meta, arrays: layout } = JSON.parse(text(HEADER_START, start));
  if (format > FORMAT_VERSION) throw new ReleaseError("this release needs a newer app: close it and open it again");
  const arrays = {};
  for (const [name, [type, dims, offset]] of Object.entries(layout)) {
    const size = dims.reduce((product, length) => product * length, 1);
    arrays[name] = new Tensor(type, new ARRAY_OF[type](plain, start + offset, size), dims);
  }
  return { kind, meta, arrays };
}
