// The three answers to a clip: its copies, the passages that sound like it, and its neighbours.

import { get } from "./api.js";
import { h } from "./dom.js";
import { words } from "./library.js";
import { LEVELS, givenRatings } from "./ratings.js";
import { Row } from "./rows.js";
import { action, load, state } from "./states.js";
import { span } from "./text.js";

const PAGE = 10;
const MOST = 200;
const ONE_SOUND_SECONDS = 1.5;

/** An element that fills itself with the results for what `card` has selected. */
export function results(card, signal) {
  const asked = { ...card.source, ...card.range };
  const [matches, neighbours] = [h("div.matches"), h("div.neighbours")];

  const showMatches = (options) =>
    load(matches, { doing: "Listening through the library…", failed: "The search failed", signal }, async () => {
      const found = await get("search", { ...asked, ...options }, signal);
      const ratingOf = await givenRatings(signal);
      const [copies, passages] = [true, false].map((same) => found.filter((match) => match.same === same));
      const list = (chosen) => h("ol.rows", chosen.map((match) => matchRow(match, card, ratingOf)));
      const widen = (label, more) => action(label, () => showMatches({ ...options, top: found.length + PAGE, ...more }));
      const weaker = !options.min_score && widen(found.length ? "Show weaker matches" : "Show the closest anyway", { min_score: 1 });
      const full = found.length >= (options.top ?? PAGE) && found.length < MOST;
      if (!found.length) {
        const long = card.sound.end - card.sound.start > ONE_SOUND_SECONDS;
        const advice = long ? "Try a shorter part that holds just one sound or word." : "Try its neighbours, below.";
        return h("section.card", state("No copy, and no passage that sounds like it", advice, weaker));
      }
      const further = full ? widen("Show more passages") : weaker;
      return [
        section("Copies", copies.length, copies.length ? "The same recorded sound" : "This very recording occurs nowhere else", list(copies)),
        section("Similar passages", passages.length, passages.length || full ? "Other sounds that are like it" : "Nothing else sounds like it", list(passages), further),
      ];
    });

  const showNeighbours = (top) =>
    load(neighbours, { doing: "Comparing whole recordings…", failed: "No neighbours could be found", signal }, async () => {
      const found = await get("similar", { ...asked, top }, signal);
      const abouts = await Promise.all(found.map(({ recording }) => get(`recordings/${recording}`, {}, signal)));
      const ratingOf = await givenRatings(signal);
      const rows = found.map((neighbour, rank) => neighbourRow(neighbour, rank, abouts[rank].seconds, card, ratingOf));
      const further = found.length === top && top < MOST && action("Show more neighbours", () => showNeighbours(top + PAGE));
      const note = found.length ? "Whole recordings with the nearest character" : "Index more recordings to get some";
      return section("Neighbours", found.length, note, h("ol.rows", rows), further);
    });

  showMatches({});
  showNeighbours(PAGE / 2);
  return [matches, neighbours];
}

function section(title, number, note, list, further) {
  const heading = h("header", h("h2", title, h("span.number", String(number))), h("p.quiet", note));
  return h("section.group", { "aria-label": title }, heading, number > 0 && list, further && h("div.actions", further));
}

function matchRow(match, card, ratingOf) {
  const against = card.passage(match.query_start, match.query_end);
  const partial = against.end - against.start < 0.7 * (card.sound.end - card.sound.start);
  const verdict = [h("strong", match.same ? "Copy" : words(match.score)), meter(match.score), h("span.quiet.figures", match.score.toFixed(2))];
  const facts = [span(match.start, match.end), partial && `Clip: ${span(against.start, against.end)}`, ...changes(match)];
  return new Row(match, { verdict, facts, against, ratingOf }).element;
}

/** How a copy differs from the clip, where that could be heard. */
function changes({ tempo = 1, pitch = 0 }) {
  return [
    Math.abs(tempo - 1) >= 0.005 && `Clip is ${(Math.abs(tempo - 1) * 100).toFixed(1)}% ${tempo > 1 ? "faster" : "slower"}`,
    Math.abs(pitch) >= 0.1 && `Clip is ${Math.abs(pitch).toFixed(1)} semitones ${pitch > 0 ? "higher" : "lower"}`,
  ];
}

function meter(score) {
  const cells = LEVELS.map((level) => {
    const cell = h("i");
    cell.style.setProperty("--filled", score - level + 1);
    return cell;
  });
  return h("span.meter", { "aria-hidden": "true" }, cells);
}

function neighbourRow(neighbour, rank, seconds, card, ratingOf) {
  const ending = { one: "st", two: "nd", few: "rd", other: "th" }[new Intl.PluralRules("en", { type: "ordinal" }).select(rank + 1)];
  const distance = h("span.quiet.figures", `distance ${neighbour.distance.toFixed(2)}`);
  const verdict = [h("strong", rank ? `${rank + 1}${ending} nearest` : "Nearest"), distance];
  const facts = [span(0, seconds)];
  return new Row({ ...neighbour, start: 0, end: seconds }, { whole: true, verdict, facts, against: card.sound, ratingOf }).element;
}
