// The library as a map: recordings that sound alike lie together, and play on a click.

import { fill, h } from "../dom.js";
import { library } from "../library.js";
import { place } from "../place.js";
import { player } from "../player.js";
import { COLOURS, Plot } from "../plot.js";
import { rowKeys } from "../row-keys.js";
import { Row } from "../rows.js";
import { state } from "../states.js";
import { Survey } from "../survey.js";
import { latest } from "../tasks.js";
import { count, dotted, folderNames, naming } from "../text.js";

const survey = new Survey("map", { doing: "Laying out the library…", failed: "The map cannot be drawn" }, atlas);
const nextPlot = latest();
let plot = null;

export default {
  title: "Map",
  element: survey.element,
  get keys() {
    const { " ": space, d, m } = rowKeys();
    return { " ": space, d, m, ...plot?.keys };
  },
  show: (_, signal) => survey.show(signal),
  libraryChanged: () => survey.update(),
  leave() {
    nextPlot();
    plot = null;
  },
};

function atlas(points) {
  if (!points.length) {
    return state("There is nothing to map", "Every recording is silent. Add others with `earmark index FOLDER`.");
  }
  const [folders, chosen] = [foldersOf(points), h("div.group", { "aria-live": "polite" })];
  const label = ({ title, detail }) => dotted(title, detail);
  const dots = folders.flatMap((folder, colour) =>
    folder.points.map((point) => ({ ...point, colour, label: label(naming(point)) })),
  );
  const show = (dot) => {
    const make = () => new Row({ ...dot, start: 0, end: dot.seconds }, { list: "map", whole: true });
    const row = survey.reuse(dot.recording, make);
    fill(chosen, h("ol.rows", row.element));
    return row;
  };
  const choose = (dot) => {
    const row = show(dot);
    place.chosen = dot.path;
    row.focus();
    player.play(row.sound);
  };
  const before = dots.find((dot) => dot.path === place.chosen);
  if (before) show(before);
  plot = new Plot(dots, { view: (place.view ??= {}), chosen: before, choose }, nextPlot());
  const some =
    points.length < library.recordings &&
    h("p.quiet", `It shows ${points.length.toLocaleString("en")} of ${count(library.recordings, "recording")}.`);
  const header = h(
    "header",
    h("h1", "Map"),
    h("p", "Each dot is a recording, and those that sound alike lie together. Click one to hear it."),
    some,
  );
  const legend = h("ul.legend", { "aria-label": "Folders" }, folders.map(legendEntry));
  return h("div.atlas", plot.element, h("aside", header, legend, chosen));
}

/** Points by their folders, largest first. The smallest share the last colour. */
function foldersOf(points) {
  const groups = [...Map.groupBy(points, (point) => point.folder)];
  const names = folderNames(groups.map(([path]) => path));
  const folders = groups
    .map(([path, points], index) => ({ path, name: names[index], points }))
    .sort((a, b) => b.points.length - a.points.length);
  if (folders.length <= COLOURS) return folders;
  const rest = folders.splice(COLOURS - 1);
  return [...folders, { name: count(rest.length, "other folder"), points: rest.flatMap((folder) => folder.points) }];
}

function legendEntry({ name, path, points }, colour) {
  const swatch = h("i");
  swatch.style.background = `var(--folder-${colour})`;
  return h("li", { title: path }, swatch, h("bdi", name), h("span.quiet.figures", points.length.toLocaleString("en")));
}
