/** The Now tab: where every ship is, kept up to date; and for one of them, where it is going and when. */

import { ask, nextPoll } from "../api.js";
import { byId, element, figures, say } from "../dom.js";
import { showing } from "../footer.js";
import {
  clockNear,
  count,
  duration,
  instant,
  iso,
  joined,
  knots,
  MINUTE_MS,
  number,
  percent,
  position,
  words,
} from "../format.js";
import { drillDown, row } from "../lists.js";
import { greatCircleM, heading, KNOT_M_MS } from "../map/geometry.js";
import { drawArrow, drawDot, drawLine, drawPin, newLabels, newLayer } from "../map/lines.js";
import { latLng, map, onPick, reveal, revealSome } from "../map/map.js";
import { Ships } from "../map/ships.js";
import { announce, state, step, watch } from "../state.js";
import { watchAsync } from "../work.js";
import { describePrediction, drawPrediction, horizonsUpTo, methodOf } from "./prediction.js";
import { openTimeline } from "./vessel.js";

const POLL_MS = 3000;
const STALE_S = 30 * 60; // the API's longest silence across which a vessel is somewhere
const UNDER_WAY_KN = 1.5; // above the drift of a ship at anchor
const LOOK_BACK_MS = 3 * MINUTE_MS; // for courses, where the ships report none
const MAX_LISTED = 100;
const AHEAD_MIN = 30;

let ships = []; // those under way last, so that they are drawn on top

const nameOf = (ship) => ship.vessel_name ?? ship.vessel_id;
const shipWith = (id) => ships.find(({ vessel_id }) => vessel_id === id);
const choose = (ship) => step({ ship: ship.vessel_id });

export function startNow() {
  const [drawn, list, status] = [new Ships(), byId("ship-list"), byId("now-status")];
  drillDown("now", "ship");
  watch(["ships", "theme"], () => drawn.show(ships));
  watch(["ships", "view"], () => (list.matches(":hover, :focus-within") ? rewrite : listInView)(list));
  offerPicking(drawn);
  watchAsync(["tab", "type"], status, async (signal) => {
    ships = [];
    list.replaceChildren();
    announce("ships");
    const request = { path: "positions", query: { ship_type: state.type } };
    showing("now", request, "positions");
    while (state.tab === "now" && !signal.aborted) {
      await refresh(request, signal).then(
        (message) => message === status.textContent || say(status, message),
        ({ message }) => signal.aborted || say(status, `${message} Trying again.`, { isProblem: true }),
      );
      await nextPoll(POLL_MS);
    }
  });
  startShip();
}

/** Returns a line about them. */
async function refresh(request, signal) {
  const { at, positions } = await ask(request, signal);
  if (!at) return "No vessel has been heard yet. `clais listen` follows a live feed.";
  const lacksCourse = positions.filter(({ sog_kn }) => sog_kn === null).length > positions.length / 2;
  const earlier = { ...request, query: { ...request.query, at: iso(Date.parse(at) - LOOK_BACK_MS) } };
  const before = lacksCourse ? (await ask(earlier, signal)).positions : [];
  const previous = new Map(before.map((ship) => [ship.vessel_id, ship]));
  const isFirst = !ships.length;
  ships = positions.map((ship) => withMotion(ship, previous.get(ship.vessel_id)));
  ships.sort((a, b) => rank(a) - rank(b));
  if (isFirst && !state.ship) revealSome(ships);
  announce("ships");
  const moving = ships.filter(({ course_deg }) => course_deg !== undefined).length;
  return `${count(ships.length, "vessel")}, ${number(moving)} under way. The latest fix is from ${instant(at)}.`;
}

const rank = ({ isStale, course_deg }) => (isStale ? 0 : course_deg === undefined ? 1 : 2);

/** Its speed and course are as reported, or else as it has moved since an earlier position. */
function withMotion(ship, earlier) {
  const [isStale, passed_ms] = [ship.age_s > STALE_S, Date.parse(ship.time) - Date.parse(earlier?.time)];
  const hasMoved = passed_ms > 0;
  const speed_kn =
    ship.sog_kn ?? (hasMoved ? greatCircleM(earlier, ship) / passed_ms / KNOT_M_MS : undefined);
  const course_deg =
    ship.cog_deg ?? (hasMoved ? (450 + (heading(earlier, ship) * 180) / Math.PI) % 360 : undefined);
  return {
    ...ship,
    isStale,
    speed_kn,
    course_deg: !isStale && speed_kn >= UNDER_WAY_KN ? course_deg : undefined,
  };
}

function motionOf({ isStale, speed_kn, course_deg, age_s }) {
  if (isStale || speed_kn === undefined) return `heard ${duration(age_s)} ago`;
  return speed_kn < UNDER_WAY_KN && course_deg === undefined ? "at rest" : knots(speed_kn);
}

function drawShip(layer, ship) {
  if (ship.course_deg === undefined) drawDot(layer, ship, "query", { radius: 7 });
  else drawArrow(layer, ship, ((ship.course_deg - 90) * Math.PI) / 180, "query", 22);
}

const shipRow = (ship) =>
  row({
    key: ship.vessel_id,
    title: nameOf(ship),
    figure: motionOf(ship),
    facts: joined(position(ship), words(ship.ship_type)),
    draw: (lit) => drawShip(lit, shipWith(ship.vessel_id) ?? ship),
    onChoose: () => choose(ship),
  });

