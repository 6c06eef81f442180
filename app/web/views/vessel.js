/** One vessel: its details, and a log of its voyages, stops and gaps. */

import { ask, askAll, isProblem, pathOf } from "../api.js";
import { byId, element, figures } from "../dom.js";
import { showing } from "../footer.js";
import { between, clock, clockNear, count, iso, joined, metres, weekday, words } from "../format.js";
import { markChosen, row } from "../lists.js";
import { drawDot, drawTrack, newLayer } from "../map/lines.js";
import { reveal } from "../map/map.js";
import { timeRange } from "../scope.js";
import { state, step, update, watch } from "../state.js";
import { matchesButton } from "../voyages.js";
import { watchAsync } from "../work.js";
import { entryAt, startTimeline } from "./timeline.js";

const MAX_ENTRIES = 2000; // of voyages, and of events: months of a ferry
const OUTLINE_POINTS = 40;
const FIT_ZOOM = 12; // at the closest, so that a stop is seen with the water around it
const TITLES = { voyage: "Voyage", stop: "Stop", gap: "Not heard", loitering: "Loitering" };

export const openTimeline = (vessel, time) => step({ tab: "vessel", vessel, time, shown: "" });

export function startVessel() {
  const [layer, list] = [newLayer("vessel"), byId("log")];
  let log = [];
  const showTimeline = startTimeline();
  function markCurrent() {
    const entry = entryAt(log, Date.parse(state.time));
    if (entry && entry.key === list.querySelector("[aria-current]")?.dataset.key) return;
    markChosen(list, entry?.key, { scrolls: getComputedStyle(byId("vessel-head")).position === "sticky" });
    layer.clearLayers();
    if (entry) drawEntry(layer, entry, "shown");
  }
  watch(["time"], markCurrent);
  watchAsync(["tab", "vessel", "after", "before"], byId("vessel-status"), async (signal) => {
    for (const part of [list, byId("vessel-name"), byId("vessel-figures")]) part.replaceChildren();
    layer.clearLayers();
    showTimeline((log = []));
    if (state.tab !== "vessel" || !state.vessel) return;
    const query = { vessel_id: state.vessel, ...timeRange(), limit: 500 };
    showing("vessel", { path: pathOf("vessels", state.vessel, "track"), query: timeRange() }, "track");
    const outlined = { path: "trajectories", query: { ...query, geometry_points: OUTLINE_POINTS } };
    const [vessel, voyages, events] = await Promise.all([
      detailsOf(state.vessel, signal),
      askAll(outlined, "trajectories", signal, MAX_ENTRIES),
      askAll({ path: "events", query }, "events", signal, MAX_ENTRIES),
    ]);
    describe(vessel ?? { id: state.vessel, name: voyages[0]?.vessel_name });
    log = logOf(voyages, events);
    list.append(...log.flatMap((entry, at) => rowsOf(entry, log[at - 1])));
    const current = entryAt(log, Date.parse(state.time));
    reveal(current ? pointsOf(current) : log.flatMap(pointsOf), { maxZoom: FIT_ZOOM });
    showTimeline(log);
    markCurrent();
    return summaryOf(log, Math.max(voyages.length, events.length) >= MAX_ENTRIES);
  });
}

/** Null for a vessel that only posted trajectories name. */
const detailsOf = (id, signal) =>
  ask({ path: pathOf("vessels", id) }, signal).catch((error) => {
    if (!isProblem(error, "unknown-id")) throw error;
  });

function describe({ id, name, ship_type, imo, call_sign, length_m, width_m }) {
  byId("vessel-name").textContent = name ?? id;
  const size = length_m && `${[length_m, width_m].filter(Boolean).map(Math.round).join(" × ")} m`;
  const known = { Id: name && id, Type: words(ship_type), IMO: imo, "Call sign": call_sign, Size: size };
  byId("vessel-figures").append(figures(known));
}

/** In time order. Each has a `kind`, a `key`, and its `start` and `end` in milliseconds. */
function logOf(voyages, events) {
  const timed = [...voyages.map((voyage) => ({ ...voyage, kind: "voyage" })), ...events].filter(
    ({ start_time }) => start_time,
  );
  const entries = timed.map((entry, at) => {
    const [start, end] = [entry.start_time, entry.end_time ?? entry.start_time].map(Date.parse);
    return { ...entry, key: String(at), start, end };
  });
  return entries.sort((a, b) => a.start - b.start);
}

const pointsOf = (entry) => entry.points ?? [entry];

function drawEntry(layer, entry, kind) {
  if (entry.points) drawTrack(layer, entry.points, kind);
  else drawDot(layer, entry, kind, { radius: 7 });
}

function rowsOf(entry, previous) {
  const { key, kind, start_time, end_time, ongoing } = entry;
  const where = entry.points
    ? [entry.origin_name, entry.destination_name].filter(Boolean).join(" → ")
    : entry.place_name;
  const fields = {
    key,
    kind,
    badge: "",
    title: joined(TITLES[kind], entry.points && metres(entry.length_m)),
    facts: joined(
      `${clock(start_time)}–${ongoing ? "ongoing" : clockNear(end_time, start_time)}`,
      end_time && between(start_time, end_time),
      where,
    ),
    draw: (lit) => drawEntry(lit, entry, "shown"),
    onChoose() {
      update({ time: iso(entry.start) });
      reveal(pointsOf(entry), { maxZoom: FIT_ZOOM });
    },
  };
  const isNewDay = previous?.start_time.slice(0, 10) !== start_time.slice(0, 10);
  const heading = element("li", { className: "heading" }, `${weekday(start_time)} ${start_time.slice(0, 4)}`);
  return [...(isNewDay ? [heading] : []), row(fields, entry.points && matchesButton(entry.id))];
}

function summaryOf(log, isCut) {
  const when = state.after || state.before ? " in the chosen time" : "";
  if (!log.length) return `It has no voyage, stop or gap${when}.`;
  const counts = ["voyage", "stop", "gap"].map((kind) =>
    count(log.filter((own) => own.kind === kind).length, kind),
  );
  const more = isCut ? " There are more: choose a shorter time." : "";
  return `${new Intl.ListFormat("en-GB").format(counts)}${when}. Times are in UTC.${more}`;
}
