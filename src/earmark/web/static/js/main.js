// Start the page, and show the view that the address names.
//
// A view has a `title`, an `element`, `keys`, and `show(parameters, signal)`, which ends when the view is drawn. It may
// have `libraryChanged()` and `leave()`.

import { fill } from "./dom.js";
import { onFiles } from "./dropping.js";
import { listenForKeys } from "./keys.js";
import { library, refresh, watch } from "./library.js";
import { arrive, resume } from "./place.js";
import { player } from "./player.js";
import { current, entitle, go, router } from "./route.js";
import { emptyLibrary, failure, loading, notify, retry } from "./states.js";
import { latest } from "./tasks.js";
import { count, dotted } from "./text.js";
import { transport } from "./transport.js";
import duplicates from "./views/duplicates.js";
import listen from "./views/listen.js";
import map from "./views/map.js";
import repeats from "./views/repeats.js";
import search, { searchFiles } from "./views/search.js";

const VIEWS = { search, map, duplicates, repeats, listen };
const main = document.querySelector("main");
const visit = latest();
let shown = null;

const viewName = () => (Object.hasOwn(VIEWS, current().view) ? current().view : "search");

/** With `anew`, nothing that is on the page is kept. */
async function route({ anew = false } = {}) {
  const [view, signal] = [library.recordings ? VIEWS[viewName()] : null, visit()];
  arrive();
  markTab();
  entitle(view?.title);
  player.stop();
  if (view !== shown || !view || anew) {
    shown?.leave?.();
    shown = view;
    fill(main, view?.element ?? emptyLibrary());
    scrollTo(0, 0);
  }
  await view?.show(current().parameters, signal);
  if (!signal.aborted) resume();
}

function markTab() {
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash.startsWith(`#${viewName()}`) ? "page" : null;
    if (link.ariaCurrent && current().view === viewName()) link.hash = location.hash; // the tab leads back to its clip
  }
}

function summarise() {
  const model = library.model && `model ${library.model.split(/[\\/]/).at(-1)}`;
  const summary = document.getElementById("summary");
  summary.textContent = library.outage ? "Not connected" : dotted(count(library.recordings ?? 0, "recording"), model);
  summary.title = library.outage?.message ?? library.path;
  summary.classList.toggle("warning", Boolean(library.outage));
}

function libraryChanged({ detail: replaced }) {
  summarise();
  if (shown && library.recordings && !replaced) shown.libraryChanged?.();
  else route({ anew: true });
}

function searchDropped(files) {
  if (!shown) return notify(new Error("There is nothing to search yet. Index some recordings, then drop it again."));
  if (shown !== search) go("#search");
  searchFiles(files);
}

async function start() {
  fill(main, loading("Opening the library…"));
  await refresh().catch((error) => fill(main, failure("The library cannot be opened", error, retry(error, start))));
}

document.body.append(transport());
library.addEventListener("change", libraryChanged);
library.addEventListener("poll", summarise);
router.addEventListener("go", () => library.limits && route());
router.addEventListener("amend", markTab);
listenForKeys(() => shown?.keys);
onFiles(searchDropped);
watch();
start();
