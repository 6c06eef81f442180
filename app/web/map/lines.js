/** What is drawn on the map. `kind` is a class in map.css, which gives the colour. */

import { element } from "../dom.js";
import { NAMES, watch } from "../state.js";
import { alongM, heading, interpolate } from "./geometry.js";
import { latLng, latLngs, map } from "./map.js";

const STACK = [
  ...["area", "routes", "route", "places", "place", "anomalies", "anomaly", "vessel", "there"],
  ...["matches", "verdict", "comparison", "query", "shown", "replay", "forecast"],
  ...["ships", "arrival", "ship-forecast", "ship", "spotlight", "drawing"],
];

/** An empty layer with a pane of its own, which keeps its place in the stack whichever answer comes first. */
export function newLayer(pane) {
  map.createPane(pane, map.getPane("overlayPane")).style.zIndex = STACK.indexOf(pane);
  return L.layerGroup([], { pane }).addTo(map);
}

const lit = newLayer("spotlight");

/** Draw one thing on top with `draw(layer)`, and dim the rest; or with nothing, stop. */
export function spotlight(draw) {
  lit.clearLayers();
  map.getContainer().classList.toggle("spotlit", Boolean(draw));
  draw?.(lit);
}

// A row or a line that is taken away under the pointer never reports that the pointer left it.
watch(
  NAMES.filter((name) => !["view", "time"].includes(name)),
  () => spotlight(null),
);

/**
 * Add a shape. With a `label` it answers the pointer: `draw` is put in the spotlight, and a click calls
 * `onChoose` and goes no further. Its row in the panel is the way to it by keyboard.
 */
function add(layer, shape, { label, draw, onChoose }) {
  Object.assign(shape.options, layer.options, { interactive: Boolean(label), bubblingMouseEvents: false });
  shape.addTo(layer);
  if (!label) return shape;
  shape.bindTooltip(element("span", {}, label), { sticky: true, direction: "top", offset: [0, -6] });
  shape.getElement().tabIndex = -1;
  shape.on("click", () => map.getContainer().classList.contains("drawing") || onChoose?.());
  return draw ? shape.on({ mouseover: () => spotlight(draw), mouseout: () => spotlight(null) }) : shape;
}

/** A line, with arrows at some shares of its length. */
export function drawLine(layer, points, kind, { weight = 2, arrows = [], cased = false, ...pointing } = {}) {
  const [places, along] = [latLngs(points), alongM(points)];
  if (cased) add(layer, L.polyline(places, { className: "casing", weight: weight + 3 }), {});
  add(layer, L.polyline(places, { className: kind, weight }), pointing);
  if (along.at(-1) === 0) return void drawDot(layer, points[0], kind);
  for (const share of arrows) {
    const place = interpolate(points, along, share * along.at(-1));
    drawArrow(layer, place, heading(points[place.next - 1], points[place.next]), kind, 8 + 2 * weight);
  }
}

/** A track that is the centre of attention, with a dot where it starts. */
export function drawTrack(layer, points, kind) {
  drawLine(layer, points, kind, { weight: 3, cased: true, arrows: [0.18, 0.5, 0.82] });
  drawDot(layer, points[0], kind, { radius: 5 });
}

export function drawDot(layer, point, kind, { radius = 4, ...pointing } = {}) {
  return add(layer, L.circleMarker(latLng(point), { className: `dot ${kind}`, radius }), pointing);
}

/** A circle of `radius_m` around one point, or a polygon through several. */
export function drawRegion(layer, points, kind, radius_m) {
  const [places, options] = [latLngs(points), { className: `region ${kind}`, radius: radius_m }];
  return add(layer, radius_m === undefined ? L.polygon(places, options) : L.circle(places[0], options), {});
}

export function drawArrow(layer, point, radians, kind, size) {
  const head = element("span");
  head.style.rotate = `${radians}rad`;
  drawMarker(layer, point, head, `arrow ${kind}`, size, {});
}

/** A number or a letter in a disc, like the badge of its row. */
export const drawPin = (layer, point, text, kind, pointing = {}) =>
  drawMarker(layer, point, element("span", { className: "badge" }, text), `pin ${kind}`, 22, pointing);

function drawMarker(layer, point, html, className, size, pointing) {
  const icon = L.divIcon({ className, html, iconSize: [size, size] });
  add(layer, L.marker(latLng(point), { icon, zIndexOffset: 10_000, keyboard: false }), pointing);
}

/**
 * Name some points, leaving out any label that is out of view or would cover an earlier one.
 * Each is `{ text, kind, points }`, and goes beside the first of its points where it fits.
 */
function drawLabels(layer, labels) {
  const [view, taken] = [L.bounds([0, 0], map.getSize()), []];
  layer.clearLayers();
  for (const { text, kind, points } of labels) {
    const width = 14 + 6.5 * text.length;
    const spots = points.flatMap((point) => {
      const { x, y } = map.latLngToContainerPoint(latLng(point));
      const box = (left) => L.bounds([left, y - 10], [left + width, y + 10]);
      return [
        { point, direction: "right", box: box(x + 8) },
        { point, direction: "left", box: box(x - 8 - width) },
      ];
    });
    const spot = spots.find(({ box }) => view.contains(box) && !taken.some((other) => other.overlaps(box)));
    if (!spot) continue;
    taken.push(spot.box);
    L.tooltip({ permanent: true, direction: spot.direction, className: `label ${kind}`, opacity: 1 })
      .setLatLng(latLng(spot.point))
      .setContent(element("span", {}, text))
      .addTo(layer);
  }
}

/** Returns a function that sets a view's labels, which are then placed anew whenever the map moves. */
export function newLabels() {
  const layer = L.layerGroup().addTo(map);
  let labels = [];
  map.on("moveend", () => drawLabels(layer, labels));
  return (latest) => drawLabels(layer, (labels = latest));
}
