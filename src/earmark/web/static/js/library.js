// What the server says of its library, kept fresh: recordings may be indexed while the page is open.

import { get } from "./api.js";
import { capital } from "./text.js";

const POLL_MS = 3000;

/** Has the fields of `/api/library`, and fires "change" when they do. */
export const library = new EventTarget();
let known;

export async function refresh() {
  const facts = await get("library");
  if (known === (known = JSON.stringify(facts))) return;
  Object.assign(library, { problem: null }, facts);
  library.dispatchEvent(new Event("change"));
}

export function watch() {
  // A poll that fails is not shown: the next thing that the user does reports it, with the way out.
  setInterval(() => document.hidden || refresh().catch(() => {}), POLL_MS);
}

/** A score from 1 to 4 in words. */
export const words = (score) => capital(library.scale[Math.round(score) - 1]);
