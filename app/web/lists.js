/** The panel's lists. Pointing at a row shows its subject on the map, and choosing it marks the row. */

import { ask, withCursor } from "./api.js";
import { button, byId, element } from "./dom.js";
import { number } from "./format.js";
import { spotlight } from "./map/lines.js";
import { state, step, watch } from "./state.js";

/** `draw(layer)` draws the row's subject. `key` is what `markChosen` knows the row by. */
export function row(
  { key = "", badge, title, figure, notes = [], facts, kind = "", onChoose, draw },
  action,
) {
  const choose = element(
    "button",
    { className: "item", onclick: onChoose },
    badge !== undefined && element("span", { className: "badge" }, badge),
    element("b", { title }, title),
    element("span", { className: "figure" }, figure),
    ...notes.map((note) => element("span", { className: "note" }, ...[note].flat())),
    facts && element("small", {}, facts),
  );
  const item = element("li", { className: kind }, choose, action);
  item.dataset.key = key;
  item.onpointerenter = ({ pointerType }) => pointerType !== "touch" && spotlight(draw);
  choose.onfocus = () => choose.matches(":focus-visible") && spotlight(draw);
  item.onpointerleave = choose.onblur = () => spotlight(null);
  return item;
}

const rowOf = (list, key) => key && [...list.children].find((item) => item.dataset.key === key);

/** Mark one row, and bring it into sight unless that would move the list under the pointer. */
export function markChosen(list, key, { scrolls = true } = {}) {
  const [old, chosen] = [list.querySelector("[aria-current]"), rowOf(list, key)];
  if (old === chosen) return;
  old?.removeAttribute("aria-current");
  if (!chosen) return;
  chosen.ariaCurrent = "true";
  if (scrolls && !list.matches(":hover")) chosen.scrollIntoView({ block: "nearest" });
}

/** Add the first page of a request to a list, and a button for each further page. Returns the answer. */
export async function fill(list, request, field, toRow, signal) {
  const more = element("li", { className: "more" });
  function add(page) {
    more.remove();
    const listed = list.children.length;
    list.append(...page[field].map((item, at) => toRow(item, listed + at)));
    if (listed) list.children[listed]?.firstChild.focus({ preventScroll: true });
    if (!page.next_cursor) return page;
    const left = page.total ? ` (${number(page.total - list.children.length)} left)` : "";
    more.replaceChildren(button(`Show more${left}`, ({ target }) => addLater(page.next_cursor, target)));
    list.append(more);
    return page;
  }
  async function addLater(cursor, pressed) {
    pressed.disabled = true;
    try {
      const page = await ask(withCursor(request, cursor));
      if (more.isConnected) add(page); // or else the list has been filled anew
    } catch ({ message }) {
      Object.assign(pressed, { disabled: false, textContent: `${message} Try again` });
    }
  }
  return add(await ask(request, signal));
}

/** A tab shows its `.overview` until the state's `name` has a value, and then that one's `.detail`. */
export function drillDown(tab, name) {
  const [overview, detail, back] = [".overview", ".detail", ".back"].map((part) =>
    byId(tab).querySelector(part),
  );
  let last;
  back.onclick = () => step({ [name]: "", shown: "" });
  watch([name], () => {
    const hadFocus = byId(tab).contains(document.activeElement);
    [overview.hidden, detail.hidden] = [Boolean(state[name]), !state[name]];
    if (state[name]) byId("panels").scrollTop = 0;
    if (hadFocus) (state[name] ? back : rowOf(overview.querySelector("ol"), last)?.firstChild)?.focus();
    last = state[name];
  });
}
