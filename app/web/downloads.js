/** Save the matches as a file. */

import { element } from "./dom.js";

const FIELDS = [
  "id",
  "distance",
  "vessel_id",
  "vessel_name",
  "ship_type",
  "start_time",
  "end_time",
  "length_m",
];
const FORMULA = /^'*[=+\-@\t\r]/; // a spreadsheet would run such a cell; an apostrophe keeps it text

const recordOf = (match, at, measure) => ({
  rank: at + 1,
  measure,
  ...Object.fromEntries(FIELDS.map((name) => [name, match[name]])),
});

export function downloadCsv(matches, measure) {
  const cell = (value) =>
    typeof value === "string" ? `"${value.replace(FORMULA, "'$&").replaceAll('"', '""')}"` : (value ?? "");
  const records = matches.map((match, at) => recordOf(match, at, measure));
  const rows = [Object.keys(records[0]), ...records.map((record) => Object.values(record).map(cell))];
  save("matches.csv", "text/csv", rows.map((row) => `${row.join(",")}\r\n`).join(""));
}

export function downloadGeoJson(matches, measure) {
  const features = matches.map((match, at) => ({
    type: "Feature",
    properties: recordOf(match, at, measure),
    geometry: geometryOf(match.points),
  }));
  save("matches.geojson", "application/geo+json", JSON.stringify({ type: "FeatureCollection", features }));
}

/** Cut at the antimeridian, as RFC 7946 asks. */
function geometryOf(points) {
  const parts = [[]];
  points.forEach(({ lon, lat }, at) => {
    const last = points[at - 1];
    if (last && Math.abs(lon - last.lon) > 180) {
      const edge = 180 * Math.sign(last.lon);
      const cut = last.lat + (lat - last.lat) * ((edge - last.lon) / (lon + 2 * edge - last.lon) || 0);
      parts.at(-1).push([edge, cut]);
      parts.push([[-edge, cut]]);
    }
    parts.at(-1).push([lon, lat]);
  });
  if (points.length === 1) return { type: "Point", coordinates: parts[0][0] };
  return parts.length > 1
    ? { type: "MultiLineString", coordinates: parts }
    : { type: "LineString", coordinates: parts[0] };
}

function save(name, type, text) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  element("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
