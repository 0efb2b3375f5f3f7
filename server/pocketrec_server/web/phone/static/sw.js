// Keeps the app's files for use with no network. The server puts `APP`, with `version` and `files`, ahead of this.

const PREFIX = "pocketrec-app-";
const CACHE = PREFIX + APP.version;

// A version is used only once all of its files are here.
async function install() {
  const cache = await caches.open(CACHE);
  await cache.addAll(APP.files.map((file) => new Request(file, { cache: "no-cache" })));
  await skipWaiting();
}

async function activate() {
  for (const name of await caches.keys()) if (name.startsWith(PREFIX) && name !== CACHE) await caches.delete(name);
  await clients.claim();
}

async function respond(request) {
  return (await caches.match(request, { cacheName: CACHE, ignoreSearch: true, ignoreVary: true })) ?? fetch(request);
}

addEventListener("install", (event) => event.waitUntil(install()));
addEventListener("activate", (event) => event.waitUntil(activate()));
addEventListener("fetch", (event) => {
  if (!event.request.url.startsWith(`${registration.scope}v1/`)) event.respondWith(respond(event.request));
});
