// Sending forms: a refusal appears beside its field, and any other failure in a toast. What was typed stays.
import { unsentIn } from "./typing.js";

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function notice(tone, text) {
  const made = element("div", { className: `notice ${tone}`, role: "alert" });
  const dismiss = element("button", { className: "btn quiet small", textContent: "Dismiss" });
  dismiss.addEventListener("click", () => made.remove());
  made.append(element("span", { textContent: text }), dismiss);
  return made;
}

function toast(text) {
  document.getElementById("failures").replaceChildren(notice("bad", text));
}

// A link inherits `hx-boost` from a form around it, and would then change the page but not its address.
document.addEventListener("htmx:beforeProcessNode", ({ target }) => {
  if (target.matches("a")) target.setAttribute("hx-boost", "false");
});

document.addEventListener("brabo:removing", ({ target }) => {
  const texts = target instanceof Element ? unsentIn(target).map((box) => box.value) : [];
  if (!texts.length) return;
  const said = "What you were writing in has changed meanwhile, so this was not sent:";
  document.getElementById("rescued").append(notice("warning", [said, ...texts].join("\n\n")));
});

function refuse(form, { message, field }) {
  if (!form?.isConnected) return toast(message);
  const note = element("p", { className: "refusal", id: "refusal", role: "alert", textContent: message });
  note.dataset.keep = "";
  const control = form.querySelector(`[name="${CSS.escape(field)}"]:not([type=hidden])`);
  const fields = form.matches(".form") ? form : form.querySelector(".form");
  if (!control) return fields ? fields.appendChild(note).scrollIntoView({ block: "nearest" }) : toast(message);
  const row = control.closest(".field");
  if (row) row.append(note);
  else control.after(note);
  control.closest("details")?.setAttribute("open", "");
  control.setAttribute("aria-invalid", "true");
  control.setAttribute("aria-errormessage", note.id);
  control.focus();
}

document.addEventListener("htmx:beforeRequest", ({ detail }) => {
  if (detail.requestConfig.verb === "get") return;
  document.getElementById("failures").replaceChildren();
  document.getElementById("refusal")?.remove();
  for (const control of document.querySelectorAll("[aria-errormessage=refusal]")) {
    control.removeAttribute("aria-invalid");
    control.removeAttribute("aria-errormessage");
  }
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.xhr.getResponseHeader("Brabo-Refusal")) return;
  detail.isError = false;
  refuse(detail.requestConfig.elt.closest("form"), JSON.parse(detail.xhr.responseText));
});

document.addEventListener("htmx:responseError", ({ detail: { xhr } }) => {
  if (xhr.getResponseHeader("Content-Type") === "text/plain") return toast(xhr.responseText);
  const explained = new DOMParser().parseFromString(xhr.responseText, "text/html").getElementById("explanation");
  toast(explained?.textContent ?? `Brabo answered with error ${xhr.status}. Reload the page and try again.`);
});

document.addEventListener("htmx:sendError", () => {
  toast("Brabo cannot be reached. Check that it is running, then try again. What you typed is still here.");
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.metaKey || event.ctrlKey) && event.target.matches("[data-submits]")) {
    event.preventDefault();
    event.target.form.requestSubmit();
  }
});

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset?.copies) return;
  const source = document.getElementById(target.dataset.copies);
  getSelection().selectAllChildren(source);
  await navigator.clipboard.writeText(source.textContent);
  target.textContent = "Copied";
});
