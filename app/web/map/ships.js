/** Every ship at one instant, on one canvas: a nation's thousands would be too many for an element each. */

import { element } from "../dom.js";
import { newLayer } from "./lines.js";
import { colour, latLng, map } from "./map.js";

const REACH_PX = 12; // from the pointer
const MARGIN = 0.25; // of the view, drawn beyond each side for panning
const CLOSE_ZOOM = 9; // further out, ships are drawn smaller
const ARROW = new Path2D("M0 -9 L6 7 L0 4 L-6 7 Z");
const DOT = new Path2D("M4 0 A4 4 0 1 0 -4 0 A4 4 0 1 0 4 0");

/** Each ship has a `course_deg` if it is under way, and `isStale` if it has not been heard for long. */
export class Ships {
  #canvas = element("canvas", { className: "ships leaflet-zoom-hide" });
  #ships = [];

  constructor() {
    newLayer("ships").getPane().append(this.#canvas);
    map.on("moveend", () => this.show(this.#ships));
  }

  show(ships) {
    this.#ships = ships;
    this.#canvas.hidden = !ships.length;
    if (!ships.length) return;
    const [size, corner] = [map.getSize().multiplyBy(1 + 2 * MARGIN), map.getSize().multiplyBy(-MARGIN)];
    Object.assign(this.#canvas, { width: size.x * devicePixelRatio, height: size.y * devicePixelRatio });
    this.#canvas.style.width = `${size.x}px`;
    L.DomUtil.setPosition(this.#canvas, map.containerPointToLayerPoint(corner));
    const context = Object.assign(this.#canvas.getContext("2d"), {
      strokeStyle: colour("paper"),
      lineWidth: 2,
    });
    const [moving, still, stale] = ["accent", "ink", "faint"].map(colour);
    const scale = devicePixelRatio * (map.getZoom() < CLOSE_ZOOM ? 0.6 : 1);
    for (const ship of ships) {
      const { x, y } = map.latLngToContainerPoint(latLng(ship)).subtract(corner);
      if (x < 0 || y < 0 || x > size.x || y > size.y) continue;
      const isMoving = ship.course_deg !== undefined;
      context.setTransform(scale, 0, 0, scale, x * devicePixelRatio, y * devicePixelRatio);
      context.rotate(((ship.course_deg ?? 0) * Math.PI) / 180);
      context.fillStyle = ship.isStale ? stale : isMoving ? moving : still;
      context.stroke(isMoving ? ARROW : DOT);
      context.fill(isMoving ? ARROW : DOT);
    }
  }

  /** The nearest to a place, if any is within reach. */
  at(place) {
    let [nearest, least] = [null, REACH_PX];
    const [pointer, reach_deg] = [
      map.project(place),
      (360 * REACH_PX) / map.options.crs.scale(map.getZoom()),
    ];
    for (const ship of this.#ships.filter(({ lat }) => Math.abs(lat - place.lat) < reach_deg)) {
      const distance = map.project(latLng(ship)).distanceTo(pointer);
      if (distance < least) [nearest, least] = [ship, distance];
    }
    return nearest;
  }
}
