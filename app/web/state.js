/** What the page shows. It lives after the # of the URL, so a link restores it and no server sees it. */

export const SCOPE = ["after", "before", "type"]; // of the whole page
export const MATCH_FILTERS = ["min_km", "max_km", "vessels", "route", "others"];

const blank = (...names) => Object.fromEntries(names.map((name) => [name, ""]));
const DEFAULTS = {
  ...{ tab: "matches", traffic: "on", measure: "route", k: "10", ahead: "60" },
  ...{ who: "passages", near_m: "200", list: "flows" },
  ...blank("view", "routes", "anomalies", "shown", ...SCOPE),
  ...blank("voyage", "line", "compare", "at", ...MATCH_FILTERS),
  ...blank("find", "vessel", "time", "area", "circle", "min_kn", "there"),
  ...blank("place", "along", "within", "unusual", "ship"),
};
const SETTLE_MS = 150; // browsers limit how often a page may rewrite its URL

export const state = fromUrl();
export const NAMES = Object.keys(DEFAULTS);

/** True from when a link or Back has set the view until the user next does something other than pan. */
export let isViewGiven = Boolean(state.view);

const watchers = [];
let [written, rewriting] = [location.hash, undefined];

function fromUrl() {
  const given = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(
    Object.entries(DEFAULTS).map(([name, usual]) => [name, given.get(name) ?? usual]),
  );
}

/** Write the state into the history, unless Back or Forward has left the entry that it belongs to. */
function write(method) {
  clearTimeout(rewriting);
  if (location.hash !== written) return;
  const unusual = Object.entries(state).filter(([name, value]) => value !== DEFAULTS[name]);
  history[method](null, "", `#${new URLSearchParams(unusual)}`.replace(/%2C|%3A/g, decodeURIComponent));
  written = location.hash;
}

const changedBy = (changes) => Object.keys(changes).filter((name) => state[name] !== changes[name]);

/** Change some of the state. With `isStep`, the browser's Back button undoes the change. */
export function update(changes, { isStep = false } = {}) {
  const changed = changedBy(changes);
  if (!changed.length) return;
  if (changed.some((name) => name !== "view")) isViewGiven = false;
  if (isStep) write("replaceState");
  Object.assign(state, changes);
  clearTimeout(rewriting);
  if (isStep) write("pushState");
  else rewriting = setTimeout(write, SETTLE_MS, "replaceState");
  announce(...changed);
}

export const step = (changes) => update(changes, { isStep: true });

addEventListener("hashchange", () => {
  clearTimeout(rewriting);
  const given = fromUrl();
  const changed = changedBy(given);
  [written, isViewGiven] = [location.hash, Boolean(given.view)];
  Object.assign(state, given);
  announce(...changed);
});

/** Call `run` now, and whenever one of the names is announced. */
export function watch(names, run) {
  watchers.push({ names, run });
  run();
}

/** Tell the watchers of a change: in the state, or in "models" or "theme", which no link holds. */
export function announce(...changed) {
  for (const { names, run } of watchers) if (names.some((name) => changed.includes(name))) run();
}

/** Keep each form control that has a name level with the value of that name. */
export function bindControls() {
  for (const control of document.querySelectorAll("input[name], select[name]")) {
    const { name, type } = control;
    watch([name], () => {
      if (type === "checkbox") control.checked = Boolean(state[name]);
      else if (type === "radio") control.checked = control.value === state[name];
      else control.value = state[name];
    });
    control.addEventListener("change", () => {
      if (control.reportValidity())
        update({ [name]: type === "checkbox" && !control.checked ? "" : control.value });
    });
  }
}
