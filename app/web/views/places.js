/** The Places tab: the berths and anchorages, and for one of them its flows and its calls. */

import { ask, askAll, pathOf } from "../api.js";
import { byId, figures, say } from "../dom.js";
import { showing } from "../footer.js";
import { count, duration, instant, joined, metres, number, words } from "../format.js";
import { drillDown, fill, row } from "../lists.js";
import { unbroken } from "../map/geometry.js";
import { drawDot, drawLine, drawRegion, newLabels, newLayer } from "../map/lines.js";
import { reveal, revealSome } from "../map/map.js";
import { inScope, scopeOfOneType } from "../scope.js";
import { announce, SCOPE, state, step, watch } from "../state.js";
import { watchAsync } from "../work.js";
import { openTimeline } from "./vessel.js";

const PAGE = 200; // each is drawn, too
const MAX_FLOWS = 200;
const LABELS = 10; // the busiest get their names on the map
const [SMALLEST_PX, LARGEST_PX] = [3, 13];
const [THINNEST_PX, THICKEST_PX] = [1.5, 7];
const BOW = 0.15; // of its length, by which a flow bends to starboard, clear of the flow back

const choose = (id) => step({ place: id });

/** Areas, not widths, go by the count. */
const scaled = (least, most, share) => least + (most - least) * Math.sqrt(share);

export function startPlaces() {
  const [layer, label, list] = [newLayer("places"), newLabels(), byId("place-list")];
  drillDown("places", "place");
  let listed; // what the list answers, so that it keeps its place while one is open
  watchAsync([...SCOPE, "tab", "place"], byId("places-status"), async (signal) => {
    layer.getPane().hidden = state.tab !== "places";
    layer.getPane().classList.toggle("behind", Boolean(state.place));
    label([]);
    if (state.tab !== "places") return;
    const request = { path: "places", query: scopeOfOneType() };
    if (!state.place) showing("places", request, "places");
    if (listed?.asked !== JSON.stringify(request)) {
      listed = null;
      listed = { asked: JSON.stringify(request), ...(await listPlaces(layer, list, request, signal)) };
    }
    const { places, total } = listed;
    if (!state.place) revealSome(places);
    if (!state.place) label(places.slice(0, LABELS).map((own) => labelOf(own.name, own)));
    return total
      ? `${count(total, "place")} where vessels stop${inScope()}, busiest first.`
      : `No calls${inScope()}.`;
  });
  startPlace();
  offerRenaming(() => (listed = null));
}

const labelOf = (text, point) => ({ text, kind: "place", points: [point] });

function listPlaces(layer, list, request, signal) {
  let busiest;
  layer.clearLayers();
  list.replaceChildren();
  function toRow(place, at) {
    const { id, name, kind, call_count, vessel_count, mean_stay_s } = place;
    const radius = scaled(SMALLEST_PX, LARGEST_PX, call_count / (busiest ??= call_count));
    const pointing = {
      draw: (lit) => drawDot(lit, place, kind, { radius: radius + 3 }),
      onChoose: () => choose(id),
    };
    drawDot(layer, place, kind, { radius, label: `${name}: ${count(call_count, "call")}`, ...pointing });
    const facts = joined(
      count(call_count, "call"),
      count(vessel_count, "vessel"),
      `mean stay ${duration(mean_stay_s)}`,
    );
    return row({ key: id, badge: at + 1, title: name, facts, kind: `${kind} wraps`, ...pointing });
  }
  return fill(list, { ...request, query: { ...request.query, limit: PAGE } }, "places", toRow, signal);
}

function startPlace() {
  const [layer, label, list] = [newLayer("place"), newLabels(), byId("place-rows")];
  let described;
  watchAsync([...SCOPE, "tab", "place", "list", "renamed"], byId("place-status"), async (signal) => {
    layer.clearLayers();
    label([]);
    list.replaceChildren();
    const isNew = described !== (described = state.tab === "places" && state.place);
    if (isNew) for (const id of ["place-name", "place-figures"]) byId(id).replaceChildren();
    if (!described) return;
    const query = { ...scopeOfOneType(), place_id: state.place };
    const flowsRequest = { path: "flows", query };
    const [place, flows] = await Promise.all([
      ask({ path: pathOf("places", state.place), query: scopeOfOneType() }, signal),
      askAll({ path: "flows", query: { ...query, limit: MAX_FLOWS } }, "flows", signal, MAX_FLOWS),
    ]);
    describe(place);
    if (isNew) reveal([place, ...flows.slice(0, LABELS).flatMap(({ path }) => path)], { maxZoom: 13 });
    drawRegion(layer, [place], place.kind, place.radius_m);
    const drawn = flows.map((flow) => flowOf(flow, place, flows[0].voyage_count));
    for (const { drawOn } of drawn.toReversed()) drawOn(layer);
    drawDot(layer, place, place.kind, { radius: 8 });
    const others = new Map([place, ...drawn.map(({ other }) => other)].map((own) => [own.id, own]));
    label([...others.values()].slice(0, LABELS).map((own) => labelOf(own.name, own)));
    if (state.list === "calls") return listCalls(list, place, { ...query, kind: "stop" }, signal);
    showing("places", flowsRequest, "flows");
    list.append(...drawn.map(({ fields }) => row(fields)));
    return flows.length ? "" : `No voyage joins it to another place${inScope()}.`;
  });
}

