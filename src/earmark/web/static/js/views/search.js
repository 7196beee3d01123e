// Choose a clip, and hear what the library has like it.

import { get, pathOf, upload } from "../api.js";
import { ClipCard } from "../clip.js";
import { fill, h, latest } from "../dom.js";
import { icon } from "../icons.js";
import { library } from "../library.js";
import { matches } from "../matches.js";
import { record } from "../microphone.js";
import { neighbours } from "../neighbours.js";
import { Picker } from "../picker.js";
import { player } from "../player.js";
import { current, go, searchLink } from "../route.js";
import { rowKeys } from "../rows.js";
import { action, failure, loading, state } from "../states.js";
import { count } from "../text.js";

const picker = new Picker();
const stage = h("div.stage");
const answers = h("div.answers");
const chooser = h("input", { type: "file", hidden: true, onchange: () => searchFile(chooser.files[0]) });
const next = latest();
let card = null;

const limits = () => `${count(library.limits.clip_seconds / 60, "minute")} and ${library.limits.upload_bytes / 1e6} MB`;
const chooseFile = () => chooser.click();
const back = () => h("a.button.plain.back", { href: "#search", onclick: () => show({}) }, icon("back"), "Another clip");

const sources = h(
  "div.sources",
  h("button", { onclick: chooseFile }, icon("file"), "Choose a file"),
  h("button", { onclick: searchMicrophone }, icon("microphone"), "Record"),
  chooser,
);
const element = h("div.search", h("aside", sources, picker.element), stage);

export default {
  title: "Search",
  element,
  keys: { ...rowKeys(() => card?.sound), "/": () => picker.filter.focus() },
  enter: () => picker.refresh(),
  libraryChanged: () => picker.refresh(),
  show,
  leave: next,
};

/** Replace what is on the stage. On a phone, a stage that is busy takes the whole screen. */
function present(busy, ...content) {
  card = null;
  element.classList.toggle("busy", busy);
  fill(stage, busy && back(), content);
}

async function show({ recording, clip, start, end }) {
  const signal = next();
  const source = clip ? { clip } : { recording: Number(recording) };
  player.stop();
  picker.choose(source.recording);
  if (!clip && !recording) return present(false, welcome());
  if (!card || pathOf(card.source) !== pathOf(source)) {
    present(true, loading("Opening…"));
    try {
      const opened = new ClipCard(source, await get(pathOf(source), {}, signal));
      present(true, opened.element, fill(answers));
      card = opened;
    } catch (error) {
      return signal.aborted || present(true, refusal("That clip cannot be opened", error));
    }
    scrollTo(0, 0);
    stage.tabIndex = -1;
    stage.focus({ preventScroll: true }); // the arrow keys now go through the results
  }
  const range = { start: Number(start), end: Math.min(Number(end), card.seconds) };
  card.select(range.start >= 0 && range.start < range.end ? range : null);
  card.element.scrollIntoView({ block: "nearest" });
  const search = () => fill(answers, matches(card, signal), neighbours(card, signal));
  return card.sound.end - card.sound.start > library.limits.clip_seconds ? fill(answers, tooLong(search)) : search();
}

export async function searchFile(file) {
  if (!file) return;
  const signal = next();
  player.stop();
  present(true, loading(`Reading ${file.name}…`));
  try {
    if (file.size > library.limits.upload_bytes) {
      throw new Error(`${file.name} is too large. A clip may have ${limits()}: cut it, or index it and pick it here.`);
    }
    const link = searchLink({ clip: (await upload(file, signal)).id });
    if (link === location.hash) show(current().parameters);
    else go(link);
  } catch (error) {
    if (!signal.aborted) present(true, refusal("That file cannot be searched for", error));
  } finally {
    chooser.value = "";
  }
}

async function searchMicrophone() {
  const signal = next();
  present(true, loading("Waiting for the microphone. Your browser may ask you to allow it."));
  try {
    const file = await record((panel) => present(true, panel), signal);
    if (file) searchFile(file);
    else if (!signal.aborted) show(current().parameters);
  } catch (error) {
    if (!signal.aborted) present(true, refusal("Nothing can be recorded", error));
  }
}

const refusal = (title, error) => h("section.card", failure(title, error, action("Choose a file", chooseFile)));

function tooLong(search) {
  const advice = "Drag across the waveform, or type two times. A word, a jingle or a few bars work best.";
  return h("section.card", state("Choose the part to search for", advice, action("Search for all of it", search)));
}

function welcome() {
  const answer = (title, text) => h("li", h("strong", title), text);
  return h(
    "section.welcome",
    h("h1", "Search with your ears"),
    h("p", "Give earmark a sound, and hear where your library has it, or something like it."),
    h(
      "button.drop-zone",
      { onclick: chooseFile },
      icon("file"),
      h("strong", "Drop a sound here"),
      h("span.quiet", `Audio or video, up to ${limits()}`),
    ),
    h(
      "ul",
      answer("Copies", "The same recorded sound, even when it is noisy, cut or sped up."),
      answer("Similar passages", "The same word, call or phrase in another take, and where it is."),
      answer("Neighbours", "Whole recordings with the same character."),
    ),
  );
}
