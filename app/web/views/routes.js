/** The Routes tab and layer: the usual routes, and the voyages along one. */

import { askAll } from "../api.js";
import { byId, figures } from "../dom.js";
import { showing } from "../footer.js";
import { count, duration, joined, metres } from "../format.js";
import { drillDown, fill, markChosen, row } from "../lists.js";
import { drawLine, drawTrack, newLayer } from "../map/lines.js";
import { reveal } from "../map/map.js";
import { inScope, scope } from "../scope.js";
import { announce, SCOPE, state, step, watch } from "../state.js";
import { isWanted, opensOnFailure } from "../tabs.js";
import { PREVIEW_POINTS, voyageRow } from "../voyages.js";
import { watchAsync } from "../work.js";

const MAX_ROUTES = 500;
const HUES = 8; // in map.css
const [THINNEST_PX, THICKEST_PX] = [1, 5];

let routes = null;

export function startRoutes() {
  const [layer, list] = [newLayer("routes"), byId("route-list")];
  drillDown("routes", "along");
  watch(["tab", "along"], () => (layer.getPane().hidden = state.tab === "routes" && Boolean(state.along)));
  async function show(signal) {
    layer.clearLayers();
    list.replaceChildren();
    routes = null;
    announce("routes listed");
    if (!isWanted("routes")) return;
    routes = await askAll(listRequest(), "routes", signal, MAX_ROUTES);
    for (const [at, route] of [...routes.entries()].reverse()) list.prepend(routeRow(layer, route, at)); // busiest on top
    announce("routes listed");
    if (!routes.length) return `No way is sailed often enough to be a route${inScope()}.`;
    return `${count(routes.length, "usual route")}${inScope()}, busiest first.`;
  }
  watchAsync([...SCOPE, "routes wanted"], byId("routes-status"), opensOnFailure("routes", show));
  startRoute();
}

const listRequest = () => ({ path: "routes", query: { ...scope(), limit: MAX_ROUTES } });

function routeRow(layer, route, at) {
  const [kind, figure] = [`hue-${at % HUES}`, count(route.voyage_count, "voyage")];
  const pointing = {
    draw: (lit) => drawTrack(lit, route.path, kind),
    onChoose: () => step({ tab: "routes", along: route.id, shown: "" }),
  };
  drawLine(layer, route.path, kind, {
    weight:
      THINNEST_PX + (THICKEST_PX - THINNEST_PX) * Math.sqrt(route.voyage_count / routes[0].voyage_count),
    arrows: [0.25 + (0.5 * (at % HUES)) / HUES],
    cased: true,
    label: `${at + 1}. ${route.name}: ${figure}`,
    ...pointing,
  });
  const facts = joined(
    figure,
    metres(route.length_m),
    route.duration_s && `usually ${duration(route.duration_s)}`,
  );
  return row({ key: route.id, badge: at + 1, title: route.name, facts, kind: `${kind} wraps`, ...pointing });
}

function startRoute() {
  const [layer, list] = [newLayer("route"), byId("route-voyages")];
  watchAsync(["tab", "along", "routes listed"], byId("route-status"), async (signal) => {
    layer.clearLayers();
    for (const part of [list, byId("route-name"), byId("route-figures")]) part.replaceChildren();
    showing("routes", routes && listRequest(), "routes");
    if (state.tab !== "routes" || !state.along) return;
    const at = routes?.findIndex(({ id }) => id === state.along);
    if (at >= 0) describe(layer, routes[at], at);
    const request = { path: "trajectories", query: { ...scope(), route_id: state.along } };
    showing("routes", request, "voyages");
    const pages = {
      ...request,
      query: { ...request.query, limit: 200, geometry_points: PREVIEW_POINTS / 2 },
    };
    const { total } = await fill(list, pages, "trajectories", voyageRow, signal);
    markChosen(list, state.shown);
    return `${count(total, "voyage")}${inScope()}.`;
  });
}

function describe(layer, { name, path, length_m, duration_s }, at) {
  byId("route-name").textContent = name;
  const usually = duration_s && duration(duration_s);
  byId("route-figures").append(figures({ "Usual length": metres(length_m), "Usual time": usually }));
  reveal(path);
  drawTrack(layer, path, `hue-${at % HUES}`);
}
