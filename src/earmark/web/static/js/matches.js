// A clip's copies, and the passages that sound like it.

import { get } from "./api.js";
import { h } from "./dom.js";
import { words } from "./library.js";
import { LEVELS, givenRatings } from "./ratings.js";
import { Row, group } from "./rows.js";
import { action, load, state } from "./states.js";
import { span } from "./text.js";

const PAGE = 10;
const ONE_SOUND_SECONDS = 1.5;
const MOST_OF_IT = 0.7; // a match of less of the clip says which part it is

/** An element that fills itself with the matches of what `card` has selected. */
export function matches(card, signal) {
  const place = h("div.matches");
  const waiting = { doing: "Listening through the library…", failed: "The search failed", signal };
  const show = (options) =>
    load(place, waiting, async () => {
      const found = await get("search", { ...card.source, ...card.range, ...options }, signal);
      const ratingOf = await givenRatings(signal);
      const rowsOf = (chosen) => chosen.map((match) => matchRow(match, card, ratingOf));
      const widen = (label, more) => action(label, () => show({ ...options, top: found.length + PAGE, ...more }));
      const lift = (label) => !options.min_score && widen(label, { min_score: 1 });
      if (!found.length) return nothingFound(card, lift("Show the closest anyway"));

      const { true: copies = [], false: passages = [] } = Object.groupBy(found, (match) => match.same);
      const full = found.length >= (options.top ?? PAGE);
      const further = full
        ? widen(passages.length ? "Show more passages" : "Look for them too")
        : lift("Show weaker matches");
      const none = full ? "Not looked for, as there are so many copies" : "Nothing else sounds like it";
      const note = passages.length ? "Other sounds that are like it" : none;
      return [
        copiesGroup(copies, rowsOf, PAGE),
        group("Similar passages", passages.length, note, rowsOf(passages), further),
      ];
    });
  show({});
  return place;
}

/** A jingle may have been aired hundreds of times, and must not bury the other answers. */
function copiesGroup(copies, rowsOf, shown) {
  const showAll = () => element.replaceWith(copiesGroup(copies, rowsOf, Infinity));
  const further = copies.length > shown && action(`Show all ${copies.length} copies`, showAll);
  const note = copies.length ? "The same recorded sound" : "This very sound occurs nowhere else";
  const element = group("Copies", copies.length, note, rowsOf(copies.slice(0, shown)), further);
  return element;
}

function nothingFound({ sound }, further) {
  const long = sound.end - sound.start > ONE_SOUND_SECONDS;
  const advice = long ? "Try a shorter part that holds just one sound or word." : "Try its neighbours, below.";
  return h("section.card", state("No copy, and no passage that sounds like it", advice, further));
}

function matchRow(match, card, ratingOf) {
  const against = card.passage(match.query_start, match.query_end);
  const partial = against.end - against.start < MOST_OF_IT * (card.sound.end - card.sound.start);
  const verdict = [
    h("strong", match.same ? "Copy" : words(match.score)),
    meter(match.score),
    h("span.quiet.figures", match.score.toFixed(2)),
  ];
  const facts = [
    span(match.start, match.end),
    partial && `Clip: ${span(against.start, against.end)}`,
    ...changes(match),
  ];
  return new Row(match, { verdict, facts, against, ratingOf });
}

/** How a copy differs from the clip, where that could be heard. */
function changes({ tempo = 1, pitch = 0 }) {
  return [
    Math.abs(tempo - 1) >= 0.005 &&
      `Clip is ${(Math.abs(tempo - 1) * 100).toFixed(1)}% ${tempo > 1 ? "faster" : "slower"}`,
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
