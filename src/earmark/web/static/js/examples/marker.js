// The two buttons that mark a result right or wrong.

import { h } from "../dom.js";
import { icon } from "../icons.js";

export class Marker {
  #buttons = [true, false].map((wanted) => {
    const onclick = () => this.mark(this.#wanted() === wanted ? null : wanted);
    const [kind, sign, label] = wanted ? ["right", "tick", "Right"] : ["wrong", "close", "Wrong"];
    return h(`button.${kind}`, { onclick, "aria-pressed": "false" }, icon(sign), label);
  });
  element = h("div.marker", { role: "group", "aria-label": "Is it what you are looking for?" }, this.#buttons);

  constructor(lesson, sound) {
    Object.assign(this, { lesson, sound });
  }

  mark(wanted) {
    this.lesson.mark(this.sound, wanted);
  }

  show() {
    const [[right, wrong], wanted] = [this.#buttons, this.#wanted()];
    [right.ariaPressed, wrong.ariaPressed] = [wanted === true, wanted === false];
  }

  #wanted() {
    return this.lesson.find(this.sound)?.wanted;
  }
}
