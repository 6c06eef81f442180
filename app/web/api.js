/** Requests to the service. A request is `{ path, body }`, and is a POST if it has a body. */

import { byId, say } from "./dom.js";

const KEY_ITEM = "clais-key";
const MOST_TRIES = 3; // of a request that a busy service asks us to send again

const key = () => sessionStorage.getItem(KEY_ITEM);
const urlOf = (path) => new URL(path, location.href).href; // relative, so a proxy may add a prefix

export async function ask({ path, body }, signal, tries = 1) {
  const headers = {
    ...(body && { "Content-Type": "application/json" }),
    ...(key() && { Authorization: `Bearer ${key()}` }),
  };
  const options = { method: body ? "POST" : "GET", body: JSON.stringify(body), headers, signal };
  const response = await fetch(urlOf(path), options).catch(() => {
    throw new Error("The service did not answer. Check that it is running.");
  });
  if (response.headers.has("Retry-After") && tries < MOST_TRIES) {
    await new Promise((resolve) => setTimeout(resolve, 1000 * Number(response.headers.get("Retry-After"))));
    return ask({ path, body }, signal, tries + 1);
  }
  if (response.status === 401) askForKey();
  const answer = await response.json().catch(() => null);
  signal?.throwIfAborted();
  if (!response.ok || !answer) throw new Error(answer?.detail ?? `The service answered ${response.status}.`);
  return answer;
}

function askForKey() {
  const dialog = byId("key-dialog");
  if (dialog.open) return;
  say(byId("key-status"), key() ? "That key was refused." : "", { isProblem: true });
  dialog.onsubmit = () => {
    sessionStorage.setItem(KEY_ITEM, byId("key").value.trim());
    location.reload();
  };
  dialog.showModal();
}

/** The request for a POSIX shell. The key is named and never included; the shell expands nothing else. */
export function asCurl({ path, body }) {
  const words = [`curl '${urlOf(path).replaceAll("'", "%27")}'`];
  if (key()) words.push('-H "Authorization: Bearer $CLAIS_API_KEY"');
  if (body)
    words.push(
      `-H 'Content-Type: application/json' --data-binary @- <<'JSON'\n${JSON.stringify(body)}\nJSON`,
    );
  return `${words.join(" ")}\n`;
}
