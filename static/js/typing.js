// Text that was typed and not yet sent outlives what happens around it: a Send, another form's answer, a live refresh.

const CARRIED = "brabo-typed";
const TEXT = "textarea, input:is([type=text], [type=email], [type=url], :not([type]))";
const sent = new WeakMap();

export const isUnsent = (box) => box.value.trim() !== "" && ![box.defaultValue, sent.get(box)].includes(box.value);
export const unsentIn = (scope) => [...scope.querySelectorAll(TEXT)].filter((box) => box.form && isUnsent(box));

document.addEventListener("htmx:beforeRequest", ({ detail: { elt, requestConfig } }) => {
  if (!elt.matches("form") || requestConfig.verb === "get") return;
  for (const control of elt.elements) sent.set(control, control.value);
});

// A form that stays is cleared of what it sent, and keeps what was typed while that was on its way.
document.addEventListener("htmx:afterRequest", ({ detail: { elt, xhr } }) => {
  if (!elt.matches("form")) return;
  const succeeded = xhr.status >= 200 && xhr.status < 300;
  if (succeeded && !elt.matches("[data-reset]")) return;
  if (succeeded) {
    const since = (box) => (box.value.startsWith(sent.get(box)) ? box.value.slice(sent.get(box).length) : box.value);
    const rest = [...elt.querySelectorAll(TEXT)].map((box) => [box, since(box)]);
    elt.reset();
    for (const [box, text] of rest) box.value = text;
  }
  for (const control of elt.elements) sent.delete(control);
});

function isChanged(control) {
  if (control.matches(TEXT + ", [type=number], [type=time]")) return control.value !== control.defaultValue;
  if (control.matches("[type=checkbox], [type=radio]")) return control.checked !== control.defaultChecked;
  if (!control.matches("select")) return false;
  return control.selectedIndex !== Math.max([...control.options].findIndex((one) => one.defaultSelected), 0);
}

// Every form of the page with its controls, each under a name that it has in the next rendering too.
function named() {
  const name = (...parts) => JSON.stringify(parts);
  return [...document.forms].flatMap((form) => {
    const place = ["action", "hx-post", "aria-labelledby"].map((attribute) => form.getAttribute(attribute));
    const subject = [...form.querySelectorAll("[type=hidden][name=source], [type=hidden][name=kind]")].map((one) => one.value);
    return [...form.querySelectorAll("[name]")].map((control) => {
      const option = control.matches("[type=checkbox], [type=radio]") && control.value;
      return [name(place, subject, control.name, option), control];
    });
  });
}

// A form's answer loads the page anew. What was changed in its other forms goes along, passwords excepted, and so
// does the mark of what each was filled from, or it would overwrite an edit that was made meanwhile.
document.addEventListener("htmx:beforeOnLoad", ({ detail: { elt, xhr } }) => {
  const next = xhr.getResponseHeader("HX-Redirect");
  if (!next) return;
  const carry = () => {
    const others = named().filter(([, { form }]) => form !== elt && [...form.elements].some(isChanged));
    const kept = others.filter(([, control]) => isChanged(control) || control.matches("[name=seen], [name=base]"));
    const values = Object.fromEntries(kept.map(([name, { value, checked }]) => [name, { value, checked }]));
    if (kept.length) sessionStorage.setItem(CARRIED, JSON.stringify({ path: location.pathname, values }));
  };
  if (new URL(next, location.href).pathname === location.pathname) addEventListener("pagehide", carry, { once: true });
});

const carried = JSON.parse(sessionStorage.getItem(CARRIED));
sessionStorage.removeItem(CARRIED);
for (const [name, control] of carried?.path === location.pathname ? named() : []) {
  if (!carried.values[name]) continue;
  Object.assign(control, carried.values[name]);
  control.closest("details")?.setAttribute("open", "");
}

// Leaving asks first while an editor that opened in the page holds text, since going back would not bring it back.
addEventListener("beforeunload", (event) => {
  if ([...document.querySelectorAll(".editor, .diff")].some((open) => unsentIn(open).length)) event.preventDefault();
});
