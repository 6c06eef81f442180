/** The API key, which is kept until the tab closes. Once one is refused, nothing that it fetched stays. */

import { byId, say } from "./dom.js";

const [KEY_ITEM, REFUSED_ITEM] = ["clais-key", "clais-key-refused"];

const used = sessionStorage.getItem(KEY_ITEM);
let hasShownData = false;

export const key = () => used;

export const noteAccepted = () => (hasShownData = true);

export function askForKey() {
  const dialog = byId("key-dialog");
  document.body.classList.add("locked");
  if (used || hasShownData) {
    if (used) sessionStorage.setItem(REFUSED_ITEM, "true");
    sessionStorage.removeItem(KEY_ITEM);
    return location.reload(); // a fresh page holds no data, and asks
  }
  if (dialog.open) return;
  const wasRefused = sessionStorage.getItem(REFUSED_ITEM);
  say(byId("key-status"), wasRefused ? "That key was refused." : "", { isProblem: true });
  sessionStorage.removeItem(REFUSED_ITEM);
  dialog.onclose = () => dialog.showModal(); // there is nothing to see without one
  dialog.onsubmit = () => {
    sessionStorage.setItem(KEY_ITEM, byId("key").value.trim());
    location.reload();
  };
  dialog.showModal();
}
