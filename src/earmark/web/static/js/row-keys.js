// The keys that work on rows.

import { player } from "./player.js";
import { LEVELS } from "./ratings.js";
import { currentRow, rowsOnPage } from "./rows.js";

function step(by) {
  const all = rowsOnPage();
  const row = currentRow() ? all[all.indexOf(currentRow()) + by] : all[0];
  if (!row) return;
  row.focus();
  row.element.scrollIntoView({ block: "nearest" });
  player.play(row.sound);
}

/** The side of the current row that the player has, if it has either. */
function loaded() {
  const sound = currentRow()?.sound;
  return [sound, sound?.other].find((side) => side && side === player.sound);
}

/** A review by ear takes one key for each result. With no current row, the first is played, and nothing is marked. */
function markAndGoOn(wanted) {
  currentRow()?.marker?.mark(wanted);
  step(1);
}

/** Press the first button for more rows that follows the current one. */
function unfold() {
  const stops = [...document.querySelectorAll(".row.current, .unfold")];
  stops[stops.indexOf(currentRow()?.element) + 1]?.click();
}

/** `fallback` gives what Space plays when there is neither a current row nor a sound in the player. */
export function rowKeys(fallback = () => null) {
  const rate = (score) => [score, () => currentRow()?.rater?.rate(score)];
  return {
    ...Object.fromEntries([0, ...LEVELS].map(rate)),
    j: () => step(1),
    k: () => step(-1),
    arrowdown: () => step(1),
    arrowup: () => step(-1),
    y: () => markAndGoOn(true),
    n: () => markAndGoOn(false),
    u: () => currentRow()?.marker?.mark(null),
    e: unfold,
    d: () => currentRow()?.download.hidden === false && currentRow().download.click(),
    m: () => currentRow()?.more.click(),
    s: () => (loaded() ? player.switch() : currentRow() ? player.play(currentRow().sound) : step(1)),
    " ": () =>
      player.toggle(player.playing ? player.sound : (loaded() ?? currentRow()?.sound ?? player.sound ?? fallback())),
  };
}
