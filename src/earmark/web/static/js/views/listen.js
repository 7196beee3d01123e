// The listening test: two sounds with no names, pictures or scores, and the question of how alike they are.

import { get, remove, url } from "../api.js";
import { fill, h, latest } from "../dom.js";
import { icon } from "../icons.js";
import { words } from "../library.js";
import { playButton, player } from "../player.js";
import { LEVELS, listener, save } from "../ratings.js";
import { load, notify } from "../states.js";
import { count } from "../text.js";

const GAP_MS = 400; // between A and B, so that they are heard as two sounds

const bench = h("section.card.bench", { "aria-label": "The pair", tabindex: -1 });
const tally = h("p.tally", { "aria-live": "polite" });
const undo = h("button.plain", { onclick: takeBack, hidden: true }, icon("back"), "Undo", h("kbd", "0"));
const name = h("input", { maxlength: 80, placeholder: "Optional", onchange: rename });
const download = h(
  "a.button",
  { href: url("ratings.csv"), download: "ratings.csv" },
  icon("download"),
  "Export ratings",
);
const next = latest();
let trial = null;
let last = null;

class Trial {
  #heard = new Set();
  #waiting = 0;

  constructor(pair) {
    this.pair = pair;
    this.pads = { a: this.#pad("a"), b: this.#pad("b") };
    this.prompt = h(
      "p.quiet",
      { "aria-live": "polite" },
      "Hear both sounds first. ",
      h("span.keys-only", h("kbd", "Space"), " plays one after the other."),
    );
    this.levels = LEVELS.map((level) =>
      h("button", { disabled: true, onclick: () => this.rate(level) }, h("kbd", String(level)), words(level)),
    );
    const skip = h("button.plain", { onclick: () => deal(true) }, "Skip this pair", h("kbd", "N"));
    this.content = [
      h("div.pads", this.pads.a.element, this.pads.b.element),
      h("h2", "How alike do they sound?"),
      this.prompt,
      h("div.answers-scale", { role: "group", "aria-label": "Your rating" }, this.levels),
      h("div.actions", undo, skip),
    ];
  }

  #pad(side) {
    const { start, end } = this.pair[side];
    const progress = h("span.progress");
    const show = (seconds) => {
      progress.style.setProperty("--done", seconds === null ? 0 : (seconds - start) / (end - start));
      if (seconds > start) this.#hear(side);
    };
    const sound = { ...this.pair[side], show, ended: () => this.#ended(side) };
    const button = playButton(`Play ${side.toUpperCase()}`, () => sound);
    return { sound, element: h(`div.pad.${side}`, h("strong", side.toUpperCase()), button, progress) };
  }

  #hear(side) {
    if (this.#heard.has(side) || this.#heard.add(side).size < 2) return;
    for (const button of this.levels) button.disabled = false;
    fill(this.prompt, "Trust your first impression. Play them again as often as you like.");
  }

  #ended(side) {
    this.#hear(side);
    if (side !== "a" || !(this.both || !this.#heard.has("b"))) return;
    this.#waiting = setTimeout(() => trial === this && !player.playing && this.play("b"), GAP_MS);
  }

  /** With `both`, B follows A. */
  play(side, both = false) {
    clearTimeout(this.#waiting);
    this.both = both;
    player.play(this.pads[side].sound);
  }

  async rate(score) {
    if (this.#heard.size < 2 || trial !== this) return;
    trial = null;
    try {
      last = { pair: this.pair, rating: await save(this.pair.a, this.pair.b, score, "blind") };
      if (bench.isConnected) deal(true);
      countRatings();
    } catch (error) {
      trial = this;
      notify(error);
    }
  }
}

/** Put up the `given` pair or a new one. It plays at once, but only after the listener has done something here. */
async function deal(play, given) {
  const signal = next();
  player.stop();
  trial = null;
  undo.hidden = !last;
  if (play) bench.focus({ preventScroll: true });
  await load(bench, { doing: "Choosing a pair…", failed: "No pair could be made", signal }, async () => {
    trial = new Trial(given ?? (await get("pair", { listener: listener.name }, signal)));
    return trial.content;
  });
  if (play && !signal.aborted) trial?.play("a", true);
}

async function takeBack() {
  if (!last) return;
  const { pair, rating } = last;
  last = null;
  await remove(`ratings/${rating.id}`).catch(notify);
  countRatings();
  deal(true, pair);
}

async function countRatings() {
  const ratings = await get("ratings").catch(notify);
  if (!ratings) return;
  const yours = ratings.filter((rating) => rating.listener === listener.name).length;
  fill(
    tally,
    h("strong", count(ratings.length, "rating")),
    yours < ratings.length ? ` in the library, ${yours} by you` : " in the library",
  );
  download.hidden = !ratings.length;
}

function rename() {
  listener.name = name.value;
  last = null;
  undo.hidden = true;
  countRatings();
}

const element = h(
  "div.page.listen",
  h(
    "header",
    h("h1", "Listening test"),
    h(
      "p",
      "Teach earmark what sounds alike to you. You hear two passages, equally loud, and are not told what they are.",
    ),
  ),
  bench,
  h(
    "section.card.harvest",
    h("div.actions", tally, h("label", "Your name", name), download),
    h("p.quiet", "With a hundred ratings or more, export them and make a model of your own:"),
    h("pre", "earmark train ratings.csv --output mine.json\nearmark serve --model mine.json"),
  ),
);

export default {
  title: "Listening test",
  element,
  keys: {
    ...Object.fromEntries(LEVELS.map((level) => [level, () => trial?.rate(level)])),
    0: takeBack,
    a: () => trial?.play("a"),
    b: () => trial?.play("b"),
    s: () => trial?.play(player.sound === trial.pads.a.sound ? "b" : "a"),
    n: () => deal(true),
    " ": () => (player.playing ? player.stop() : trial?.play("a", true)),
  },
  enter() {
    name.value = listener.name;
    countRatings();
    deal(false);
  },
  leave() {
    next();
    trial = null;
  },
};
