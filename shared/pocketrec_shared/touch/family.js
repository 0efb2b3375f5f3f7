// The settings that the server holds: whom the person trusts, and their own data.

import { button, field, form, h } from "./dom.js";
import { attempt, closeSheets, sheet, toast } from "./overlays.js";
import { label } from "./words.js";
import { entries, entry } from "./yours.js";

const COUNTED = { events: "Choices and likes", samples: "Sensor readings", tags: "Tags", devices: "Devices" };
const ROWS_SHOWN = 50;

export function family(session, circle, change) {
  const backend = session.backend.family;
  const act = (words, action, user, kind = "") =>
    button(kind, () => change(() => backend.act(action, user)), { "aria-label": `${words}: ${user}` }, words);
  const group = (title, lines) => lines.length > 0 && [h("h3", title), entries(lines)];
  const share = (words, on) =>
    button(
      "",
      () =>
        attempt(
          async () => (
            await backend.share(on),
            toast(`Sharing is ${on ? "on" : "off"} from the server's next training.`)
          ),
        ),
      words,
    );

  return [
    h(
      "p.muted",
      "What the people you trust choose counts in your list. They have to accept, and either of you can end it.",
    ),
    group(
      "Asking to trust you",
      circle.asked_by.map((user) =>
        entry(
          user,
          "Your choices would count in their list",
          act("Decline", "decline", user),
          act("Accept", "accept", user, "primary"),
        ),
      ),
    ),
    group("You trust", [
      ...circle.trusting.map(({ user, shares }) => entry(user, !shares && "Is not sharing", act("End", "end", user))),
      ...circle.asked.map((user) => entry(user, "Has not answered yet", act("Withdraw", "end", user))),
    ]),
    group(
      "They trust you",
      circle.trusted_by.map(({ user, shares }) =>
        entry(user, shares ? "Your choices count in their list" : "You are not sharing", act("End", "remove", user)),
      ),
    ),
    circle.trusted_by.length > 0 && h("div.row", share("Share with them", true), share("Stop sharing", false)),
    h("h3", "Trust somebody"),
    form(
      ({ user }) => change(() => backend.act("ask", user.trim()), { typed: true }),
      h(
        "div.row.inline",
        field(
          "Their name on this server",
          h("input", { name: "user", required: true, autocapitalize: "off", maxlength: 200 }),
        ),
        h("button", { "data-key": "ask" }, "Ask to trust"),
      ),
    ),
  ];
}

export function ownData(session, summary) {
  const backend = session.backend.ownData;
  const { user } = session.status;

  async function see() {
    const rows = ([name, value]) => {
      const lines = Array.isArray(value) ? value : [value];
      const note = lines.length > ROWS_SHOWN && `The last ${ROWS_SHOWN} of ${lines.length}. The download has them all.`;
      const text = lines
        .slice(-ROWS_SHOWN)
        .map((line) => JSON.stringify(line, null, 1))
        .join("\n");
      return h("details", h("summary", label(name)), note && h("p.muted", note), h("pre", text || "None"));
    };
    const lists = Object.entries(JSON.parse(await (await backend.export()).text()));
    sheet("What the server holds", lists.filter(([, value]) => value && typeof value === "object").map(rows));
  }

  async function download() {
    const href = URL.createObjectURL(await backend.export());
    h("a", { href, download: "pocketrec-my-data.json" }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }

  async function erase({ typed }) {
    await backend.erase(typed.trim());
    session.forget();
    closeSheets();
    location.hash = "#/";
    toast("Your data is erased.");
    await session.refresh();
  }

  const confirm = () =>
    sheet(
      "Erase your data",
      h(
        "p",
        "This deletes all that the server and this device hold of you, and cuts your devices off. It cannot be undone.",
      ),
      form(
        (values) => attempt(() => erase(values)),
        field(
          ["To confirm, type ", h("b", user)],
          h("input", { name: "typed", required: true, autocapitalize: "off" }),
        ),
        h("div.row.ends", button("", closeSheets, "Keep it"), h("button.danger", "Erase for good")),
      ),
    );

  return [
    h("p.muted", "The server knows you as ", h("b", user), ", and holds:"),
    h(
      "dl.counts",
      Object.entries(COUNTED).map(([name, words]) =>
        h("div", h("dt", words), h("dd", summary[name].toLocaleString("en"))),
      ),
    ),
    h(
      "div.row",
      button("", () => attempt(see), "See it"),
      button("", () => attempt(download), "Download"),
      button("danger", confirm, "Erase…"),
    ),
  ];
}
