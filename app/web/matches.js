/** The Matches tab: the stored voyages most like the one in question. */

import { ask } from "./api.js";
import { showing } from "./curl.js";
import { byId, element, listItem } from "./dom.js";
import { downloadCsv, downloadGeoJson } from "./downloads.js";
import { distance, factsOf, nameOf } from "./format.js";
import { drawLine, newLayer } from "./lines.js";
import { chooseVoyage, currentQuery, NO_QUERY, QUERY } from "./query.js";
import { FILTERS, state, update, watch, watchAsync } from "./state.js";

export function startMatches() {
  const layer = newLayer("matches");
  offerShipTypes();
  watch(FILTERS, () => {
    const active = FILTERS.filter((name) => state[name]).length;
    byId("filter-count").textContent = active ? `(${active} set)` : "";
  });
  watch(["compare"], () => {
    layer.getPane().hidden = Boolean(state.compare);
    for (const button of byId("match-list").querySelectorAll("[value]"))
      button.ariaPressed = button.value === state.compare;
  });
  watchAsync([...QUERY, ...FILTERS, "tab", "measure", "k"], byId("matches-status"), async (signal) => {
    layer.clearLayers();
    byId("match-list").replaceChildren();
    byId("downloads").hidden = true;
    const query = state.tab === "matches" && (await currentQuery(signal).catch(() => null));
    signal.throwIfAborted();
    showing("matches", query && requestFor(query));
    if (!query) return NO_QUERY;
    const { matches, measure } = await ask(requestFor(query), signal);
    byId("match-list").replaceChildren(
      ...matches.map((match, at) => show(layer, match, at, matches.length, measure)),
    );
    byId("downloads").hidden = !matches.length;
    byId("download-csv").onclick = () => downloadCsv(matches, measure);
    byId("download-geojson").onclick = () => downloadGeoJson(matches, measure);
    return matches.length ? "" : "No other voyage passes the filter.";
  });
}

async function offerShipTypes() {
  const { components } = await ask({ path: "openapi.json" });
  const types = components.schemas.Filter.properties.ship_types.anyOf[0].items.enum;
  const select = document.querySelector('select[name="type"]');
  select.append(...types.map((value) => element("option", { value }, value.replaceAll("_", " "))));
  select.value = state.type;
}

function requestFor(query) {
  const conditions = Object.entries({
    after: state.after && `${state.after}T00:00:00Z`,
    before: state.before && `${state.before}T23:59:59Z`,
    min_length_m: state.min_km && 1000 * state.min_km,
    max_length_m: state.max_km && 1000 * state.max_km,
    vessel_ids: state.vessels && state.vessels.split(/[\s,]+/).filter(Boolean),
    exclude_vessel_ids: state.others && query.vessel_id ? [query.vessel_id] : "",
    ship_types: state.type && [state.type],
    route_id: state.route,
  }).filter(([, value]) => value !== "");
  const how = state.measure === "partial" ? { partial: true } : { measure: state.measure };
  const filter = conditions.length ? Object.fromEntries(conditions) : undefined;
  return {
    path: "similar",
    body: { ...query.named, k: Number(state.k) || 10, ...how, filter, geometry: true },
  };
}

function show(layer, match, at, total, measure) {
  const [title, figure] = [nameOf(match), distance(match.distance, measure)];
  const toggle = () => update({ compare: state.compare === match.id ? "" : match.id });
  const line = drawLine(layer, match.points, "match", {
    weight: 1.5,
    arrows: [0.2 + (0.6 * (at + 0.5)) / total], // staggered, as matches lie on top of each other
    label: `${at + 1}. ${title}: ${figure}`,
    onChoose: toggle,
  });
  const onChoose = () => chooseVoyage(match.id);
  const compare = {
    className: "quiet",
    value: match.id,
    ariaPressed: state.compare === match.id,
    onclick: toggle,
  };
  return listItem(
    { badge: at + 1, title, figure, facts: factsOf(match), line, onChoose },
    element("button", compare, "Compare"),
  );
}
