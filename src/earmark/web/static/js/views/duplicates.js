// Groups of recordings that hold the same recorded sound: which to keep, where the others are, and what they share.

import { h } from "../dom.js";
import { icon } from "../icons.js";
import { command } from "../library.js";
import { PAGE, moreButton, shown } from "../paging.js";
import { player } from "../player.js";
import { rowKeys } from "../row-keys.js";
import { Row, group } from "../rows.js";
import { inform, notify, state } from "../states.js";
import { Survey } from "../survey.js";
import { bytes, capital, clock, count, dotted, duration, naming } from "../text.js";
import { Waveform } from "../waveform.js";

const RELATIONS = { copy: "Whole copy", contained: "A part of the first", overlaps: "Overlaps the first" };
const FIRST_FILES = 6;
const waiting = {
  doing: "Comparing all recordings. A large library takes some minutes: you can search meanwhile, and come back.",
  failed: "The duplicates cannot be listed",
};
const survey = new Survey("duplicates", waiting, listing);
const advice = "The same sound in several files, whatever their format, level or trim. This page deletes nothing.";

// What is safe to delete depends on the files that are there now, and the user may have been deleting some.
addEventListener("focus", () => survey.update({ quietly: true }));

export default {
  title: "Duplicates",
  element: h("div.page.duplicates", h("header", h("h1", "Duplicates"), h("p", advice)), survey.element),
  keys: rowKeys(),
  show: (_, signal) => survey.show(signal),
  libraryChanged: () => survey.update(),
};

function listing(groups) {
  if (!groups.length) {
    const further = "A jingle or an advert that recurs inside recordings is listed under Repeats.";
    return h("section.card", state("No duplicates", further, h("a.button", { href: "#repeats" }, "Repeats")));
  }
  const some = groups.slice(0, shown("groups"));
  const label = `Show more of the ${count(groups.length, "group")}`;
  const more = some.length < groups.length && moreButton("groups", label, some.length + PAGE, () => survey.redraw());
  return h("div.lists", savings(groups), some.map(versions), h("div.actions", more));
}

function savings(groups) {
  const safe = groups.flatMap(({ members }) => members.filter((member) => member.safe_to_delete));
  if (!safe.length) return h("p.verdict-line", "No file is safe to delete without listening to it first.");
  const size = bytes(safe.reduce((sum, member) => sum + member.size, 0));
  const lines = `${command("duplicates --safe-to-delete")} | xargs -0 -r rm --\n${command("index")}`;
  return h(
    "details.card.savings",
    h("summary", h("strong", `${count(safe.length, "file")} can safely be deleted`), `, which frees ${size}`),
    h("p.quiet", "The first line checks them again and deletes them for good. The second updates the library."),
    h("pre", lines),
    h("div.actions", copyButton("Copy the commands", lines)),
  );
}

function versions({ members, certain }, index) {
  const [first] = members;
  const list = `group ${first.recording}`;
  const lead = survey.reuse(first, () => firstRow(first));
  const others = members.slice(1, shown(list, FIRST_FILES));
  const rows = [lead, ...others.map((other) => survey.reuse([first, other], () => otherRow(other, lead)))].map(
    (row) => row.element,
  );
  const left = members.length - rows.length;
  const more = left > 0 && moreButton(list, `Show more files (${left})`, rows.length + PAGE, () => survey.redraw());
  const note = dotted(count(members.length, "file"), !certain && "the sound does not tell which is best");
  return group(`Group ${index + 1}`, null, note, [...rows, more && h("li.fold", more)]);
}

/** `range` is what it plays, and `marks` are drawn. */
function memberRow(member, range, verdict, reason, options) {
  return new Row(
    { ...member, ...range },
    {
      whole: true,
      verdict: [h("strong", verdict), reason && h("span.quiet", capital(reason))],
      facts: [h("bdi.path", breakable(naming(member).whole)), quality(member)],
      tools: copyButton("Copy path", member.path),
      ...options,
    },
  );
}

function firstRow(first) {
  const all = { start: 0, end: first.seconds };
  const row = memberRow(first, all, "Keep", first.reason && `it ${first.reason}`, { list: "first", marks: [all] });
  row.element.classList.add("lead");
  row.sound.side = "clip";
  return row;
}

function otherRow(other, lead) {
  const [longest] = other.shared.toSorted((a, b) => b.end - b.start - (a.end - a.start));
  const against = { ...lead.sound, ...inFirst(longest), label: "First" };
  const verdict = other.safe_to_delete ? "Safe to delete" : RELATIONS[other.relation];
  const options = { list: `like ${lead.sound.recording}`, marks: other.shared, against };
  const row = memberRow(other, longest, verdict, other.reason, options);
  row.sound.label = "Copy";
  row.element.classList.toggle("safe", other.safe_to_delete);
  if (other.relation !== "copy") row.element.append(sharedParts(other, lead));
  return row;
}

const breakable = (path) => path.split(/(?<=[\\/])/).map((step) => [step, h("wbr")]);
const inFirst = ({ first_start, first_end }) => ({ start: first_start, end: first_end });

/** Where in the first recording each shared range lies, drawn and in figures. */
function sharedParts({ shared }, lead) {
  const wave = new Waveform({ recording: lead.sound.recording });
  const play = (seconds) => player.play({ ...lead.sound, show: (now) => wave.show(now) }, seconds);
  wave.mark(shared.map(inFirst));
  wave.draw();
  wave.surface.addEventListener("click", (event) => play(wave.timeAt(event)));
  const times = ({ start, end }) => `${clock(start, 0)} – ${clock(end, 0)}`;
  const line = (range) => h("p.quiet", `${times(range)} is at ${times(inFirst(range))} in the first`);
  return h("div.shared", h("div.figures", shared.map(line)), wave.element);
}

function quality({ codec, format, bit_rate, seconds, size }) {
  const kind = codec.startsWith("pcm") ? format : codec; // "wav" says more than "pcm_s16le", and "aac" more than "mov"
  return dotted(kind.toUpperCase(), bit_rate && `${Math.round(bit_rate / 1000)} kb/s`, duration(seconds), bytes(size));
}

/** Browsers give a page the clipboard only on localhost or over HTTPS. Elsewhere one click selects the text. */
function copyButton(label, text) {
  const onclick = () => navigator.clipboard.writeText(text).then(() => inform("Copied."), notify);
  return navigator.clipboard && h("button.plain", { onclick }, icon("copy"), label);
}
