// The list of saved sets, and the menu that adds a clip to one of them.

import { h } from "../dom.js";
import { icon } from "../icons.js";
import { menu } from "../menu.js";
import { reusing } from "../paging.js";
import { redraw } from "../place.js";
import { current, router } from "../route.js";
import { action, inform, notify } from "../states.js";
import { addExample, createSet, setLink, sets } from "./sets.js";

export function shelf() {
  const [list, reuse] = [h("ul"), reusing()];
  const element = h("section.shelf", { "aria-label": "Saved examples" }, h("h2", "Saved examples"), list);
  const entry = (set, open) => {
    const attributes = { href: setLink(set), "data-key": set.id, title: set.name };
    const counts = h("span.quiet.figures", { title: "Right and wrong" }, `${set.like} ✓ ${set.unlike} ✗`);
    return h(
      "li",
      h(
        "a.entry",
        { ...attributes, "aria-current": open && "true" },
        h("span.names", h("bdi.title", set.name)),
        counts,
      ),
    );
  };
  const show = () => {
    element.hidden = !sets.all.length;
    const isOpen = (set) => set.id === current().parameters.examples;
    redraw(
      list,
      sets.all.map((set) => reuse([set, isOpen(set)], () => entry(set, isOpen(set)))),
    );
  };
  sets.addEventListener("change", show);
  for (const type of ["go", "amend"]) router.addEventListener(type, show);
  element.hidden = true;
  return element;
}

/** `seed()` gives the `passage`, and a `name` for a new set. */
export function addMenu(seed) {
  const add = async (chosen) => {
    const { name, passage } = seed();
    const set = await addExample(chosen ?? (await createSet(name)), passage, true);
    inform(`It is now an example of “${set.name}”.`, h("a.button", { href: setLink(set) }, "Search for them"));
  };
  const item = (label, set) => action(label, () => add(set).catch(notify));
  const items = () => [item("New examples"), ...sets.all.map((set) => item(h("bdi", set.name), set))];
  return menu([icon("tick"), "Add to examples"], items);
}
