/** The time range and ship type of the whole page, and what the store holds within them. */

import { ask, given } from "./api.js";
import { byId, element, say } from "./dom.js";
import { count, day, DAY_MS, iso, MINUTE_MS, number, words } from "./format.js";
import { cornersOf, reveal } from "./map/map.js";
import { SCOPE, state, update, watch } from "./state.js";
import { watchAsync } from "./work.js";

const PRESETS_MS = { hour: 60 * MINUTE_MS, day: DAY_MS, week: 7 * DAY_MS };
const WRITTEN = /^\d{4}-\d\d-\d\d(T\d\d:\d\d)?$/;

/** From a day or a minute to a day or a minute, both included. */
export function rangeOf(after, before) {
  const filled = (time, rest) => time && time + rest.slice(time.length - "2020-12-01".length);
  return given({ after: filled(after, "T00:00:00Z"), before: filled(before, "T23:59:59Z") });
}

export const timeRange = () => rangeOf(state.after, state.before);

/** As the lists of voyages take it. */
export const scope = () => given({ ...timeRange(), ship_types: state.type && [state.type] });

/** As the lists of places and events take it. */
export const scopeOfOneType = () => given({ ...timeRange(), ship_type: state.type });

/** To end a sentence that says how many were found. */
export function inScope() {
  const chosen = [(state.after || state.before) && "time", state.type && "ship type"].filter(Boolean);
  return chosen.length ? ` in the chosen ${chosen.join(" and ")}` : "";
}

/** `whole` is what the store covers, if that is known yet. */
export function startScope(whole) {
  bindTime("after");
  bindTime("before");
  watch(["after", "before"], showRange);
  watch(["type"], () => byId("type").classList.toggle("set", Boolean(state.type)));
  byId("any-time").onclick = () => setRange("", "");
  if (whole) offer(whole);
  async function countVoyages(signal) {
    if (!whole?.total) whole = offer(await ask({ path: "tiles" }, signal));
    if (!whole.total)
      throw new Error("The store has no voyages. Load some with `clais ingest FILE`, or try `clais demo`.");
    const within =
      inScope() && (await ask({ path: "trajectories", query: { ...scope(), limit: 1 } }, signal));
    say(byId("store-count"), `${within ? `${number(within.total)} of ` : ""}${count(whole.total, "voyage")}`);
  }
  watchAsync(SCOPE, byId("store-status"), countVoyages, "");
}

/** Move the map to the traffic, and offer its ship types and times. */
function offer(coverage) {
  const { box, first_time, last_time, ship_types } = coverage;
  if (box && !state.view) reveal(cornersOf(Object.values(box)));
  const options = [...new Set([...ship_types, state.type])].filter(Boolean);
  const select = byId("type");
  select.replaceChildren(select.firstElementChild, ...options.map((type) => new Option(words(type), type)));
  select.value = state.type;
  if (!first_time) return coverage;
  const [min, max] = [first_time, last_time].map((time) => time.slice(0, 10));
  byId("stored-range").textContent = `The store's voyages run from ${min} to ${max}.`;
  // An empty field would open its calendar on today, which may be years from the data.
  for (const name of ["after", "before"]) Object.assign(byId(`${name}-date`), { min, max });
  const last = (unit) => iso(Date.parse(last_time) - PRESETS_MS[unit]).slice(0, 16);
  const preset = (unit) => element("button", { onclick: () => setRange(last(unit), "") }, `Last ${unit}`);
  byId("presets").replaceChildren(...Object.keys(PRESETS_MS).map(preset));
  return coverage;
}

function setRange(after, before) {
  update({ after, before });
  byId("range").hidePopover();
}

/** The time of day is optional. */
function bindTime(name) {
  const [date, time] = [byId(`${name}-date`), byId(`${name}-time`)];
  watch([name], () => {
    if (state[name] && !(WRITTEN.test(state[name]) && Date.parse(state[name]))) return update({ [name]: "" });
    const [inDate = "", inTime = ""] = state[name].split("T");
    if (date.value !== inDate) date.value = inDate;
    if (time.value !== inTime) time.value = inTime;
  });
  time.pattern = "([01]\\d|2[0-3]):[0-5]\\d";
  date.onchange = time.onchange = () => {
    const isBeingTyped = date.validity.badInput || date.value.startsWith("0");
    if (isBeingTyped || !time.reportValidity()) return;
    update({ [name]: date.value && [date.value, time.value].filter(Boolean).join("T") });
  };
}

function showRange() {
  const written = (time) => time && [day(time.slice(0, 10)), time.slice(11)].join(" ").trim();
  const [from, to] = [written(state.after), written(state.before)];
  const isOneDay = state.after.slice(0, 11) === state.before.slice(0, 11) && state.after.includes("T");
  const both = from === to ? from : `${from} – ${isOneDay ? state.before.slice(11) : to}`;
  const range = from && to ? both : from ? `From ${from}` : to ? `To ${to}` : "Any time";
  for (const name of document.querySelectorAll("#range-name, .range-name")) name.textContent = range;
  byId("range-button").classList.toggle("set", Boolean(from || to));
}
