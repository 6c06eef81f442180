/** The Forecast tab: slide along a voyage, and see the forecast from that moment beside what happened. */

import { ask } from "./api.js";
import { showing } from "./curl.js";
import { byId, element, table } from "./dom.js";
import { duration, instant, metres, percent } from "./format.js";
import { greatCircleM, interpolate } from "./geometry.js";
import { drawDot, drawLine, newLayer } from "./lines.js";
import { latLngs } from "./map.js";
import { currentQuery, NO_QUERY, QUERY } from "./query.js";
import { state, update, watchAsync } from "./state.js";

const HORIZONS = 6;
const SENT_MS = 60 * 60_000; // of the past: twice what the forecaster reads
const START_SHARE = 0.3; // of the voyage's points, where the slider starts
const METHODS = {
  analogs: "From the ships that were here before.",
  dead_reckoning: "By dead reckoning. `clais train` teaches the forecaster these waters.",
};

export function startForecast() {
  const layer = newLayer("forecast");
  const slider = byId("at");
  slider.oninput = () => update({ at: slider.value });
  const clear = () => {
    layer.clearLayers();
    byId("forecast-result").replaceChildren();
  };
  watchAsync([...QUERY, "tab", "at", "ahead"], byId("forecast-status"), async (signal) => {
    const query = state.tab === "forecast" && (await currentQuery(signal).catch(() => null));
    signal.throwIfAborted();
    const isTimed = query && query.points.length > 1 && query.points.every(({ time }) => time);
    byId("forecast-controls").hidden = !isTimed;
    if (!isTimed) {
      clear();
      showing("forecast", null);
      return query ? "A forecast needs two points or more, each with a time." : NO_QUERY;
    }
    const { points, vessel_id } = query;
    Object.assign(slider, { min: 1, max: points.length - 1, value: state.at || START_SHARE * points.length });
    const at = slider.valueAsNumber;
    slider.ariaValueText = byId("moment").textContent = instant(points[at].time);
    const times = points.map(({ time }) => Date.parse(time));
    const past = points.slice(
      Math.min(
        times.findIndex((time) => time >= times[at] - SENT_MS),
        at - 1,
      ),
      at + 1,
    );
    const horizons_min = Array.from({ length: HORIZONS }, (_, step) => ((step + 1) * state.ahead) / HORIZONS);
    const request = { path: "predict", body: { trajectory: { points: past, vessel_id }, horizons_min } };
    showing("forecast", request);
    // The old forecast stays until the new one is here, so that sliding does not flicker.
    const prediction = await ask(request, signal).finally(() => signal.aborted || clear());
    const truths = prediction.positions.map(({ time }) => interpolate(points, times, Date.parse(time)));
    draw(layer, points.slice(0, at + 1), points.slice(at, truths.at(-1)?.next), prediction, truths);
    byId("forecast-result").replaceChildren(...describe(prediction, truths));
    return METHODS[prediction.method];
  });
}

function draw(layer, past, future, { positions, alternatives }, truths) {
  const now = past.at(-1);
  drawLine(layer, past, "query", { weight: 3, cased: true, arrows: [0.5] });
  for (const position of positions) {
    const style = {
      className: "uncertainty",
      weight: 1,
      opacity: 0.45,
      fillOpacity: 0.05,
      interactive: false,
    };
    L.circle(latLngs([position])[0], { ...layer.options, ...style, radius: position.radius_90_m }).addTo(
      layer,
    );
  }
  drawLine(layer, truths.at(-1) ? [...future, truths.at(-1)] : future, "truth", { weight: 3, cased: true });
  for (const truth of truths.filter(Boolean)) drawDot(layer, truth, "truth");
  for (const { probability, positions: branch } of alternatives) {
    drawLine(layer, [now, ...branch], "alternative", { weight: 3 });
    const label = element("span", {}, percent(probability));
    drawDot(layer, branch.at(-1), "alternative", 2).bindTooltip(label, {
      permanent: true,
      direction: "right",
    });
  }
  drawLine(layer, [now, ...positions], "forecast", { weight: 3 });
  for (const position of positions) drawDot(layer, position, "forecast");
  drawDot(layer, now, "query", 7);
}

function describe({ positions, alternatives }, truths) {
  const rows = positions.map((position, at) => [
    duration(60 * position.horizon_min),
    metres(position.radius_90_m),
    truths[at] ? metres(greatCircleM(position, truths[at])) : "track ended",
  ]);
  const shares = alternatives.map(({ probability }) => percent(probability)).join(", ");
  return [
    table(["Ahead", "90% within", "Was out by"], rows),
    element("p", {}, ...(shares ? [`The traffic forks ahead: ${shares}.`] : [])),
  ];
}
