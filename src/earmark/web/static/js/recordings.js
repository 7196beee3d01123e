// What the library says of each recording now: its path, its digest, and whether its file is there.

import { get } from "./api.js";
import { library } from "./library.js";

const MOST_AT_ONCE = 500;

/** Fires "change" when what is known is out of date: after an index run, and after the user has been away. */
export const recordings = new EventTarget();
const known = new Map();
let batch = null;

function forget() {
  known.clear();
  recordings.dispatchEvent(new Event("change"));
}
library.addEventListener("change", forget);
addEventListener("focus", forget);

/** A promise of the recording with that id, or of undefined if it has gone. A page of rows makes one request. */
export function about(id) {
  if (!known.has(id)) {
    if (!batch || batch.ids.length === MOST_AT_ONCE) batch = newBatch();
    batch.ids.push(id);
    const answer = batch.answer.then((found) => found.find((recording) => recording.id === id));
    answer.catch(() => known.delete(id));
    known.set(id, answer);
  }
  return known.get(id);
}

function newBatch() {
  const ids = [];
  const answer = Promise.resolve().then(() => {
    batch = null;
    return get("recordings", { id: ids });
  });
  return { ids, answer };
}

/**
 * The recording that an address names. Its sound outlasts a rename and a rebuilt library, and its path outlasts new
 * tags. An id is taken only where an address has nothing else.
 */
export async function locate({ file, track, sound, recording }, signal) {
  const digest = /^[0-9a-f]{32}$/.test(sound) ? sound : null;
  const path = file && !file.includes("\0") ? file : null;
  const id = !file && !sound && /^\d{1,15}$/.test(recording) ? recording : null;
  const found = digest || path || id ? await get("recordings", { digest, path, id }, signal) : [];
  const fit = (one) => 4 * (one.digest === digest) + 2 * (one.path === path) + (one.track === Number(track));
  const [best] = found.toSorted((a, b) => fit(b) - fit(a));
  if (best) return best;
  throw new Error(`This library does not hold ${file ?? "that recording"}. Pick another one, or index it.`);
}
