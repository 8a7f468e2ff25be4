// A WebSocket that connects again whenever it drops. `path` is a function, so that it can say where to resume.

const down = new Set();

function report() {
  document.getElementById("offline").hidden = down.size === 0 && !shutOut;
}

// A refused socket looks like a lost one, so the page itself is asked whether this person may still see it.
async function isShutOut() {
  const response = await fetch(location.href, { headers: { "Live-Refresh": "true" }, cache: "no-store" });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById("main")) return false;
  return [403, 404].includes(response.status) || (response.ok && !page.querySelector("[data-socket], [data-follows]"));
}

export let shutOut = false;

// A page that comes from the browser's history may lack more than events, so it asks for news whatever it has seen.
export const unlessRestored = (path) =>
  performance.getEntriesByType("navigation")[0]?.type === "back_forward" ? path.split("?")[0] : path;

export function listen(path, receive, failures = 0) {
  const socket = new WebSocket(new URL(path(), location.href.replace(/^http/, "ws")));
  let opened;
  socket.addEventListener("open", () => {
    opened = Date.now();
    down.delete(path);
    report();
  });
  socket.addEventListener("message", ({ data }) => receive(JSON.parse(data)));
  socket.addEventListener("close", async () => {
    if (shutOut || (!opened && (await isShutOut().catch(() => false)))) {
      shutOut = true;
      const text = "You were signed out, or no longer have access to this page, so it has stopped updating.";
      return Object.assign(document.getElementById("offline"), { hidden: false, textContent: text });
    }
    if (opened && Date.now() - opened > 5000) failures = 0;
    if (failures >= 2) down.add(path);
    report();
    setTimeout(() => listen(path, receive, failures + 1), Math.min(250 * 2 ** failures, 5000));
  });
}

const PAUSE_MS = 600;

// Calls that come while `work` is under way, or just after, become one more round of it.
export function paced(work) {
  let stale = false;
  let busy = false;
  return async () => {
    stale = true;
    if (busy) return;
    busy = true;
    while (stale) {
      stale = false;
      await Promise.allSettled([work()]);
      await new Promise((resume) => setTimeout(resume, PAUSE_MS));
    }
    busy = false;
  };
}
