/** Search for a track in a file that is opened or dropped. The service reads it, or says what it must know. */

import { ask } from "./api.js";
import { byId, say } from "./dom.js";
import { count, factsOf, joined, nameOf, number } from "./format.js";
import { chooseLine, QUERY } from "./query.js";
import { state, update, watch } from "./state.js";

const MAX_BYTES = 4 << 20;
const MAX_POINTS = 2000; // the line goes into the URL
const ROLES = ["lat", "lon", "time", "vessel_id"];
const REASONS = {
  bad_position: "with no usable position",
  no_time: "with no time",
  bad_time: "with an unreadable time",
  not_a_position: "of other kinds",
};

let reading;

export function startFiles() {
  byId("open").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => open(target.files[0]).finally(() => (target.value = ""));
  for (const name of ["dragover", "dragleave", "drop"]) {
    addEventListener(name, (event) => {
      event.preventDefault();
      document.body.classList.toggle("dropping", name === "dragover");
      if (name === "drop") open(event.dataTransfer.files[0]);
    });
  }
  watch(QUERY, forget);
}

function forget() {
  reading?.abort();
  for (const id of ["file-tracks", "file-columns", "file-dates"]) byId(id).hidden = true;
  say(byId("file-status"), "");
}

async function open(file) {
  if (!file) return;
  forget();
  if (state.tab !== "forecast") update({ tab: "matches" });
  if (file.size <= MAX_BYTES) return read(file.name, { text: decoded(await file.arrayBuffer()) });
  const message = `${file.name} is over 4 MiB. \`clais similar FILE\` takes files of any size.`;
  say(byId("file-status"), message, { isProblem: true });
}

/** In one of the encodings that Excel saves. */
function decoded(bytes) {
  const marked = { "255,254": "utf-16le", "254,255": "utf-16be" }[new Uint8Array(bytes).slice(0, 2)];
  try {
    return new TextDecoder(marked ?? "utf-8", { fatal: true }).decode(bytes);
  } catch {
    return new TextDecoder("windows-1252").decode(bytes);
  }
}

async function read(name, body) {
  reading?.abort();
  const { signal } = (reading = new AbortController());
  const readWith = (options) => read(name, { ...body, ...options });
  say(byId("file-status"), `Reading ${name}…`, { isBusy: true });
  try {
    show(name, await ask({ path: "read", body }, signal), body.index ?? 0, readWith);
  } catch ({ message, problem: { needs, column_names } = {} }) {
    if (signal.aborted) return;
    forget();
    if (needs === "date_order") askForDates(readWith);
    else if (column_names?.length > 1) askForColumns(column_names, body.columns, readWith);
    const cause = message.replace("`text`", name).replace(/ Say which in `\w+`\.$/, "");
    say(byId("file-status"), cause, { isProblem: true });
  }
}

function show(name, { trajectory: { points }, trajectories, total, dropped }, index, readWith) {
  const [stride, hadFocus] = [Math.ceil(points.length / MAX_POINTS), document.activeElement];
  chooseLine(points.filter((_, at) => at % stride === 0 || at === points.length - 1));
  forget();
  const notes = [
    total > 1 ? `${name} holds ${count(total, "track")}.` : `From ${name}.`,
    total > trajectories.length && `The first ${number(trajectories.length)} can be chosen.`,
    stride > 1 && `This one was thinned to one point in ${stride}.`,
    ...Object.entries(dropped).map(
      ([reason, rows]) => `Left out ${count(rows, "row")} ${REASONS[reason] ?? `as \`${reason}\``}.`,
    ),
  ];
  say(byId("file-status"), notes.filter(Boolean).join(" "));
  const select = byId("file-tracks").querySelector("select");
  const option = (own, at) => new Option(joined(nameOf(own), factsOf(own)), at, false, at === index);
  select.replaceChildren(...trajectories.map(option));
  select.onchange = () => readWith({ index: select.selectedIndex });
  byId("file-tracks").hidden = total < 2;
  if (hadFocus === select) select.focus();
}

function askForDates(readWith) {
  byId("file-dates").hidden = false;
  for (const button of byId("file-dates").querySelectorAll("button"))
    button.onclick = () => readWith({ date_order: button.value });
}

function askForColumns(names, chosen = {}, readWith) {
  const [form, select] = [byId("file-columns"), (role) => byId(`column-${role}`)];
  for (const role of ROLES) {
    const fixed = select(role).querySelectorAll('[value=""], [value="-"]');
    select(role).replaceChildren(...fixed, ...names.map((name) => new Option(name, name)));
    select(role).value = chosen[role] === "" ? "-" : (chosen[role] ?? "");
  }
  form.hidden = false;
  form.onsubmit = (event) => {
    event.preventDefault();
    const named = ROLES.map((role) => [role, select(role).value]).filter(([, name]) => name);
    const columns = Object.fromEntries(named.map(([role, name]) => [role, name === "-" ? "" : name]));
    readWith({ columns: { ...columns, sog_kn: "", cog_deg: "" } }); // a line needs neither
  };
}
