// The card of a set of examples that is searched for: its name, and each example to be heard or taken out.

import { url } from "../api.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { library } from "../library.js";
import { reusing } from "../paging.js";
import { place, redraw } from "../place.js";
import { playButton } from "../player.js";
import { go } from "../route.js";
import { chooseFiles, uploadEach } from "../search/uploads.js";
import { spectrogram } from "../spectrogram.js";
import { action, inform, notify } from "../states.js";
import { asName, clock, naming } from "../text.js";
import { roundNumber } from "./bar.js";
import { deleteSet, setPath } from "./sets.js";
import { exportMenu } from "./tables.js";

const THUMBNAIL = { width: 240, height: 80 };

const titleOf = (example) => naming({ name: example.name }).title;
const soundOf = (example) => ({ ...example, title: titleOf(example), side: "clip", label: "Example" });

export class ExamplesCard {
  #name = h("input.title", { "aria-label": "Name of these examples", maxlength: 80, onchange: () => this.#rename() });
  #strips = [true, false].map(() => h("ul.strip"));
  #reuse = reusing();

  constructor(lesson) {
    this.lesson = lesson;
    const { say, describe } = lesson.set;
    const [right, wrong] = this.#strips;
    const table = (format) => lesson.turn(() => [url(`${setPath(lesson.set)}/table`, { format })]);
    this.element = h(
      "section.card.subject.examples",
      { "aria-label": "Your examples" },
      h("header", h("h1", this.#name), h("span.tag", `Round ${roundNumber()}`)),
      (say ?? describe) && h("p.quiet", "Together with “", h("bdi", say ?? describe), "”"),
      h("section", { "aria-label": "Right" }, h("h2", "Right"), right),
      h("section", { "aria-label": "Wrong" }, h("h2", "Wrong"), wrong),
      h(
        "footer.actions",
        h("button.plain", { onclick: () => chooseFiles((files) => this.#add(files)) }, icon("plus"), "Add files"),
        exportMenu("Export examples", table),
        h("button.plain", { onclick: () => this.#delete() }, icon("close"), "Delete"),
      ),
    );
    lesson.addEventListener("change", () => this.#show());
    this.#show();
    // A round keeps the examples that it began with, so that Back shows it as it was.
    if (place.round?.revision !== library.revision) place.round = { revision: library.revision, set: lesson.set };
    this.round = place.round.set;
    const first = this.round.examples.find(({ wanted }) => wanted);
    this.sound = first && soundOf(first);
  }

  get title() {
    return `${this.lesson.set.name}, round ${roundNumber()}`;
  }

  get label() {
    return this.lesson.set.name;
  }

  /** Null if there is nothing to search for. */
  get query() {
    const { examples, say, voice, describe } = this.round;
    const id = ({ recording, clip, start, end }) => (clip ? `clip:${clip}` : `recording:${recording}@${start}-${end}`);
    const [like, unlike] = [true, false].map((side) => examples.filter(({ wanted }) => wanted === side).map(id));
    return like.length || say || describe ? { like, unlike, say, voice, describe } : null;
  }

  /** What a result is switched with. */
  against() {
    return this.sound;
  }

  #show() {
    const { name, examples } = this.lesson.set;
    if (document.activeElement !== this.#name) this.#name.value = name;
    for (const [index, strip] of this.#strips.entries()) {
      const chosen = examples.filter(({ wanted }) => wanted === (index === 0)).reverse();
      redraw(
        strip,
        chosen.map((example) => this.#reuse(example, () => this.#chip(example))),
      );
    }
  }

  #chip(example) {
    const sound = soundOf(example);
    const takeOut = async () => {
      await this.lesson.mark(example, null);
      const undo = action("Undo", () => this.lesson.mark(example, example.wanted));
      if (!this.lesson.find(example)) inform(`${sound.title} was taken out.`, undo);
    };
    return h(
      "li.chip",
      { "data-key": example.id, title: naming({ name: example.name }).whole },
      h("div.thumbnail", spectrogram(example, THUMBNAIL)),
      playButton(`Play ${sound.title}`, () => sound),
      h("button.plain.square", { "aria-label": `Take out ${sound.title}`, onclick: takeOut }, icon("close")),
      h("p.quiet", h("bdi", sound.title), example.start > 0 && h("span.figures", clock(example.start, 0))),
    );
  }

  #rename() {
    this.#name.value = asName(this.#name.value) || this.lesson.set.name;
    this.lesson.rename(this.#name.value);
  }

  async #add(files) {
    for await (const passage of uploadEach(files)) await this.lesson.mark(passage, true);
  }

  #delete() {
    if (!confirm(`Delete the examples “${this.label}”? No recording is touched.`)) return;
    deleteSet(this.lesson.set).then(() => go("#search"), notify);
  }
}
