/** What the page shows. It lives after the # of the URL, so a link restores it and no server sees it. */

import { element, say } from "./dom.js";

export const FILTERS = ["after", "before", "min_km", "max_km", "vessels", "type", "route", "others"];
const DEFAULTS = {
  ...Object.fromEntries(FILTERS.map((name) => [name, ""])),
  ...{ tab: "matches", view: "", traffic: "on", routes: "", anomalies: "" },
  ...{ voyage: "", line: "", measure: "route", k: "10", compare: "", at: "", ahead: "60" },
};
const SETTLE_MS = 150; // browsers limit how often a page may rewrite its URL

export const state = fromUrl();
const watchers = [];
let rewriting;

function fromUrl() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(
    Object.entries(DEFAULTS).map(([name, usual]) => [name, given.get(name) ?? usual]),
  );
}

function toUrl() {
  const unusual = Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name]);
  return `#${new URLSearchParams(unusual)}`.replaceAll("%2C", ",");
}

/** Change some of the state. With `isStep`, the browser's Back button undoes the change. */
export function update(changes, { isStep = false } = {}) {
  const changed = Object.keys(changes).filter((name) => state[name] !== changes[name]);
  if (!changed.length) return;
  Object.assign(state, changes);
  clearTimeout(rewriting);
  if (isStep) history.pushState(null, "", toUrl());
  else rewriting = setTimeout(() => history.replaceState(null, "", toUrl()), SETTLE_MS);
  for (const { names, run } of watchers) if (names.some((name) => changed.includes(name))) run();
}

addEventListener("hashchange", () => update(fromUrl()));

/** Call `run` now, and whenever one of the named values changes. */
export function watch(names, run) {
  watchers.push({ names, run });
  run();
}

/**
 * Like `watch`, for work that asks the API. A newer run aborts the signal of the one before.
 * What the work returns, or the reason that it failed, is shown in `status`.
 */
export function watchAsync(names, status, work) {
  let latest;
  watch(names, async function run() {
    latest?.abort();
    const { signal } = (latest = new AbortController());
    status.ariaBusy = "true";
    try {
      const message = await work(signal);
      if (!signal.aborted) say(status, message ?? "");
    } catch (error) {
      if (signal.aborted) return;
      say(status, error.message, { isProblem: true });
      status.append(element("button", { onclick: run }, "Try again"));
    }
    if (!signal.aborted) status.ariaBusy = "false";
  });
}

/** Keep each form control that has a name level with the value of that name. */
export function bindControls() {
  for (const control of document.querySelectorAll("input[name], select[name]")) {
    const isSwitch = control.type === "checkbox";
    watch([control.name], () => {
      if (isSwitch) control.checked = Boolean(state[control.name]);
      else control.value = state[control.name];
    });
    control.addEventListener("change", () => {
      if (control.reportValidity())
        update({ [control.name]: isSwitch && !control.checked ? "" : control.value });
    });
  }
}
