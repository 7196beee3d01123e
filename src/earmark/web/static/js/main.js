// Start the page: show the view that the address names, and hand it the keys.
//
// A view has a `title`, an `element`, `keys`, `enter(signal)`, and optionally `show(parameters)`, `libraryChanged()`
// and `leave()`.

import { fill, latest } from "./dom.js";
import { onFile } from "./dropping.js";
import { library, refresh, watch } from "./library.js";
import { player } from "./player.js";
import { current } from "./route.js";
import { action, emptyLibrary, failure, loading } from "./states.js";
import { count, dotted } from "./text.js";
import { transport } from "./transport.js";
import duplicates from "./views/duplicates.js";
import listen from "./views/listen.js";
import map from "./views/map.js";
import search, { searchFile } from "./views/search.js";

const VIEWS = { search, map, duplicates, listen };
const main = document.querySelector("main");
const keysDialog = document.getElementById("keys");
const visit = latest();
let shown = null;

function route() {
  const { view: asked, parameters } = current();
  const name = Object.hasOwn(VIEWS, asked) ? asked : "search";
  const view = library.recordings ? VIEWS[name] : null;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash.startsWith(`#${name}`) ? "page" : null;
    if (link.ariaCurrent && asked === name) link.hash = location.hash; // a look at the map does not lose the clip
  }
  document.title = dotted(view?.title, "earmark");
  if (view !== shown || !view) {
    const signal = visit();
    player.stop();
    shown?.leave?.();
    shown = view;
    fill(main, view?.element ?? emptyLibrary());
    scrollTo(0, 0);
    view?.enter(signal);
  }
  view?.show?.(parameters);
}

function libraryChanged() {
  const model = library.model && `model ${library.model.split(/[\\/]/).at(-1)}`;
  document.getElementById("summary").textContent = dotted(count(library.recordings, "recording"), model);
  if (shown && library.recordings) shown.libraryChanged?.();
  else route();
}

function keyPressed(event) {
  const key = event.key.toLowerCase();
  const taken = event.target.closest(key === " " ? "input, button, dialog" : "input, dialog");
  if (taken || event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  const act = key === "?" ? () => keysDialog.showModal() : shown?.keys[key];
  if (!act) return;
  event.preventDefault();
  if (!event.repeat || key.startsWith("arrow")) act(); // a key that is held down must not rate pair after pair
}

function searchDropped(file) {
  if (!shown) return;
  if (shown !== search) {
    history.pushState(null, "", "#search");
    route();
  }
  searchFile(file);
}

async function start() {
  fill(main, loading("Opening the library…"));
  await refresh().catch((error) =>
    fill(main, failure("The library cannot be opened", error, action("Try again", start))),
  );
}

document.body.append(transport());
document.getElementById("show-keys").addEventListener("click", () => keysDialog.showModal());
library.addEventListener("change", libraryChanged);
addEventListener("hashchange", () => library.limits && route());
addEventListener("keydown", keyPressed);
onFile(searchDropped);
watch();
start();
