/** Quantities as a mariner would write them. All times are in UTC. */

const SIGNIFICANT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const DAY = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", day: "numeric", month: "short" });
const WEEKDAY = new Intl.DateTimeFormat("en-GB", { timeZone: "UTC", weekday: "short" });

export const [MINUTE_MS, DAY_MS] = [60_000, 86_400_000];

export const number = (value) => value.toLocaleString("en");

export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.round(100 * share)}%`;

export const metres = (m) => (m < 999.5 ? `${Math.round(m)} m` : `${SIGNIFICANT.format(m / 1000)} km`);

export const knots = (kn) => (Number.isFinite(kn) ? `${kn.toFixed(1)} kn` : "");

export const position = ({ lon, lat }) =>
  `${Math.abs(lat).toFixed(4)}°${lat < 0 ? "S" : "N"} ${Math.abs(lon).toFixed(4)}°${lon < 0 ? "W" : "E"}`;

export const iso = (time) => new Date(time).toISOString();

export const clock = (time) => iso(time).slice(11, 16);

export const instant = (time) => `${iso(time).slice(0, 10)} ${clock(time)} UTC`;

export const day = (time) => DAY.format(new Date(time));

export const weekday = (time) => `${WEEKDAY.format(new Date(time))} ${day(time)}`;

/** The time of day, and the day too unless it is that of `other`. */
export const clockNear = (time, other) =>
  iso(time).slice(0, 10) === iso(other).slice(0, 10) ? clock(time) : `${day(time)} ${clock(time)}`;

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  const [hours, part] = [Math.floor(minutes / 60), (value, unit) => (value ? ` ${value} ${unit}` : "")];
  if (seconds < 59.5) return `${Math.round(seconds)} s`;
  if (minutes < 60) return `${minutes} min`;
  if (hours < 48) return `${hours} h${part(minutes % 60, "min")}`;
  return `${Math.floor(hours / 24)} d${part(hours % 24, "h")}`;
}

export const between = (start, end) => duration((Date.parse(end) - Date.parse(start)) / 1000);

export const words = (name) => name?.replaceAll("_", " ");

export const joined = (...facts) => facts.filter(Boolean).join(" · ");

export const nameOf = (voyage) => voyage.vessel_name ?? voyage.vessel_id ?? voyage.id;

export const factsOf = ({ start_time, end_time, length_m, ship_type }) =>
  joined(
    start_time && instant(start_time),
    metres(length_m),
    start_time && between(start_time, end_time),
    words(ship_type),
  );
