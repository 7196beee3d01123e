// The address holds the view and what is searched for, so that Back, reload and bookmarks work.

import { query } from "./api.js";
import { forgetPlace, movePlace } from "./place.js";
import { dotted } from "./text.js";

/** Fires "go" when a view is to be shown, and "amend" when only its address has changed. */
export const router = new EventTarget();

export function current() {
  const [view, parameters] = location.hash.slice(1).split("?");
  return { view, parameters: Object.fromEntries(new URLSearchParams(parameters)) };
}

export const searchAddress = (parameters) => `#search?${query(parameters)}`;

/** How an address names an upload or a recording, and a part of it. A recording's id would not outlast its library. */
export function clipParameters({ clip, path, track, digest, start, end }) {
  const rounded = (seconds) => (seconds == null ? null : Number(seconds.toFixed(3)));
  const source = clip ? { clip } : { file: path, track, sound: digest };
  return { ...source, start: rounded(start), end: rounded(end) };
}

export const searchLink = (clip) => searchAddress(clipParameters(clip));

/** Show `link`, even if it is the present address. With `resume`, the user is put back where they were in it. */
export function go(link, { resume = false } = {}) {
  if (link !== location.hash) history.pushState(null, "", link);
  if (!resume) forgetPlace(location.hash);
  router.dispatchEvent(new Event("go"));
}

/** Change some parameters of the search that is shown, with no new step in the history. */
export function amend(parameters) {
  history.replaceState(null, "", searchAddress({ ...current().parameters, ...parameters }));
  movePlace();
  router.dispatchEvent(new Event("amend"));
}

/** Name the tab, and with it this step of the history. */
export const entitle = (...parts) => (document.title = dotted(...parts, "earmark"));

addEventListener("popstate", () => router.dispatchEvent(new Event("go")));
addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  go(link.hash, { resume: link.hasAttribute("data-resume") });
});
