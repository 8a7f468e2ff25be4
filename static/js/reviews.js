// A review's unsent words. A comment that is still being written becomes a draft before anything would take it off
// the page, and approving asks first while there are words that no agent has been sent.
import { isUnsent, unsentIn } from "./typing.js";

const saving = new WeakMap();
const waiting = new WeakSet();

// The diff of an element's own card, or else the one of the task's page.
const diffOf = (element) => element.closest(".card")?.querySelector(".diff") ?? document.querySelector(".diff:not(.card *)");
const openNotes = (diff) => [...(diff?.querySelectorAll("form.note") ?? [])].filter((note) => note.text.value.trim());

function save(note) {
  if (!saving.has(note)) {
    const ended = new Promise((resolve) => {
      note.addEventListener("htmx:afterRequest", () => resolve(saving.delete(note)), { once: true });
    });
    saving.set(note, ended);
    if (isUnsent(note.text)) note.requestSubmit();
  }
  return saving.get(note);
}

function agreesToApprove(form) {
  const diff = diffOf(form);
  const review = [diff, document.getElementById("review")].flatMap((part) => (part ? unsentIn(part) : []));
  const drafts = form.closest(".card").querySelector(".unsent p") ?? diff?.querySelector("[data-draft]");
  if (!review.length && !drafts) return true;
  return confirm("You have review comments that were not sent. Approving does not send them: only Request changes does. Approve anyway?");
}

document.addEventListener("htmx:confirm", async (event) => {
  const { target, detail } = event;
  if (target.closest(".note") || !target.matches("form, .diff-range button")) return;
  const approves = target.matches(".card form:has([data-approve], [data-always])") && target.closest(".card").querySelector(".unsent");
  if (approves && !agreesToApprove(target)) return event.preventDefault();
  const notes = openNotes(diffOf(target));
  if (!notes.length) return;
  event.preventDefault();
  if (waiting.has(target)) return;
  waiting.add(target);
  await Promise.all(notes.map(save));
  waiting.delete(target);
  const refused = notes.find((note) => note.isConnected);
  if (refused) {
    target.closest("dialog")?.close();
    refused.text.focus();
  } else if (target.matches("form") && !approves) target.requestSubmit(detail.triggeringEvent?.submitter);
  else detail.issueRequest();
}, { capture: true });

// The list of what Request changes would send then shows them too.
document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-opens=review], .card-review > summary")) openNotes(diffOf(target)).forEach(save);
});

// Switching the diff leaves the review under it as it is, with its text and its files.
document.addEventListener("htmx:beforeSwap", ({ detail: { target, shouldSwap } }) => {
  const review = shouldSwap && target.matches(".diff") && target.querySelector(".card-review");
  if (!review) return;
  const slot = target.parentElement;
  slot.addEventListener("htmx:afterSwap", () => {
    const fresh = slot.querySelector(".card-review");
    if (fresh) fresh.replaceWith(review);
    else slot.append(review);
    htmx.process(review);
  }, { once: true });
});
