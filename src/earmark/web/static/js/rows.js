// A recording or a passage as a row that can be seen, heard, judged, downloaded and searched from.

import { pathOf, url } from "./api.js";
import { fill, h } from "./dom.js";
import { Marker } from "./examples/marker.js";
import { icon } from "./icons.js";
import { playButton, player, prepare } from "./player.js";
import { Rater } from "./rater.js";
import { ratings } from "./ratings.js";
import { about, recordings } from "./recordings.js";
import { searchLink } from "./route.js";
import { naming } from "./text.js";
import { Waveform } from "./waveform.js";

const LEAST_CONTEXT_SECONDS = 1.5;
const PICTURE = { width: 640, height: 112, seconds: 150 }; // a page of whole songs would take too long to decode

const rows = new WeakMap();
export const rowOf = (element) => rows.get(element);
export const rowsOnPage = () => [...document.querySelectorAll(".row")].map(rowOf);
export const currentRow = () => rowOf(document.querySelector(".row.current"));

/** Bring the names, ratings and marks of all rows up to date. */
export const updateRows = () => rowsOnPage().forEach((row) => row.update());
recordings.addEventListener("change", updateRows);
ratings.addEventListener("change", updateRows);

// A search may give hundreds of copies, so a picture is fetched only as its row comes near the screen.
const approaching = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      approaching.unobserve(target);
      rowOf(target).draw();
    }
  },
  { rootMargin: "600px" },
);

export class Row {
  #play = playButton("Play", () => this.sound);
  #names = h("div.names");
  #trouble = h("p.warning", { hidden: true });
  download = h(
    "a.button.plain.square",
    { download: true, "aria-label": "Download", title: "Download" },
    icon("download"),
  );
  more = h(
    "a.button.plain.more",
    { "aria-label": "More like this", title: "More like this" },
    icon("search"),
    h("span", "More like this"),
  );

  /**
   * `result` names a recording and has `start` and `end`. `list` tells the row from others of the same passage.
   *
   * - `whole`: the row stands for all of the recording, in which `marks` are ranges to point out.
   * - `verdict` is what to say of it, `facts` are lines of figures, and `tools` are further controls.
   * - `against` is a sound to switch to, and with `rated` the two can be rated.
   * - With a `lesson`, it can be marked right or wrong.
   */
  constructor(result, { list, whole = false, marks, verdict, facts = [], tools, against, rated, lesson }) {
    const { recording, start, end } = result;
    Object.assign(this, { whole, marks: marks ?? (whole ? null : [result]) });
    this.wave = new Waveform({ recording }, marks ? null : { ...PICTURE, focus: { start, end } });
    this.wave.surface.addEventListener("click", (event) => player.play(this.sound, this.wave.timeAt(event)));
    this.sound = { recording, start, end, side: "result", show: (seconds) => this.wave.show(seconds) };
    if (against) this.sound.other = { ...against, other: this.sound };
    this.rater = rated && new Rater(this.sound);
    this.marker = lesson && new Marker(lesson, this.sound);
    this.download.href = url(`${pathOf(this.sound)}/download`, whole ? {} : { start, end });
    const lines = facts.filter(Boolean).map((fact) => h("p", fact));
    this.element = h(
      "li.row",
      { tabindex: -1, "data-key": `${list} ${recording} ${start}` },
      this.#play,
      this.#names,
      h("div.verdict", verdict),
      this.wave.element,
      h("div.facts.figures", lines, this.#trouble),
      h("div.tools", this.marker?.element, tools, h("span.links", this.download, this.more), this.rater?.element),
    );
    this.element.addEventListener("focusin", () => this.#makeCurrent());
    rows.set(this.element, this);
    approaching.observe(this.element);
    this.#name(result);
    this.update();
  }

  draw() {
    const { start, end } = this.sound;
    const context = Math.max(end - start, LEAST_CONTEXT_SECONDS);
    this.wave.mark(this.marks);
    if (this.whole) this.wave.draw();
    else this.wave.draw(Math.max(start - context, 0), end + context);
    prepare(this.sound, this.element);
  }

  focus() {
    this.element.focus({ preventScroll: true });
  }

  /** A row that cannot reach the server stays as it is. */
  async update() {
    const now = await about(this.sound.recording).catch(() => null);
    if (now === null) return;
    if (now) this.#name(now);
    this.element.classList.toggle("absent", !now?.present);
    this.#trouble.textContent = now ? "The file is missing, or has changed" : "No longer in the library";
    this.#trouble.hidden = Boolean(now?.present);
    this.download.hidden = !now?.present;
    this.rater?.show();
    this.marker?.show();
  }

  #name(recording) {
    const { title, detail, whole: path } = naming(recording);
    const { start, end } = this.whole ? {} : this.sound;
    Object.assign(this.sound, { title, digest: recording.digest });
    this.#play.ariaLabel = `Play ${title}`;
    this.#names.title = path;
    fill(this.#names, h("h3.title", h("bdi", title)), h("p.quiet", h("bdi", detail)));
    this.more.href = searchLink({ ...recording, start, end });
  }

  #makeCurrent() {
    currentRow()?.element.classList.remove("current");
    this.element.classList.add("current");
  }
}

/** List items under a heading that says how many there are in all. `further` are buttons for more. */
export function group(title, total, note, items, ...further) {
  const heading = h("header", h("h2", title, total && h("span.number", String(total))), h("p.quiet", note));
  const list = items.length > 0 && h("ol.rows", items);
  return h("section.group", { "aria-label": title }, heading, list, h("div.actions", further));
}
