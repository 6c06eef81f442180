/** The Routes layer and tab. */

import { element, listItem } from "./dom.js";
import { count, duration, metres } from "./format.js";
import { drawLine } from "./lines.js";
import { fit, latLngs } from "./map.js";
import { startOverlay } from "./overlay.js";
import { chooseVoyage } from "./query.js";

const REQUEST = { path: "routes?limit=200" };
const HUES = 8; // in map.css
const [THINNEST_PX, THICKEST_PX] = [1, 6];
const COMPASS = ["north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west"];
const ROUND_TRIP_SHARE = 0.25; // of its length, at most, between a round trip's ends

export function startRoutes() {
  startOverlay("routes", REQUEST, ({ routes, total }, layer, list) => {
    const quietestFirst = [...routes.entries()].reverse(); // so that the busiest lie on top
    for (const [at, route] of quietestFirst) list.prepend(show(layer, route, at, routes[0].voyage_count));
    if (!total) return "No way is sailed often enough to be a route yet.";
    return `${routes.length < total ? `The busiest ${routes.length} of ` : ""}${count(total, "usual route")}.`;
  });
}

function show(layer, route, at, busiest) {
  const [className, title, figure] = [
    `hue-${at % HUES}`,
    directionOf(route),
    count(route.voyage_count, "voyage"),
  ];
  const search = () => chooseVoyage(route.representative_id, { route: route.id, routes: "", view: "" });
  const line = drawLine(layer, route.path, className, {
    weight: THINNEST_PX + (THICKEST_PX - THINNEST_PX) * Math.sqrt(route.voyage_count / busiest),
    arrows: [0.25, 0.6],
    cased: true,
    label: `${at + 1}. ${title}: ${figure}`,
  });
  const facts = [metres(route.length_m), route.duration_s && `usually ${duration(route.duration_s)}`].filter(
    Boolean,
  );
  return listItem(
    {
      badge: at + 1,
      title,
      figure,
      facts: facts.join(" · "),
      line,
      className,
      onChoose: () => fit(line.getLatLngs()),
    },
    element("button", { className: "quiet", onclick: search }, "Voyages"),
  );
}

function directionOf({ path, length_m }) {
  const places = latLngs(path);
  const [from, to] = [places[0], places.at(-1)];
  if (from.distanceTo(to) <= ROUND_TRIP_SHARE * length_m) return "Round trip";
  const turns =
    Math.atan2((to.lng - from.lng) * Math.cos((from.lat * Math.PI) / 180), to.lat - from.lat) / (2 * Math.PI);
  return `Going ${COMPASS.at(Math.round(turns * COMPASS.length))}`;
}
