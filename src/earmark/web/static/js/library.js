// What the server says of its library, kept fresh: it may be indexed, or replaced, while the page is open.

import { get, server } from "./api.js";
import { inTurn } from "./tasks.js";
import { capital } from "./text.js";

const POLL_MS = 3000;

/**
 * Has the fields of `/api/library`, and fires "change" when they do. The event's `detail` is true if recording ids may
 * now mean other sounds. `outage` is the error of the last poll, and each poll ends with "poll".
 */
export const library = new EventTarget();
const turn = inTurn();
let known;

export const refresh = () =>
  turn(async () => {
    const facts = await get("library", { numbering: null });
    if (known === (known = JSON.stringify(facts))) return;
    const replaced = server.numbering !== (server.numbering = facts.numbering);
    Object.assign(library, { problem: null }, facts);
    library.dispatchEvent(new CustomEvent("change", { detail: replaced }));
  });

async function poll() {
  library.outage = await refresh().catch((error) => error);
  library.dispatchEvent(new Event("poll"));
}

export function watch() {
  const again = () => setTimeout(() => (document.hidden ? again() : poll().then(again)), POLL_MS);
  again();
  addEventListener("focus", poll);
  server.addEventListener("stale", poll);
}

/** A score from 1 to 4 in words. */
export const words = (score) => capital(library.scale[Math.round(score) - 1]);

const quoted = (word) => (/^[\w/.-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

/** A command line for this library. */
export const command = (words) => `earmark ${words} --library ${quoted(library.path)}`;
