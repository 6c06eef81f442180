/** The map: its background, and the view that the URL holds. */

import { byId } from "../dom.js";
import { announce, isViewGiven, state, update, watch } from "../state.js";
import { nearTo, unbroken } from "./geometry.js";
import { LandLayer } from "./land.js";

const MAX_ZOOM = 18;
const MAX_FIT_ZOOM = 14;
const FIT_PADDING_PX = 32;
const FEW = 5;
const OSM_URL = "https://tile.openstreetmap.org/{z}/{x}/{y}.png";
const OSM_CREDIT = '© <a href="https://www.openstreetmap.org/copyright">OpenStreetMap</a> contributors';
const OSM_ITEM = "clais-osm";
const DARK = matchMedia("(prefers-color-scheme: dark)");

export const map = L.map("map", { minZoom: 2, maxZoom: MAX_ZOOM, zoomControl: false }).setView([30, 0], 2);

export const theme = () => (DARK.matches ? "dark" : "light");

/** One of theme.css's colours, for a canvas. */
export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`);

/** Leaflet's positions for a track, on the copy of the world that is in view. */
export const latLngs = (points) =>
  unbroken(points, map.getCenter().lng).map(({ lon, lat }) => L.latLng(lat, lon));

export const latLng = (point) => latLngs([point])[0];

export const pointOf = (place) => ({ lon: place.wrap().lng, lat: place.lat });

/** Leaflet's bounds as the API's west, south, east and north. */
export function boxOf(bounds) {
  const [west, east] = [bounds.getWest(), bounds.getEast()];
  const lons = east - west >= 360 ? [-180, 180] : [nearTo(west, 0), nearTo(east, 0)];
  const lats = [bounds.getSouth(), bounds.getNorth()].map((lat) => Math.max(-90, Math.min(lat, 90)));
  return [lons[0], lats[0], lons[1], lats[1]].map((value) => +value.toFixed(6));
}

/** The corners of such a box, with the middles of two sides, so that a wide one goes the right way round. */
export function cornersOf([west, south, east, north]) {
  const middle = (west + east + (east < west ? 360 : 0)) / 2;
  const side = (lat, ...lons) => lons.map((lon) => ({ lon, lat }));
  return [...side(south, west, middle, east), ...side(north, east, middle, west)];
}

/** Move to some points, unless they are well in view already or a link has said where to look. */
export function reveal(points, { maxZoom = MAX_FIT_ZOOM } = {}) {
  if (isViewGiven || !points.length) return;
  const bounds = L.latLngBounds(latLngs(points));
  const isSmall = Math.min(map.getBoundsZoom(bounds), maxZoom) > map.getZoom() + 1;
  if (isSmall || !map.getBounds().pad(-0.02).contains(bounds))
    map.fitBounds(bounds, { padding: [FIT_PADDING_PX, FIT_PADDING_PX], maxZoom, animate: false });
}

/** For a view of many things, which moves the map only if it would otherwise show next to none. */
export function revealSome(points) {
  const inView = points.filter((point) => map.getBounds().contains(latLng(point)));
  if (inView.length < Math.min(points.length / 2, FEW)) reveal(points, { maxZoom: MAX_FIT_ZOOM - 2 });
}

/** Call back with the place that is clicked, or with the centre when Enter is pressed on the map. */
export function onPick(callback) {
  map.on("click", ({ latlng }) => callback(latlng));
  map.on("keydown", ({ originalEvent: { key, target } }) => {
    if (key === "Enter" && target === map.getContainer()) callback(map.getCenter());
  });
}

export function startMap() {
  map.attributionControl.setPrefix("Leaflet");
  L.control.zoom({ position: "topright" }).addTo(map);
  L.control.scale({ imperial: false }).addTo(map);
  const land = new LandLayer({
    className: "land",
    attribution: "Natural Earth · Not for navigation",
    colour,
  });
  land.addTo(map);
  DARK.onchange = () => {
    land.redraw();
    announce("theme");
  };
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
  const options = { className: "osm", zIndex: 3, attribution: OSM_CREDIT, referrerPolicy: "origin" };
  const [osm, toggle] = [L.tileLayer(OSM_URL, options), byId("osm")];
  toggle.checked = localStorage.getItem(OSM_ITEM) === "true";
  toggle.onchange = () => {
    localStorage.setItem(OSM_ITEM, toggle.checked);
    if (toggle.checked) osm.addTo(map);
    else osm.remove();
  };
  toggle.onchange();
}
