// Groups of recordings that hold the same recorded sound, to be compared by ear.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { givenRatings } from "../ratings.js";
import { Row, group, rowKeys } from "../rows.js";
import { action, load, state } from "../states.js";
import { count, dotted, duration, foldersApart, span } from "../text.js";

const PAGE = 25;
const RELATIONS = { copy: "Whole copy", contained: "A part of the first", overlaps: "Overlaps the first" };

const list = h("div.groups");
const advice = "The same sound in several files, whatever their format, level or trim. Nothing is deleted.";

export default {
  title: "Duplicates",
  element: h("div.page", h("header", h("h1", "Duplicates"), h("p", advice)), list),
  keys: rowKeys(),
  enter(signal) {
    const doing =
      "Comparing all recordings. A large library takes some minutes: you can search meanwhile, and come back.";
    load(list, { doing, failed: "The duplicates cannot be listed", signal }, async () => {
      const groups = await get("duplicates", {}, signal);
      if (groups.length) return pageOf(groups, 0, await givenRatings(signal));
      const further = "To find where a jingle or a phrase recurs, search for it.";
      return h("section.card", state("No duplicates", further, h("a.button", { href: "#search" }, "Search")));
    });
  },
};

function pageOf(groups, first, ratingOf) {
  const next = first + PAGE;
  const more = h("div.actions");
  const showMore = () => more.replaceWith(...pageOf(groups, next, ratingOf));
  if (next < groups.length) fill(more, action(`Show more of the ${count(groups.length, "group")}`, showMore));
  return [
    ...groups.slice(first, next).map(({ members }, index) => copiesGroup(members, first + index + 1, ratingOf)),
    more,
  ];
}

function copiesGroup(members, number, ratingOf) {
  const folders = foldersApart(members); // copies often have one name, in folders of one name
  const [first, ...others] = members.map((member, index) => ({ ...member, folder: folders[index].join("/") }));
  const verdict = h("strong", `Keep: it ${first.reason}`);
  const lead = new Row({ ...first, start: 0, end: first.seconds }, { whole: true, verdict, facts: [quality(first)] });
  lead.element.classList.add("lead");
  lead.sound.side = "clip";
  const rows = others.map((other) => {
    const { start, end, first_start, first_end } = other.shared.toSorted(
      (a, b) => b.end - b.start - (a.end - a.start),
    )[0];
    const against = { ...lead.sound, start: first_start, end: first_end, label: "First" };
    const places = other.shared.map((range) => `In the first: ${span(range.first_start, range.first_end)}`);
    const why = dotted(other.safe_to_delete && "Safe to delete", other.reason);
    const facts = [quality(other), ...(why ? [why] : []), ...(other.relation === "copy" ? [] : places)];
    const row = new Row(
      { ...other, start, end },
      { verdict: h("strong", RELATIONS[other.relation]), facts, against, ratingOf },
    );
    row.sound.label = "Copy";
    return row;
  });
  return group(`Group ${number}`, null, count(members.length, "file"), [lead, ...rows]);
}

function quality({ codec, format, bit_rate, seconds }) {
  const kind = codec.startsWith("pcm") ? format : codec; // "wav" says more than "pcm_s16le", and "aac" more than "mov"
  return dotted(kind.toUpperCase(), bit_rate && `${Math.round(bit_rate / 1000)} kb/s`, duration(seconds));
}
