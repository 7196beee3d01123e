// All that a search has found, with the best first.
//
// The *subject* is a clip, examples or a text. It has the `query` for the server, a `label`, and `against(match)`,
// which gives the sound to compare a match with.

import { url, withBody } from "../api.js";
import { h } from "../dom.js";
import { lessonBar } from "../examples/bar.js";
import { exportMenu } from "../examples/tables.js";
import { moreButton, reusing, shown } from "../paging.js";
import { rebuild } from "../place.js";
import { about } from "../recordings.js";
import { group, updateRows } from "../rows.js";
import { failure, load, notify, retry, state } from "../states.js";
import { latest } from "../tasks.js";
import { asName } from "../text.js";
import { GROWTH, MOST_RESULTS, passing, weaker } from "./findings.js";
import { byRecording, matchRow } from "./matches.js";
import { areComparable, nearest, neighbourRow, neighboursGroup } from "./neighbours.js";

const WEAK_PAGE = 10;

export class Answers {
  #reuse = reusing();
  #latest = latest();
  element = h("div.answers");

  constructor(subject, lesson, signal) {
    Object.assign(this, { subject, lesson, signal });
    const exporting = exportMenu("Export results", (format) => this.#table(format));
    [this.bar, this.lists] = [lessonBar(lesson, exporting), h("div.lists")];
    lesson.addEventListener("change", updateRows);
  }

  show() {
    const doing = this.subject.query.say
      ? "Speaking the words, and listening through the library… A voice is downloaded at its first use."
      : "Listening through the library…";
    return load(this.element, { doing, failed: "The search failed", signal: this.signal }, async () => {
      await this.#fetch(this.signal);
      this.lists.replaceChildren(...this.#lists().filter(Boolean));
      return [this.bar, this.lists];
    });
  }

  async #fetch(signal) {
    const { query, isClip } = this.subject;
    const [matches, neighbours] = await Promise.all([
      passing(query, signal, shown("results", null) ?? undefined),
      isClip || (query.describe && !query.like) ? nearest(this.subject, signal).catch((error) => error) : [],
    ]);
    const wanted = shown("weaker results", matches.found.length ? 0 : WEAK_PAGE);
    const weak = wanted ? await weaker(query, matches.found.length, wanted, signal) : null;
    signal.throwIfAborted();
    Object.assign(this, { matches, neighbours, weak, wanted });
  }

  /** The rows stay while more are fetched. */
  #fetchMore = async () => {
    const signal = AbortSignal.any([this.signal, this.#latest()]);
    this.lists.ariaBusy = "true";
    await this.#fetch(signal).then(this.#draw, (error) => signal.aborted || notify(error));
    if (!signal.aborted) this.lists.ariaBusy = null;
  };

  #draw = () => rebuild(this.lists, () => this.#lists());

  #lists() {
    const { matches, weak, subject } = this;
    const [neighbours, weaker] = [this.#neighbours(), this.#weaker()];
    if (matches.found.length) return [...this.#passing(), weaker, neighbours];
    if (!neighbours && !weak.found.length) {
      return [h("section.card", state("Nothing was found", "Try another part or other examples, or index more."))];
    }
    const note = h("p.verdict-line", { role: "status" }, "Nothing scores as similar. These come nearest.");
    const wholesFirst = subject.isClip && Array.isArray(this.neighbours) && areComparable(this.neighbours, subject);
    return wholesFirst ? [note, neighbours, weaker] : [note, weaker, neighbours];
  }

  #passing() {
    const { found, more, top } = this.matches;
    const { true: copies, false: passages } = Object.groupBy(found, (match) => match.same);
    const deeper = Math.min(top * GROWTH, MOST_RESULTS);
    const lookOn = more && deeper > top && moreButton("results", "Look for more", deeper, this.#fetchMore);
    const like = this.subject.isClip ? "Other sounds that are like it" : "Sounds that fit";
    const note = this.subject.isClip && !copies ? `${like}. No copy was found.` : like;
    return [
      copies && this.#group("Copies", "The same recorded sound", copies, !passages && lookOn),
      passages && this.#group("Similar passages", note, passages, lookOn),
    ];
  }

  #weaker() {
    const { matches, weak, wanted } = this;
    const button = (label) => moreButton("weaker results", label, wanted * 2 || WEAK_PAGE, this.#fetchMore);
    if (!weak) return !matches.more && h("div.actions", button("Show weaker matches"));
    if (!weak.found.length) return matches.found.length > 0 && h("p.verdict-line", "There are no weaker matches.");
    const note = "Under the threshold, so judge them by ear";
    return this.#group("Weaker matches", note, weak.found, weak.more && button("Look for more"));
  }

  #neighbours() {
    const { neighbours, subject, lesson } = this;
    if (neighbours instanceof Error) {
      return failure("No neighbours could be found", neighbours, retry(neighbours, this.#fetchMore));
    }
    const rowOf = (one) => this.#reuse(one, () => neighbourRow(one, subject, lesson));
    return neighboursGroup(neighbours, rowOf, this.#fetchMore);
  }

  /** `lookOn` is a button that asks the server for more, and is offered once all that it gave has been shown. */
  #group(title, note, matches, lookOn) {
    const rowOf = (match) => this.#reuse(match, () => matchRow(match, this.subject, this.lesson));
    const { items, further } = byRecording(title, matches, rowOf, this.#draw);
    return group(title, `${matches.length}${lookOn ? "+" : ""}`, note, items, further || lookOn);
  }

  /** Every match that passes, not just those fetched so far, and the weaker ones that were asked for. */
  async #table(format) {
    const { subject, lesson, matches, weak, signal } = this;
    const { found } = matches.more ? await passing(subject.query, signal, MOST_RESULTS) : matches;
    await lesson.turn();
    const result = async ({ recording, start, end, score }) => {
      const now = await about(recording);
      return now && { recording, start, end, score, wanted: lesson.find({ digest: now.digest, start, end })?.wanted };
    };
    const results = (await Promise.all([...found, ...(weak?.found ?? [])].map(result))).filter(Boolean);
    const label = asName(lesson.set?.name ?? subject.label, 300) || "clip";
    return [url("tables", { format }), withBody("POST", { label, results })];
  }
}
