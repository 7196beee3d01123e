// The card of the clip that is searched for: its waveform, the chosen part, and zoom.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { playButton, player } from "./player.js";
import { go, searchLink } from "./route.js";
import { SHORTEST_SECONDS, Selection } from "./selection.js";
import { notify } from "./states.js";
import { clock, dotted, duration, naming, parseClock } from "./text.js";
import { Waveform } from "./waveform.js";

const TOO_THIN = 0.02; // a part that takes less of the view than this is zoomed in on

export class ClipCard {
  /** `about` is what the server says of the recording or the upload. */
  constructor(source, about) {
    const { title, detail, whole } = naming(about);
    Object.assign(this, { source, title, seconds: about.seconds, wave: new Waveform(source) });
    this.fields = ["From", "To"].map((name) =>
      h("input.figures", { "aria-label": name, size: 9, autocomplete: "off" }),
    );
    const times = h("div.times", this.fields[0], "to", this.fields[1]);
    // Going from one field to the other starts no search: the part is only half typed.
    times.addEventListener("focusout", (event) => times.contains(event.relatedTarget) || this.#typed());
    times.addEventListener("keydown", (event) => event.key === "Enter" && this.#typed());
    this.selection = new Selection(this.wave, {
      moved: (range) => this.#showTimes(range),
      chosen: (range) => this.#choose(range),
      clicked: (seconds) => player.play(this.sound, seconds),
    });
    this.buttons = {
      zoomIn: h("button.plain", { onclick: () => this.#zoom(this.range) }, icon("plus"), "Zoom in"),
      zoomOut: h("button.plain", { onclick: () => this.#zoom(null) }, icon("minus"), "Zoom out"),
      whole: h("button.plain", { onclick: () => this.#choose(null) }, icon("close"), "Use all of it"),
    };
    this.hint = h("p.quiet", "Drag across the waveform to search for just that part.");
    const names = h(
      "div.names",
      { title: whole },
      h("h1.title", h("bdi", title)),
      h("p.quiet", dotted(detail, duration(this.seconds))),
    );
    this.element = h(
      "section.card.clip",
      { "aria-label": "Your clip" },
      h(
        "header",
        playButton("Play the clip", () => this.sound),
        names,
        h("span.tag", "Your clip"),
      ),
      this.wave.element,
      h("footer", times, this.hint, h("div.actions", Object.values(this.buttons))),
    );
  }

  /** Show `{start, end}` as the part that is searched for, or with null all of the clip. */
  async select(range) {
    this.range = range;
    this.sound = this.passage(range?.start ?? 0, range?.end ?? this.seconds);
    const { start, end } = this.wave;
    const drawn = end > 0;
    if (!range) return this.#zoom(null);
    const thin = range.end - range.start < TOO_THIN * (drawn ? end - start : this.seconds);
    if (thin) return this.#zoom(range);
    if (!drawn || range.start < start || range.end > end) return this.#zoom(null);
    return this.#update();
  }

  /** A part of the clip as a sound for the player. */
  passage(start, end) {
    return { ...this.source, start, end, title: this.title, side: "clip", show: (seconds) => this.wave.show(seconds) };
  }

  async #zoom(range) {
    const margin = range && range.end - range.start;
    await (range ? this.wave.draw(Math.max(range.start - margin, 0), range.end + margin) : this.wave.draw());
    this.#update();
  }

  #update() {
    const shown = this.wave.end - this.wave.start;
    this.selection.set(this.range);
    this.hint.hidden = Boolean(this.range);
    this.buttons.whole.hidden = !this.range;
    this.buttons.zoomIn.hidden = !this.range || this.range.end - this.range.start > 0.3 * shown;
    this.buttons.zoomOut.hidden = shown > 0.99 * this.seconds;
  }

  #showTimes(range) {
    const times = [range?.start ?? 0, range?.end ?? this.seconds].map((seconds) => clock(seconds));
    for (const [index, field] of this.fields.entries()) field.value = field.defaultValue = times[index];
  }

  #typed() {
    const [newStart, newEnd] = this.fields.map((field) => field.value !== field.defaultValue);
    if (!newStart && !newEnd) return;
    let [start, end] = this.fields.map((field) => parseClock(field.value));
    if (start >= end && !newEnd) end = start + this.sound.end - this.sound.start; // the part moves
    end = Math.min(end, this.seconds);
    if (end - start >= SHORTEST_SECONDS) return this.#choose({ start, end });
    this.#showTimes(this.range);
    notify(new Error(`Type two times such as 1:23.5, the earlier first. This clip ends at ${clock(this.seconds)}.`));
  }

  #choose(range) {
    go(searchLink({ ...this.source, ...range }));
  }
}
