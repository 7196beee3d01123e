// The whole recordings that are nearest to a clip.

import { get } from "./api.js";
import { h } from "./dom.js";
import { givenRatings } from "./ratings.js";
import { Row, group } from "./rows.js";
import { action, load } from "./states.js";
import { ordinal, span } from "./text.js";

const FIRST = 5;
const PAGE = 10;

/** An element that fills itself with the neighbours of what `card` has selected. */
export function neighbours(card, signal) {
  const place = h("div.neighbours");
  const waiting = { doing: "Comparing whole recordings…", failed: "No neighbours could be found", signal };
  const withLength = async (neighbour) => {
    const { seconds } = await get(`recordings/${neighbour.recording}`, {}, signal);
    return { ...neighbour, start: 0, end: seconds };
  };
  const show = (top) =>
    load(place, waiting, async () => {
      const nearest = await get("similar", { ...card.source, ...card.range, top }, signal);
      const found = await Promise.all(nearest.map(withLength));
      const ratingOf = await givenRatings(signal);
      const rows = found.map((neighbour, index) => neighbourRow(neighbour, index + 1, card, ratingOf));
      const further = found.length === top && action("Show more neighbours", () => show(top + PAGE));
      const note = found.length ? "Whole recordings with the nearest character" : "Index more recordings to get some";
      return group("Neighbours", found.length, note, rows, further);
    });
  show(FIRST);
  return place;
}

function neighbourRow(neighbour, rank, card, ratingOf) {
  const distance = h("span.quiet.figures", `distance ${neighbour.distance.toFixed(2)}`);
  const verdict = [h("strong", rank > 1 ? `${ordinal(rank)} nearest` : "Nearest"), distance];
  return new Row(neighbour, { whole: true, verdict, facts: [span(0, neighbour.end)], against: card.sound, ratingOf });
}
