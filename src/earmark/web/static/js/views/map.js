// The library as a map: recordings that sound alike lie together, and play on a click.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { library } from "../library.js";
import { player } from "../player.js";
import { COLOURS, Plot } from "../plot.js";
import { Row, rowKeys } from "../rows.js";
import { load, state } from "../states.js";
import { count, foldersApart, naming } from "../text.js";

const element = h("div");
let plot = null;

export default {
  title: "Map",
  element,
  get keys() {
    const { " ": space, m } = rowKeys();
    return { " ": space, m, ...plot?.keys };
  },
  enter(signal) {
    plot = null;
    const waiting = { doing: "Laying out the library…", failed: "The map cannot be drawn", signal };
    load(element, waiting, async () => atlas(await get("map", {}, signal), signal));
  },
};

function atlas(places, signal) {
  if (!places.length)
    return state("There is nothing to map", "Every recording is silent. Add others with `earmark index FOLDER`.");
  const [folders, chosen] = [foldersOf(places), h("div.group", { "aria-live": "polite" })];
  const dots = folders.flatMap((folder, colour) =>
    folder.places.map((place) => ({ ...place, colour, label: naming(place).title })),
  );
  const choose = (dot) => {
    const row = new Row({ ...dot, start: 0, end: dot.seconds }, { whole: true });
    fill(chosen, h("ol.rows", row.element));
    row.focus();
    player.play(row.sound);
  };
  plot = new Plot(dots, choose, signal);
  const some =
    places.length < library.recordings &&
    h("p.quiet", `It shows ${places.length.toLocaleString("en")} of ${count(library.recordings, "recording")}.`);
  const header = h(
    "header",
    h("h1", "Map"),
    h("p", "Each dot is a recording, and those that sound alike lie together. Click one to hear it."),
    some,
  );
  return h(
    "div.atlas",
    plot.element,
    h("aside", header, h("ul.legend", { "aria-label": "Folders" }, folders.map(legendEntry)), chosen),
  );
}

/** Places by the folder in which their paths part ways, largest first. The smallest share the last colour. */
function foldersOf(places) {
  const paths = foldersApart(places);
  const groups = Map.groupBy(places, (_, index) => paths[index][1] ?? paths[index][0]);
  const folders = [...groups]
    .map(([name, places]) => ({ name, places }))
    .sort((a, b) => b.places.length - a.places.length);
  if (folders.length <= COLOURS) return folders;
  const rest = folders.splice(COLOURS - 1);
  return [...folders, { name: count(rest.length, "other folder"), places: rest.flatMap((folder) => folder.places) }];
}

function legendEntry({ name, places }, colour) {
  const swatch = h("i");
  swatch.style.background = `var(--folder-${colour})`;
  return h("li", swatch, h("bdi", name), h("span.quiet.figures", places.length.toLocaleString("en")));
}
