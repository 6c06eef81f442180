/** The tabs, which the arrow keys move between. */

import { byId } from "./dom.js";
import { announce, state, step, update, watch } from "./state.js";

const STEPS = { ArrowLeft: -1, ArrowUp: -1, ArrowRight: 1, ArrowDown: 1 };

export function startTabs() {
  const buttons = [...document.querySelectorAll('[role="tab"]')];
  const tabs = buttons.map((button) => button.getAttribute("aria-controls"));
  buttons.forEach((button, at) => {
    button.onclick = () => update({ tab: tabs[at], shown: "" });
    button.onkeydown = ({ key }) => {
      const next = STEPS[key] && buttons.at((at + STEPS[key]) % buttons.length);
      next?.focus();
      next?.click();
    };
  });
  for (const job of byId("jobs").querySelectorAll("button"))
    job.onclick = () => {
      step({ tab: job.value });
      byId(`${job.value}-tab`).focus();
    };
  watch(["tab"], () => {
    if (!tabs.includes(state.tab)) return update({ tab: tabs[0] });
    buttons.forEach((button, at) => {
      const isOpen = tabs[at] === state.tab;
      byId(tabs[at]).hidden = !isOpen;
      Object.assign(button, { ariaSelected: isOpen, tabIndex: isOpen ? 0 : -1 });
    });
    document.body.dataset.tab = state.tab;
    byId("panels").scrollTop = 0;
  });
}

/** Whether a tab that has a switch among the layers is to be drawn. A change announces "NAME wanted". */
export const isWanted = (name) => state.tab === name || Boolean(state[name]);

for (const name of ["routes", "anomalies"]) {
  let was = isWanted(name);
  watch(["tab", name], () => was !== (was = isWanted(name)) && announce(`${name} wanted`));
}

/** For the work of such a layer: if it fails, open its tab, where the reason is shown. */
export function opensOnFailure(tab, work) {
  return (signal) =>
    work(signal).catch((error) => {
      if (!signal.aborted) update({ tab });
      throw error;
    });
}
