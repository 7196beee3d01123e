// The listener's name and ratings, and the four buttons that give one.

import { get, put, remove } from "./api.js";
import { h } from "./dom.js";
import { words } from "./library.js";
import { notify } from "./states.js";

export const LEVELS = [1, 2, 3, 4];

export const listener = {
  get name() {
    return localStorage.getItem("listener") ?? "";
  },
  set name(name) {
    localStorage.setItem("listener", name.trim());
  },
};

const bare = ({ recording, clip, start, end }) => ({ recording, clip, start, end });
const keyOf = (...sides) => sides.map((s) => [s.clip ?? s.recording, s.start.toFixed(2), s.end.toFixed(2)]).join();

export const save = (a, b, score, set) =>
  put("ratings", { a: bare(a), b: bare(b), score, set, listener: listener.name });

/** A function that finds this listener's rating of two passages among results. */
export async function givenRatings(signal) {
  const ratings = await get("ratings", { listener: listener.name, set: "results" }, signal).catch((error) => {
    if (!signal.aborted) notify(error); // the results are still worth showing
    return [];
  });
  const byPair = new Map(
    ratings.flatMap((r) => [
      [keyOf(r.a, r.b), r],
      [keyOf(r.b, r.a), r],
    ]),
  );
  return (a, b) => byPair.get(keyOf(a, b));
}

export class Rater {
  #saving = Promise.resolve();

  /** For the passages `a` and `b`, which may have a `rating` already. */
  constructor(a, b, rating) {
    Object.assign(this, { a, b, rating, caption: h("span.quiet", { "aria-live": "polite" }) });
    this.buttons = LEVELS.map((level) => {
      const onclick = () => this.rate(level === this.rating?.score ? 0 : level);
      return h("button", { onclick, title: words(level), "aria-label": `${level}: ${words(level)}` }, String(level));
    });
    this.element = h(
      "div.rater",
      { role: "group", "aria-label": "Your rating" },
      this.caption,
      h("div.levels", this.buttons),
    );
    this.#show();
  }

  /** 0 takes the rating back. Quick changes of mind reach the server in their order. */
  rate(score) {
    this.#saving = this.#saving.then(() => this.#send(score)).catch(notify);
  }

  async #send(score) {
    if (!score && this.rating) await remove(`ratings/${this.rating.id}`);
    this.rating = score ? await save(this.a, this.b, score, "results") : null;
    this.#show();
  }

  #show() {
    const score = this.rating?.score;
    this.caption.textContent = score ? `You: ${words(score).toLowerCase()}` : "How alike?";
    for (const [index, button] of this.buttons.entries()) button.ariaPressed = LEVELS[index] === score;
  }
}
