// The approval queue in the admin: keeping it current, selecting every card shown, and saying when a decision did not arrive.
import "./logs.js";
import "./places.js";
import "./reviews.js";
import "./task.js";
import { morph } from "./morph.js";
import { listen, paced, unlessRestored } from "./socket.js";
import { localise } from "./times.js";

document.addEventListener("change", ({ target }) => {
  if (target.id !== "select-all") return;
  for (const box of document.getElementsByName("_selected_action")) box.checked = target.checked && !box.disabled;
});

document.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful && detail.requestConfig.verb === "get") return;
  const failure = document.getElementById("queue-failure");
  failure.hidden = detail.successful;
  failure.textContent = detail.xhr.getResponseHeader("Brabo-Refusal")
    ? JSON.parse(detail.xhr.responseText).message
    : "The decision may not have reached Brabo. Reload the page to see how it stands.";
});

function deselectDecided() {
  for (const box of document.querySelectorAll(".queue-row:has(.card:not([data-status=pending])) [name=_selected_action]")) {
    Object.assign(box, { checked: false, disabled: true });
  }
}

document.addEventListener("htmx:load", deselectDecided);

async function fetched(url, selector) {
  const response = await fetch(url, { redirect: "manual", cache: "no-store" });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  localise(page);
  return page.querySelector(selector);
}

// New cards join at the end and decided ones stay in place, so that no other card slides under the pointer.
async function refresh() {
  const fresh = await fetched(location.href, "#queue");
  if (!fresh) return;
  for (const card of queue.querySelectorAll(".card[data-status=pending]")) {
    const decided = !fresh.querySelector(`#${card.id}`) && (await fetched(card.dataset.live, ".card"));
    if (decided) morph(card, decided);
  }
  if (queue.querySelector(".queue-row")) {
    morph(queue.querySelector(".queue-title"), fresh.querySelector(".queue-title"));
    const added = [...fresh.querySelectorAll(".queue-row")].filter((row) => !document.getElementById(row.id));
    document.getElementById("offline").before(...added);
  } else {
    morph(queue, fresh);
  }
  htmx.process(queue);
  deselectDecided();
}

const queue = document.getElementById("queue");
if (queue?.dataset.follows) listen(() => unlessRestored(queue.dataset.follows), paced(refresh));
