// A stretch of a source, drawn as a waveform and a spectrogram, with some ranges marked and a playhead.

import { get, pathOf } from "./api.js";
import { clamp, drawing, fill, h } from "./dom.js";
import { frequencies, spectrogram } from "./spectrogram.js";
import { latest } from "./tasks.js";
import { clock } from "./text.js";

const POINTS = 700;
const CURVE = 0.7; // lifts quiet parts enough to be seen, without the flatness of decibels
const HAIRLINE = 0.012; // silence is still a line

export class Waveform {
  #shapes = h("div.shapes");
  #spectrum = h("div.spectrum");
  #boxes = h("div.boxes");
  #playhead = h("i.playhead", { hidden: true });
  #axis = h("div.axis", { "aria-hidden": "true" });
  #latest = latest();
  #marked = null;
  surface = h("div.surface", this.#spectrum, this.#shapes, this.#boxes, this.#playhead);
  element = h("div.waveform", this.surface, this.#axis);
  /** The seconds that are in view, and the length of the whole source. Known once it is drawn. */
  start = 0;
  end = 0;
  seconds = 0;

  /** `picture` has the options of `spectrogram`, the most `seconds` that it spans, and whether it is `labelled`. */
  constructor(source, picture) {
    Object.assign(this, { source, picture });
  }

  async draw(start, end) {
    const signal = this.#latest();
    try {
      const wave = await get(`${pathOf(this.source)}/waveform`, { start, end, points: POINTS }, signal);
      Object.assign(this, { start: wave.start, end: wave.end, seconds: wave.seconds });
      const [box, shape] = [`0 -1 ${wave.levels.length} 2`, outline(wave.levels)];
      fill(this.#shapes, drawing("rest", box, shape), drawing("marked", box, shape));
      this.#drawSpectrum();
      this.#label();
      this.mark(this.#marked);
    } catch (error) {
      if (!signal.aborted) fill(this.#shapes, h("p.quiet", { title: error.message }, "No waveform"));
    }
  }

  /** Mark a list of `{start, end}`, or with null all of it. */
  mark(ranges) {
    this.#marked = ranges;
    const shares = (ranges ?? [this]).map(({ start, end }) => [this.#share(start), this.#share(end)]);
    shares.sort(([a], [b]) => a - b);
    const stops = shares.map((edges) => edges.map((share) => `${share * 100}%`));
    const mask = (outside) =>
      `linear-gradient(90deg, ${stops.map(([from, to]) => `${outside} 0 ${from}, #000 0 ${to}`)}, ${outside} 0)`;
    const box = ([from, to]) => {
      const element = h("i.mark");
      Object.assign(element.style, { left: from, right: `calc(100% - ${to})` });
      return element;
    };
    fill(this.#boxes, ranges && stops.map(box));
    this.element.classList.toggle("whole", !ranges);
    const properties = { from: stops[0][0], to: stops[0][1], marks: mask("#0000"), dimmed: mask("#000a") };
    for (const [name, value] of Object.entries(properties)) this.element.style.setProperty(`--${name}`, value);
  }

  show(seconds) {
    this.#playhead.hidden = seconds === null || seconds < this.start || seconds > this.end;
    this.#playhead.style.left = `${this.#share(seconds) * 100}%`;
  }

  timeAt({ clientX }) {
    const box = this.surface.getBoundingClientRect();
    return this.start + clamp((clientX - box.left) / box.width, 0, 1) * (this.end - this.start);
  }

  #share(seconds) {
    return clamp((seconds - this.start) / (this.end - this.start) || 0, 0, 1);
  }

  #drawSpectrum() {
    const { source, start, end, picture } = this;
    const drawn = picture && end - start <= picture.seconds;
    fill(this.#spectrum, drawn && [spectrogram({ ...source, start, end }, picture), picture.labelled && frequencies()]);
  }

  /** The times at both ends and, when only a part is in view, a track that shows where in the whole it lies. */
  #label() {
    const shown = this.end - this.start;
    const place = h("i");
    place.style.left = `${(this.start / this.seconds) * 100}%`;
    place.style.width = `${(shown / this.seconds) * 100}%`;
    const track =
      shown < this.seconds * 0.99 && h("span.whereabouts", h("span.track", place), `of ${clock(this.seconds, 0)}`);
    const [left, right] = [this.start, this.end].map((time) =>
      h("span", clock(time, shown < 2 ? 2 : shown < 20 ? 1 : 0)),
    );
    fill(this.#axis, left, track, right);
  }
}

function outline(levels) {
  const loudest = Math.max(...levels) || 1;
  const heights = levels.map((level) => Math.max((level / loudest) ** CURVE * 0.94, HAIRLINE).toFixed(3));
  const edge = [
    [0, heights[0]],
    ...heights.map((height, index) => [index + 0.5, height]),
    [heights.length, heights.at(-1)],
  ];
  return `M${edge.map(([x, y]) => `${x} -${y}`).join(" ")} ${edge
    .reverse()
    .map(([x, y]) => `${x} ${y}`)
    .join(" ")}z`;
}
