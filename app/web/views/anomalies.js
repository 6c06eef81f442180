/** The Anomalies tab and layer, and the verdict on the voyage in question. */

import { ask } from "../api.js";
import { byId, element } from "../dom.js";
import { showing } from "../footer.js";
import { count, factsOf, nameOf, number } from "../format.js";
import { fill, markChosen, row } from "../lists.js";
import { drawLine, drawPin, drawRegion, newLayer } from "../map/lines.js";
import { boxOf, cornersOf, map, reveal, revealSome } from "../map/map.js";
import { QUERY, QUERY_TABS, queryIn } from "../query.js";
import { inScope, scope } from "../scope.js";
import { announce, SCOPE, state, update, watch } from "../state.js";
import { isWanted, opensOnFailure } from "../tabs.js";
import { matchesButton, PREVIEW_POINTS } from "../voyages.js";
import { models, watchAsync } from "../work.js";

const MIN_SCORE = 0.9; // below it the service finds nothing to point at
const REASONS = { off_route: "Off route", against_flow: "Against the flow", unusual_speed: "Unusual speed" };

export function startAnomalies() {
  const [layer, chosenLayer, list] = [newLayer("anomalies"), newLayer("anomaly"), byId("anomaly-list")];
  const listed = new Map();
  byId("within-view").onclick = () => update({ within: boxOf(map.getBounds().pad(-0.03)).join(",") });
  byId("within-clear").onclick = () => update({ within: "" });
  watch(["tab", "unusual", "anomalies listed"], () => {
    const chosen = state.tab === "anomalies" && listed.get(state.unusual);
    markChosen(list, state.unusual || state.voyage);
    chosenLayer.clearLayers();
    layer.getPane().classList.toggle("behind", Boolean(chosen));
    if (!chosen) return;
    reveal(chosen.findings.length ? chosen.findings.flatMap(({ points }) => points) : chosen.points);
    drawAnomaly(chosenLayer, chosen);
  });
  async function show(signal) {
    layer.clearLayers();
    list.replaceChildren();
    listed.clear();
    announce("anomalies listed");
    byId("within-clear").hidden = !state.within;
    if (!isWanted("anomalies")) return;
    const request = { path: "anomalies", query: { ...scope(), box: state.within, min_score: MIN_SCORE } };
    showing("anomalies", request, "anomalies");
    const pages = { ...request, query: { ...request.query, limit: 25, geometry_points: PREVIEW_POINTS } };
    const toRow = (voyage, at) => {
      listed.set(voyage.id, Object.assign(voyage, { rank: at + 1 }));
      return anomalyRow(layer, voyage);
    };
    const { total, unscored } = await fill(list, pages, "anomalies", toRow, signal);
    if (state.within) drawRegion(layer, cornersOf(state.within.split(",").map(Number)), "area");
    else if (state.tab === "anomalies") revealSome([...listed.values()].map(middleOf));
    announce("anomalies listed");
    const where = `${state.within ? " through the area" : ""}${inScope()}`;
    const found = total
      ? `${count(total, "unusual voyage")}${where}, rarest first.`
      : `Nothing stands out${where}.`;
    return unscored ? `${found} Not scored yet: ${count(unscored, "new voyage")}.` : found;
  }
  watchAsync(
    [...SCOPE, "within", "anomalies wanted"],
    byId("anomalies-status"),
    opensOnFailure("anomalies", show),
  );
}

/** A score is the share of the traffic that is more usual, so the top ones all round to 1. */
function rarityOf(score) {
  if (score >= 1) return "rarest";
  return `1 in ${number(Number((1 / (1 - score)).toPrecision(2)))}`;
}

const sentenceOf = ({ reason, detail }) => [element("b", {}, `${REASONS[reason]}. `), detail];

const middleOf = ({ findings, points }) => {
  const stretch = findings[0]?.points ?? points;
  return stretch[Math.floor(stretch.length / 2)];
};

function drawAnomaly(layer, voyage) {
  drawLine(layer, voyage.points, "shown", { cased: true, arrows: [0.15, 0.5, 0.85] });
  for (const { points, detail } of voyage.findings)
    drawLine(layer, points, "anomaly chosen", { weight: 5, cased: true, label: detail });
  drawPin(layer, middleOf(voyage), voyage.rank, "anomaly");
}

function anomalyRow(layer, voyage) {
  const { id, rank, findings } = voyage;
  const pointing = {
    label: `${rank}. ${nameOf(voyage)}: ${findings.map(({ reason }) => REASONS[reason]).join(", ")}`,
    draw: (lit) => drawAnomaly(lit, voyage),
    onChoose: () => update({ tab: "anomalies", unusual: state.unusual === id ? "" : id }),
  };
  drawPin(layer, middleOf(voyage), rank, "anomaly", pointing);
  const [title, figure, notes] = [nameOf(voyage), rarityOf(voyage.score), findings.map(sentenceOf)];
  const fields = { key: id, badge: rank, title, figure, notes, facts: factsOf(voyage), kind: "anomaly" };
  return row({ ...fields, ...pointing }, matchesButton(id));
}

export function startVerdict() {
  const layer = newLayer("verdict");
  watch(
    ["tab"],
    () => (layer.getPane().hidden = !QUERY_TABS.includes(state.tab) || state.tab === "forecast"),
  );
  async function judge(signal) {
    layer.clearLayers();
    byId("verdict").replaceChildren();
    const query = await queryIn([state.tab], signal);
    if (!query || !models.live.traffic) return;
    const { score, findings } = await ask({ path: "anomaly", body: query.named }, signal);
    for (const finding of findings) {
      drawLine(layer, finding.points, "unusual", { weight: 13, label: finding.detail });
      byId("verdict").append(element("p", { className: "note anomaly" }, ...sentenceOf(finding)));
    }
    const rarity =
      score >= 1 ? "As unusual as any stored voyage." : `${rarityOf(score)} voyages is as unusual.`;
    return findings.length ? rarity : "Nothing unusual stands out.";
  }
  watchAsync([...QUERY, "models"], byId("verdict-status"), judge, "Checking for anomalies…");
}
