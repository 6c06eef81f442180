/** The voyage in question beside one match: every distance, and the points that are paired. */

import { ask } from "../api.js";
import { byId, figures } from "../dom.js";
import { clock, metres, nameOf } from "../format.js";
import { alongM } from "../map/geometry.js";
import { drawLine, newLayer } from "../map/lines.js";
import { chooseVoyage, queryIn } from "../query.js";
import { state, update } from "../state.js";
import { voyageRequest } from "../voyages.js";
import { watchAsync } from "../work.js";
import { distanceOf, matches, UNITLESS } from "./matches.js";

const NAMES = { route: "Route", dtw: "DTW", frechet: "Fréchet", hausdorff: "Hausdorff" };
const PAIRS_DRAWN = 80; // enough to see how the two line up, and few enough to tell apart
const MAX_PAIRED_POINTS = 5000; // of each voyage, as in the API

export function startComparison() {
  const layer = newLayer("comparison");
  byId("comparison-close").onclick = () => update({ compare: "" });
  byId("comparison-search").onclick = () => chooseVoyage(state.compare);
  async function compare(signal) {
    layer.clearLayers();
    byId("comparison").hidden = !(state.compare && matches);
    for (const id of ["comparison-name", "comparison-figures"]) byId(id).replaceChildren();
    const query = state.compare && matches && (await queryIn(["matches"], signal));
    if (!query) return;
    const listed = matches.find(({ id }) => id === state.compare);
    const other = listed ?? (await ask(voyageRequest(state.compare), signal));
    byId("comparison-name").textContent = `Beside ${nameOf(other)}`;
    if (other.stretch) drawLine(layer, other.points, "match rest");
    drawLine(layer, other.stretch ?? other.points, "match among", { weight: 10 }); // it shows beside the query
    const told = other.stretch ? describeStretch(other) : await pairUp(layer, query, other, signal);
    byId("comparison-figures").append(figures(told.figures));
    byId("match-list").querySelector("[aria-current]")?.scrollIntoView({ block: "nearest" });
    return told.message;
  }
  watchAsync(["compare", "matches"], byId("comparison-status"), compare, "Comparing…");
}

/** The measures of whole voyages would say nothing of a stretch. */
function describeStretch(match) {
  const { start_time, end_time } = match.span;
  return {
    figures: {
      "Off the stretch": distanceOf(match),
      "Matched part": metres(alongM(match.stretch).at(-1)),
      "Sailed, UTC": start_time && end_time && `${clock(start_time)}–${clock(end_time)}`,
    },
    message: `The solid part matches. The rest of its ${metres(match.length_m)} is dashed.`,
  };
}

async function pairUp(layer, query, other, signal) {
  const pairing = ["dtw", "hausdorff"].includes(state.measure) ? state.measure : "frechet";
  const canPair = query.points.length * other.point_count <= MAX_PAIRED_POINTS ** 2;
  const both = { a: query.named.trajectory, a_id: query.named.trajectory_id, b_id: other.id };
  const body = { ...both, measures: Object.keys(NAMES), pairs: canPair ? pairing : undefined };
  const { distances, pairs } = await ask({ path: "compare", body }, signal);
  const figures = Object.fromEntries(
    Object.entries(NAMES).map(([key, name]) => [name, metres(distances[key])]),
  );
  if (state.measure in UNITLESS && "distance" in other) figures[UNITLESS[state.measure]] = distanceOf(other);
  if (!pairs) return { figures };
  const widest = pairs.reduce((most, pair) => (pair.distance_m > most.distance_m ? pair : most));
  const stride = Math.ceil(pairs.length / PAIRS_DRAWN);
  for (const { a, b, distance_m } of pairs.filter((pair, at) => at % stride === 0 && pair !== widest))
    drawLine(layer, [a, b], "pair", { weight: 1, label: metres(distance_m) });
  drawLine(layer, [widest.a, widest.b], "pair widest", { weight: 3, label: metres(widest.distance_m) });
  const widestIs = `The widest pair is ${metres(widest.distance_m)} apart.`;
  return { figures, message: `Grey lines join the points that ${NAMES[pairing]} pairs. ${widestIs}` };
}
