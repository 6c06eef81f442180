/** The voyage in question beside one other: every distance, and the points that are matched. */

import { ask } from "./api.js";
import { byId, element, table } from "./dom.js";
import { metres, nameOf } from "./format.js";
import { drawLine, newLayer } from "./lines.js";
import { currentQuery, QUERY } from "./query.js";
import { state, update, watchAsync } from "./state.js";

const NAMES = { route: "Route", dtw: "DTW", frechet: "Fréchet", hausdorff: "Hausdorff" };
const PAIRED_POINTS = 60; // enough to see how the two line up, and few enough to tell apart

export function startComparison() {
  const layer = newLayer("comparison");
  watchAsync([...QUERY, "tab", "compare", "measure"], byId("comparison-status"), async (signal) => {
    layer.clearLayers();
    byId("comparison").replaceChildren();
    const query = state.tab === "matches" && state.compare && (await currentQuery(signal));
    if (!query) return;
    const both = { a: query.named.trajectory, a_id: query.named.trajectory_id, b_id: state.compare };
    const pairing = ["frechet", "hausdorff"].includes(state.measure) ? state.measure : "dtw";
    const [other, { distances }, { pairs }] = await Promise.all([
      ask({ path: `trajectories/${encodeURIComponent(state.compare)}` }, signal),
      ask({ path: "compare", body: { ...both, measures: Object.keys(NAMES) } }, signal),
      ask(
        { path: "compare", body: { ...both, measures: [pairing], pairs: pairing, resample: PAIRED_POINTS } },
        signal,
      ),
    ]);
    for (const { a, b, distance_m } of pairs)
      drawLine(layer, [a, b], "pair", { weight: 1, label: metres(distance_m) });
    drawLine(layer, other.points, "match", { weight: 3, cased: true, arrows: [0.3, 0.7] });
    const close = element("button", { className: "quiet", onclick: () => update({ compare: "" }) }, "Close");
    const widest = metres(Math.max(...pairs.map(({ distance_m }) => distance_m)));
    byId("comparison").replaceChildren(
      element("div", { className: "row" }, element("h2", {}, `Beside ${nameOf(other)}`), close),
      table(Object.values(NAMES), [Object.keys(NAMES).map((measure) => metres(distances[measure]))]),
      element(
        "p",
        {},
        `Grey lines join the points that ${NAMES[pairing]} matches, at even steps. The widest pair is ${widest} apart.`,
      ),
    );
    byId("comparison").scrollIntoView({ block: "nearest" });
  });
}
