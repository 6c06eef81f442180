/** Search for the track in a file that is opened or dropped. The service reads it. */

import { ask } from "./api.js";
import { byId, say } from "./dom.js";
import { count } from "./format.js";
import { chooseLine } from "./query.js";

const MOST_BYTES = 4 << 20;
const MOST_POINTS = 2000; // the line goes into the URL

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
}

async function open(file) {
  if (!file) return;
  try {
    if (file.size > MOST_BYTES) throw new Error("It is over 4 MiB.");
    const { trajectory, total, dropped } = await ask({ path: "read", body: { text: await file.text() } });
    const { points } = trajectory;
    const stride = Math.ceil(points.length / MOST_POINTS);
    chooseLine(
      points.filter((_, at) => at % stride === 0 || at === points.length - 1),
      { view: "" },
    );
    const notes = [
      total > 1 && `This is the first of the file's ${count(total, "track")}.`,
      stride > 1 && `It was thinned to one point in ${stride}.`,
      ...Object.entries(dropped).map(([reason, rows]) => `Left out ${count(rows, "row")}: \`${reason}\`.`),
    ];
    say(byId("input-status"), notes.filter(Boolean).join(" "));
  } catch (error) {
    const cause = error.message.replace("`text`", file.name);
    const fix = "`clais similar FILE` takes options, and files of any size and format.";
    say(byId("input-status"), `That file cannot be read. ${cause} ${fix}`, { isProblem: true });
  }
}
