/** Draw a line, a polygon or a circle on the map, a point at a time. */

import { say } from "../dom.js";
import { watch } from "../state.js";
import { greatCircleM } from "./geometry.js";
import { drawDot, drawLine, drawRegion, newLayer } from "./lines.js";
import { latLng, map, onPick, pointOf } from "./map.js";

const SAME_PX = 8; // the two clicks of a double click, or two taps, may lie this far apart
const DOUBLE_CLICK_MS = 400;
const KEYS = "Or pan with the arrows and press Enter. Escape gives up.";
const SHAPES = {
  line: { fewest: 2, hint: "Click each point in the order sailed, and the last one twice." },
  polygon: { fewest: 3, hint: "Click each corner, and the last one twice." },
  circle: { fewest: 2, most: 2, hint: "Click the centre, and then the edge." },
};

const layer = newLayer("drawing");
let [tool, points, endedAt] = [null, [], -Infinity];

/** Also just after, so that the rest of a double click does nothing else. */
export const isDrawing = () => Boolean(tool) || performance.now() - endedAt < DOUBLE_CLICK_MS;

/** Let a button start and finish a shape. `onDrawn` gets its points. */
export function offerDrawing(shape, button, status, onDrawn) {
  button.onclick = () => {
    if (tool?.button === button) return finish();
    use({ shape, button, status, onDrawn });
    map.closePopup().getContainer().focus();
  };
}

export function startDrawing() {
  onPick((place) => tool && pick(place));
  map.on("mousemove", ({ latlng }) => tool && show([...points, pointOf(latlng)]));
  addEventListener("keydown", ({ key }) => key === "Escape" && use(null));
  watch(["tab"], () => use(null));
}

function use(next) {
  if (tool) {
    tool.button.ariaPressed = false;
    say(tool.status, "");
    endedAt = performance.now();
    setTimeout(() => tool || map.doubleClickZoom.enable(), DOUBLE_CLICK_MS);
  }
  [tool, points] = [next, []];
  layer.clearLayers();
  map.getContainer().classList.toggle("drawing", Boolean(tool));
  if (!tool) return;
  tool.button.ariaPressed = true;
  say(tool.status, `${SHAPES[tool.shape].hint} ${KEYS}`);
  map.doubleClickZoom.disable();
}

function pick(place) {
  const isAt = (point) => point && map.project(latLng(point)).distanceTo(map.project(place)) <= SAME_PX;
  const isEnd = isAt(points.at(-1)) || (tool.shape === "polygon" && isAt(points[0]));
  if (!isEnd) show((points = [...points, pointOf(place)]));
  const { fewest, most } = SHAPES[tool.shape];
  if (isEnd ? points.length >= fewest : points.length === most) finish();
}

function show(outline) {
  layer.clearLayers();
  if (!points.length) return;
  if (tool.shape === "line") drawLine(layer, outline, "query");
  else if (tool.shape === "polygon") drawRegion(layer, outline, "area");
  else drawRegion(layer, points, "area", greatCircleM(points[0], outline.at(-1)));
  for (const point of points) drawDot(layer, point, tool.shape === "line" ? "query" : "area");
}

function finish() {
  const [{ shape, onDrawn }, drawn] = [tool, points];
  use(null);
  if (drawn.length >= SHAPES[shape].fewest) onDrawn(drawn);
}
