// The skyline as a small picture: the numbered trade-offs on a staircase, and the items that they beat below it.

import { svg } from "./dom.js";

const [WIDTH, HEIGHT] = [360, 260];
const AREA = { left: 48, right: 340, top: 34, bottom: 214 };
const FRAME = { left: 24, bottom: 230 };
const BADGE = 11;

/** Puts values between `from` and `to`. Unknown is the worst, as on the skyline, and lies at the edge. */
function scale(axis, results, from, to) {
  const known = results.map(axis.value).filter((value) => value !== null);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  // Short distances and low prices are the ones to tell apart.
  const spread = axis.words ? Math.sqrt : (value) => value;
  const place = (result) => {
    const value = axis.value(result);
    if (value === null) return to + 10;
    return high > low
      ? from + ((to - from) * (spread(value) - spread(low))) / (spread(high) - spread(low))
      : (from + to) / 2;
  };
  return { place, ends: axis.words && known.length ? [low, high].map(axis.words) : axis.ends };
}

/** A spot for a point's number that covers no other. Above and to the left, the skyline leaves room. */
function freeSpot([x, y], taken) {
  const spots = [17, 38, 59].flatMap((far) =>
    [225, 270, 180, 315, 135, 45].map((turn) => [
      x + far * Math.cos((turn * Math.PI) / 180),
      y + far * Math.sin((turn * Math.PI) / 180),
    ]),
  );
  const inside = ([sx, sy]) => sx > FRAME.left + BADGE && sx < WIDTH - BADGE && sy > BADGE && sy < FRAME.bottom - BADGE;
  const free = (spot) => taken.every(([tx, ty]) => Math.hypot(spot[0] - tx, spot[1] - ty) > 2 * BADGE);
  return spots.find((spot) => inside(spot) && free(spot)) ?? spots[0];
}

/** Better is up, and to the left. `skyline` comes from left to right, and `onPick` gets a tapped result. */
export function plot(across, up, skyline, others, onPick) {
  const all = [...skyline, ...others];
  const x = across.words ? scale(across, all, AREA.left, AREA.right) : scale(across, all, AREA.right, AREA.left);
  const y = up.words ? scale(up, all, AREA.top, AREA.bottom) : scale(up, all, AREA.bottom, AREA.top);
  const point = (result) => [x.place(result), y.place(result)];
  const points = skyline.map(point);
  const stairs = `M${points[0][0]} ${FRAME.bottom}V${points[0][1]}${points.map(([px, py]) => `H${px}V${py}`).join("")}H${WIDTH}`;
  const taken = [];
  const numbered = (result, at) => {
    const [[px, py], [bx, by]] = [points[at], freeSpot(points[at], taken)];
    taken.push([bx, by]);
    return svg(
      "g.point",
      { onclick: () => onPick(result) },
      svg("title", result.title),
      svg("line", { x1: px, y1: py, x2: bx, y2: by }),
      svg("circle", { cx: px, cy: py, r: 3.5 }),
      svg("circle", { cx: bx, cy: by, r: BADGE }),
      svg("text", { x: bx, y: by + 4 }, at + 1),
    );
  };
  const words = (text, anchor, along, sideways) =>
    svg(
      "text.axis",
      {
        "text-anchor": anchor,
        ...(sideways ? { transform: `translate(14 ${along}) rotate(-90)` } : { x: along, y: HEIGHT - 10 }),
      },
      text,
    );
  return svg(
    "svg.plot",
    {
      viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
      role: "img",
      "aria-label": `${up.name} against ${across.name}, for the cards that follow`,
    },
    svg("path.beaten", { d: `${stairs}V${FRAME.bottom}z` }),
    svg("path.frame", { d: `M${FRAME.left} 4V${FRAME.bottom}H${WIDTH}` }),
    others.map(point).map(([cx, cy]) => svg("circle.other", { cx, cy, r: 2.5 })),
    svg("path.stairs", { d: stairs }),
    skyline.map(numbered),
    words(x.ends[0], "start", FRAME.left + 12),
    words(x.ends[1], "end", WIDTH - 4),
    words(y.ends[0], "end", 6, true),
    words(y.ends[1], "start", FRAME.bottom - 4, true),
  );
}
