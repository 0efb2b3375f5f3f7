// Line icons on a grid of 24, and the tile that stands for a category.

import { h, svg } from "./dom.js";
import { plain } from "./words.js";

const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

const PATHS = {
  heart: "M12 20C6 16 3 12.5 3 9a4.5 4.5 0 0 1 9-1 4.5 4.5 0 0 1 9 1c0 3.5-3 7-9 11z",
  clock: `${ring(12, 12, 9)}M12 7v5l3 2`,
  ban: `${ring(12, 12, 9)}M5.7 5.7l12.6 12.6`,
  search: `${ring(11, 11, 7)}M16 16l5 5`,
  sliders: `M3 7h9M18 7h3M3 17h3M12 17h9${ring(15, 7, 3)}${ring(9, 17, 3)}`,
  pin: `M12 21c-4.5-4.5-7-8-7-11a7 7 0 0 1 14 0c0 3-2.5 6.5-7 11z${ring(12, 10, 2.5)}`,
  spark: "M12 3l2.4 6.6L21 12l-6.6 2.4L12 21l-2.4-6.6L3 12l6.6-2.4z",
  steps: "M3 20v-5h6v-5h6V5h6",
  shield: "M12 3l8 3v6c0 4.5-3.5 7.5-8 9-4.5-1.5-8-4.5-8-9V6z",
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 12.5l4.5 4.5L19 7.5",
  again: "M4 12a8 8 0 1 0 2.5-5.8L4 8.5M4 4v4.5h4.5",
  cup: "M4 9h13v6a5 5 0 0 1-5 5H9a5 5 0 0 1-5-5zM17 10h1.5a2.5 2.5 0 0 1 0 6H17M8 3v3M13 3v3",
  fork: "M5 3v6a3 3 0 0 0 6 0V3M8 3v18M19 21V3c-3 1.5-4 5-4 11h4",
  glass: "M7 3h10l.5 6a5.5 5.5 0 0 1-11 0zM12 14.5V21M8 21h8M6.7 8h10.6",
  loaf: "M5 11a3.2 3.2 0 0 1 1.5-6h11A3.2 3.2 0 0 1 19 11v8H5zM9.5 13l2-2M11.5 15.5l3-3",
  film: "M3 5h18v14H3zM7 5v14M17 5v14M3 10h4M3 14h4M17 10h4M17 14h4",
  columns: "M3 9l9-5 9 5zM6 12v5M10 12v5M14 12v5M18 12v5M3 20h18",
  tree: "M12 3l5 7h-2.5l4.5 7H5l4.5-7H7zM12 17v4",
  weight: "M3 10v4M7 6v12M17 6v12M21 10v4M7 12h10",
  bag: "M5 8h14l1 13H4zM9 11V7a3 3 0 0 1 6 0v4",
  bed: `M3 5v15M3 16h18M21 20v-8a3 3 0 0 0-3-3h-7v7${ring(7, 12, 1)}`,
  book: "M12 7C10 5 7 4.5 3 5v13c4-.5 7 0 9 2 2-2 5-2.5 9-2V5c-4-.5-7 0-9 2v13",
  cross: "M9 4h6v5h5v6h-5v5H9v-5H4V9h5z",
  note: `M9 18V6l11-2v12${ring(6.5, 18, 2.5)}${ring(17.5, 16, 2.5)}`,
};

/** A picture and a hue, and the words of a category that call for them. */
const KINDS = [
  ["cup", 55, "cafe café coffee tea"],
  ["fork", 25, "restaurant food deli pizza"],
  ["glass", 340, "bar pub wine beer alcohol nightclub"],
  ["loaf", 85, "bakery pastry confectionery"],
  ["film", 295, "cinema film movie theatre theater"],
  ["columns", 260, "museum gallery art arts artwork attraction memorial monument"],
  ["tree", 145, "park garden playground nature"],
  ["weight", 215, "gym fitness sport sports"],
  ["bag", 185, "shop store supermarket convenience mall clothes shoes gift"],
  ["bed", 275, "hotel hostel"],
  ["book", 240, "library book books school university"],
  ["cross", 165, "pharmacy clinic doctors dentist hospital"],
  ["note", 315, "music concert"],
];

export const icon = (name) =>
  svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: PATHS[name] }));

/** A category with no picture gets its initial, and a hue of its own. */
export function tile(name) {
  const words = plain(name).toLowerCase().split(" ");
  const [picture, hue] = KINDS.find(([, , named]) => named.split(" ").some((word) => words.includes(word))) ?? [];
  const own = [...name].reduce((sum, letter) => (sum * 31 + letter.codePointAt(0)) % 360, 0);
  const initial = () => [...name][0]?.toUpperCase();
  return h("span.tile", { "--hue": hue ?? own, "aria-hidden": true }, picture ? icon(picture) : initial());
}
