/** The stored traffic: load it, show its density, and find a voyage in it by place or by name. */

import { ask } from "./api.js";
import { byId, listItem, say } from "./dom.js";
import { isDrawing } from "./drawing.js";
import { count, factsOf, nameOf } from "./format.js";
import { distanceToLine, flatten, nearTo, project, shiftsOnto } from "./geometry.js";
import { fit, map, onPick, pointOf } from "./map.js";
import { chooseVoyage } from "./query.js";
import { state, watch, watchAsync } from "./state.js";
import { addTraffic, PaintedLayer } from "./tiles/layer.js";

const MOST_VOYAGES = 50_000;
const MOST_POINTS = 400_000; // shared among the voyages: about 30 MB of JSON
const [FEWEST_EACH, MOST_EACH] = [12, 60];
const PAGE = 2000;
const CLICK_PX = 10;
const MOST_FOUND = 8;
const FRINGE = 0.04; // of the points on each side may lie outside the first view
const FADED = 0.45; // the traffic's opacity behind a voyage or another layer

const voyages = [];
const density = new PaintedLayer({ className: "traffic", zIndex: 4 });
let cursor; // for the next page, so that trying again goes on from a failure

export function startTraffic() {
  watch(["traffic"], () => (state.traffic ? density.addTo(map) : density.remove()));
  watch(["voyage", "line", "routes", "anomalies"], () => {
    density.setOpacity(state.voyage || state.line || state.routes || state.anomalies ? FADED : 1);
  });
  watchAsync([], byId("store-status"), load);
  onPick((place) => {
    const voyage = !isDrawing() && nearestTo(place);
    if (voyage) chooseVoyage(voyage.id);
  });
  byId("find").oninput = listFound;
}

async function load() {
  const { total } = await ask({ path: "trajectories?limit=1" });
  if (!total)
    throw new Error("The store is empty. Load AIS files with `clais ingest FILE`, or try `clais demo`.");
  const each = Math.max(FEWEST_EACH, Math.min(Math.floor(MOST_POINTS / total), MOST_EACH));
  let painted = Promise.resolve();
  do {
    say(byId("store-status"), `Loading ${count(total, "voyage")}…`);
    const options = new URLSearchParams({ limit: PAGE, geometry_points: each, ...(cursor && { cursor }) });
    const page = await ask({ path: `trajectories?${options}` });
    const added = page.trajectories.filter(({ points }) => points);
    if (!state.view && !state.voyage && !state.line) fitMost(added.flatMap(({ points }) => points));
    const lines = added.map(({ points }) => flatten(points));
    voyages.push(...added.map(({ points, ...summary }, at) => ({ ...summary, ...lines[at] })));
    await painted;
    addTraffic(lines);
    painted = density.repaint();
    cursor = page.next_cursor;
  } while (cursor && voyages.length < MOST_VOYAGES);
  await painted;
  return cursor
    ? `The first ${voyages.length.toLocaleString("en")} of ${count(total, "voyage")}`
    : count(total, "voyage");
}

function fitMost(points) {
  const sum = (wave) => points.reduce((total, { lon }) => total + wave((lon * Math.PI) / 180), 0);
  const middle = (Math.atan2(sum(Math.sin), sum(Math.cos)) * 180) / Math.PI;
  const lons = Float64Array.from(points, (point) => nearTo(point.lon, middle)).sort();
  const lats = Float64Array.from(points, ({ lat }) => lat).sort();
  const outside = Math.floor(FRINGE * points.length);
  fit([outside, -1 - outside].map((at) => [lats.at(at), lons.at(at)]));
}

function nearestTo(place) {
  const [x, y] = project(pointOf(place));
  let [nearest, least] = [null, CLICK_PX / map.options.crs.scale(map.getZoom())];
  for (const voyage of voyages) {
    for (const shift of shiftsOnto(voyage.box, x - least, y - least, 2 * least)) {
      const distance = distanceToLine(x - shift, y, voyage.xy);
      if (distance < least) [nearest, least] = [voyage, distance];
    }
  }
  return nearest;
}

function listFound() {
  const text = byId("find").value.trim().toLowerCase();
  const has = ({ id, vessel_id, vessel_name }) =>
    [id, vessel_id, vessel_name].some((name) => name?.toLowerCase().includes(text));
  const found = text ? voyages.filter(has) : [];
  const items = found.slice(0, MOST_FOUND).map((voyage, at) => {
    function onChoose() {
      byId("find").value = "";
      listFound();
      byId("find").focus();
      chooseVoyage(voyage.id, { view: "" });
    }
    return listItem({ badge: at + 1, title: nameOf(voyage), facts: factsOf(voyage), onChoose });
  });
  byId("found").replaceChildren(...items);
  say(byId("input-status"), text && `${count(found.length, "voyage")} found.`);
}
