// The touch page's backend on a device that runs the agent: every call goes to the JSON API.

import { start } from "../touch/app.js";

const TOKEN = "pocketrec.token";

/** Moves the token out of the address, where a passer-by could read it. Says whether there was one. */
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token) {
    localStorage.setItem(TOKEN, token);
    history.replaceState(null, "", location.pathname);
  }
  return Boolean(token);
}

async function send(path, body) {
  const response = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    headers: { Authorization: `Bearer ${localStorage.getItem(TOKEN)}`, "Content-Type": "application/json" },
    body: body && JSON.stringify(body),
  }).catch(() => {
    throw new Error("The agent on this device is not running.");
  });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

const call = async (path, body) => (await send(path, body)).json();

takeToken();
addEventListener("hashchange", () => takeToken() && location.reload());

await start(document.body, {
  status: () => call("status"),
  list: ({ view, ...options }) => call(view, options),
  feedback: (given) => call("feedback", given),
  undo: (item, action) => call("undo", { item, action }),
  history: async () => (await call("history")).feedback,
  shown: (items) => call("shown", { items }),
  visitor: {
    stay: () => call("visitor/stay", {}),
    leave: () => call("visitor/leave", {}),
  },
  privacy: {
    get: () => call("privacy"),
    setLevel: (sensor, level) => call("privacy/set", { sensor, level }),
    pause: (minutes) => call("privacy/pause", { minutes }),
    resume: () => call("privacy/resume", {}),
    addZone: (zone) => call("privacy/add-zone", zone),
    removeZone: (name) => call("privacy/remove-zone", { name }),
  },
  family: {
    get: () => call("me/family"),
    act: (action, user) => call("me/family", { action, user }),
    share: (on) => call("share", { on }),
  },
  ownData: {
    summary: () => call("me"),
    export: async () => (await send("me/export")).blob(),
    erase: (user) => call("me/erase", { user }),
  },
});
