/** "Copy as curl", for the request behind the open tab. */

import { asCurl } from "./api.js";
import { byId, say } from "./dom.js";
import { state, watch } from "./state.js";

const requests = {};

/** Note the request that a tab is showing, or that it has none. */
export function showing(tab, request) {
  requests[tab] = request;
  if (tab === state.tab) refresh();
}

function refresh() {
  byId("copy-curl").disabled = !requests[state.tab];
  byId("curl").hidden = true;
  say(byId("copy-status"), "");
}

export function startCurl() {
  watch(["tab"], refresh);
  byId("copy-curl").onclick = async () => {
    const command = asCurl(requests[state.tab]);
    try {
      await navigator.clipboard.writeText(command);
      say(byId("copy-status"), "Copied.");
    } catch {
      // Browsers give no clipboard to a page that comes from another machine without HTTPS.
      Object.assign(byId("curl"), { value: command, hidden: false }).select();
      say(byId("copy-status"), "Copy the selected text.");
    }
  };
}
