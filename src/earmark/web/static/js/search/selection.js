// Choosing a part of a waveform: drag across it, drag an edge, or move an edge with the arrow keys.

import { clamp, h } from "../dom.js";
import { clock } from "../text.js";

export const SHORTEST_SECONDS = 0.05;
const DRAG_PIXELS = 4; // less than this is a click
const WIDEST_REACH = 4;
const SETTLE_MS = 500; // an edge that is moved by keys is searched for once it rests

export class Selection {
  #range = null;
  #settling = 0;

  /** `moved(range)` follows every movement, `chosen(range)` comes at its end, and `clicked(seconds)` is for a click. */
  constructor(wave, { moved, chosen, clicked }) {
    Object.assign(this, { wave, moved, chosen, clicked });
    this.edges = ["start", "end"].map((edge) => {
      const attributes = {
        role: "slider",
        tabindex: 0,
        "aria-label": `${edge} of the part`,
        "data-edge": edge,
        "data-key": edge,
      };
      return h(`span.edge.${edge}`, { ...attributes, onkeydown: (event) => this.#nudge(edge, event) });
    });
    wave.element.classList.add("selectable");
    wave.surface.append(...this.edges);
    wave.surface.addEventListener("pointerdown", (event) => event.button === 0 && this.#drag(event));
  }

  /** Show `{start, end}`, or with null no selection. */
  set(range) {
    this.#range = range;
    this.wave.mark(range && [range]);
    for (const handle of this.edges) {
      const seconds = this.#bounds()[handle.dataset.edge];
      Object.assign(handle, { ariaValueNow: seconds, ariaValueText: clock(seconds), ariaValueMax: this.wave.seconds });
    }
    this.moved(range);
  }

  #bounds() {
    return this.#range ?? { start: this.wave.start, end: this.wave.end };
  }

  #drag(down) {
    const { surface } = this.wave;
    const [before, finished] = [this.#range, new AbortController()];
    const held = { start: "end", end: "start" }[down.target.dataset.edge];
    const anchor = held ? this.#bounds()[held] : this.wave.timeAt(down);
    const on = (type, listener) => surface.addEventListener(type, listener, { signal: finished.signal });
    let dragged = false;
    surface.setPointerCapture(down.pointerId);
    on("pointermove", (event) => {
      dragged ||= Math.abs(event.clientX - down.clientX) >= DRAG_PIXELS;
      const now = this.wave.timeAt(event);
      if (dragged) this.set({ start: Math.min(anchor, now), end: Math.max(anchor, now) });
    });
    on("pointerup", () => {
      finished.abort();
      if (!dragged) this.clicked(this.wave.timeAt(down));
      else if (this.#range.end - this.#range.start < SHORTEST_SECONDS) this.set(before);
      else this.chosen(this.#range);
    });
    on("pointercancel", () => {
      finished.abort();
      this.set(before);
    });
  }

  #nudge(edge, event) {
    const direction = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!direction) return;
    event.preventDefault();
    const range = { ...this.#bounds() };
    // However much is in view, a step stays in proportion to the part.
    const reach = Math.min(this.wave.end - this.wave.start, WIDEST_REACH * (range.end - range.start));
    const step = direction * reach * (event.shiftKey ? 0.1 : 0.01);
    const room =
      edge === "start" ? [0, range.end - SHORTEST_SECONDS] : [range.start + SHORTEST_SECONDS, this.wave.seconds];
    range[edge] = clamp(range[edge] + step, ...room);
    this.set(range);
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => this.wave.element.isConnected && this.chosen(range), SETTLE_MS);
  }
}
