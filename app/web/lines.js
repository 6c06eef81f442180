/** Tracks on the map. `kind` is a class in map.css, which gives the colour. */

import { element } from "./dom.js";
import { alongM, interpolate, project } from "./geometry.js";
import { latLngs, map } from "./map.js";

const STACK = ["routes", "anomalies", "matches", "comparison", "verdict", "query", "forecast", "drawing"];

/** An empty layer with a pane of its own, which keeps its place in the stack whichever answer comes first. */
export function newLayer(pane) {
  map.createPane(pane, map.getPane("overlayPane")).style.zIndex = STACK.indexOf(pane);
  return L.layerGroup([], { pane }).addTo(map);
}

/** Draw a line with arrows at some shares of its length. `light(true)` on the result makes it stand out. */
export function drawLine(
  layer,
  points,
  kind,
  { weight = 2, arrows = [], cased = false, label, onChoose } = {},
) {
  const places = latLngs(points);
  const draw = (options) =>
    L.polyline(places, { ...layer.options, interactive: false, ...options }).addTo(layer);
  if (cased) draw({ className: "casing", weight: weight + 3 });
  const line = draw({ className: kind, weight, interactive: Boolean(label), bubblingMouseEvents: !onChoose });
  const along = alongM(points);
  if (along.at(-1) === 0) drawDot(layer, points[0], kind);
  else
    for (const share of arrows)
      drawArrow(layer, points, interpolate(points, along, share * along.at(-1)), kind, weight);
  line.light = (isLit) => line.getElement()?.classList.toggle("lit", isLit);
  if (label) {
    line.bindTooltip(element("span", {}, label), { sticky: true });
    line.on({ mouseover: () => line.light(true), mouseout: () => line.light(false) });
  }
  return onChoose ? line.on("click", onChoose) : line;
}

export function drawDot(layer, point, kind, radius = 4) {
  const options = { className: `dot ${kind}`, radius, weight: 1, fillOpacity: 1, interactive: false };
  return L.circleMarker(latLngs([point])[0], { ...layer.options, ...options }).addTo(layer);
}

function drawArrow(layer, points, place, kind, weight) {
  const [from, to] = latLngs(points.slice(place.next - 1, place.next + 1)).map(({ lng, lat }) =>
    project({ lon: lng, lat }),
  );
  const head = element("span");
  head.style.rotate = `${Math.atan2(to[1] - from[1], to[0] - from[0])}rad`;
  const size = 8 + 2 * weight;
  const icon = L.divIcon({ className: `arrow ${kind}`, html: head, iconSize: [size, size] });
  L.marker(latLngs([place])[0], {
    ...layer.options,
    icon,
    zIndexOffset: 10_000,
    interactive: false,
    keyboard: false,
  }).addTo(layer);
}
