/** Quantities as a mariner would write them. */

const SIGNIFICANT = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.round(100 * share)}%`;

export const metres = (m) => (m < 999.5 ? `${Math.round(m)} m` : `${SIGNIFICANT.format(m / 1000)} km`);

export const distance = (value, measure) => (measure === "embedding" ? value.toFixed(3) : metres(value));

export const instant = (time) => `${new Date(time).toISOString().slice(0, 16).replace("T", " ")} UTC`;

export function duration(seconds) {
  const minutes = Math.round(seconds / 60);
  if (minutes < 60) return `${minutes} min`;
  return `${Math.floor(minutes / 60)} h${minutes % 60 ? ` ${minutes % 60} min` : ""}`;
}

export const nameOf = (voyage) => voyage.vessel_name ?? voyage.vessel_id ?? voyage.id;

export function factsOf({ start_time, end_time, length_m, ship_type }) {
  const taken = start_time && duration((Date.parse(end_time) - Date.parse(start_time)) / 1000);
  const facts = [start_time && instant(start_time), metres(length_m), taken, ship_type?.replaceAll("_", " ")];
  return facts.filter(Boolean).join(" · ");
}
