/** The map: its background, and the view that the URL holds. */

import { byId } from "./dom.js";
import { unbroken } from "./geometry.js";
import { state, update, watch } from "./state.js";
import { PaintedLayer } from "./tiles/layer.js";

const MAX_ZOOM = 18;
const MAX_FIT_ZOOM = 15;
const OSM_URL = "https://tile.openstreetmap.org/{z}/{x}/{y}.png";
const OSM_CREDIT = '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors';
const OSM_ITEM = "clais-osm";

export const map = L.map("map", { minZoom: 2, maxZoom: MAX_ZOOM, zoomSnap: 1 }).setView([30, 0], 2);

/** Leaflet's positions for a track, on the copy of the world that is in view. */
export const latLngs = (points) =>
  unbroken(points, map.getCenter().lng).map(({ lon, lat }) => L.latLng(lat, lon));

export const pointOf = (latLng) => ({ lon: latLng.wrap().lng, lat: latLng.lat });

export const fit = (places) =>
  map.fitBounds(places, { padding: [40, 40], maxZoom: MAX_FIT_ZOOM, animate: false });

/** Call back with the place that is clicked, or with the centre when Enter is pressed on the map. */
export function onPick(callback) {
  map.on("click", ({ latlng }) => callback(latlng));
  map.on("keydown", ({ originalEvent: { key, target } }) => {
    if (key === "Enter" && target === map.getContainer()) callback(map.getCenter());
  });
}

export function startMap() {
  map.attributionControl.setPrefix("Leaflet");
  L.control.scale({ imperial: false }).addTo(map);
  new PaintedLayer({ className: "land", zIndex: 1, attribution: "Natural Earth · Not for navigation" }).addTo(
    map,
  );
  addTiles();
  watch(["view"], () => {
    const [lat, lon, zoom] = state.view.split(",").map(Number);
    if ([lat, lon, zoom].every(Number.isFinite) && state.view !== viewNow()) {
      map.setView([lat, lon], zoom, { animate: false });
    }
  });
  map.on("moveend", () => update({ view: viewNow() }));
}

function viewNow() {
  const { lat, lng } = map.getCenter();
  return `${lat.toFixed(5)},${lng.toFixed(5)},${map.getZoom()}`;
}

/** The switch is kept by the browser and not in the URL, so that opening a link never calls outside. */
function addTiles() {
  const tileUrl = document.querySelector('meta[name="tile-url"]').content;
  if (tileUrl) L.tileLayer(tileUrl, { zIndex: 2 }).addTo(map);
  const osm = L.tileLayer(OSM_URL, { zIndex: 3, attribution: OSM_CREDIT, referrerPolicy: "origin" });
  const toggle = byId("osm");
  toggle.checked = localStorage.getItem(OSM_ITEM) === "true";
  toggle.onchange = () => {
    localStorage.setItem(OSM_ITEM, toggle.checked);
    if (toggle.checked) osm.addTo(map);
    else osm.remove();
  };
  toggle.onchange();
}
