/** The land, as a Leaflet layer whose tiles a worker paints, so that the map pans smoothly. */

import { element } from "../dom.js";

const worker = new Worker(new URL("coast.js", import.meta.url), { type: "module" });
const PIXELS = devicePixelRatio > 1 ? 512 : 256;

let queue = Promise.resolve(); // one tile at a time, so that one panned out of view is never painted

export const LandLayer = L.GridLayer.extend({
  createTile({ x, y, z }, done) {
    const canvas = element("canvas", { width: PIXELS, height: PIXELS });
    const tile = { x: x / 2 ** z, y: y / 2 ** z, size: 1 / 2 ** z, zoom: z };
    const style = { fillStyle: this.options.colour("land"), strokeStyle: this.options.colour("shore") };
    queue = queue.then(async () => {
      if (!canvas.isConnected) return;
      worker.postMessage({ tile, pixels: PIXELS, style });
      const { data } = await new Promise((resolve) => (worker.onmessage = resolve));
      canvas.getContext("bitmaprenderer").transferFromImageBitmap(data);
      done(null, canvas);
    });
    return canvas;
  },
});
