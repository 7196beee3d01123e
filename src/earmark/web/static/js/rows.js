// A recording or a passage as a row that can be heard, rated and searched from, and the keys that work on rows.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { playButton, player, prepare } from "./player.js";
import { LEVELS, Rater } from "./ratings.js";
import { go, searchLink } from "./route.js";
import { naming } from "./text.js";
import { Waveform } from "./waveform.js";

const LEAST_CONTEXT_SECONDS = 1.5;

const rows = new WeakMap();
// A search may give hundreds of copies, so a waveform is fetched only as its row comes near the screen.
const approaching = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      approaching.unobserve(target);
      rows.get(target).draw();
    }
  },
  { rootMargin: "600px" },
);

export class Row {
  /**
   * `result` names a recording and has `start` and `end`; `whole` says that they are all of it. `verdict` is what to
   * say of it, and `facts` lines of figures. With `against`, a sound, the two can be switched between and rated.
   */
  constructor(result, { whole = false, verdict, facts = [], against, ratingOf }) {
    const { recording, start, end } = result;
    const { title, detail, whole: path } = naming(result);
    Object.assign(this, { whole, wave: new Waveform({ recording }) });
    this.sound = { recording, start, end, title, side: "result", show: (seconds) => this.wave.show(seconds) };
    if (against) this.sound.other = { ...against, other: this.sound };
    this.rater = ratingOf && new Rater(against, this.sound, ratingOf(against, this.sound));
    this.link = searchLink(whole ? { recording } : this.sound);
    this.wave.surface.addEventListener("click", (event) => player.play(this.sound, this.wave.timeAt(event)));
    this.element = h(
      "li.row",
      { tabindex: -1, onfocusin: () => this.#makeCurrent(), onclick: (event) => event.detail && this.focus() },
      playButton(`Play ${title}`, () => this.sound),
      h("div.names", { title: path }, h("h3.title", h("bdi", title)), h("p.quiet", h("bdi", detail))),
      h("div.verdict", verdict),
      this.wave.element,
      h(
        "div.facts.figures",
        facts.filter(Boolean).map((fact) => h("p", fact)),
      ),
      h(
        "div.tools",
        this.rater?.element,
        h("a.button.plain.more", { href: this.link }, icon("search"), "More like this"),
      ),
    );
    rows.set(this.element, this);
    approaching.observe(this.element);
  }

  draw() {
    const { start, end } = this.sound;
    const context = Math.max(end - start, LEAST_CONTEXT_SECONDS);
    this.wave.mark(this.whole ? null : this.sound);
    this.wave.draw(Math.max(start - context, 0), end + context);
    prepare(this.sound, this.element);
  }

  /** After a click, too, the focus goes to the row: Space then plays, and does not press the same button again. */
  focus() {
    this.element.focus({ preventScroll: true });
  }

  #makeCurrent() {
    document.querySelector(".row.current")?.classList.remove("current");
    this.element.classList.add("current");
  }
}

/** Rows under a heading that says how many there are in all. `further` is a button for more. */
export function group(title, total, note, members, further) {
  const heading = h("header", h("h2", title, total !== null && h("span.number", String(total))), h("p.quiet", note));
  const list =
    members.length > 0 &&
    h(
      "ol.rows",
      members.map((row) => row.element),
    );
  return h("section.group", { "aria-label": title }, heading, list, further && h("div.actions", further));
}

const currentRow = () => rows.get(document.querySelector(".row.current"));

function step(by) {
  const all = [...document.querySelectorAll(".row")];
  const row = rows.get(currentRow() ? all[all.indexOf(currentRow().element) + by] : all[0]);
  if (!row) return;
  row.focus();
  row.element.scrollIntoView({ block: "nearest" });
  player.play(row.sound);
}

/** The side of the current row that the player has, if it has either. */
function loaded() {
  const sound = currentRow()?.sound;
  return [sound, sound?.other].find((side) => side && side === player.sound);
}

/** `fallback` gives what Space plays when there is neither a current row nor a sound in the player. */
export function rowKeys(fallback = () => null) {
  const rate = (score) => [score, () => currentRow()?.rater?.rate(score)];
  return {
    ...Object.fromEntries([0, ...LEVELS].map(rate)),
    j: () => step(1),
    k: () => step(-1),
    arrowdown: () => step(1),
    arrowup: () => step(-1),
    m: () => currentRow() && go(currentRow().link),
    s: () => (loaded() ? player.switch() : currentRow() ? player.play(currentRow().sound) : step(1)),
    " ": () =>
      player.toggle(player.playing ? player.sound : (loaded() ?? currentRow()?.sound ?? player.sound ?? fallback())),
  };
}
