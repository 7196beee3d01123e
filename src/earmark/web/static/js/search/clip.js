// The card of the clip that is searched for: its pictures, the chosen part, and zoom.

import { fill, h } from "../dom.js";
import { addMenu } from "../examples/shelf.js";
import { icon } from "../icons.js";
import { library } from "../library.js";
import { place } from "../place.js";
import { playButton, player } from "../player.js";
import { go, searchLink } from "../route.js";
import { notify } from "../states.js";
import { clock, dotted, duration, naming, parseClock, span } from "../text.js";
import { Waveform } from "../waveform.js";
import { SHORTEST_SECONDS, Selection } from "./selection.js";

const TOO_THIN = 0.02; // a part that takes less of the view than this is zoomed in on
const PICTURE = { width: 1600, height: 240, labelled: true };

export class ClipCard {
  isClip = true;
  #names = h("div.names");
  #hint = h("p.quiet");
  #fields = ["From", "To"].map((name) => h("input.figures", { "aria-label": name, size: 9, autocomplete: "off" }));
  #buttons = {
    zoomIn: h("button.plain", { onclick: () => this.#zoom(this.#around(this.range)) }, icon("plus"), "Zoom in"),
    zoomOut: h("button.plain", { onclick: () => this.#zoom({}) }, icon("minus"), "Zoom out"),
    whole: h("button.plain", { onclick: () => this.#choose(null) }, icon("close"), "Use all of it"),
  };

  /** `clip` is a source, with what the server says of it. */
  constructor(clip) {
    const source = clip.clip ? { clip: clip.clip } : { recording: clip.recording };
    const wave = new Waveform(source, { ...PICTURE, seconds: library.spectrogram.seconds });
    Object.assign(this, { source, wave, seconds: clip.seconds });
    const times = h("div.times", this.#fields[0], "to", this.#fields[1]);
    // Going from one field to the other starts no search: the part is only half typed. Enter leaves the fields.
    times.addEventListener("focusout", (event) => times.contains(event.relatedTarget) || this.#typed());
    this.selection = new Selection(wave, {
      moved: (range) => this.#showTimes(range),
      chosen: (range) => this.#choose(range),
      clicked: (seconds) => player.play(this.sound, seconds),
    });
    const play = playButton("Play the clip", () => this.sound);
    const adding = addMenu(() => this.seed);
    this.element = h(
      "section.card.subject.clip",
      { "aria-label": "Your clip" },
      h("header", play, this.#names, h("span.tag", "Your clip")),
      wave.element,
      h("footer", times, this.#hint, h("div.actions", Object.values(this.#buttons), adding)),
    );
  }

  /** Show what the server now says of it. */
  name(clip) {
    const { title, detail, whole } = naming(clip);
    Object.assign(this, { clip, label: title });
    this.#names.title = whole;
    fill(this.#names, h("h1.title", h("bdi", title)), h("p.quiet", h("bdi", dotted(detail, duration(clip.seconds)))));
  }

  get title() {
    return dotted(this.label, this.range && span(this.range.start, this.range.end));
  }

  get query() {
    return { ...this.source, ...this.range };
  }

  /** What a set of examples begins with. */
  get seed() {
    return { name: this.label.replace(/\.\w{2,4}$/, ""), passage: this.sound };
  }

  /** The part of the clip that a match is like. */
  against(match) {
    return this.#passage(match.query_start, match.query_end);
  }

  /** Show `{start, end}` as the part that is searched for, or with null all of the clip. */
  select(range) {
    this.range = range;
    this.sound = this.#passage(range?.start ?? 0, range?.end ?? this.seconds);
    this.#showTimes(range);
    return this.#zoom(place.view ?? this.#viewOf(range));
  }

  /** The present view if the part can be seen and handled in it; else one of the same width; else a closer one. */
  #viewOf(range) {
    if (!range) return {};
    const { start, end } = this.wave.end ? this.wave : { start: 0, end: this.seconds };
    const [width, length] = [end - start, range.end - range.start];
    if (length < TOO_THIN * width || length > width) return this.#around(range);
    return range.start >= start && range.end <= end ? { start, end } : this.#around(range, (width - length) / 2);
  }

  #around({ start, end }, margin = end - start) {
    return { start: Math.max(start - margin, 0), end: end + margin };
  }

  #passage(start, end) {
    const show = (seconds) => this.wave.show(seconds);
    return { ...this.source, digest: this.clip.digest, start, end, title: this.label, side: "clip", show };
  }

  async #zoom(view) {
    place.view = view;
    if (view.start !== this.wave.start || view.end !== this.wave.end) await this.wave.draw(view.start, view.end);
    const [shown, { zoomIn, zoomOut, whole }] = [this.wave.end - this.wave.start, this.#buttons];
    const unseen = shown > library.spectrogram.seconds;
    this.selection.set(this.range);
    this.#hint.textContent = unseen ? "Choose a part and zoom in for its spectrogram." : "Drag to search for a part.";
    this.#hint.hidden = Boolean(this.range) && !unseen;
    whole.hidden = !this.range;
    zoomIn.hidden = !this.range || this.range.end - this.range.start > 0.3 * shown;
    zoomOut.hidden = shown > 0.99 * this.seconds;
  }

  /** A time that is being typed is left alone. */
  #showTimes(range, { force = false } = {}) {
    const times = [range?.start ?? 0, range?.end ?? this.seconds].map((seconds) => clock(seconds));
    for (const [index, field] of this.#fields.entries()) {
      if (force || field.defaultValue !== times[index]) field.value = field.defaultValue = times[index];
    }
  }

  #typed() {
    const [newStart, newEnd] = this.#fields.map((field) => field.value !== field.defaultValue);
    if (!newStart && !newEnd) return;
    let [start, end] = this.#fields.map((field) => parseClock(field.value));
    if (start >= end && !newEnd) end = start + this.sound.end - this.sound.start; // the part moves
    end = Math.min(end, this.seconds);
    const valid = end - start >= SHORTEST_SECONDS;
    this.#showTimes(valid ? { start, end } : this.range, { force: true });
    if (valid) return this.#choose({ start, end });
    notify(new Error(`Type two times such as 1:23.5, the earlier first. This clip ends at ${clock(this.seconds)}.`));
  }

  #choose(range) {
    go(searchLink({ ...this.clip, ...range }));
  }
}
