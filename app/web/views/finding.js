/** The search box, and the list of vessels and voyages that it narrows. */

import { pause } from "../api.js";
import { byId } from "../dom.js";
import { showing } from "../footer.js";
import { count, day, joined, words } from "../format.js";
import { drillDown, fill, markChosen, row } from "../lists.js";
import { inScope, rangeOf, scope } from "../scope.js";
import { SCOPE, state, step, update, watch } from "../state.js";
import { PREVIEW_POINTS, voyageRow } from "../voyages.js";
import { watchAsync } from "../work.js";

const DATE = /(?:^|\s)(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d))?(?: UTC)?(?=\s|$)/;
const TYPING_MS = 120; // between two keys of a word

export function startFinding() {
  const [box, vessels, voyages] = [byId("find"), byId("found-vessels"), byId("found-voyages")];
  box.oninput = () =>
    update({ find: box.value, tab: "vessel", vessel: "", shown: "" }, { isStep: !isOpen() });
  box.onkeydown = ({ key }) => {
    const first = isOpen() && byId("vessel").querySelector(".overview .item");
    if (key === "Enter" && first) first.click();
    if (key === "ArrowDown" && first) first.focus();
  };
  if (box.value) box.oninput(); // typed before the page had loaded
  watch(["find"], () => box.value !== state.find && (box.value = state.find));
  drillDown("vessel", "vessel");

  let listed; // what the lists answer, so that they keep their place while a vessel is open
  async function find(signal) {
    const requests = requestsFor(state.find);
    if (!isOpen()) return;
    showing("vessel", requests.vessels ?? requests.voyages, requests.vessels ? "vessels" : "voyages");
    if (listed?.asked === JSON.stringify(requests)) return listed.message;
    listed = null;
    for (const list of [vessels, voyages]) list.replaceChildren();
    byId("found-heading").hidden = true;
    await pause(TYPING_MS);
    const [ships, trips] = await Promise.all([
      requests.vessels && fill(vessels, requests.vessels, "vessels", vesselRow, signal),
      requests.voyages && fill(voyages, requests.voyages, "trajectories", voyageRow, signal),
    ]);
    markChosen(voyages, state.shown);
    byId("found-heading").hidden = !(ships?.total && trips?.total);
    const found = [
      ships?.total && count(ships.total, "vessel"),
      trips?.total && count(trips.total, "voyage"),
    ];
    const message = found.some(Boolean)
      ? `${found.filter(Boolean).join(" and ")}${trips ? inScope() : ""}.`
      : `Nothing found${inScope()}. Type part of a name or an id, a date such as 2020-12-04, or both.`;
    listed = { asked: JSON.stringify(requests), message };
    return message;
  }
  watchAsync([...SCOPE, "tab", "find", "vessel"], byId("found-status"), find, "Searching…");
}

const isOpen = () => state.tab === "vessel" && !state.vessel;

/** A date in the text stands in for the page's time range, and finds only voyages. */
function requestsFor(text) {
  const [written = "", date, time] = DATE.exec(text) ?? [];
  const [q, moment] = [text.replace(written, " ").trim(), [date, time].filter(Boolean).join("T")];
  const query = { ...scope(), ...rangeOf(moment, moment), q, geometry_points: PREVIEW_POINTS / 2 };
  return {
    vessels: date ? null : { path: "vessels", query: { q, ship_type: state.type, limit: q ? 8 : 100 } },
    voyages: date || q ? { path: "trajectories", query } : null,
  };
}

function vesselRow({ id, name, ship_type, first_time, last_time }) {
  const heard = `heard ${day(first_time)} to ${day(last_time)} ${last_time.slice(0, 4)}`;
  return row({
    key: id,
    title: name ?? id,
    facts: joined(name && id, words(ship_type), heard),
    onChoose: () => step({ vessel: id, time: "", shown: "" }),
  });
}
