// The whole recordings that are nearest to a clip or a description.

import { h } from "../dom.js";
import { moreButton, PAGE, shown } from "../paging.js";
import { about } from "../recordings.js";
import { Row, group } from "../rows.js";
import { ordinal, span } from "../text.js";
import { recall } from "./findings.js";

const FIRST = 5;
const SAMPLE_SECONDS = 30;

/** As many as are to be shown, each as a passage with its `rank`. */
export async function nearest(card, signal) {
  const { found } = await recall("similar", { ...card.query, top: shown("neighbours", FIRST) }, signal);
  const lengths = await Promise.all(found.map(({ recording }) => about(recording)));
  const ranked = found.map((one, index) => ({ ...one, rank: index + 1, start: 0, end: lengths[index]?.seconds }));
  return ranked.filter(({ end }) => end);
}

/** Whether most neighbours are single sounds like the clip, and not long recordings that at best hold one. */
export function areComparable(neighbours, { sound }) {
  const longest = Math.max(SAMPLE_SECONDS, 4 * (sound.end - sound.start));
  return neighbours.filter(({ end }) => end <= longest).length > neighbours.length / 2;
}

/** `rowOf(neighbour)` gives a row, and `fetchMore()` follows the button. */
export function neighboursGroup(neighbours, rowOf, fetchMore) {
  const asked = shown("neighbours", FIRST);
  const further =
    neighbours.length === asked && moreButton("neighbours", "Show more neighbours", asked + PAGE, fetchMore);
  const rows = neighbours.map((neighbour) => rowOf(neighbour).element);
  return rows.length > 0 && group("Neighbours", null, "Whole recordings with the nearest character", rows, further);
}

export function neighbourRow(neighbour, card, lesson) {
  const { rank, distance, end } = neighbour;
  const verdict = [
    h("strong", rank > 1 ? `${ordinal(rank)} nearest` : "Nearest"),
    h("span.quiet.figures", `distance ${distance.toFixed(2)}`),
  ];
  const judged = { against: card.sound, rated: card.isClip, lesson };
  return new Row(neighbour, { list: "neighbours", whole: true, verdict, facts: [span(0, end)], ...judged });
}
