/** The Anomalies layer and tab, and the verdict on the voyage in question. */

import { ask } from "./api.js";
import { byId, element, listItem } from "./dom.js";
import { count, factsOf, nameOf } from "./format.js";
import { drawLine, newLayer } from "./lines.js";
import { startOverlay } from "./overlay.js";
import { chooseVoyage, currentQuery, QUERY } from "./query.js";
import { watchAsync } from "./state.js";

const REQUEST = { path: "anomalies?limit=25&min_score=0.9&geometry_points=100" };
const REASONS = { off_route: "Off route", against_flow: "Against the flow", unusual_speed: "Unusual speed" };

export function startAnomalies() {
  startOverlay("anomalies", REQUEST, ({ anomalies, unscored }, layer, list) => {
    list.append(...anomalies.map((voyage, at) => show(layer, voyage, at)));
    const found = anomalies.length
      ? "The most unusual voyages. Thick red marks where."
      : "Nothing stands out.";
    return unscored ? `${found} Not scored yet: ${count(unscored, "new voyage")}.` : found;
  });
}

function show(layer, voyage, at) {
  const [title, why] = [nameOf(voyage), voyage.findings.map(({ reason }) => REASONS[reason]).join(", ")];
  const onChoose = () => chooseVoyage(voyage.id, { view: "" });
  const options = { label: `${at + 1}. ${title}: ${why}`, onChoose };
  const line = drawLine(layer, voyage.points, "anomaly", { ...options, weight: 1, arrows: [0.5] });
  for (const { points } of voyage.findings) drawLine(layer, points, "anomaly", { ...options, weight: 3 });
  const facts = `${why}\n${factsOf(voyage)}`;
  return listItem({ badge: at + 1, title, figure: voyage.score.toFixed(3), facts, line, onChoose });
}

export function startVerdict() {
  const layer = newLayer("verdict");
  watchAsync(QUERY, byId("verdict-status"), async (signal) => {
    layer.clearLayers();
    byId("verdict").replaceChildren();
    const query = await currentQuery(signal);
    if (!query) return;
    const { score, findings } = await ask({ path: "anomaly", body: query.named }, signal);
    for (const { reason, detail, points } of findings) {
      drawLine(layer, points, "unusual", { weight: 13, label: detail });
      byId("verdict").append(
        element("p", { className: "finding" }, element("b", {}, `${REASONS[reason]}. `), detail),
      );
    }
    return `Anomaly score ${score.toFixed(2)}${findings.length ? "" : ": nothing stands out"}.`;
  });
}
