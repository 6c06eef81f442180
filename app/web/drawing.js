/** Draw a line to search for, a point at a time. */

import { byId, say } from "./dom.js";
import { drawDot, drawLine, newLayer } from "./lines.js";
import { map, onPick, pointOf } from "./map.js";
import { chooseLine } from "./query.js";

const HINT =
  "Click each point in the order sailed, or pan with the arrows and press Enter. Pick the last point twice to finish.";

let points = null;

export const isDrawing = () => points !== null;

export function startDrawing() {
  const layer = newLayer("drawing");
  const button = byId("draw");

  function show(drawn) {
    points = drawn;
    layer.clearLayers();
    if (points?.length) drawLine(layer, points, "query");
    for (const point of points ?? []) drawDot(layer, point, "query");
    Object.assign(button, {
      ariaPressed: isDrawing(),
      textContent: isDrawing() ? "Finish line" : "Draw a line",
    });
    map.getContainer().classList.toggle("drawing", isDrawing());
    map.doubleClickZoom[isDrawing() ? "disable" : "enable"]();
    say(byId("input-status"), isDrawing() ? HINT : "");
  }

  function finish() {
    if (points.length > 1) chooseLine(points, { tab: "matches" });
    show(null);
  }

  button.onclick = () => {
    if (isDrawing()) return finish();
    show([]);
    map.getContainer().focus();
  };
  onPick((place) => {
    if (!isDrawing()) return;
    const point = pointOf(place);
    const isRepeated = point.lon === points.at(-1)?.lon && point.lat === points.at(-1).lat;
    if (!isRepeated) show([...points, point]);
    else setTimeout(() => isDrawing() && finish()); // once the other listeners have seen that this was drawing
  });
  addEventListener("keydown", ({ key }) => key === "Escape" && isDrawing() && show(null));
}
