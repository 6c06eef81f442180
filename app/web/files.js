/** Read one track from a file that is opened or dropped. `clais similar FILE` reads every other layout. */

import { byId, say } from "./dom.js";
import { count } from "./format.js";
import { chooseLine } from "./query.js";

const MOST_BYTES = 32 << 20;
const MOST_POINTS = 2000; // the line goes into the URL
const COLUMNS = {
  lon: /^(lon|long|lng|longitude|x)$/,
  lat: /^(lat|latitude|y)$/,
  time: /^(time|timestamp|datetime|basedatetime|t)$/,
  trajectory: /^trajectoryid$/,
  vessel: /^(vesselid|mmsi)$/,
};

export function startFiles() {
  byId("open").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => open(target.files[0]).finally(() => (target.value = ""));
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dropping", name === "dragover");
      if (name === "drop") open(event.dataTransfer.files[0]);
    });
  }
}

async function open(file) {
  if (!file) return;
  try {
    if (file.size > MOST_BYTES) throw new Error("It is over 32 MiB.");
    const tracks = tracksOf((await file.text()).trim());
    const points = checked(tracks[0] ?? []);
    const stride = Math.ceil(points.length / MOST_POINTS);
    chooseLine(
      points.filter((_, at) => at % stride === 0 || at === points.length - 1),
      { view: "" },
    );
    const notes = [
      tracks.length > 1 && `This is the first of the file's ${count(tracks.length, "track")}.`,
      stride > 1 && `It was thinned to one point in ${stride}.`,
    ];
    say(byId("input-status"), notes.filter(Boolean).join(" "));
  } catch (error) {
    const fix = "The page reads CSV, GeoJSON and GPX; `clais similar FILE` reads more.";
    say(byId("input-status"), `That file cannot be read. ${error.message} ${fix}`, { isProblem: true });
  }
}

function tracksOf(text) {
  if (text.startsWith("<")) return fromGpx(text);
  return text.startsWith("{") ? fromJson(JSON.parse(text)) : fromCsv(text);
}

function fromGpx(text) {
  const gpx = new DOMParser().parseFromString(text, "application/xml");
  return [...gpx.querySelectorAll("trk, rte")].map((track) =>
    [...track.querySelectorAll("trkpt, rtept")].map((point) => ({
      lon: point.getAttribute("lon"),
      lat: point.getAttribute("lat"),
      time: point.querySelector("time")?.textContent,
    })),
  );
}

/** GeoJSON lines, or a trajectory as the API takes it. */
function fromJson(json) {
  if (json.points || json.trajectory) return [(json.trajectory ?? json).points];
  if (json.features) return json.features.flatMap(fromJson);
  const { type, coordinates } = json.geometry ?? json;
  const positions = { LineString: coordinates, MultiLineString: coordinates?.flat() }[type];
  const times = (json.properties?.times ?? json.properties?.coordTimes)?.flat();
  const timeOf = (at) => (times?.length === positions.length ? times[at] : undefined);
  return positions ? [positions.map(([lon, lat], at) => ({ lon, lat, time: timeOf(at) }))] : [];
}

function fromCsv(text) {
  const [header, ...lines] = text.split(/\r\n?|\n/).filter(Boolean);
  const separator = header?.match(/[,;\t]/)?.[0] ?? ",";
  const cell = new RegExp(`(?:^|${separator})(?:"((?:[^"]|"")*)"|([^${separator}]*))`, "g");
  const cellsOf = (line) =>
    [...` ${line}`.replace(/^ "/, '"').matchAll(cell)].map((found) => (found[1] ?? found[2]).trim());
  const names = cellsOf(header ?? "").map((name) => name.toLowerCase().replace(/[^a-z]/g, ""));
  const [lon, lat, time, trajectory, vessel] = Object.values(COLUMNS).map((known) =>
    names.findIndex((name) => known.test(name)),
  );
  if (lon < 0 || lat < 0) throw new Error("It has no `lon` and `lat` columns.");
  const tracks = Map.groupBy(lines.map(cellsOf), (cells) => cells[trajectory] ?? cells[vessel]);
  return [...tracks.values()].map((rows) =>
    rows.map((cells) => ({ lon: cells[lon], lat: cells[lat], time: cells[time] })),
  );
}

/** The points that are on the globe, in order of time if they all have one. */
function checked(given) {
  const number = (value) => Number(String(value).replace(",", ".") || NaN);
  const points = given
    .map(({ lon, lat, time }) => ({ lon: number(lon), lat: number(lat), time: utcOf(time) }))
    .filter(({ lon, lat }) => Math.abs(lon) <= 180 && Math.abs(lat) <= 90 && (lon || lat));
  if (!points.length) throw new Error("It holds no line of positions in degrees.");
  if (points.every(({ time }) => time)) return points.sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  return points.map(({ lon, lat }) => ({ lon, lat }));
}

/** Only ISO 8601 is read, since other layouts leave day and month in doubt. With no zone it is UTC. */
function utcOf(text) {
  const [, day, clock, zone] = /^(\d{4}-\d\d-\d\d)[T ]([\d:.]+)(Z|[+-]\d\d:?\d\d)?$/.exec(text) ?? [];
  return day ? new Date(`${day}T${clock}${zone ?? "Z"}`).toJSON() : null;
}
