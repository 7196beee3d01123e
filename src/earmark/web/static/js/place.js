// The user's place in each view that they have visited: the scroll, the focus, the current row, and what is unfolded.
//
// An element is found again by its `data-key`. A view keeps anything else that it needs in `place`, as plain data.

import { fill } from "./dom.js";

const MOST_PLACES = 200;
const CONTROLS = "a, button, input, summary, [tabindex]";

export let place = {};
const places = new Map(JSON.parse(sessionStorage.getItem("place")));
let address = null;
let resumed = false;

history.scrollRestoration = "manual";
addEventListener("pagehide", () => {
  leave();
  sessionStorage.setItem("place", JSON.stringify([[address, place]]));
});

const keyed = (key) => key && document.querySelector(`[data-key="${CSS.escape(key)}"]`);

function position() {
  const [row, holder] = [document.querySelector(".row.current"), document.activeElement?.closest("[data-key]")];
  const control = holder && [...holder.querySelectorAll(CONTROLS)].indexOf(document.activeElement);
  const top = row?.getBoundingClientRect().top;
  return { scroll: scrollY, row: row?.dataset.key, top, focus: holder?.dataset.key, control };
}

function restore({ scroll, row, top, focus, control }) {
  const [current, holder] = [keyed(row), keyed(focus)];
  if (focus) (holder?.querySelectorAll(CONTROLS)[control] || holder || current)?.focus({ preventScroll: true });
  current?.classList.add("current");
  const inView = current && top > 0 && top < innerHeight;
  scrollTo(0, inView ? scrollY + current.getBoundingClientRect().top - top : scroll);
}

function leave() {
  if (resumed) place.position = position();
}

/** Note where the user was, and take up the place of the address that is now shown. */
export function arrive() {
  leave();
  [address, resumed] = [location.hash, false];
  place = places.get(address) ?? {};
  places.delete(address);
  places.set(address, place);
  if (places.size > MOST_PLACES) places.delete(places.keys().next().value);
}

/** Once the view is drawn, put the user back. */
export function resume() {
  if (place.position && !resumed) restore(place.position);
  resumed = true;
}

export const forgetPlace = (link) => places.delete(link);
export const movePlace = () => places.set((address = location.hash), place);

/** Fill `element` with `content`, and leave the user where they are. The same content is not touched at all. */
export function redraw(element, ...content) {
  const [children, present] = [content.flat(Infinity).filter(Boolean), element.childNodes];
  const same = children.length === present.length && children.every((child, index) => child === present[index]);
  if (!same) rebuild(element, () => children);
}

/** As `redraw`, for content that takes rows off the page as it is made. */
export function rebuild(element, make) {
  const before = position();
  fill(element, make());
  restore(before);
}
