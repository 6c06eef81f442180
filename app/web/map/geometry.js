/** Positions on the globe and on the map. A "flat" line is x0, y0, x1, y1, ... where the world is 1 wide. */

export const KNOT_M_MS = 1852 / 3_600_000;

const EARTH_RADIUS_M = 6_371_008.8;
const MAX_LATITUDE = 85.0511; // where the Web Mercator square ends
const RADIANS = Math.PI / 180;
const MAX_JOINED_MS = 30 * 60_000; // across a longer silence a vessel is nowhere, as in the API,
const AT_REST_M = 500; // unless it is heard again this near to where it was

/** The same meridian, by the number that is nearest to another. */
export const nearTo = (lon, other) => lon - 360 * Math.round((lon - other) / 360);

/** The points with no jump in longitude, starting on the copy of the world that holds `lon`. */
export const unbroken = (points, lon) =>
  points.map((point) => ({ ...point, lon: (lon = nearTo(point.lon, lon)) }));

export function project({ lon, lat }) {
  const sine = Math.sin(RADIANS * Math.max(-MAX_LATITUDE, Math.min(lat, MAX_LATITUDE)));
  return [lon / 360 + 0.5, 0.5 - Math.atanh(sine) / (2 * Math.PI)];
}

/** A flat line with its bounding box. */
export function flatten(points) {
  const xy = Float64Array.from(unbroken(points, 0).flatMap(project));
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  xy.forEach((value, at) => {
    box[at % 2] = Math.min(box[at % 2], value);
    box[2 + (at % 2)] = Math.max(box[2 + (at % 2)], value);
  });
  return { xy, box };
}

/** The whole numbers of worlds by which a box can be moved east to meet a square. */
export function shiftsOnto([west, north, east, south], x, y, size) {
  const shifts = [];
  if (south < y || north > y + size) return shifts;
  for (let shift = Math.ceil(x - east); shift <= x + size - west; shift++) shifts.push(shift);
  return shifts;
}

export function greatCircleM(a, b) {
  const haversine = (degrees) => Math.sin((RADIANS * degrees) / 2) ** 2;
  const across = Math.cos(RADIANS * a.lat) * Math.cos(RADIANS * b.lat) * haversine(b.lon - a.lon);
  return 2 * EARTH_RADIUS_M * Math.asin(Math.min(Math.sqrt(haversine(b.lat - a.lat) + across), 1));
}

/** The distance sailed up to each point. */
export function alongM(points) {
  let total = 0;
  return points.map((point, at) => (total += at && greatCircleM(points[at - 1], point)));
}

/** Where a track is when `marks`, which rise along it, reach a value; and the index of the point after. */
export function interpolate(points, marks, value) {
  const next = marks.findIndex((mark, at) => at > 0 && mark >= value);
  if (next < 0) return null;
  const [a, b] = [points[next - 1], points[next]];
  const share = (value - marks[next - 1]) / (marks[next] - marks[next - 1]) || 0;
  return { lon: a.lon + share * (nearTo(b.lon, a.lon) - a.lon), lat: a.lat + share * (b.lat - a.lat), next };
}

/** Where a vessel was at a time, from its `points` and their `times`; null if nobody knows. */
export function whereAt(points, times, time, { isUnderWay = false } = {}) {
  const place = time >= times[0] ? interpolate(points, times, time) : null;
  if (!place || isUnderWay) return place;
  const { next } = place;
  const isJoined = times[next] - times[next - 1] <= MAX_JOINED_MS;
  return isJoined || greatCircleM(points[next - 1], points[next]) < AT_REST_M ? place : null;
}

/** The way from one point to another on the map, in radians clockwise from east. */
export function heading(from, to) {
  const [a, b] = unbroken([from, to], 0).map(project);
  return Math.atan2(b[1] - a[1], b[0] - a[0]);
}

/** Points as a link holds them: `lon,lat` or `lon,lat,seconds`, joined by underscores. */
export function pointsToText(points) {
  const values = ({ lon, lat, time }) => [
    +lon.toFixed(6),
    +lat.toFixed(6),
    ...(time ? [Date.parse(time) / 1000] : []),
  ];
  return points.map((point) => values(point).join(",")).join("_");
}

export function pointsFromText(text) {
  const rows = text.split("_").map((row) => row.split(",").map(Number));
  if (!rows.every((row) => row.length > 1 && row.every(Number.isFinite)))
    throw new Error("This link's line is damaged.");
  return rows.map(([lon, lat, s]) => ({
    lon,
    lat,
    ...(s !== undefined && { time: new Date(1000 * s).toISOString() }),
  }));
}
