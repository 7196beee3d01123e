// Loading, empty and failed: each says what is going on, and what to do next.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { command, library } from "./library.js";

const NOTICE_MS = 12000;
const BRIEF_MS = 2000;
const MOST_NOTICES = 4;

/** Messages put commands in backticks. */
const prose = (text) => text.split("`").map((part, index) => (index % 2 ? h("code", part) : part));

export const loading = (text) =>
  h("div.state.loading", { role: "status" }, h("span.pulse", h("i"), h("i"), h("i")), text);

export const state = (title, advice, ...actions) =>
  h("div.state", { role: "status" }, h("h3", title), h("p", prose(advice)), h("div.actions", actions));

export const action = (label, onclick) => h("button", { type: "button", onclick }, label);

export const failure = (title, error, ...actions) =>
  h("div.state.failure", { role: "alert" }, h("h3", title), h("p", prose(error.message)), h("div.actions", actions));

/** A button for another attempt, but only if that can help. */
export function retry(error, again) {
  if (error.status === 401) return action("Type the token", () => location.reload());
  return error.passing && action("Try again", again);
}

export function emptyLibrary() {
  if (library.problem) return failure("The library cannot be opened", { message: library.problem });
  return h(
    "div.state.card",
    h("h1", "Your library is empty"),
    h("p", "Tell earmark where your recordings are, with this line in a terminal. Your files are only read."),
    h("pre", command("index ~/Music")),
    h("p", "Keep this page open: recordings appear here as they are indexed."),
  );
}

/** Fill `element` with a loading state, then with what `work` gives, or with its error. */
export async function load(element, { doing, failed, signal }, work) {
  fill(element, loading(doing));
  try {
    const content = await work();
    if (!signal.aborted) fill(element, content);
  } catch (error) {
    const again = retry(error, () => load(element, { doing, failed, signal }, work));
    if (!signal.aborted) fill(element, failure(failed, error, again));
  }
}

/** For a failure that has no place of its own on the page. */
export const notify = (error) => notice("failed", prose(error.message));

/** For what went well. `actions` are buttons or links, and pressing one ends the notice. */
export const inform = (text, ...actions) => notice("done", text, ...actions);

function notice(kind, text, ...actions) {
  const close = h("button.plain.square", { "aria-label": "Dismiss" }, icon("close"));
  const element = h(`div.notice.${kind}`, h("p", text), actions, close);
  const notices = document.getElementById("notices");
  // A failure stays beside a later one, so that each of several files is accounted for.
  const kept = [...notices.querySelectorAll(".failed")].filter((other) => other.textContent !== element.textContent);
  element.addEventListener("click", ({ target }) => target.closest("a, button") && element.remove());
  fill(notices, kept.slice(1 - MOST_NOTICES), element);
  setTimeout(() => element.remove(), kind === "done" && !actions.length ? BRIEF_MS : NOTICE_MS);
}