function offerRenaming(onRenamed) {
  const [form, name, status] = [byId("renaming"), byId("new-name"), byId("renaming-status")];
  function show(isOpen) {
    [form.hidden, byId("place-title").hidden] = [!isOpen, isOpen];
    say(status, "");
    if (isOpen) Object.assign(name, { value: byId("place-name").textContent }).select();
  }
  const close = () => {
    show(false);
    byId("rename").focus();
  };
  watch(["tab", "place"], () => show(false));
  byId("rename").onclick = () => show(true);
  form.addEventListener("keydown", ({ key }) => key === "Escape" && close());
  form.onsubmit = async (event) => {
    event.preventDefault();
    try {
      await ask({ method: "PATCH", path: pathOf("places", state.place), body: { name: name.value } });
    } catch ({ message }) {
      return say(status, message, { isProblem: true });
    }
    close();
    onRenamed();
    announce("renamed");
  };
}

function describe({ name, kind, call_count, vessel_count, mean_stay_s }) {
  byId("place-name").textContent = name;
  const stay = mean_stay_s && duration(mean_stay_s);
  byId("place-figures").replaceChildren(
    figures({ Kind: kind, Calls: number(call_count), Vessels: number(vessel_count), "Mean stay": stay }),
  );
}

/** The place at its `other` end, the `fields` of its row, and how to draw it. */
function flowOf(flow, place, busiest) {
  const { origin_id, origin_name, destination_id, destination_name, voyage_count, path } = flow;
  const isOutward = origin_id === place.id;
  const other = isOutward
    ? { id: destination_id, name: destination_name, ...path[1] }
    : { id: origin_id, name: origin_name, ...path[0] };
  const isRound = origin_id === destination_id;
  const title = isRound ? "Out and back" : `${isOutward ? "To" : "From"} ${other.name}`;
  const [kind, figure] = [isOutward ? "outward" : "inward", count(voyage_count, "voyage")];
  const style = { weight: scaled(THINNEST_PX, THICKEST_PX, voyage_count / busiest), arrows: [0.6] };
  const pointing = {
    draw: (lit) => drawLine(lit, bowed(path), kind, { ...style, cased: true }),
    onChoose: () => choose(other.id),
  };
  const usually = flow.duration_s && `usually ${duration(flow.duration_s)}`;
  const facts = joined(count(flow.vessel_count, "vessel"), metres(flow.length_m), usually);
  const label = `${title}: ${figure}`;
  return {
    other,
    fields: { badge: "", title, figure, facts, kind: `${kind} wraps`, ...pointing },
    drawOn: (layer) =>
      isRound || drawLine(layer, bowed(path), `${kind} flow`, { ...style, label, ...pointing }),
  };
}

function bowed(path) {
  const [from, to] = unbroken(path, 0);
  const [east, north, squeeze] = [to.lon - from.lon, to.lat - from.lat, Math.cos((from.lat * Math.PI) / 180)];
  return Array.from({ length: 21 }, (_, at) => {
    const [share, bow] = [at / 20, 4 * BOW * (at / 20) * (1 - at / 20)];
    return {
      lon: from.lon + share * east + (bow * north) / squeeze,
      lat: from.lat + share * north - bow * east * squeeze,
    };
  });
}

async function listCalls(list, place, query, signal) {
  showing("places", { path: "events", query }, "calls");
  const toRow = (call) =>
    row({
      onChoose: () => openTimeline(call.vessel_id, call.start_time),
      title: call.vessel_name ?? call.vessel_id,
      figure: `${duration(call.duration_s)}${call.ongoing ? " so far" : ""}`,
      facts: joined(instant(call.start_time), words(call.ship_type)),
    });
  await fill(list, { path: "events", query: { ...query, limit: PAGE } }, "events", toRow, signal);
  return `${count(place.call_count, "call")}${inScope()}, by vessel.`;
}
