// A view of the whole library, which follows it: the map, the duplicates and the repeats.

import { get } from "./api.js";
import { h } from "./dom.js";
import { reusing } from "./paging.js";
import { rebuild } from "./place.js";
import { failure, load, retry } from "./states.js";

export class Survey {
  #content = h("div");
  #updating = h("p.updating", { role: "status", hidden: true }, "The library has changed. Updating…");
  #fetching = false;
  #outdated = false;
  element = h("div", this.#content, this.#updating);

  /** `draw(data)` gives the content for the answer at `path`, with rows from `reuse`. The texts are those of `load`. */
  constructor(path, { doing, failed }, draw) {
    Object.assign(this, { path, doing, failed, draw });
  }

  async show(signal) {
    Object.assign(this, { signal, data: null, reuse: reusing() });
    await this.#inTurn(() => load(this.#content, this, async () => this.draw((this.data = await this.#get()))));
  }

  /** Draw the same data again, as after more of it was asked for. */
  redraw() {
    rebuild(this.#content, () => this.draw(this.data));
  }

  /** Ask again. While a large library is indexed it changes faster than it is surveyed, so requests do not pile up. */
  update({ quietly = false } = {}) {
    if (this.signal?.aborted ?? true) return;
    this.#updating.hidden &&= quietly;
    if (this.#fetching) this.#outdated = true;
    else this.#inTurn(() => this.#update(quietly));
  }

  async #update(quietly) {
    const { signal } = this;
    try {
      if (JSON.stringify(this.data) !== JSON.stringify((this.data = await this.#get()))) this.redraw();
    } catch (error) {
      if (signal.aborted || (quietly && !error.status)) return;
      this.data = null;
      const again = retry(error, () => this.show(signal));
      rebuild(this.#content, () => failure(this.failed, error, again));
    }
  }

  async #inTurn(work) {
    const { signal } = this;
    [this.#fetching, this.#outdated] = [true, false];
    await work();
    if (signal !== this.signal) return;
    this.#fetching = false;
    if (this.#outdated && !signal.aborted) this.update({ quietly: true });
    else this.#updating.hidden = true;
  }

  #get() {
    return get(this.path, {}, this.signal);
  }
}
