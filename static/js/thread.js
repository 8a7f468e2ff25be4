// A session's live thread: stored events in order, then one bubble for each agent who is speaking.
import { morph } from "./morph.js";
import { listen } from "./socket.js";
import { foldSteps } from "./steps.js";
import { localise } from "./times.js";

const SILENCE_MS = 8000;
const thread = document.getElementById("thread");
const events = document.getElementById("events");
const bubbles = document.getElementById("bubbles");
const latest = document.getElementById("latest");
const speakers = new Map();
const discarded = new Set();

function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  localise(template.content);
  return template.content;
}

// A result joins the line of its call, once both are on the page, and runs of calls are folded.
function fold() {
  for (const part of events.querySelectorAll(".event > [data-into]")) {
    const whole = document.getElementById(part.dataset.into);
    if (!whole) continue;
    const item = part.parentElement;
    whole.append(part);
    item.remove();
  }
  foldSteps(events);
}

const stored = (id) => events.querySelector(`#message-${CSS.escape(id)}`);

function store({ last, html }) {
  thread.dataset.after = last;
  const items = [...parse(html).children];
  // An agent's step wakes no other page, but it changes what this one says was spent.
  if (items.some((item) => item.matches(":has(> [data-tool], > .by-agent)"))) document.dispatchEvent(new Event("brabo:changed"));
  events.append(...items);
  items.forEach((item) => htmx.process(item));
  fold();
  for (const { id, item } of speakers.values()) if (stored(id)) item?.remove();
}

function stream({ message_id: id, agent, started, html }) {
  const before = speakers.get(agent);
  if (!html) discarded.add(id);
  if (before && started < before.started) return;
  clearTimeout(before?.timer);
  let item = html && !discarded.has(id) && !stored(id) ? parse(html).firstElementChild : null;
  if (item && before?.id === id && before.item?.isConnected) {
    morph(before.item, item);
    item = before.item;
  } else {
    before?.item?.remove();
    if (item) bubbles.append(item);
  }
  // Its worker repeats a bubble while it lives, so silence means that it died.
  speakers.set(agent, { id, started, item, timer: setTimeout(() => item?.remove(), SILENCE_MS) });
}

const beyondWindow = () => thread.getBoundingClientRect().bottom - innerHeight;

function toEnd() {
  scrollBy(0, Math.max(beyondWindow(), 0));
  latest.hidden = true;
}

function receive(message) {
  const following = beyondWindow() < 60 && thread.getBoundingClientRect().top < innerHeight;
  if (message.type === "events") store(message);
  else stream(message);
  if (following) toEnd();
  else if (message.type === "events") latest.hidden = false;
}

// Earlier events go in above, and what the reader was looking at stays where it is.
let anchor;
events.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.target.matches(".earlier")) return;
  const item = [...events.children].findLast((one) => one.offsetParent);
  anchor = { item, top: item.getBoundingClientRect().top };
});
events.addEventListener("htmx:afterSwap", () => {
  fold();
  if (anchor) scrollBy(0, anchor.item.getBoundingClientRect().top - anchor.top);
  anchor = null;
});

latest.addEventListener("click", toEnd);
addEventListener("scroll", () => (latest.hidden ||= beyondWindow() < 60), { passive: true });
fold();
if ("opensAtEnd" in thread.dataset && !location.hash) toEnd();
listen(() => `${thread.dataset.socket}?after=${thread.dataset.after}`, receive);
