// The bar above the results: what has been marked, and the button for the next round.

import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { current, go } from "../route.js";
import { notify } from "../states.js";
import { setLink } from "./sets.js";

/** Search with all that has been marked. */
export async function nextRound(lesson) {
  await lesson.turn();
  if (!lesson.set) return notify(new Error("Mark a result right or wrong first."));
  go(setLink(lesson.set, roundNumber() + 1));
}

export const roundNumber = () => Math.max(Number.parseInt(current().parameters.round) || 1, 1);

export function lessonBar(lesson, ...tools) {
  const text = h("p", { "aria-live": "polite" });
  const again = h("button.primary", { onclick: () => nextRound(lesson) }, icon("again"), "Search again", h("kbd", "R"));
  const show = () => {
    const { set } = lesson;
    again.disabled = !set;
    if (!set) return fill(text, "Teach it: mark results right ", h("kbd", "Y"), " or wrong ", h("kbd", "N"));
    const saved = h("span.quiet", " saved as “", h("bdi", set.name), "”");
    return fill(text, h("strong", `${set.like} right, ${set.unlike} wrong`), saved);
  };
  lesson.addEventListener("change", show);
  show();
  return h("section.lesson", { "aria-label": "Teaching" }, text, tools, again);
}
