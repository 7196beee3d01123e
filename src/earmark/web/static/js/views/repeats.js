// The stretches that recur in the library, such as intros and adverts, each with its places.

import { h } from "../dom.js";
import { PAGE, moreButton, shown } from "../paging.js";
import { rowKeys } from "../row-keys.js";
import { Row, group } from "../rows.js";
import { state } from "../states.js";
import { Survey } from "../survey.js";
import { clock, count, dotted, duration, span } from "../text.js";

const FIRST_PLACES = 3;
const waiting = {
  doing: "Listening for what recurs. A large library takes some minutes: you can search meanwhile, and come back.",
  failed: "The repeats cannot be listed",
};
const survey = new Survey("repeats", waiting, listing);
const advice = "Intros, adverts and other stretches that are heard more than once, with the most airtime first.";
const redraw = () => survey.redraw();

export default {
  title: "Repeats",
  element: h("div.page", h("header", h("h1", "Repeats"), h("p", advice)), survey.element),
  keys: rowKeys(),
  show: (_, signal) => survey.show(signal),
  libraryChanged: () => survey.update(),
};

function listing(repeats) {
  if (!repeats.length) {
    return h("section.card", state("No repeats", "No stretch of two seconds or more is heard twice in this library."));
  }
  const some = repeats.slice(0, shown("repeats"));
  const label = `Show more of the ${count(repeats.length, "repeat")}`;
  const more = some.length < repeats.length && moreButton("repeats", label, some.length + PAGE, redraw);
  return h("div.lists", some.map(repeatGroup), h("div.actions", more));
}

/** The clearest place leads, and S switches between it and another. */
function repeatGroup({ seconds, airtime, places, clearest }, index) {
  const first = places[clearest];
  const list = `repeat ${first.recording} ${first.start}`;
  const lead = survey.reuse(first, () => placeRow(first, list, "Clearest"));
  lead.element.classList.add("lead");
  lead.sound.side = "clip";
  const others = places.filter((place) => place !== first).slice(0, shown(list, FIRST_PLACES) - 1);
  const rows = others.map((place) => {
    const against = { ...lead.sound, label: "Clearest" };
    return survey.reuse([first, place], () =>
      placeRow(place, list, place.complete ? "Complete" : "Only a part", against),
    );
  });
  const left = places.length - rows.length - 1;
  const more = left > 0 && h("li.fold", moreButton(list, `Show more places (${left})`, rows.length + 1 + PAGE, redraw));
  const note = dotted(`${duration(seconds)} long`, count(places.length, "place"), `${clock(airtime, 0)} in all`);
  return group(`Repeat ${index + 1}`, null, note, [...[lead, ...rows].map((row) => row.element), more]);
}

function placeRow(place, list, verdict, against) {
  const row = new Row(place, { list, verdict: h("strong", verdict), facts: [span(place.start, place.end)], against });
  row.sound.label = "This one";
  return row;
}
