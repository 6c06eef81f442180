/** Build the panel's elements. Strings only ever become text nodes, so no name can become markup. */

export const byId = (id) => document.getElementById(id);

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function table(header, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, row("th", header), ...rows.map((cells) => row("td", cells)));
}

/** One entry of a list. Pointing at it or focusing it lights up `line` on the map. */
export function listItem({ badge, title, figure = "", facts, onChoose, line, className = "" }, ...extras) {
  const button = element(
    "button",
    { className: "item", onclick: onChoose },
    element("span", { className: "badge" }, badge),
    element("b", { title }, title),
    element("span", { className: "figure" }, figure),
    element("small", {}, facts),
  );
  const item = element("li", { className }, button, ...extras);
  for (const [event, isLit] of Object.entries({
    mouseenter: true,
    focusin: true,
    mouseleave: false,
    focusout: false,
  })) {
    item.addEventListener(event, () => line?.light(isLit));
  }
  return item;
}

/** Put a message in a status line. As in the API's messages, backticks mark code. */
export function say(status, message, { isProblem = false } = {}) {
  const parts = message.split("`").map((part, at) => (at % 2 ? element("code", {}, part) : part));
  status.replaceChildren(...(message ? parts : []));
  status.classList.toggle("problem", isProblem);
}
