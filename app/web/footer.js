/** Take the open tab's answer away: as a file, or as a curl command. */

import { asCurl, send } from "./api.js";
import { byId, element, say } from "./dom.js";
import { state, watch } from "./state.js";

const shown = {};

/**
 * Note the request that a tab is showing, or that it has none. With a `name`, its answer can be downloaded:
 * from the service, or from `fileOf(format)`.
 */
export function showing(tab, request, name, fileOf = (format) => fetchFile(request, format)) {
  shown[tab] = { request, name, fileOf };
  if (tab === state.tab) refresh();
}

/** A file holds the whole list, so it takes no `limit`. */
async function fetchFile({ path, query, body }, format) {
  const whole = { path, query: { ...query, limit: "", format }, body: body && { ...body, limit: undefined } };
  return (await send(whole)).blob();
}

function refresh() {
  byId("footer").hidden = !shown[state.tab]?.request;
  byId("downloads").hidden = !shown[state.tab]?.name;
  byId("curl").hidden = true;
  say(byId("footer-status"), "");
}

export function startFooter() {
  watch(["tab"], refresh);
  byId("copy-curl").onclick = copy;
  for (const button of byId("downloads").querySelectorAll("button"))
    button.onclick = () => download(button.value);
}

async function copy() {
  const command = asCurl(shown[state.tab].request);
  try {
    await navigator.clipboard.writeText(command);
    say(byId("footer-status"), "Copied.");
  } catch {
    // Browsers give no clipboard to a page that comes from another machine without HTTPS.
    Object.assign(byId("curl"), { value: command, hidden: false }).select();
    say(byId("footer-status"), "Copy the selected text.");
  }
}

async function download(format) {
  const { name, fileOf } = shown[state.tab];
  say(byId("footer-status"), "Preparing the file…", { isBusy: true });
  try {
    const href = URL.createObjectURL(await fileOf(format));
    element("a", { href, download: `${name}.${format}` }).click();
    URL.revokeObjectURL(href);
    say(byId("footer-status"), "");
  } catch (error) {
    say(byId("footer-status"), error.message, { isProblem: true });
  }
}
