// The address holds the view and the clip, so that Back, reload and bookmarks work.

import { query } from "./api.js";

export function current() {
  const [view, parameters] = location.hash.slice(1).split("?");
  return { view, parameters: Object.fromEntries(new URLSearchParams(parameters)) };
}

/** The link that searches for a source, or for a passage of it. */
export function searchLink({ recording, clip, start, end }) {
  const rounded = (seconds) => (seconds == null ? null : Number(seconds.toFixed(3)));
  return `#search?${query({ recording, clip, start: rounded(start), end: rounded(end) })}`;
}

export const go = (link) => location.assign(link);
