/** The stored traffic: its tiles, and the voyages under a click. */

import { send } from "../api.js";
import { byId, element, say } from "../dom.js";
import { count } from "../format.js";
import { fill } from "../lists.js";
import { scope } from "../scope.js";
import { SCOPE, state, update, watch } from "../state.js";
import { PREVIEW_POINTS, voyageRow } from "../voyages.js";
import { isDrawing } from "./drawing.js";
import { spotlight } from "./lines.js";
import { boxOf, map, onPick, theme } from "./map.js";

const TILE_PX = 512;
const PIXELS = devicePixelRatio > 1 ? 2 * TILE_PX : TILE_PX;
const CLICK_PX = 6;
const POPUP_PX = 340;
const DOUBLE_CLICK_MS = 250; // a click that another follows this soon is a zoom
const [FADED, FAINT] = [0.45, 0.22]; // the traffic's opacity behind lines, and behind dots of its own colour

/** The tiles are fetched, since an image cannot send a key. */
const TrafficLayer = L.GridLayer.extend({
  createTile({ x, y, z }, done) {
    const canvas = element("canvas", { width: PIXELS, height: PIXELS, asking: new AbortController() });
    const query = { ...shownTraffic(), pixels: PIXELS, theme: theme() };
    const { signal } = canvas.asking;
    send({ path: `tiles/${z - 1}/${x}/${y}.png`, query }, signal) // twice the usual size, so one zoom out
      .then(async (response) => createImageBitmap(await response.blob()))
      .then((picture) => canvas.getContext("bitmaprenderer").transferFromImageBitmap(picture))
      .then(
        () => done(null, canvas),
        (error) => signal.aborted || done(error, canvas),
      );
    return canvas;
  },
});

/** The page's, and in the tab of one vessel or route only its own. */
const shownTraffic = () => ({
  ...scope(),
  ...(state.tab === "vessel" && state.vessel && { vessel_id: state.vessel, ship_types: "" }),
  ...(state.tab === "routes" && state.along && { route_id: state.along }),
});

export function startTraffic() {
  const layer = new TrafficLayer({ className: "traffic", zIndex: 4, tileSize: TILE_PX, keepBuffer: 1 });
  const status = byId("traffic-status");
  layer.on({
    tileunload: ({ tile }) => tile.asking.abort(),
    loading: () => say(status, "Painting the traffic…", { isBusy: true }),
    tileerror: ({ error }) => say(status, `The traffic is missing. ${error.message}`, { isProblem: true }),
    load: () => status.matches(".problem") || say(status, ""),
    remove: () => say(status, ""),
  });
  let painted;
  watch([...SCOPE, "tab", "vessel", "along", "theme", "traffic"], () => {
    const wanted = JSON.stringify([shownTraffic(), theme()]);
    if (wanted !== painted || !state.traffic) layer.remove();
    if (state.traffic) layer.addTo(map);
    painted = wanted;
  });
  watch(["tab", "voyage", "line", "vessel", "along"], () => {
    const hasQuery = state.voyage || state.line;
    const isSubject = { matches: !hasQuery, forecast: !hasQuery, vessel: true, routes: state.along };
    layer.setOpacity(isSubject[state.tab] ? 1 : ["now", "places"].includes(state.tab) ? FAINT : FADED);
  });
  offerPicking();
}

function offerPicking() {
  let [waiting, asking] = [];
  function cancel() {
    clearTimeout(waiting);
    asking?.abort();
  }
  onPick((place) => {
    cancel();
    const { signal } = (asking = new AbortController());
    const list = () => isDrawing() || listVoyagesAt(place, signal).catch(() => null); // the tiles say why
    if (state.traffic && state.tab !== "now" && !isDrawing()) waiting = setTimeout(list, DOUBLE_CLICK_MS);
  });
  map.on({ dblclick: cancel, popupclose: () => spotlight(null) });
  watch([...SCOPE, "tab", "voyage", "line"], () => {
    cancel();
    map.closePopup();
  });
}

async function listVoyagesAt(place, signal) {
  update({ shown: "" });
  const corner = (px) => map.unproject(map.project(place).add([px, px]));
  const box = boxOf(L.latLngBounds(corner(-CLICK_PX), corner(CLICK_PX)));
  const query = { ...shownTraffic(), box, limit: 20, geometry_points: PREVIEW_POINTS };
  const list = element("ol", { className: "list" });
  const { total } = await fill(list, { path: "trajectories", query }, "trajectories", voyageRow, signal);
  if (!total) return;
  const title = element("h3", {}, `${count(total, "voyage")} here`);
  const options = {
    className: "picked",
    minWidth: Math.min(POPUP_PX, map.getSize().x - 50),
    autoPanPadding: [8, 8],
  };
  const content = element("div", {}, title, list);
  content.addEventListener(
    "keydown",
    ({ key }) => key === "Escape" && map.closePopup().getContainer().focus(),
  );
  map.openPopup(L.popup(options).setLatLng(place).setContent(content));
  if (map.getContainer().matches(":focus-visible")) list.querySelector("button").focus();
}
