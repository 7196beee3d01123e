// The listening test: pair after pair, and the question of how alike they are.

import { get } from "../api.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { listener } from "../listener.js";
import { harvest, showHarvest } from "../listening/harvest.js";
import { Trial } from "../listening/trial.js";
import { player } from "../player.js";
import { LEVELS, loadRatings, save, takeBack, turn } from "../ratings.js";
import { load, notify } from "../states.js";
import { latest } from "../tasks.js";

const bench = h("section.card.bench", { "aria-label": "The pair", tabindex: -1 });
const undoButton = h("button.plain", { onclick: undo, hidden: true }, icon("back"), "Undo", h("kbd", "0"));
const skipButton = h("button.plain", { onclick: () => deal(true) }, "Skip this pair", h("kbd", "N"));
const next = latest();
let trial = null;
let last = null; // the `pair` that was rated last, and the promise of its `rating`

function setLast(now) {
  last = now;
  undoButton.hidden = !now;
}

/** Put up the `given` pair or a new one. It plays at once, but only after the listener has done something here. */
async function deal(play, given) {
  if (!bench.isConnected) return;
  const signal = next();
  player.stop();
  trial = null;
  if (play) bench.focus({ preventScroll: true });
  await load(bench, { doing: "Choosing a pair…", failed: "No pair could be made", signal }, async () => {
    await turn(); // the server passes over the pairs that this listener has rated
    const pair = given ?? (await get("pair", { listener: listener.name }, signal));
    signal.throwIfAborted();
    trial = new Trial(pair, rate, [undoButton, skipButton]);
    return trial.content;
  });
  if (play && !signal.aborted) trial?.play("a", true);
}

async function rate(score) {
  if (!trial?.heard) return;
  const [rated, before, signal] = [trial, last, next()];
  const rating = save(rated.pair.a, rated.pair.b, score, "blind").catch((error) => void notify(error));
  trial = null;
  setLast({ pair: rated.pair, rating });
  const saved = await rating;
  if (signal.aborted) return;
  if (saved) return deal(true);
  trial = rated;
  setLast(before);
}

/** It is for the rating that was given last, even while that is being saved. After a failure it can be tried again. */
async function undo() {
  const undone = last;
  if (!undone) return;
  const rating = await undone.rating;
  if (!rating) return;
  try {
    await takeBack(() => rating);
  } catch (error) {
    return notify(error);
  }
  if (last !== undone) return;
  setLast(null);
  deal(true, undone.pair);
}

// The pair on the bench was chosen for the listener before, and so was the rating that Undo would take back.
listener.addEventListener("change", () => {
  setLast(null);
  deal(false);
});

const purpose =
  "Teach earmark what sounds alike to you. You hear two passages, equally loud, and are not told what they are.";

export default {
  title: "Listening test",
  element: h("div.page.listen", h("header", h("h1", "Listening test"), h("p", purpose)), bench, harvest),
  keys: {
    ...Object.fromEntries(LEVELS.map((level) => [level, () => rate(level)])),
    0: undo,
    a: () => trial?.play("a"),
    b: () => trial?.play("b"),
    s: () => trial?.play(player.sound === trial.pads.a.sound ? "b" : "a"),
    n: () => deal(true),
    " ": () => (player.playing ? player.stop() : trial?.play("a", true)),
  },
  show() {
    showHarvest();
    loadRatings().catch(notify);
    return deal(false);
  },
  libraryChanged: () => bench.querySelector(".failure") && deal(false),
  leave() {
    next();
    trial = null;
    setLast(null);
  },
};
