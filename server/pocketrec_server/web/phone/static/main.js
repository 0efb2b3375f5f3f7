// Starts the phone app: the join screen, or the touch page.

import { openBackend } from "./backend.js";
import { read, startAfresh } from "./device/storage.js";
import { joinScreen, keepApp, notice } from "./join.js";
import { start } from "./touch/app.js";

const otherTabs = new BroadcastChannel("pocketrec");
otherTabs.onmessage = () => location.reload();

function restart() {
  otherTabs.postMessage("restart");
  history.replaceState(null, "", location.pathname);
  location.reload();
  return new Promise(() => {});
}

async function forgetAll(farewell) {
  await startAfresh({ farewell });
  return restart();
}

async function main() {
  if (!isSecureContext) {
    return notice(
      "This needs HTTPS",
      "Browsers keep an app for offline use only from an https:// address. Ask for that one.",
    );
  }
  if (!("WebAssembly" in window && "DecompressionStream" in window && "serviceWorker" in navigator)) {
    return notice(
      "This browser will not do",
      "It takes iOS 16.5 or a recent Chrome or Firefox, outside private and lockdown modes.",
    );
  }
  keepApp().catch(console.warn);
  // An invitation's link may be opened while the app is.
  const invited = () => new URLSearchParams(location.hash.slice(1)).get("code");
  addEventListener("hashchange", () => invited() !== null && location.reload());

  const identity = await read("identity");
  if (!identity || invited() !== null) return joinScreen(invited() ?? "", identity, restart);
  await start(document.body, openBackend(identity, forgetAll));
}

main().catch((error) => notice("PocketRec cannot start", error.message));
