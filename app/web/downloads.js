/** Matches as a file. Each record is flat, but for its `points`. */

const FORMULA = /^'*[=+\-@\t\r]/; // a spreadsheet would run such a cell; an apostrophe keeps it text

export const fileOf = (records, format) => (format === "csv" ? csvOf(records) : geoJsonOf(records));

function csvOf(records) {
  const cell = (value) =>
    typeof value === "string" ? `"${value.replace(FORMULA, "'$&").replaceAll('"', '""')}"` : (value ?? "");
  const names = Object.keys(records[0]).filter((name) => name !== "points");
  const rows = [names, ...records.map((record) => names.map((name) => cell(record[name])))];
  return new Blob(
    rows.map((row) => `${row.join(",")}\r\n`),
    { type: "text/csv" },
  );
}

function geoJsonOf(records) {
  const features = records.map(({ points, ...properties }) => ({
    type: "Feature",
    properties,
    geometry: geometryOf(points),
  }));
  return new Blob([JSON.stringify({ type: "FeatureCollection", features })], {
    type: "application/geo+json",
  });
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
