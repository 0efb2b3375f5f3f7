// A few questions for somebody of whom nothing is known. The answers are likes, and the weight of nearness.

import { button, chip, fill, h } from "./dom.js";
import { tile } from "./icons.js";
import { attempt, sheet, toast } from "./overlays.js";
import { label } from "./words.js";

const CATEGORIES = 14;
const ITEMS = 8;
const REACH = { "Close by": 2, "A little way": 1, "As far as it takes": 0.5 };

/** The best few of each category in turn, whether or not they are open. */
async function candidates(session, categories) {
  const groups = categories.length ? categories.map((name) => [name]) : [[]];
  const k = Math.ceil(ITEMS / groups.length);
  const lists = groups.map((group) => session.list({ view: "recommend", k, categories: group, open_now: false }));
  return (await Promise.all(lists)).flatMap(({ results }) => results);
}

export function askStarterQuestions(session) {
  const names = session.status.release.categories.slice(0, CATEGORIES).map(({ name }) => name);
  const [categories, liked] = [new Set(), new Set()];
  let reach = "";
  const toggle = (chosen, value, ...parts) => {
    const flip = ({ currentTarget }) => {
      if (!chosen.delete(value)) chosen.add(value);
      currentTarget.setAttribute("aria-pressed", chosen.has(value));
    };
    return button("chip", flip, { "aria-pressed": false }, parts);
  };
  const questions = [
    names.length > 1 && [
      "What do you enjoy?",
      () => names.map((name) => toggle(categories, name, tile(name), label(name))),
    ],
    [
      "Which of these sound good?",
      async () =>
        (await candidates(session, [...categories])).map(({ item, title, category }) =>
          toggle(liked, item, tile(category ?? title), title),
        ),
    ],
    session.position && [
      "How far would you go?",
      function choices() {
        const pick =
          (words) =>
          ({ currentTarget }) => {
            reach = words;
            fill(currentTarget.parentNode, choices());
          };
        return Object.keys(REACH).map((words) => chip(words, words === reach, pick(words)));
      },
    ],
  ].filter(Boolean);

  const body = h("div.question");
  const dialog = sheet("A quick start", body);
  const finish = async () => {
    dialog.close();
    await session.keep({ started: true, tilt: { ...session.kept.tilt, ...(reach && { near: REACH[reach] }) } });
    await session.give("like", ...liked);
    if (liked.size) toast("Your list follows your answers now.");
  };
  const ask = async (at) => {
    const [question, answers] = questions[at];
    const last = at === questions.length - 1;
    const heading = h("h3", { tabindex: -1 }, question);
    fill(
      body,
      h("p.muted", `Question ${at + 1} of ${questions.length}`),
      heading,
      h("div.chips", { role: "group", "aria-label": question }, await answers()),
      h(
        "div.row.ends",
        button("primary", () => attempt(last ? finish : () => ask(at + 1)), last ? "Show my list" : "Next"),
      ),
    );
    heading.focus();
  };
  return attempt(() => ask(0));
}

export function starterOffer(session) {
  return h(
    "section.offer",
    { "aria-label": "Starter questions" },
    h("p", h("b", "New here?"), " A few taps make this list your own."),
    h(
      "div.row",
      button("quiet", () => session.keep({ started: true }), "No thanks"),
      button("primary", () => askStarterQuestions(session), { "data-key": "start" }, "Get started"),
    ),
  );
}
