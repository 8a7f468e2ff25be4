// The browser's own notifications, while Brabo is open in a tab. Tabs share one list of what was told, so each
// thing is told once. It asks on a timer, since not everything that notifies is an event on the socket.
import { shutOut } from "./socket.js";

const ASK_MS = 10_000;
const TOLD = "brabo-told";
const open = new Map();

function state() {
  // Phones have the interface, but only a service worker may use it there.
  if (!window.Notification || !navigator.locks || navigator.userAgentData?.mobile) return "unsupported";
  if (Notification.permission === "denied") return "denied";
  return Notification.permission === "granted" && localStorage.getItem(TOLD) ? "on" : "off";
}

function show({ title, sentence, link }) {
  const shown = new Notification(title, { body: sentence, icon: "/static/icon.svg" });
  shown.addEventListener("click", () => window.open(link));
  return shown;
}

async function standing() {
  const response = await fetch("/notifications/recent/", { redirect: "manual" }).catch(() => null);
  return response?.ok ? (await response.json()).results : null;
}

const remember = (news) => localStorage.setItem(TOLD, JSON.stringify(news.map(({ id }) => id)));

async function tell() {
  const news = state() === "on" && (await standing());
  if (!news || state() !== "on") return;
  for (const [shown, about] of open) {
    if (news.some(({ id }) => about.includes(id))) continue;
    shown.close();
    open.delete(shown);
  }
  const told = JSON.parse(localStorage.getItem(TOLD));
  const fresh = news.filter(({ id }) => !told.includes(id));
  remember(news);
  if (!fresh.length || document.hasFocus()) return;
  const several = { title: `${fresh.length} things need you`, sentence: fresh[0].title, link: "/inbox/" };
  open.set(show(fresh.length > 1 ? several : fresh[0]), fresh.map(({ id }) => id));
}

if (document.body.dataset.socket && state() !== "unsupported") {
  setInterval(() => shutOut || navigator.locks.request(TOLD, tell), ASK_MS);
}

const panel = document.getElementById("browser-notifications");
const deeds = {
  enable: async () => (await Notification.requestPermission()) === "granted" && remember((await standing()) ?? []),
  disable: () => localStorage.removeItem(TOLD),
  test: () => show({ title: "Brabo can reach you here", sentence: "This is a test.", link: "/inbox/" }),
};

function render() {
  for (const part of panel.querySelectorAll("[data-while]")) part.hidden = !part.dataset.while.split(" ").includes(state());
}

if (panel) {
  render();
  panel.addEventListener("click", async ({ target }) => {
    await deeds[target.dataset.does]?.();
    render();
  });
}
