/** A vessel's days, one above the other, to scrub through and replay on the map. */

import { askAll, isProblem, pathOf } from "../api.js";
import { byId, element } from "../dom.js";
import { DAY_MS, instant, iso, joined, knots, MINUTE_MS, position, weekday } from "../format.js";
import { greatCircleM, heading, KNOT_M_MS, whereAt } from "../map/geometry.js";
import { drawArrow, drawDot, drawLine, newLayer } from "../map/lines.js";
import { latLng, map } from "../map/map.js";
import { announce, state, update, watch } from "../state.js";
import { watchAsync } from "../work.js";

const WAKE_MS = 20 * MINUTE_MS;
const MARGIN_MS = 3 * 60 * MINUTE_MS; // of fixes on each side of a day, so that midnight lies between two
const FRAME_MS = 40;
const AT_REST_KN = 0.5; // slower than this, the way between two fixes is only their noise

let log = [];
let fixes = null; // of the day that is shown: its number since 1970, its points and their times
let playing;

/** The latest to start among those that hold a time. */
export const entryAt = (entries, time) => entries.findLast(({ start, end }) => start <= time && time <= end);

const dayOf = (time) => Math.floor(time / DAY_MS);
const span = () => [log[0].start, Math.max(...log.map(({ end }) => end))];
const now = () => Date.parse(state.time) || log[0].start;

/** Returns a function that shows a log, or with an empty one hides the timeline. */
export function startTimeline() {
  const [layer, cursor, slider] = [newLayer("replay"), element("i", { className: "cursor" }), byId("scrub")];
  let wantedDay;
  slider.oninput = () => goTo(slider.valueAsNumber);
  byId("play").onclick = () => play(!playing);
  watch(["time", "timeline", "fixes"], () => {
    layer.clearLayers();
    if (wantedDay !== (wantedDay = log.length && dayOf(now()))) announce("day");
    if (!log.length) return;
    slider.value = now();
    slider.ariaValueText = byId("playing-time").textContent = instant(now());
    moveCursor(cursor);
    byId("playing-facts").textContent = fixes?.day === wantedDay ? drawVessel(layer, now()) : "";
  });
  watchAsync(["day"], byId("track-status"), (signal) => log.length > 0 && loadDay(wantedDay, signal), "");
  return (latest) => {
    [log, fixes, wantedDay] = [latest, null, undefined];
    play(false);
    byId("player").hidden = !log.length;
    if (log.length) {
      const [start, end] = span();
      Object.assign(slider, { min: start - (start % MINUTE_MS), max: end + MINUTE_MS });
      drawCalendar();
    }
    announce("timeline");
  };
}

async function loadDay(day, signal) {
  const query = { after: iso(day * DAY_MS - MARGIN_MS), before: iso((day + 1) * DAY_MS + MARGIN_MS) };
  const request = { path: pathOf("vessels", log[0].vessel_id, "track"), query };
  const points = await askAll(request, "points", signal).catch((error) => {
    if (!isProblem(error, "unknown-id")) throw error;
    return log.flatMap((entry) => entry.points ?? []); // it has only trajectories that were posted
  });
  fixes = { day, points, times: points.map(({ time }) => Date.parse(time)) };
  announce("fixes");
}

/** Days on which nothing starts or ends are left out. */
function drawCalendar() {
  const days = [...new Set(log.flatMap(({ start, end }) => [dayOf(start), dayOf(end)]))].sort(
    (a, b) => a - b,
  );
  const hours = ["00", "06", "12", "18"].map((hour) => element("span", {}, `${hour}:00`));
  byId("calendar").replaceChildren(
    element("div", { className: "hours" }, element("div", {}, ...hours)),
    ...days.map((day) => element("div", {}, weekday(day * DAY_MS), dayLine(day))),
  );
}

const shareOf = (ms) => `${(100 * Math.max(0, ms)) / DAY_MS}%`;

function dayLine(day) {
  const [midnight, line] = [day * DAY_MS, element("div", { className: "day" })];
  line.dataset.day = day;
  for (const { kind, start, end } of log.filter((own) => dayOf(own.start) <= day && day <= dayOf(own.end))) {
    const bar = line.appendChild(element("i", { className: kind }));
    Object.assign(bar.style, { left: shareOf(start - midnight), right: shareOf(midnight + DAY_MS - end) });
  }
  line.onpointerdown = line.onpointermove = ({ type, pointerId, clientX }) => {
    if (type === "pointerdown") line.setPointerCapture(pointerId);
    const { left, width } = line.getBoundingClientRect();
    const share = Math.max(0, Math.min((clientX - left) / width, 0.9999));
    if (line.hasPointerCapture(pointerId)) goTo(midnight + share * DAY_MS);
  };
  return line;
}

function moveCursor(cursor) {
  const line = byId("calendar").querySelector(`[data-day="${dayOf(now())}"]`);
  cursor.style.left = shareOf(now() % DAY_MS);
  if (!line) return cursor.remove();
  if (cursor.parentNode === line) return;
  line.append(cursor);
  const { scrollTop, clientHeight } = byId("calendar");
  const [lowest, highest] = [
    line.offsetTop + line.offsetHeight - clientHeight,
    line.offsetTop - line.offsetHeight,
  ];
  byId("calendar").scrollTop = Math.max(lowest, Math.min(scrollTop, highest));
}

function goTo(time) {
  update({ time: iso(time) });
  const place = fixes && placeAt(time);
  if (place && !map.getBounds().contains(latLng(place))) map.panTo(latLng(place), { animate: false });
}

function play(isOn) {
  clearInterval(playing);
  Object.assign(byId("play"), { ariaPressed: isOn, textContent: isOn ? "Pause" : "Play" });
  playing = undefined;
  if (!isOn) return;
  const [start, end] = span();
  if (now() >= end) goTo(start);
  let last = performance.now();
  playing = setInterval(() => {
    const passed_s = (-last + (last = performance.now())) / 1000;
    goTo(Math.min(now() + passed_s * byId("pace").value * MINUTE_MS, end));
    if (now() >= end) play(false);
  }, FRAME_MS);
}

/** In a voyage or a stop a vessel is somewhere, however long between its fixes. */
function placeAt(time) {
  const entry = entryAt(log, time);
  if (entry?.kind === "gap" && time > entry.start && time < entry.end) return null;
  const place = whereAt(fixes.points, fixes.times, time, { isUnderWay: Boolean(entry) });
  return place ?? (entry?.kind === "stop" ? entry : null);
}

/** Returns what there is to say of it. */
function drawVessel(layer, time) {
  const place = placeAt(time);
  if (!place) return "not heard";
  const { points, times } = fixes;
  const [from, to] = [points[place.next - 1], points[place.next]];
  const speed_kn = to ? greatCircleM(from, to) / (times[place.next] - times[place.next - 1]) / KNOT_M_MS : 0;
  const wake = points.filter((_, at) => times[at] >= time - WAKE_MS && times[at] < time);
  if (wake.length) drawLine(layer, [...wake, place], "replay", { weight: 4, cased: true });
  if (speed_kn >= AT_REST_KN) drawArrow(layer, place, heading(from, to), "replay", 22);
  else drawDot(layer, place, "replay", { radius: 7 });
  return joined(speed_kn >= AT_REST_KN ? knots(speed_kn) : "at rest", position(place));
}
