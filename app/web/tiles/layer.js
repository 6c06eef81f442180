/** A Leaflet layer whose tiles the worker paints. */

import { element } from "../dom.js";

const worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
const PIXELS = devicePixelRatio > 1 ? 512 : 256;

let queue = Promise.resolve(); // one tile at a time, so that one panned out of view is never painted

export const addTraffic = (lines) => worker.postMessage({ lines });

export const PaintedLayer = L.GridLayer.extend({
  createTile({ x, y, z }, done) {
    const canvas = element("canvas", { width: PIXELS, height: PIXELS });
    canvas.tile = { x: x / 2 ** z, y: y / 2 ** z, size: 1 / 2 ** z, zoom: z };
    this.paint(canvas).then(() => done(null, canvas));
    return canvas;
  },

  /** Unlike Leaflet's `redraw`, this keeps each old picture until the new one is there. */
  repaint() {
    return Promise.all([...(this.getContainer()?.querySelectorAll("canvas") ?? [])].map(this.paint, this));
  },

  paint(canvas) {
    queue = queue.then(async () => {
      if (!canvas.isConnected) return;
      const { port1, port2 } = new MessageChannel();
      worker.postMessage({ layer: this.options.className, tile: canvas.tile, pixels: PIXELS }, [port2]);
      const { data } = await new Promise((resolve) => (port1.onmessage = resolve));
      port1.close();
      canvas.getContext("bitmaprenderer").transferFromImageBitmap(data);
    });
    return queue;
  },
});
