// The four buttons that say how alike a result and its clip are.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { words } from "./library.js";
import { listener } from "./listener.js";
import { LEVELS, ratingOf, save, takeBack } from "./ratings.js";
import { notify } from "./states.js";

export class Rater {
  #caption = h("span.quiet", { "aria-live": "polite" });
  #clear = h(
    "button.plain.square",
    { "aria-label": "Take the rating back", onclick: () => this.rate(0) },
    icon("close"),
  );
  #buttons = LEVELS.map((level) => {
    const attributes = {
      onclick: () => this.rate(level),
      title: words(level),
      "aria-label": `${level}: ${words(level)}`,
    };
    return h("button", attributes, String(level));
  });
  element = h(
    "div.rater",
    { role: "group", "aria-label": "Your rating" },
    h("div.levels", this.#buttons),
    this.#caption,
    this.#clear,
  );

  /** For a sound and its `other`. */
  constructor(sound) {
    this.sound = sound;
    this.show();
  }

  /** 0 takes the rating back. */
  rate(score) {
    (score ? save(this.sound.other, this.sound, score, "results") : takeBack(() => this.#rating())).catch(notify);
  }

  show() {
    const score = this.#rating()?.score;
    this.#caption.textContent = score ? `${listener.name || "You"}: ${words(score).toLowerCase()}` : "How alike?";
    this.#caption.title = this.#caption.textContent;
    this.#clear.hidden = !score;
    for (const [index, button] of this.#buttons.entries()) button.ariaPressed = LEVELS[index] === score;
  }

  #rating() {
    return ratingOf(this.sound.other, this.sound, "results");
  }
}
