// Keeps pages current. The workspace's socket says that something changed, and each region marked `data-live`
// is fetched again: from the URL that the attribute holds, or else from the page's own.
import { morph } from "./morph.js";
import { listen, paced, shutOut, unlessRestored } from "./socket.js";
import { localise } from "./times.js";

// A rendering from before the answer to a form would undo that answer, and bring back a decided card's buttons.
let answers = 0;
document.addEventListener("htmx:beforeSwap", ({ detail }) => detail.requestConfig.verb === "get" || answers++);

async function refetch(url, regions) {
  const before = answers;
  const headers = { ...JSON.parse(document.body.getAttribute("hx-headers")), "Live-Refresh": "true" };
  const response = await fetch(url, { headers, redirect: "manual", cache: "no-store" });
  if (!response.ok) return;
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (answers !== before) return refetch(url, regions);
  localise(page);
  for (const region of regions) {
    const fresh = page.getElementById(region.id);
    if (!fresh || !region.isConnected) continue;
    morph(region, fresh);
    htmx.process(region);
  }
}

const refresh = paced(async () => {
  if (shutOut) return;
  // A tab in the background needs only the count in its title.
  const regions = document.querySelectorAll(document.hidden ? "#inbox-count" : "[data-live]:not([data-live] *)");
  // The page brings the count with it, if it is fetched anyway.
  const isFetched = [...regions].some((region) => !region.dataset.live);
  const byUrl = Map.groupBy(regions, ({ id, dataset }) => (isFetched && id === "inbox-count" ? "" : dataset.live) || location.href);
  await Promise.allSettled([...byUrl].map(([url, group]) => refetch(url, group)));
  const count = document.getElementById("inbox-count").textContent;
  document.title = document.title.replace(/^(\(\d+\) )?/, count && `(${count}) `);
});

const path = document.body.dataset.socket;
if (path) {
  listen(() => unlessRestored(path), refresh);
  document.addEventListener("brabo:changed", refresh);
  if (document.querySelector("[data-polls]")) setInterval(refresh, 15_000);
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
}
