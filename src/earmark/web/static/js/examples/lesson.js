// The examples that go with one search. They are saved from the first mark on, so there is nothing to forget to save.

import { get } from "../api.js";
import { library } from "../library.js";
import { isSamePassage } from "../passages.js";
import { notify } from "../states.js";
import { onChangeElsewhere } from "../tabs.js";
import { inTurn, saving } from "../tasks.js";
import { addExample, createSet, judgeExample, renameSet, setPath } from "./sets.js";

/** Has the `set`, or null before the first mark, and fires "change". */
export class Lesson extends EventTarget {
  /** With no task, it waits until all changes so far are saved. */
  turn = inTurn();

  /** A new set begins with the `seed`: a `name`, and a `passage` or typed `text`. */
  constructor(set, seed, signal) {
    super();
    Object.assign(this, { set, seed });
    onChangeElsewhere("examples", () => this.reload(), signal);
  }

  /** The example that a passage is, if any. */
  find(passage) {
    return this.set?.examples.find((example) => isSamePassage(example, passage));
  }

  /** `wanted` is true for right, false for wrong, and null for neither. */
  mark(passage, wanted) {
    const task = async () => {
      const example = passage.id ? passage : this.find(passage);
      if (example) return judgeExample(this.set, example, wanted);
      return wanted === null ? this.set : addExample(await this.#begun(), passage, wanted);
    };
    return saving(this.#change(task));
  }

  rename(name) {
    return saving(this.#change(() => renameSet(this.set, name)));
  }

  /** If the set was deleted elsewhere, the next mark begins another from the seed. */
  reload() {
    const failed = (error) => (error.status === 404 && this.seed.name ? null : this.set);
    return this.#change(() => this.set && get(setPath(this.set)).catch(failed));
  }

  async #begun() {
    const { name, text, passage } = this.seed;
    this.set ??= await createSet(name, text);
    const fits = passage && passage.end - passage.start <= library.limits.clip_seconds;
    if (fits && !this.set.examples.length) this.set = await addExample(this.set, passage, true);
    return this.set;
  }

  #change(task) {
    return this.turn(async () => {
      try {
        this.set = await task();
      } catch (error) {
        notify(error);
      }
      this.dispatchEvent(new Event("change"));
    });
  }
}
