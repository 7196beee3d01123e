// Loading, empty and failed: each says what is going on, and what to do next.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { library } from "./library.js";

const NOTICE_MS = 12000;

/** Messages put commands in backticks. */
const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

export const loading = (text) =>
  h("div.state.loading", { role: "status" }, h("span.pulse", h("i"), h("i"), h("i")), text);

export const state = (title, advice, ...actions) =>
  h("div.state", { role: "status" }, h("h3", title), h("p", prose(advice)), h("div.actions", actions));

export const action = (label, onclick) => h("button", { type: "button", onclick }, label);

export const failure = (title, error, ...actions) =>
  h("div.state.failure", { role: "alert" }, h("h3", title), h("p", prose(error.message)), h("div.actions", actions));

export function emptyLibrary() {
  if (library.problem) return failure("The library cannot be opened", { message: library.problem });
  const folder = `'${library.path.replaceAll("'", "'\\''")}'`;
  return h(
    "div.state.card",
    h("h1", "Your library is empty"),
    h("p", "Tell earmark where your recordings are, with this line in a terminal. Your files are only read."),
    h("pre", `earmark index ~/Music --library ${folder}`),
    h("p", "Keep this page open: recordings appear here as they are indexed."),
  );
}

/**
 * Fill `place` with a loading state, then with what `work` gives, or with its error and a way to try again. When a
 * button under rows asks for more of them, they stay meanwhile, so that the page does not jump.
 */
export async function load(place, { doing, failed, signal }, work) {
  const asking = place.querySelector(".group > .actions:focus-within");
  fill(asking ?? place, loading(doing));
  try {
    const content = await work();
    if (!signal?.aborted) fill(place, content);
  } catch (error) {
    const again = action("Try again", () => load(place, { doing, failed, signal }, work));
    if (!signal?.aborted) fill(place, failure(failed, error, again));
  }
}

/** For a failure that has no place of its own on the page. */
export function notify(error) {
  const dismiss = () => notice.remove();
  const close = h("button.plain.square", { "aria-label": "Dismiss", onclick: dismiss }, icon("close"));
  const notice = h("div.notice", h("p", prose(error.message)), close);
  fill(document.getElementById("notices"), notice);
  setTimeout(dismiss, NOTICE_MS);
}
