/** The voyage in question: a stored one, or a line that was drawn or read from a file. */

import { ask } from "./api.js";
import { byId } from "./dom.js";
import { factsOf, nameOf } from "./format.js";
import { alongM } from "./geometry.js";
import { drawDot, drawLine, newLayer } from "./lines.js";
import { fit, latLngs } from "./map.js";
import { state, update, watch, watchAsync } from "./state.js";

export const QUERY = ["voyage", "line"];
export const NO_QUERY = "Click a voyage on the map, draw a line, or drop a CSV, GeoJSON or GPX file here.";

let cached = {};

/** With `view: ""` among the changes, the map moves to the voyage. */
export const chooseVoyage = (id, changes = {}) => choose({ voyage: id, ...changes });

export function chooseLine(points, changes = {}) {
  const written = ({ lon, lat, time }) => [
    +lon.toFixed(6),
    +lat.toFixed(6),
    ...(time ? [Date.parse(time) / 1000] : []),
  ];
  choose({ line: points.map((point) => written(point).join(",")).join("_"), ...changes });
}

function choose(changes) {
  const tab = state.tab === "routes" && (changes.voyage || changes.line) ? "matches" : state.tab;
  update({ voyage: "", line: "", compare: "", at: "", tab, ...changes }, { isStep: true });
}

/** The voyage, or null; the map moves to it if no view is set. Its `named` field names it in a request. */
export async function currentQuery(signal) {
  if (cached.voyage !== state.voyage || cached.line !== state.line) {
    cached = { voyage: state.voyage, line: state.line, query: load(state) };
    cached.query.catch(() => (cached = {}));
  }
  const query = await cached.query;
  signal?.throwIfAborted();
  if (query && !state.view) fit(latLngs(query.points));
  return query;
}

async function load({ voyage, line }) {
  if (voyage) {
    const stored = await ask({ path: `trajectories/${encodeURIComponent(voyage)}` });
    return { ...stored, named: { trajectory_id: stored.id } };
  }
  if (!line) return null;
  const rows = line.split("_").map((text) => text.split(",").map(Number));
  if (!rows.every((row) => row.length > 1 && row.every(Number.isFinite)))
    throw new Error("This link's line is damaged.");
  const points = rows.map(([lon, lat, s]) => ({
    lon,
    lat,
    ...(s !== undefined && { time: new Date(1000 * s).toISOString() }),
  }));
  const [start_time, end_time] = [points[0].time, points.at(-1).time];
  return {
    id: "Your line",
    points,
    start_time,
    end_time,
    length_m: alongM(points).at(-1),
    named: { trajectory: { points } },
  };
}

export function startQuery() {
  const layer = newLayer("query");
  byId("clear").onclick = () => choose({});
  watch(["view"], () => state.view || currentQuery().catch(() => null)); // the voyage may be the same one
  watchAsync([...QUERY, "tab"], byId("query-status"), async (signal) => {
    layer.clearLayers();
    const query = await currentQuery(signal).catch((error) => {
      if (!signal.aborted) byId("query").hidden = true;
      throw error;
    });
    byId("query").hidden = !query;
    if (!query) return;
    byId("query-name").textContent = nameOf(query);
    byId("query-facts").textContent = factsOf(query);
    const style =
      state.tab === "forecast" ? { weight: 1 } : { weight: 3, cased: true, arrows: [0.15, 0.5, 0.85] };
    drawLine(layer, query.points, "query", style);
    drawDot(layer, query.points[0], "query");
  });
}
