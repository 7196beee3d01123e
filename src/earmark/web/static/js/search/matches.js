// Matches as rows, grouped by their recordings.

import { clamp, h } from "../dom.js";
import { words } from "../library.js";
import { PAGE, moreButton, shown } from "../paging.js";
import { LEVELS } from "../ratings.js";
import { Row } from "../rows.js";
import { span } from "../text.js";

const MOST_OF_IT = 0.7; // a match of less of the clip says which part it is
const MOST_OF_ONE = 3; // of one recording's matches, while there are others to show

/**
 * The `items` of the list `name`: the best few matches of each recording, and a button for its others. `further` is
 * a button for more recordings, if there are any. `rowOf(match)` gives a row, and `draw()` draws the list again.
 */
export function byRecording(name, matches, rowOf, draw) {
  const groups = [...Map.groupBy(matches, (match) => match.recording)];
  const first = groups.length === 1 ? PAGE : clamp(Math.floor(PAGE / groups.length), 1, MOST_OF_ONE);
  const items = groups.slice(0, shown(name)).flatMap(([recording, members]) => {
    const list = `${name} ${recording}`;
    const rows = members.slice(0, shown(list, first)).map((match) => rowOf(match).element);
    for (const [index, row] of rows.entries()) row.classList.toggle("further", index > 0);
    const label = `Show more in this recording (${members.length - rows.length})`;
    const unfold = members.length > rows.length && h("li.fold", moreButton(list, label, rows.length + PAGE, draw));
    return unfold ? [...rows, unfold] : rows;
  });
  const left = groups.length - shown(name);
  return { items, further: left > 0 && moreButton(name, `Show more recordings (${left})`, shown(name) + PAGE, draw) };
}

export function matchRow(match, subject, lesson) {
  const against = subject.against(match);
  const partial =
    subject.isClip && against.end - against.start < MOST_OF_IT * (subject.sound.end - subject.sound.start);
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
  return new Row(match, { list: "matches", verdict, facts, against, rated: subject.isClip, lesson });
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
