/** Paints tiles away from the main thread, so that the map pans smoothly however much it holds. */

import { paintDensity } from "./density.js";
import { loadLand, paintLand } from "./land.js";

const land = loadLand();
const traffic = [];

onmessage = async ({ data: { lines, layer, tile, pixels }, ports: [reply] }) => {
  if (lines) return void traffic.push(...lines);
  const context = new OffscreenCanvas(pixels, pixels).getContext("2d", { willReadFrequently: true });
  if (layer === "land") paintLand(context, await land, tile);
  else paintDensity(context, traffic, tile);
  const picture = context.canvas.transferToImageBitmap();
  reply.postMessage(picture, [picture]);
};
