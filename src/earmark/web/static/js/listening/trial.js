// One pair of a listening test: two sounds with no names, pictures or scores.

import { fill, h } from "../dom.js";
import { words } from "../library.js";
import { playButton, player } from "../player.js";
import { LEVELS } from "../ratings.js";

const GAP_MS = 400; // between A and B, so that they are heard as two sounds

export class Trial {
  #heard = new Set();
  #waiting = 0;

  /** `rate(score)` follows a rating, and `actions` stand under the scale. */
  constructor(pair, rate, actions) {
    this.pair = pair;
    this.pads = { a: this.#pad("a"), b: this.#pad("b") };
    this.prompt = h(
      "p.quiet",
      { "aria-live": "polite" },
      "Hear both sounds first. ",
      h("span.keys-only", h("kbd", "Space"), " plays one after the other."),
    );
    this.levels = LEVELS.map((level) =>
      h("button", { disabled: true, onclick: () => rate(level) }, h("kbd", String(level)), words(level)),
    );
    this.content = [
      h("div.pads", this.pads.a.element, this.pads.b.element),
      h("h2", "How alike do they sound?"),
      this.prompt,
      h("div.answers-scale", { role: "group", "aria-label": "Your rating" }, this.levels),
      h("div.actions", actions),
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
    this.#waiting = setTimeout(() => player.sound === this.pads.a.sound && !player.playing && this.play("b"), GAP_MS);
  }

  /** With `both`, B follows A. */
  play(side, both = false) {
    clearTimeout(this.#waiting);
    this.both = both;
    player.play(this.pads[side].sound);
  }

  get heard() {
    return this.#heard.size === 2;
  }
}
