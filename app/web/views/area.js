/** The Area tab: who was inside an area that is drawn, and which two came close there. */

import { askAll, pathOf } from "../api.js";
import { button, byId } from "../dom.js";
import { showing } from "../footer.js";
import { between, clock, count, instant, iso, joined, knots, metres, MINUTE_MS, words } from "../format.js";
import { fill, markChosen, row } from "../lists.js";
import { offerDrawing } from "../map/drawing.js";
import { greatCircleM, pointsFromText, pointsToText, unbroken, whereAt } from "../map/geometry.js";
import { drawDot, drawLine, drawRegion, newLabels, newLayer } from "../map/lines.js";
import { boxOf, cornersOf, latLng, map, reveal } from "../map/map.js";
import { inScope, scope } from "../scope.js";
import { announce, SCOPE, state, step, update, watch } from "../state.js";
import { watchAsync } from "../work.js";
import { openTimeline } from "./vessel.js";

const PAGE = 100;
const CONTEXT_MS = 10 * MINUTE_MS; // of a track that is drawn before and after
const KINDS = ["replay", "branch-1"]; // of the one vessel and of the other

const listed = new Map();

export function startArea() {
  const [layer, list] = [newLayer("area"), byId("area-list")];
  let revealed;
  offerTools();
  async function find(signal) {
    layer.clearLayers();
    list.replaceChildren();
    listed.clear();
    announce("area listed");
    showing("area", null);
    if (state.tab !== "area") return;
    const area = areaOf(state);
    if (!area) return "Draw an area on the map, to list the vessels that were in it.";
    if (revealed !== (revealed = state.area + state.circle)) reveal(area.outline);
    drawRegion(layer, area.points, "area", area.radius_m);
    const isPassages = state.who !== "encounters";
    const name = isPassages ? "passages" : "encounters";
    const options = isPassages ? { min_speed_kn: Number(state.min_kn) } : { within_m: Number(state.near_m) };
    const request = { path: name, body: { ...area.named, ...scope(), ...options } };
    showing("area", request, name);
    const toRow = (item) => areaRow(layer, (isPassages ? passageOf : encounterOf)(item));
    const { total } = await fill(
      list,
      { ...request, body: { ...request.body, limit: PAGE } },
      name,
      toRow,
      signal,
    );
    announce("area listed");
    return `${count(total, isPassages ? "passage" : "encounter")}${inScope()}${total ? ", in time order" : ""}.`;
  }
  const names = [...SCOPE, "tab", "area", "circle", "who", "min_kn", "near_m"];
  watchAsync(names, byId("area-status"), find, "Searching…");
  startChosen(list);
}

function offerTools() {
  const choose = (changes) => step({ area: "", circle: "", there: "", ...changes });
  const circleOf = (centre, radius_m) => `${pointsToText([centre])},${Math.max(1, Math.round(radius_m))}`;
  const status = byId("area-drawing-status");
  offerDrawing("polygon", byId("draw-polygon"), status, (corners) => choose({ area: pointsToText(corners) }));
  offerDrawing("circle", byId("draw-circle"), status, ([centre, edge]) =>
    choose({ circle: circleOf(centre, greatCircleM(centre, edge)) }),
  );
  byId("area-view").onclick = () =>
    choose({ area: pointsToText(cornersOf(boxOf(map.getBounds().pad(-0.05)))) });
  byId("radius").onchange = ({ target }) =>
    target.reportValidity() && update({ circle: circleOf(areaOf(state).points[0], target.valueAsNumber) });
  watch(["area", "circle", "who"], () => {
    byId("area-controls").hidden = !state.area && !state.circle;
    byId("area-radius").hidden = !state.circle;
    byId("radius").value = state.circle.split(",")[2] ?? "";
    byId("area-speed").hidden = state.who === "encounters";
    byId("area-near").hidden = state.who !== "encounters";
  });
}

