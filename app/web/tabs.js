/** The panel's tabs, which the arrow keys move between. */

import { byId } from "./dom.js";
import { state, update, watch } from "./state.js";

const TABS = ["matches", "forecast", "routes", "anomalies"];
const LAYER_TABS = ["routes", "anomalies"];

export function startTabs() {
  TABS.forEach((tab, at) => {
    const button = byId(`${tab}-tab`);
    button.onclick = () => open(tab);
    button.onkeydown = ({ key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      if (step) open(TABS.at((at + step) % TABS.length));
    };
    watch(["tab"], () => {
      byId(tab).hidden = tab !== state.tab;
      Object.assign(button, { ariaSelected: tab === state.tab, tabIndex: tab === state.tab ? 0 : -1 });
    });
  });
  watch(["tab"], () => TABS.includes(state.tab) || update({ tab: TABS[0] }));
}

/** A tab that has a layer brings it along. */
function open(tab) {
  const layers = [state.tab, tab].filter((name) => LAYER_TABS.includes(name));
  update({ tab, ...Object.fromEntries(layers.map((name) => [name, name === tab ? "on" : ""])) });
  byId(`${tab}-tab`).focus();
}
