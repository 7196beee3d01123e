// Long lists, a page at a time. How much of each is shown is a part of the user's place.

import { h } from "./dom.js";
import { place } from "./place.js";

export const PAGE = 10;

/** How many items of the list `name` are shown. */
export const shown = (name, first = PAGE) => place.shown?.[name] ?? first;

/** A button that has the list `name` show `total` items, and then calls `draw`. */
export function moreButton(name, label, total, draw) {
  const onclick = () => {
    place.shown = { ...place.shown, [name]: total };
    draw();
  };
  return h("button.unfold", { "data-key": `more ${name}`, onclick }, label);
}

/** A function that makes a thing once for the same data. A row that is drawn again thus plays on. */
export function reusing() {
  const made = new Map();
  return (data, make) => {
    const key = JSON.stringify(data);
    return made.get(key) ?? made.set(key, make()).get(key);
  };
}
