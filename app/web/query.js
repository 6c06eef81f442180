/** The voyage in question: a stored one, or a line that was drawn or read from a file. */

import { ask, pathOf } from "./api.js";
import { byId } from "./dom.js";
import { factsOf, nameOf } from "./format.js";
import { offerDrawing } from "./map/drawing.js";
import { alongM, pointsFromText, pointsToText } from "./map/geometry.js";
import { drawLine, drawTrack, newLayer } from "./map/lines.js";
import { reveal } from "./map/map.js";
import { MATCH_FILTERS, state, step, watch } from "./state.js";
import { watchAsync } from "./work.js";

export const QUERY = ["voyage", "line"];
export const QUERY_TABS = ["matches", "forecast", "routes", "anomalies"]; // in which it is shown

let cached = {};

export const chooseVoyage = (id, changes) => choose({ voyage: id, ...changes });

export const chooseLine = (points, changes) => choose({ line: pointsToText(points), ...changes });

function choose(changes) {
  const tab = state.tab === "forecast" ? "forecast" : "matches";
  step({ voyage: "", line: "", compare: "", at: "", route: "", shown: "", tab, ...changes });
}

/** The voyage, or null. Its `named` field names it in a request. */
export async function currentQuery(signal) {
  if (cached.voyage !== state.voyage || cached.line !== state.line) {
    const mine = (cached = { voyage: state.voyage, line: state.line, query: load(state) });
    mine.query.catch(() => cached === mine && (cached = {}));
  }
  const query = await cached.query;
  signal.throwIfAborted();
  return query;
}

/** For a view of it, which has nothing to add if it cannot be loaded. Null too if the view's tab is closed. */
export async function queryIn(tabs, signal) {
  const query = tabs.includes(state.tab) ? await currentQuery(signal).catch(() => null) : null;
  signal.throwIfAborted();
  return query;
}

async function load({ voyage, line }) {
  if (voyage) {
    const stored = await ask({ path: pathOf("trajectories", voyage) });
    return { ...stored, named: { trajectory_id: stored.id } };
  }
  if (!line) return null;
  const points = pointsFromText(line);
  const [start_time, end_time, length_m] = [points[0].time, points.at(-1).time, alongM(points).at(-1)];
  return { id: "Your line", points, start_time, end_time, length_m, named: { trajectory: { points } } };
}

export function startQuery() {
  const layer = newLayer("query");
  let revealed;
  offerDrawing("line", byId("draw"), byId("drawing-status"), (line) => chooseLine(line, { tab: "matches" }));
  byId("clear").onclick = () =>
    choose({ tab: state.tab, ...Object.fromEntries(MATCH_FILTERS.map((name) => [name, ""])) });
  watch(QUERY, () => (byId("query").hidden = true));
  watchAsync([...QUERY, "tab"], byId("query-status"), async (signal) => {
    layer.clearLayers();
    byId("question").hidden = !QUERY_TABS.includes(state.tab);
    byId("welcome").hidden = QUERY.some((name) => state[name]);
    const query = !byId("question").hidden && (await currentQuery(signal));
    byId("query").hidden = !query;
    if (!query) return;
    byId("query-name").textContent = nameOf(query);
    byId("query-facts").textContent = factsOf(query);
    byId("query-vessel").hidden = !query.vessel_id;
    byId("query-vessel").onclick = () =>
      step({ tab: "vessel", vessel: query.vessel_id, time: query.start_time ?? "" });
    if (revealed !== (revealed = query)) reveal(query.points);
    if (state.tab === "forecast") drawLine(layer, query.points, "query faint", { weight: 1.5 });
    else drawTrack(layer, query.points, "query");
  });
}
