// The library's recordings as a list, with a filter by name.

import { get } from "./api.js";
import { clamp, fill, h, latest } from "./dom.js";
import { searchLink } from "./route.js";
import { action, failure, loading, state } from "./states.js";
import { duration, naming } from "./text.js";

const PAGE = 100;
const MOST_AT_ONCE = 1000;
const TYPING_MS = 120;

export class Picker {
  #latest = latest();
  #typing = 0;
  #chosen = null;
  #list = h("ul");
  #after = h("div", loading("Loading…"));
  filter = h("input", { type: "search", placeholder: "Filter by name", "aria-label": "Filter the library by name" });
  element = h(
    "section.picker",
    { "aria-label": "Library" },
    h("h2", "Or pick from the library"),
    this.filter,
    h("div.scroll", this.#list, this.#after),
  );

  constructor() {
    this.filter.addEventListener("input", () => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => this.load(), TYPING_MS);
    });
    this.element.addEventListener("keydown", (event) => this.#move(event));
  }

  /** Fetch again what is shown. */
  refresh() {
    this.load(0, clamp(this.#list.children.length, PAGE, MOST_AT_ONCE));
  }

  /** Show the first page or, from `offset` on, add one. */
  async load(offset = 0, limit = PAGE) {
    const signal = this.#latest();
    try {
      const page = await get("recordings", { name: this.filter.value.trim(), limit, offset }, signal);
      const focused = this.#list.contains(document.activeElement) && document.activeElement.hash;
      fill(this.#list, [...this.#list.children].slice(0, offset), page.map(entry));
      const nothing =
        !offset && !page.length && state("No name matches", "Try fewer letters, or the name of a folder.");
      fill(this.#after, nothing, page.length === limit && action("Show more", () => this.load(offset + limit)));
      this.choose(this.#chosen);
      if (focused) this.#list.querySelector(`a[href="${focused}"]`)?.focus({ preventScroll: true });
    } catch (error) {
      if (!signal.aborted)
        fill(
          this.#after,
          failure(
            "No list",
            error,
            action("Try again", () => this.load(offset)),
          ),
        );
    }
  }

  /** Mark the recording that is the clip. The list is one stop for Tab, and the arrows move within it. */
  choose(recording) {
    this.#chosen = recording;
    const links = [...this.#list.querySelectorAll("a")];
    const chosen = links.find((link) => link.hash === searchLink({ recording }));
    for (const link of links) {
      link.ariaCurrent = link === chosen ? "true" : null;
      link.tabIndex = link === (chosen ?? links[0]) ? 0 : -1;
    }
  }

  #move(event) {
    const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!by) return;
    event.preventDefault();
    const stops = [this.filter, ...this.element.querySelectorAll("a, button")];
    stops[stops.indexOf(event.target) + by]?.focus();
  }
}

function entry(recording) {
  const { title, detail, whole } = naming(recording);
  const names = h("span.names", h("bdi.title", title), h("bdi.quiet", detail));
  const href = searchLink({ recording: recording.id });
  return h("li", h("a", { href, title: whole }, names, h("span.quiet.figures", duration(recording.seconds))));
}
