/** Paint a tile by how many voyages cross each pixel. Counting is far quicker than stroking each line. */

import { shiftsOnto } from "../geometry.js";

const PALE = [96, 156, 204];
const DEEP = [10, 46, 102];
const MIN_BUSY = 8; // voyages a pixel: with little traffic, one line must still not look like a lane

export function paintDensity(context, lines, tile) {
  const pixels = context.canvas.width;
  const counts = new Float32Array((pixels + 2) ** 2); // with a margin, so that no seam shows
  const scale = pixels / tile.size;
  for (const { xy, box } of lines) {
    for (const shift of shiftsOnto(box, tile.x, tile.y, tile.size)) {
      const x = (at) => (xy[at] + shift - tile.x) * scale + 0.5;
      const y = (at) => (xy[at + 1] - tile.y) * scale + 0.5;
      for (let at = 2; at < xy.length; at += 2)
        addSegment(counts, pixels + 1, x(at - 2), y(at - 2), x(at), y(at));
    }
  }
  const image = context.createImageData(pixels, pixels);
  const busy = Math.log1p(Math.max(MIN_BUSY, Math.sqrt(lines.length)));
  for (let at = 0; at < pixels * pixels; at++) {
    const count = counts[(Math.floor(at / pixels) + 1) * (pixels + 2) + (at % pixels) + 1];
    if (!count) continue;
    const depth = Math.min(Math.log1p(count) / busy, 1);
    for (let channel = 0; channel < 3; channel++) {
      image.data[4 * at + channel] = PALE[channel] + depth * depth * (DEEP[channel] - PALE[channel]);
    }
    image.data[4 * at + 3] = 255 * depth ** 0.8;
  }
  context.putImageData(image, 0, 0);
}

/** Clip to the square from 0 to `edge`, then share each pixel's length between the four counts around it. */
function addSegment(counts, edge, x0, y0, x1, y1) {
  if (Math.max(x0, x1) < 0 || Math.max(y0, y1) < 0 || Math.min(x0, x1) > edge || Math.min(y0, y1) > edge)
    return;
  const dx = x1 - x0 || 1e-9;
  const dy = y1 - y0 || 1e-9;
  const enters = Math.max(0, Math.min(-x0 / dx, (edge - x0) / dx), Math.min(-y0 / dy, (edge - y0) / dy));
  const leaves = Math.min(1, Math.max(-x0 / dx, (edge - x0) / dx), Math.max(-y0 / dy, (edge - y0) / dy));
  const length = (leaves - enters) * Math.hypot(dx, dy);
  const steps = Math.ceil(length);
  for (let step = 0; step < steps; step++) {
    const share = enters + ((leaves - enters) * (step + 0.5)) / steps;
    const x = x0 + share * dx;
    const y = y0 + share * dy;
    const at = (y | 0) * (edge + 1) + (x | 0);
    const east = x - (x | 0);
    const south = ((y - (y | 0)) * length) / steps;
    const north = length / steps - south;
    counts[at] += (1 - east) * north;
    counts[at + 1] += east * north;
    counts[at + edge + 1] += (1 - east) * south;
    counts[at + edge + 2] += east * south;
  }
}
