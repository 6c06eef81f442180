/** A worker that paints the land of a tile from Natural Earth's coastline. */

import { flatten, shiftsOnto } from "./geometry.js";
import "../vendor/topojson-client/topojson-client.min.js";

const SOURCE = new URL("../vendor/world-atlas/land-10m.json.gz", import.meta.url);
const LAST_SHORE_ZOOM = 10; // closer in, the coast is out by many pixels, and a sharp line would mislead
const FRAME = 1 / 200; // of the world: longer than any one stretch of the coastline

const land = loadLand();

onmessage = async ({ data: { tile, pixels, style } }) => {
  const context = new OffscreenCanvas(pixels, pixels).getContext("2d", { willReadFrequently: true });
  paintLand(Object.assign(context, style, { lineWidth: pixels / 320 }), await land, tile);
  const picture = context.canvas.transferToImageBitmap();
  postMessage(picture, [picture]);
};

async function loadLand() {
  const unpacked = (await fetch(SOURCE)).body.pipeThrough(new DecompressionStream("gzip"));
  const topology = await new Response(unpacked).json();
  const { features } = topojson.feature(topology, topology.objects.land);
  return features.flatMap(({ geometry }) => geometry.coordinates.flat()).map(ringOf);
}

function ringOf(positions) {
  const ring = flatten(positions.map(([lon, lat]) => ({ lon, lat })));
  const [first, last] = [ring.xy[0], ring.xy.at(-2)];
  if (Math.abs(last - first) < 0.5) return ring;
  // It circles the globe, so it is Antarctica: close it along the map's lower edge.
  return { xy: [...ring.xy, last, 1, first, 1], box: ring.box.with(3, 1) };
}

function paintLand(context, rings, tile) {
  const pixels = context.canvas.width;
  const scale = pixels / tile.size;
  const path = new Path2D();
  for (const { xy, box } of rings) {
    for (const shift of shiftsOnto(box, tile.x, tile.y, tile.size)) {
      let [lastX, lastY] = [NaN, NaN];
      for (let at = 0; at < xy.length; at += 2) {
        // Points far outside are drawn in to a frame round the tile, where most then coincide.
        const x = within((xy[at] + shift - tile.x) * scale, pixels + FRAME * scale);
        const y = within((xy[at + 1] - tile.y) * scale, pixels + FRAME * scale);
        if (Math.abs(x - lastX) + Math.abs(y - lastY) < 0.7) continue;
        path[at ? "lineTo" : "moveTo"]((lastX = x), (lastY = y));
      }
    }
  }
  context.fill(path, "evenodd");
  if (tile.zoom <= LAST_SHORE_ZOOM) context.stroke(path);
}

const within = (value, most) => Math.max(-most, Math.min(value, most));