function listInView(list) {
  const bounds = map.getBounds();
  const inView = ships.filter((ship) => bounds.contains(latLng(ship)));
  inView.sort((a, b) => rank(b) - rank(a) || (nameOf(a) < nameOf(b) ? -1 : 1));
  const shown = `${inView.length > MAX_LISTED ? `${MAX_LISTED} of the ` : ""}${number(inView.length)} in view`;
  const title = ships.length ? [element("li", { className: "heading" }, shown)] : [];
  list.replaceChildren(...title, ...inView.slice(0, MAX_LISTED).map(shipRow));
}

/** While the list is in use, each row keeps its place and only its words change. */
function rewrite(list) {
  for (const item of list.children) {
    const ship = shipWith(item.dataset.key);
    if (ship) item.firstChild.replaceChildren(...shipRow(ship).firstChild.children);
  }
}

function offerPicking(drawn) {
  const tooltip = L.tooltip({ direction: "top", offset: [0, -10] });
  onPick((place) => drawn.at(place) && choose(drawn.at(place)));
  map.on("mousemove mouseout", ({ type, latlng }) => {
    const ship = type === "mousemove" && drawn.at(latlng);
    map.getContainer().classList.toggle("pointing", Boolean(ship));
    if (!ship) return void tooltip.remove();
    const text = element("span", {}, joined(nameOf(ship), motionOf(ship)));
    tooltip.setLatLng(latLng(ship)).setContent(text).addTo(map);
  });
}

/** Its forecast and destinations are asked for again at each new fix. The old ones stay until then. */
function startShip() {
  const [own, forecast, arrival] = ["ship", "ship-forecast", "arrival"].map(newLayer);
  const label = newLabels();
  let [ship, framed] = [];
  /** The map moves for each part's first answer, and not for later ones. */
  function frame(part, points) {
    if (part in framed) return;
    framed[part] = points;
    reveal([ship, ...Object.values(framed).flat()], { maxZoom: 13 });
  }
  function clearForecast() {
    forecast.clearLayers();
    label([]);
    byId("ship-forecast").replaceChildren();
  }
  function clearArrival() {
    arrival.clearLayers();
    byId("destinations").replaceChildren();
  }
  byId("ship-vessel").onclick = () => openTimeline(state.ship, ship?.time ?? "");
  watch(["ships", "ship"], () => {
    const last = ship;
    ship = shipWith(state.ship);
    own.clearLayers();
    byId("ship-name").textContent = ship ? nameOf(ship) : state.ship;
    byId("ship-figures").replaceChildren(...(ship ? [describe(ship)] : []));
    if (ship) drawShip(own, ship);
    if (ship?.vessel_id !== last?.vessel_id) {
      framed = {};
      clearForecast();
      clearArrival();
    }
    if (ship?.vessel_id !== last?.vessel_id || ship?.time !== last?.time) announce("fix");
  });
  async function predict(signal) {
    if (!ship) return;
    const request = {
      path: "predict",
      body: { vessel_id: ship.vessel_id, horizons_min: horizonsUpTo(AHEAD_MIN) },
    };
    const prediction = await ask(request, signal).finally(() => signal.aborted || clearForecast());
    frame("forecast", prediction.positions);
    label(drawPrediction(forecast, ship, prediction));
    byId("ship-forecast").append(...describePrediction(prediction));
    return methodOf(prediction);
  }
  async function predictArrival(signal) {
    if (!ship) return;
    const request = { path: "predict/arrival", body: { vessel_id: ship.vessel_id } };
    const { destinations, at_rest } = await ask(request, signal).finally(
      () => signal.aborted || clearArrival(),
    );
    frame("arrival", destinations.slice(0, 1));
    byId("destinations").append(...destinations.map((own, at) => destinationRow(arrival, ship, own, at)));
    if (!destinations.length) return "No likely stop is known.";
    return at_rest && "It is at rest. The times are for leaving at once.";
  }
  watchAsync(["fix", "models"], byId("ship-status"), predict, "Forecasting…");
  watchAsync(["fix", "models"], byId("arrival-status"), predictArrival, "Forecasting…");
}

function describe(ship) {
  const course = ship.course_deg !== undefined && `${Math.round(ship.course_deg)}°`;
  const speed = !ship.isStale && knots(ship.speed_kn);
  return figures({
    Type: words(ship.ship_type),
    Speed: speed,
    Course: course,
    "Last fix": instant(ship.time),
  });
}

function destinationRow(layer, ship, destination, at) {
  const { name, probability, time, earliest_time, latest_time, path } = destination;
  const when = (own) => clockNear(own, ship.time);
  const draw = (lit) => {
    if (path) drawLine(lit, path, "berth", { weight: 3, cased: true, arrows: [0.5] });
    drawPin(lit, destination, at + 1, "berth");
  };
  const pointing = { draw, onChoose: () => reveal(path ?? [ship, destination]) };
  if (path) drawLine(layer, path, "berth rest", { weight: 1.5 });
  drawPin(layer, destination, at + 1, "berth", { label: `${name}: ${percent(probability)}`, ...pointing });
  const facts = `Arrives ${when(time)} UTC; nine in ten from ${when(earliest_time)} to ${when(latest_time)}`;
  return row({
    badge: at + 1,
    title: name,
    figure: percent(probability),
    facts,
    kind: "berth wraps",
    ...pointing,
  });
}
