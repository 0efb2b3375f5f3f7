// Looks up ids, titles, categories and terms. It mirrors catalogue.py and strings.py in pocketrec_shared/release.

import { crc32, normal, utf8 } from "./context.js";
import { tensor } from "./part.js";

const MAX_QUERY_TERMS = 64;
const PLURALS = { s: "", es: "", ies: "y" };
const LEAST_PREFIX = 3;
const COMPLETIONS = 8;
// Chinese and Japanese put no spaces between words, so each of their characters is a term.
const UNSPACED = "[\\u3040-\\u30ff\\u3400-\\u9fff]";
const TERM = new RegExp(`${UNSPACED}|(?:(?!${UNSPACED})[\\p{L}\\p{N}])+`, "gu");
const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

/** Words without letter case or accents. */
export function terms(text) {
  return (
    text
      .normalize("NFKD")
      .toLowerCase()
      .replace(/[\u0300-\u036f]/g, "")
      .match(TERM) ?? []
  );
}

class Strings {
  constructor(arrays, name) {
    [this.text, this.edge, this.order] = ["text", "edge", "order"].map((part) => arrays[`${name}_${part}`]?.data);
    this.length = this.edge.length - 1;
  }

  at(index) {
    return decoder.decode(this.#bytes(index));
  }

  /** Where a searchable list has this string, or null. */
  find(string) {
    const [index] = this.startingWith(string, 1);
    return string && index !== undefined && this.at(index) === string ? index : null;
  }

  /** The list is in the order of its UTF-8 bytes. */
  startingWith(prefix, most) {
    const wanted = utf8(prefix);
    let [low, high] = [0, this.order.length];
    while (low < high) {
      const middle = (low + high) >>> 1;
      [low, high] = compare(this.#bytes(this.order[middle]), wanted) < 0 ? [middle + 1, high] : [low, middle];
    }
    return [...this.order.subarray(low, low + most)].filter((index) => this.at(index).startsWith(prefix));
  }

  #bytes(index) {
    return this.text.subarray(this.edge[index], this.edge[index + 1]);
  }
}

function compare(one, other) {
  const at = one.findIndex((byte, index) => byte !== other[index]);
  return at < 0 || at >= other.length ? one.length - other.length : one[at] - other[at];
}

export class Catalogue {
  constructor({ meta, arrays }) {
    this.arrays = arrays;
    [this.ids, this.titles, this.terms] = ["id", "title", "term"].map((name) => new Strings(arrays, name));
    this.length = this.ids.length;
    this.zones = meta.zones;
    this.categories = meta.categories;
    this.categoryIndex = new Map(this.categories.map((name, index) => [normal(name), index]));
  }

  index(item) {
    return this.ids.find(item);
  }

  id(index) {
    return this.ids.at(index);
  }

  title(index) {
    return this.titles.at(index) || this.ids.at(index);
  }

  /** The terms of a text that the catalogue knows, repeats included. */
  termIndices(text) {
    const words = terms(text).slice(0, MAX_QUERY_TERMS);
    return tensor(
      "int64",
      words.flatMap((term) => this.#meanings(term)),
    );
  }

  /** The word itself, or else its English singular, or else the words that it is the beginning of. */
  #meanings(term) {
    const singulars = Object.entries(PLURALS)
      .filter(([plural]) => term.endsWith(plural))
      .map(([plural, ending]) => term.slice(0, -plural.length) + ending);
    const index = [term, ...singulars].map((spelling) => this.terms.find(spelling)).find((found) => found !== null);
    if (index !== undefined) return [index];
    return [...term].length >= LEAST_PREFIX ? this.terms.startingWith(term, COMPLETIONS) : [];
  }

  fingerprint(indices) {
    return crc32(indices.map((index) => this.id(index)).join("\n"));
  }

  /** The time zone of the nearest place, if there is one within about 100 km. */
  zoneNear([lat, lon]) {
    const anchors = this.arrays.zone_anchors.data;
    let [nearest, zone] = [1, null];
    for (let row = 0; row < anchors.length; row += 3) {
      const east = (((anchors[row + 1] - lon + 540) % 360) - 180) * Math.cos((lat * Math.PI) / 180);
      const degrees = Math.hypot(anchors[row] - lat, east);
      if (degrees < nearest) [nearest, zone] = [degrees, this.zones[anchors[row + 2]]];
    }
    return zone;
  }

  /** The named categories with their numbers of visible items, the largest first. */
  categorySizes() {
    const { item_kind, kind_category, kind_hidden } = this.arrays;
    const sizes = this.categories.map((name) => ({ name, items: 0 }));
    for (const kind of item_kind.data) if (!kind_hidden.data[kind]) sizes[kind_category.data[kind]].items++;
    return sizes.filter(({ name, items }) => name && items).sort((one, other) => other.items - one.items);
  }
}
