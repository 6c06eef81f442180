/** A layer that has a switch on the map, and a tab that lists what it shows. */

import { ask } from "./api.js";
import { showing } from "./curl.js";
import { byId } from "./dom.js";
import { newLayer } from "./lines.js";
import { state, update, watchAsync } from "./state.js";

/** `show(answer, layer, list)` draws the answer to the request, and returns a line about it. */
export function startOverlay(name, request, show) {
  const [layer, list] = [newLayer(name), byId(name).querySelector("ol")];
  showing(name, request);
  watchAsync([name], byId(`${name}-status`), async (signal) => {
    layer.clearLayers();
    list.replaceChildren();
    if (!state[name]) return "This layer is switched off.";
    try {
      return show(await ask(request, signal), layer, list);
    } catch (error) {
      if (!signal.aborted) update({ tab: name }); // where the reason is shown
      throw error;
    }
  });
}