/** Its `points` and any `radius_m` are for drawing it, and `named` names it in a request. */
function areaOf({ area, circle }) {
  if (circle) {
    const [lon, lat, radius_m] = circle.split(",").map(Number);
    if (![lon, lat, radius_m].every(Number.isFinite)) throw new Error("This link's circle is damaged.");
    const outline = cornersOf(boxOf(latLng({ lon, lat }).toBounds(2 * radius_m)));
    return { points: [{ lon, lat }], radius_m, outline, named: { circle: { lon, lat, radius_m } } };
  }
  if (!area) return null;
  const points = unbroken(pointsFromText(area), 0);
  const ring = [...points, points[0]].map(({ lon, lat }) => [lon, lat]);
  return { points, outline: points, named: { area: { type: "Polygon", coordinates: [ring] } } };
}

function passageOf(passage) {
  const { vessel_id, vessel_name, enter_time, exit_time, max_speed_kn, nearest_m } = passage;
  const nearest = Number.isFinite(nearest_m) && `nearest ${metres(nearest_m)}`;
  return {
    ...{ place: passage, vessels: [vessel_id], names: [vessel_name ?? vessel_id] },
    ...{ start: enter_time, end: exit_time, moment: enter_time },
    figure: knots(max_speed_kn) && `up to ${knots(max_speed_kn)}`,
    facts: joined(
      instant(enter_time),
      between(enter_time, exit_time),
      nearest || metres(passage.length_m),
      words(passage.ship_type),
    ),
  };
}

function encounterOf(encounter) {
  const { vessel_ids, vessel_names, start_time, end_time, nearest_m, nearest_time } = encounter;
  return {
    ...{
      place: encounter,
      vessels: vessel_ids,
      names: vessel_names.map((name, at) => name ?? vessel_ids[at]),
    },
    ...{ start: start_time, end: end_time, moment: nearest_time },
    figure: metres(nearest_m),
    facts: joined(instant(nearest_time), `close for ${between(start_time, end_time)}`),
  };
}

function areaRow(layer, found) {
  const { place, vessels, names, start, moment, figure, facts } = found;
  const [key, title] = [[...vessels, start].join("_"), names.join(" and ")];
  listed.set(key, found);
  const pointing = {
    draw: (lit) => drawDot(lit, place, "replay", { radius: 7 }),
    onChoose: () => update({ there: state.there === key ? "" : key }),
  };
  drawDot(layer, place, "area", { label: `${title}: ${instant(moment)}`, ...pointing });
  return row(
    { key, title, figure, facts, ...pointing },
    button("Timeline", () => openTimeline(vessels[0], moment)),
  );
}

/** The chosen row's tracks: solid while they count, and dashed for a while before and after. */
function startChosen(list) {
  const [layer, label] = [newLayer("there"), newLabels()];
  async function draw(signal) {
    layer.clearLayers();
    label([]);
    markChosen(list, state.there);
    const found = listed.get(state.there);
    if (!found) return;
    const [start, end, moment] = [found.start, found.end, found.moment].map(Date.parse);
    const query = { after: iso(start - CONTEXT_MS), before: iso(end + CONTEXT_MS) };
    const track = (id) => askAll({ path: pathOf("vessels", id, "track"), query }, "points", signal);
    const labels = (await Promise.all(found.vessels.map(track))).map((points, at) => {
      const times = points.map(({ time }) => Date.parse(time));
      const where = (time) => whereAt(points, times, time, { isUnderWay: true });
      const during = points.filter((_, point) => times[point] > start && times[point] < end);
      const [place, solid] = [
        where(moment) ?? found.place,
        [where(start), ...during, where(end)].filter(Boolean),
      ];
      if (points.length) drawLine(layer, points, `${KINDS[at]} rest`);
      if (solid.length) drawLine(layer, solid, KINDS[at], { weight: 3, cased: true, arrows: [0.7] });
      drawDot(layer, place, KINDS[at], { radius: 6 });
      return { text: `${found.names[at]} ${clock(moment)}`, kind: KINDS[at], points: [place] };
    });
    label(labels);
  }
  watchAsync(["there", "area listed"], byId("there-status"), draw, "");
}
