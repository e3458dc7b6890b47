// What all parts of the page share. Whatever comes from a run is put in the page as text, through `el`.
"use strict";

const byId = (id) => document.getElementById(id);
// In a report, the answers are in the page.
const SNAPSHOT = JSON.parse(byId("snapshot").textContent);
const FATES = ["kept", "dropped", "failed", "unknown"];
const state = { run: null, thresholds: [], counts: null };

function el(tag, attributes, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  return fill(element, ...children);
}

function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter(Boolean));
  return element;
}

// Draws again, and leaves the focus on the element that has the same `data-key`.
function refill(element, ...children) {
  const key = element.contains(document.activeElement) ? document.activeElement.dataset.key : undefined;
  fill(element, ...children);
  if (key !== undefined) element.querySelector(`[data-key="${key}"]`)?.focus({ preventScroll: true });
}

const whole = (count) => Math.round(count).toLocaleString("en");
const counted = (count, noun) => `${whole(count)} ${noun}${count === 1 ? "" : "s"}`;
const short = (value) => (Math.abs(value) >= 1000 ? whole(value) : String(Number(value.toPrecision(3))));
const capital = (word) => word[0].toUpperCase() + word.slice(1);
const clock = (seconds) =>
  `${Math.floor(seconds / 60)}:${(Math.floor((seconds % 60) * 10) / 10).toFixed(1).padStart(4, "0")}`;
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

async function get(path) {
  const reply = await fetch(path).catch(() => {
    throw new Error("The viewer does not answer. Start `tamis view` again, and open the address that it prints.");
  });
  if (!reply.ok) throw new Error(await reply.text());
  return reply;
}

async function ask(question, query = {}) {
  if (SNAPSHOT) {
    if (question === "near") return SNAPSHOT.near[query.statistic][query.end];
    return question === "rows" ? SNAPSHOT.rows[query.fate] : SNAPSHOT[question];
  }
  const asked = encodeURIComponent(JSON.stringify({ ...query, thresholds: state.thresholds }));
  return (await get(`api/${question}?q=${asked}`)).json();
}

function trouble(error) {
  byId("trouble").textContent = error?.message ?? "";
  byId("trouble").hidden = !error;
}

// `work` runs once at a time. Calls that come meanwhile make it run once more.
function latest(work) {
  let isBusy = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isBusy) return;
    for (isBusy = true; isWanted;) {
      isWanted = false;
      await work().catch(trouble);
    }
    isBusy = false;
  };
}

function showDialog(title, ...children) {
  byId("dialog-title").textContent = title;
  refill(byId("dialog-body"), ...children);
  if (!byId("dialog").open) byId("dialog").showModal();
}
