// From an address to what it searches for, and the examples that go with it.

import { get, pathOf } from "../api.js";
import { ExamplesCard } from "../examples/card.js";
import { Lesson } from "../examples/lesson.js";
import { setPath } from "../examples/sets.js";
import { locate } from "../recordings.js";
import { amend, clipParameters } from "../route.js";
import { ClipCard } from "./clip.js";
import { textCard, textOf } from "./typed.js";

const namesClip = ({ clip, file, sound, recording }) => Boolean(clip || file || sound || recording);
export const namesSubject = (parameters) => namesClip(parameters) || parameters.examples || textOf(parameters);

/** The card of the same clip is used again, if it is the `present` subject, so that choosing a part keeps its view. */
export async function open(parameters, present, signal) {
  const { examples } = parameters;
  const saved = examples ? get(setPath({ id: examples }), {}, signal) : Promise.resolve(null);
  if (!namesClip(parameters) && !textOf(parameters)) {
    const lesson = new Lesson(await saved, {}, signal);
    signal.throwIfAborted();
    return { subject: new ExamplesCard(lesson), lesson };
  }
  const set = await saved.catch((error) => (error.status === 404 ? null : Promise.reject(error)));
  const subject = namesClip(parameters) ? await clipCard(parameters, present, signal) : textCard(textOf(parameters));
  const lesson = new Lesson(set, subject.seed, signal);
  lesson.addEventListener("change", () => amend({ examples: lesson.set?.id }), { signal });
  return { subject, lesson };
}

async function clipCard(parameters, present, signal) {
  const clip = await findClip(parameters, signal);
  const card = present?.isClip && pathOf(present.source) === pathOf(clip) ? present : new ClipCard(clip);
  const range = { start: Number(parameters.start), end: Math.min(Number(parameters.end), clip.seconds) };
  card.name(clip);
  card.select(range.start >= 0 && range.start < range.end ? range : null);
  return card;
}

/** The upload or the recording as it is now. The address follows a recording's new name or tags. */
export async function findClip(parameters, signal) {
  const { clip } = parameters;
  if (clip) {
    if (!/^\w+$/.test(clip)) throw new Error("This address names no clip. Choose or record one.");
    return { ...(await get(pathOf({ clip }), {}, signal)), clip, digest: clip };
  }
  const found = await locate(parameters, signal);
  signal.throwIfAborted();
  const { file, track, sound } = clipParameters(found);
  amend({ recording: null, file, track, sound });
  return { ...found, recording: found.id };
}
