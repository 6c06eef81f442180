/** The Matches tab: the stored voyages most like the one in question. */

import { ask, given } from "../api.js";
import { byId } from "../dom.js";
import { fileOf } from "../downloads.js";
import { showing } from "../footer.js";
import { factsOf, metres, nameOf } from "../format.js";
import { markChosen, row } from "../lists.js";
import { drawLine, drawTrack, newLayer } from "../map/lines.js";
import { QUERY, queryIn } from "../query.js";
import { inScope, scope } from "../scope.js";
import { announce, MATCH_FILTERS, SCOPE, state, update, watch } from "../state.js";
import { voyageRequest } from "../voyages.js";
import { watchAsync } from "../work.js";

const FIELDS = [
  "id",
  "distance",
  "vessel_id",
  "vessel_name",
  "ship_type",
  "start_time",
  "end_time",
  "length_m",
];

export const UNITLESS = { lcss: "LCSS", edr: "EDR", embedding: "Embedding" };

/** Those that are listed, or null while they are sought. A partial one also has the points of its `stretch`. */
export let matches = null;

export const distanceOf = ({ distance }) =>
  state.measure in UNITLESS ? distance.toFixed(3) : metres(distance);

export function startMatches() {
  const [layer, list] = [newLayer("matches"), byId("match-list")];
  watch(MATCH_FILTERS, () => {
    const active = MATCH_FILTERS.filter((name) => state[name]).length;
    byId("filter-count").textContent = active ? `${active} set` : "";
  });
  watch(["compare", "matches"], () => {
    layer.getPane().classList.toggle("behind", Boolean(state.compare));
    markChosen(list, state.compare);
  });
  async function search(signal) {
    layer.clearLayers();
    list.replaceChildren();
    showing("matches", null);
    matches = null;
    announce("matches");
    byId("jobs").hidden = QUERY.some((name) => state[name]);
    byId("match-controls").hidden = !byId("jobs").hidden;
    const query = await queryIn(["matches"], signal);
    if (!query) return;
    const request = requestFor(query);
    showing("matches", request);
    const answer = await ask(request, signal);
    matches = await Promise.all(answer.matches.map((match) => withStretch(match, signal)));
    list.append(...matches.map((match, at) => show(layer, match, at)));
    announce("matches");
    if (!matches.length) return `No other voyage passes the filter${inScope()}.`;
    showing("matches", request, "matches", (format) => fileOf(matches.map(recordOf), format));
  }
  const names = [...QUERY, ...SCOPE, ...MATCH_FILTERS, "tab", "measure", "k"];
  watchAsync(names, byId("matches-status"), search, "Searching…");
}

function requestFor(query) {
  const filter = given({
    ...scope(),
    min_length_m: state.min_km && 1000 * state.min_km,
    max_length_m: state.max_km && 1000 * state.max_km,
    vessel_ids: state.vessels && state.vessels.split(/[\s,]+/).filter(Boolean),
    exclude_vessel_ids: state.others && query.vessel_id && [query.vessel_id],
    route_id: state.route,
  });
  const how = state.measure === "partial" ? { partial: true } : { measure: state.measure };
  const narrowed = Object.keys(filter).length ? { filter } : {};
  return {
    path: "similar",
    body: { ...query.named, k: Number(state.k) || 10, ...how, ...narrowed, geometry: true },
  };
}

/** A span counts the voyage's own points, and a match brings only their outline. */
async function withStretch(match, signal) {
  if (!match.span) return match;
  const { points } = await ask(voyageRequest(match.id), signal);
  return { ...match, stretch: points.slice(match.span.start_index, match.span.end_index + 1) };
}

/** The part that matches, and faintly any rest of its voyage. */
function drawMatch(layer, { points, stretch }) {
  if (stretch) drawLine(layer, points, "match rest");
  drawTrack(layer, stretch ?? points, "match");
}

function show(layer, match, at) {
  const [title, figure] = [nameOf(match), distanceOf(match)];
  const pointing = {
    draw: (lit) => drawMatch(lit, match),
    onChoose: () => update({ compare: state.compare === match.id ? "" : match.id }),
  };
  drawLine(layer, match.stretch ?? match.points, "match among", {
    arrows: [0.2 + (0.6 * (at + 0.5)) / matches.length], // staggered, as matches lie on top of each other
    weight: 1.5,
    label: `${at + 1}. ${title}: ${figure}`,
    ...pointing,
  });
  return row({
    key: match.id,
    badge: at + 1,
    title,
    figure,
    facts: factsOf(match),
    kind: "match",
    ...pointing,
  });
}

function recordOf(match, at) {
  const span = Object.entries(match.span ?? {}).map(([name, value]) => [`span_${name}`, value]);
  const fields = FIELDS.map((name) => [name, match[name]]);
  const points = match.stretch ?? match.points;
  return { rank: at + 1, measure: state.measure, ...Object.fromEntries([...fields, ...span]), points };
}
