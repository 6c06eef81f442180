/** The Forecast tab: slide along a voyage, and see the forecast from that moment beside what happened. */

import { ask, askAll, isProblem, pathOf } from "../api.js";
import { byId } from "../dom.js";
import { showing } from "../footer.js";
import { instant, iso, metres, MINUTE_MS } from "../format.js";
import { greatCircleM, whereAt } from "../map/geometry.js";
import { drawDot, drawLine, newLabels, newLayer } from "../map/lines.js";
import { reveal } from "../map/map.js";
import { QUERY, queryIn } from "../query.js";
import { state, update, watch } from "../state.js";
import { watchAsync } from "../work.js";
import { describePrediction, drawPrediction, horizonsUpTo, marksOf, methodOf } from "./prediction.js";

const SENT_MS = 60 * MINUTE_MS; // of the past: twice what the forecaster reads
const LATER_MS = 12 * 60 * MINUTE_MS; // after the voyage: the longest forecast, and a fix beyond it
const START_SHARE = 0.3; // of the voyage's points, where the slider starts

export function startForecast() {
  const [layer, label, slider, result] = [
    newLayer("forecast"),
    newLabels(),
    byId("at"),
    byId("forecast-result"),
  ];
  let isNew;
  function clear() {
    layer.clearLayers();
    label([]);
    result.replaceChildren();
  }
  slider.oninput = () => update({ at: slider.value });
  // While the slider moves, the old forecast stays, dimmed, so that nothing flickers.
  watch([...QUERY, "tab", "ahead"], () => {
    clear();
    isNew = true;
  });
  watch(QUERY, () => (byId("forecast-controls").hidden = true));
  async function forecast(signal) {
    showing("forecast", null);
    const query = await queryIn(["forecast"], signal);
    if (!query) return;
    const { points, vessel_id } = query;
    if (points.length < 2 || !points.every(({ time }) => time))
      return "A forecast needs two points or more, each with a time.";
    byId("forecast-controls").hidden = false;
    Object.assign(slider, { min: 1, max: points.length - 1, value: state.at || START_SHARE * points.length });
    const at = slider.valueAsNumber;
    slider.ariaValueText = byId("moment").textContent = instant(points[at].time);
    const recent = points.findIndex(({ time }) => Date.parse(time) >= Date.parse(points[at].time) - SENT_MS);
    const trajectory = { points: points.slice(Math.min(recent, at - 1), at + 1), vessel_id };
    const request = { path: "predict", body: { trajectory, horizons_min: horizonsUpTo(state.ahead) } };
    showing("forecast", request);
    const [prediction, sailed] = await Promise.all([ask(request, signal), withLaterFixes(query)]).finally(
      () => signal.aborted || clear(),
    );
    signal.throwIfAborted();
    const { positions, alternatives } = prediction;
    if (isNew) reveal([points[at], ...positions, ...alternatives.flatMap((branch) => branch.positions)]);
    isNew = false;
    drawLine(layer, points.slice(0, at + 1), "query", { weight: 3, cased: true, arrows: [0.5] });
    const errors = drawTruth(layer, sailed, at, points.length, marksOf(prediction));
    label(drawPrediction(layer, points[at], prediction));
    drawDot(layer, points[at], "query", { radius: 7 });
    result.append(...describePrediction(prediction, errors));
    return methodOf(prediction);
  }
  watchAsync([...QUERY, "tab", "at", "ahead", "models"], byId("forecast-status"), forecast, "Forecasting…");
}

/** The voyage's points, and then its vessel's fixes from the hours after. They are fetched once. */
async function withLaterFixes(query) {
  const { points, vessel_id, end_time } = query;
  if (!vessel_id) return points;
  const range = { after: end_time, before: iso(Date.parse(end_time) + LATER_MS) };
  query.later ??= askAll({ path: pathOf("vessels", vessel_id, "track"), query: range }, "points");
  const later = await query.later.catch((error) => {
    if (isProblem(error, "unknown-id")) return []; // a posted trajectory's vessel may have no fixes
    delete query.later;
    throw error;
  });
  return [...points, ...later.filter(({ time }) => Date.parse(time) > Date.parse(end_time))];
}

/** What happened after point `from`. Returns the table's column of errors. */
function drawTruth(layer, sailed, from, voyageLength, positions) {
  const times = sailed.map(({ time }) => Date.parse(time));
  const moments = positions.map(({ time }) => Date.parse(time));
  const truths = moments.map((time) =>
    whereAt(sailed, times, time, { isUnderWay: time <= times[voyageLength - 1] }),
  );
  const path = sailed.filter((_, at) => at >= from && times[at] <= moments.at(-1));
  drawLine(layer, truths.at(-1) ? [...path, truths.at(-1)] : path, "truth", { weight: 2.5, cased: true });
  const errorAt = (at) => metres(greatCircleM(positions[at], truths[at]));
  truths.forEach((truth, at) => {
    if (truth) drawDot(layer, truth, "truth", { label: `At ${instant(moments[at])}: ${errorAt(at)} off` });
  });
  return {
    name: "Was out by",
    cell: (at) => (truths[at] ? errorAt(at) : moments[at] > times.at(-1) ? "no later fix" : "not heard"),
    draw(lit, at) {
      if (!truths[at]) return;
      drawLine(lit, [positions[at], truths[at]], "pair");
      drawDot(lit, truths[at], "truth", { radius: 6 });
    },
  };
}
