/** A forecast on the map and in a table, for the Forecast and Now tabs. */

import { element, table } from "../dom.js";
import { clock, duration, metres, percent, position } from "../format.js";
import { drawDot, drawLine, drawRegion, spotlight } from "../map/lines.js";
import { models } from "../work.js";

const MARKS = 6; // of time, on the map and in the table
const STEPS = 5; // of the path from one mark to the next, so that it follows the water
const LETTERS = "ABC";
const BASES = { motion: "by its motion", coast: "held at the coast" }; // where no traffic shows the way

export const horizonsUpTo = (minutes) =>
  Array.from({ length: MARKS * STEPS }, (_, step) => ((step + 1) * minutes) / (MARKS * STEPS));

export const marksOf = ({ positions }) => positions.filter((_, at) => (at + 1) % STEPS === 0);

/** Returns the labels that it needs. */
export function drawPrediction(layer, from, prediction) {
  const [{ positions, alternatives }, marks] = [prediction, marksOf(prediction)];
  for (const own of marks) drawRegion(layer, [own], "uncertainty", own.radius_90_m);
  const branches = alternatives.map(({ probability, positions: branch }, at) => {
    drawLine(layer, [from, ...branch], `alternative branch-${at}`, { weight: 3 });
    return { text: branchName(at, probability), kind: `branch-${at}`, points: branch.toReversed() };
  });
  drawLine(layer, [from, ...positions], "forecast", { weight: 3, cased: true });
  for (const own of marks) {
    const label = `${clock(own.time)} UTC at ${position(own)}, 90% within ${metres(own.radius_90_m)}`;
    drawDot(layer, own, "forecast", { radius: 5, label });
  }
  const times = marks.map((own) => ({ text: clock(own.time), kind: "forecast", points: [own] }));
  return [...branches, ...times.toReversed()];
}

const branchName = (at, probability) => `${LETTERS[at]} ${percent(probability)}`;

/** `extra` is a further column: its `name`, and for each mark a `cell` and what to `draw` with it. */
export function describePrediction(prediction, extra) {
  const [{ alternatives }, marks] = [prediction, marksOf(prediction)];
  const rows = marks.map((own, at) => [
    [element("b", {}, clock(own.time)), element("small", {}, `+${duration(60 * own.horizon_min)}`)],
    position(own)
      .split(" ")
      .map((part) => element("span", {}, part)),
    [metres(own.radius_90_m), element("small", {}, BASES[own.basis])],
    ...(extra ? [extra.cell(at)] : []),
  ]);
  const result = table(["UTC", "Position", "90% within", ...(extra ? [extra.name] : [])], rows);
  marks.forEach((own, at) => {
    result.rows[at + 1].onpointerleave = () => spotlight(null);
    result.rows[at + 1].onpointerenter = () =>
      spotlight((layer) => {
        drawRegion(layer, [own], "uncertainty", own.radius_90_m);
        extra?.draw(layer, at);
        drawDot(layer, own, "forecast", { radius: 6 });
      });
  });
  const branch = ({ probability, positions }, at) =>
    element(
      "li",
      { className: `alternative branch-${at}` },
      element("b", {}, branchName(at, probability)),
      ` to ${position(positions.at(-1))}`,
    );
  const forks = element("ul", { className: "key" }, ...alternatives.map(branch));
  return [result, ...(alternatives.length ? [element("h3", {}, "The traffic forks ahead"), forks] : [])];
}

export function methodOf({ method }) {
  if (method !== "dead_reckoning") return "From the ships that were here before.";
  if (models.live.forecaster) return "By dead reckoning.";
  if (models.training) return "By dead reckoning, until the forecaster's training ends.";
  return "By dead reckoning. `clais train` teaches the forecaster these waters.";
}
