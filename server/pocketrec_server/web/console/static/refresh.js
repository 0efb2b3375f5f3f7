// Keeps a page current whose <main> has data-refresh-s, without moving the scroll, the focus or a selection.

function schedule() {
  const seconds = document.querySelector("main").dataset.refreshS;
  if (seconds) setTimeout(() => refresh().finally(schedule), seconds * 1000);
}

async function refresh() {
  if (document.hidden || !getSelection().isCollapsed) return;
  const response = await fetch(location.href).catch(() => null);
  document.body.classList.toggle("stale", !response?.ok);
  if (!response?.ok) return;
  if (response.redirected) return location.assign(response.url);
  const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
  const shown = document.querySelector("main");
  if (fresh.isEqualNode(shown)) return;
  const focused = document.activeElement.id;
  shown.replaceWith(fresh);
  if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
}

schedule();
