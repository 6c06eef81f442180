/** Build the panel's elements. Strings only ever become text nodes, so no name can become markup. */

export const byId = (id) => document.getElementById(id);

/** Children that are false or missing are left out. */
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child || child === 0));
  return made;
}

export const button = (text, onclick, className = "quiet") => element("button", { className, onclick }, text);

export function table(header, rows) {
  const row = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, ...[cell].flat())));
  return element("table", {}, row("th", header), ...rows.map((cells) => row("td", cells)));
}

/** Figures under their names. Those with no value are left out. */
export function figures(values) {
  const known = Object.entries(values).filter(([, value]) => value);
  const pair = ([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value));
  return element("dl", {}, ...known.map(pair));
}

/** Put a message in a status line. As in the API's messages, backticks mark code. */
export function say(status, message, { isProblem = false, isBusy = false } = {}) {
  const parts = message.split("`").map((part, at) => (at % 2 ? element("code", {}, part) : part));
  status.replaceChildren(...(message ? parts : []));
  status.classList.toggle("problem", isProblem);
  status.classList.toggle("busy", isBusy);
}
