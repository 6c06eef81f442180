/** A stored voyage in a list. Choosing it only shows it; its Matches button makes it the question. */

import { ask, pathOf } from "./api.js";
import { button, byId } from "./dom.js";
import { factsOf, nameOf } from "./format.js";
import { markChosen, row } from "./lists.js";
import { drawTrack, newLayer } from "./map/lines.js";
import { reveal } from "./map/map.js";
import { chooseVoyage } from "./query.js";
import { state, update } from "./state.js";
import { watchAsync } from "./work.js";

export const PREVIEW_POINTS = 100;

export const voyageRequest = (id) => ({ path: pathOf("trajectories", id) });

export const matchesButton = (id) =>
  Object.assign(
    button("Matches", () => chooseVoyage(id)),
    { title: "Find the voyages most like this one" },
  );

export function voyageRow(voyage) {
  const { id, points } = voyage;
  return row(
    {
      key: id,
      title: nameOf(voyage),
      facts: factsOf(voyage),
      draw: points && ((layer) => drawTrack(layer, points, "shown")),
      onChoose: () => update({ shown: state.shown === id ? "" : id }),
    },
    matchesButton(id),
  );
}

export function startShown() {
  const layer = newLayer("shown");
  async function show(signal) {
    layer.clearLayers();
    for (const list of document.querySelectorAll(".voyages, .picked .list")) markChosen(list, state.shown);
    if (!state.shown) return;
    const { points } = await ask(voyageRequest(state.shown), signal);
    if (!document.querySelector(".picked")) reveal(points);
    drawTrack(layer, points, "shown");
  }
  watchAsync(["shown"], byId("shown-status"), show, "");
}
