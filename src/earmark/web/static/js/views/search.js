// Choose a clip, examples or a text, and hear what the library has like it.

import { fill, h } from "../dom.js";
import { nextRound } from "../examples/bar.js";
import { addExample, createSet, loadSets, setLink } from "../examples/sets.js";
import { shelf } from "../examples/shelf.js";
import { icon } from "../icons.js";
import { library } from "../library.js";
import { place } from "../place.js";
import { player } from "../player.js";
import { loadRatings } from "../ratings.js";
import { current, entitle, go, searchLink } from "../route.js";
import { rowKeys } from "../row-keys.js";
import { Answers } from "../search/answers.js";
import { record } from "../search/microphone.js";
import { Picker } from "../search/picker.js";
import { findClip, namesSubject, open } from "../search/subjects.js";
import { TypedBox } from "../search/typed.js";
import { chooseFiles, upload, uploadEach } from "../search/uploads.js";
import { welcome } from "../search/welcome.js";
import { action, failure, loading, notify, retry, state } from "../states.js";
import { latest } from "../tasks.js";

const [picker, typed] = [new Picker(), new TypedBox()];
const stage = h("div.stage", { tabindex: -1 });
const below = h("div");
const next = latest();
let shown = null; // the `subject` on the stage, its `lesson`, and the `signal` that ends with them
let take = null; // the recording that is under way
let entered = false;

const chooseFile = () => chooseFiles(searchFiles);
const reopen = () => go(location.hash || "#search", { resume: true });
const back = h("a.button.plain.back", { href: "#search", "data-resume": true }, icon("back"), "Another search");
const outdated = h(
  "div.updating",
  { role: "status", hidden: true },
  "The library has changed since this search.",
  action("Update", reopen),
);
const recordButton = h("button", { onclick: () => (take ? take.stop?.() : searchMicrophone()) });
const sources = h("div.sources", h("button", { onclick: chooseFile }, icon("file"), "Choose a file"), recordButton);
const element = h("div.search", h("aside", sources, typed.element, shelf(), picker.element), stage, outdated);

export default {
  title: "Search",
  element,
  keys: {
    ...rowKeys(() => shown?.subject.sound),
    r: () => shown && nextRound(shown.lesson),
    t: () => typed.text.focus(),
    "/": () => picker.filter.focus(),
  },
  async show(parameters) {
    const entering = !entered && Promise.all([picker.refresh(), loadRatings().catch(notify), loadSets().catch(notify)]);
    entered = true;
    typed.show(parameters);
    await Promise.all([entering, search(parameters, next())]);
  },
  libraryChanged() {
    picker.refresh();
    typed.show();
    if (!shown) return;
    const { subject, lesson, signal } = shown;
    outdated.hidden = false;
    lesson.reload();
    if (!subject.isClip) return;
    const renamed = (clip) => {
      subject.name(clip);
      entitle(subject.title);
    };
    findClip(current().parameters, signal).then(renamed, () => {}); // "Update" says why it cannot be found
  },
  leave() {
    next();
    [shown, entered] = [null, false];
  },
};

/** Replace what is on the stage. On a phone, a stage that is busy takes the whole screen. */
function present(busy, ...content) {
  [shown, outdated.hidden] = [null, true];
  element.classList.toggle("busy", busy);
  fill(stage, busy && back, content);
}

async function search(parameters, signal) {
  const before = shown?.subject;
  picker.choose(null);
  if (!namesSubject(parameters)) return present(false, welcome(chooseFile));
  if (before) fill(below, loading("Opening…"));
  else present(true, loading("Opening…"));
  try {
    const { subject, lesson } = await open(parameters, before, signal);
    signal.throwIfAborted();
    if (subject !== before) {
      present(true, subject.element, below);
      scrollTo(0, 0);
      stage.focus({ preventScroll: true }); // the arrow keys now go through the results
    }
    [shown, outdated.hidden] = [{ subject, lesson, signal }, true];
    picker.choose(subject.source?.recording);
    entitle(subject.title);
    lesson.addEventListener("change", () => entitle(subject.title), { signal });
    await answer(shown);
  } catch (error) {
    if (!signal.aborted) present(true, refusal("That cannot be opened", error, reopen));
  }
}

function answer({ subject, lesson, signal }) {
  const { sound, query, isClip } = subject;
  const advise = (...advice) => fill(below, h("section.card", state(...advice)));
  if (!query) {
    const again = action("Search again", () => nextRound(lesson));
    return advise("There is no right example", "Add a file, or a part of a recording.", again);
  }
  if (isClip && sound.end - sound.start > library.limits.clip_seconds && !place.allOfIt) {
    const allOfIt = action("Search for all of it", () => (place.allOfIt = true) && answer(shown));
    const advice = "Drag across the waveform, or type two times. A word, a call or a few bars work best.";
    return advise("Choose the part to search for", advice, allOfIt);
  }
  const answers = new Answers(subject, lesson, signal);
  fill(below, answers.element);
  return answers.show();
}

/** Several files are examples of one sound. */
export async function searchFiles(files) {
  const signal = next();
  player.stop();
  picker.choose(null);
  present(true, loading(files.length > 1 ? `Reading ${files.length} files…` : `Reading ${files[0].name}…`));
  try {
    const link = files.length > 1 ? await asExamples(files, signal) : await asClip(files[0], signal);
    if (!signal.aborted) go(link);
  } catch (error) {
    if (!signal.aborted)
      present(
        true,
        refusal("That cannot be searched for", error, () => searchFiles(files)),
      );
  }
}

const asClip = async (file, signal) => searchLink({ clip: (await upload(file, signal)).clip });

async function asExamples(files, signal) {
  let set = null;
  for await (const passage of uploadEach(files, signal)) {
    set ??= await createSet(passage.name);
    await addExample(set, passage, true).catch(notify);
  }
  if (!set) throw new Error("None of those files can be used.");
  return setLink(set);
}

/** While it records, the same button stops the take and searches for it. */
function setTake(now) {
  take = now;
  fill(recordButton, now?.stop ? [icon("stop"), "Stop"] : [icon("microphone"), "Record"]);
}
setTake(null);

async function searchMicrophone() {
  const signal = next();
  setTake({});
  present(true, loading("Waiting for the microphone. Your browser may ask you to allow it."));
  try {
    const file = await record((panel, stop) => {
      present(true, panel);
      setTake({ stop });
    }, signal);
    if (file) searchFiles([file]);
    else if (!signal.aborted) reopen();
  } catch (error) {
    if (!signal.aborted) present(true, refusal("Nothing can be recorded", error));
  } finally {
    setTake(null);
  }
}

const refusal = (title, error, again) =>
  h("section.card", failure(title, error, retry(error, again), action("Choose a file", chooseFile)));
