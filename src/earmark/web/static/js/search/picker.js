// The library's recordings as a list, with a filter by name.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { redraw } from "../place.js";
import { searchLink } from "../route.js";
import { failure, loading, retry, state } from "../states.js";
import { latest } from "../tasks.js";
import { duration, naming } from "../text.js";

const PAGE = 100;
const MOST_AT_ONCE = 1000;
const TYPING_MS = 120;

export class Picker {
  #latest = latest();
  #typing = 0;
  #chosen = null;
  #list = h("ul");
  #after = h("div", loading("Loading…"));
  #scroller = h("div.scroll", this.#list, this.#after);
  #scrolled = 0;
  filter = h("input", { type: "search", placeholder: "Filter by name", "aria-label": "Filter the library by name" });
  element = h(
    "section.picker",
    { "aria-label": "Library" },
    h("h2", "Or pick from the library"),
    this.filter,
    this.#scroller,
  );

  constructor() {
    this.filter.addEventListener("input", () => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => this.#filtered(), TYPING_MS);
    });
    this.filter.addEventListener("keydown", async (event) => {
      if (event.key !== "Enter" || event.isComposing) return;
      await this.#filtered();
      this.#list.querySelector("a")?.click();
    });
    // A browser forgets the scroll of an element that leaves the page.
    this.#scroller.addEventListener(
      "scroll",
      ({ target }) => target.clientHeight && (this.#scrolled = target.scrollTop),
    );
    this.element.addEventListener("keydown", (event) => this.#move(event));
  }

  /** Fetch again what is shown. */
  async refresh() {
    const wanted = Math.max(this.#list.children.length, PAGE);
    await this.#load(0, Math.min(wanted, MOST_AT_ONCE));
    this.#scroller.scrollTop = this.#scrolled;
  }

  #filtered() {
    clearTimeout(this.#typing);
    this.#scroller.scrollTop = 0;
    return this.#load(0, PAGE);
  }

  /** Show `limit` recordings, after the `offset` that stay. */
  async #load(offset, limit) {
    const signal = this.#latest();
    try {
      const page = await get("recordings", { name: this.filter.value.trim(), limit, offset }, signal);
      const more = h(
        "button",
        { "data-key": "more recordings", onclick: () => this.#load(offset + limit, PAGE) },
        "Show more",
      );
      const nothing = !offset && !page.length && state("No name matches", "Try fewer letters, or a folder's name.");
      redraw(this.#list, [[...this.#list.children].slice(0, offset), page.map(entry)]);
      redraw(this.#after, [nothing, page.length === limit && more]);
      this.choose(this.#chosen);
    } catch (error) {
      const again = retry(error, () => this.#load(offset, limit));
      if (!signal.aborted) fill(this.#after, failure("No list", error, again));
    }
  }

  /** Mark the recording that is the clip. The list is one stop for Tab, and the arrows move within it. */
  choose(recording) {
    this.#chosen = recording;
    const links = [...this.#list.querySelectorAll("a")];
    const chosen = links.find((link) => link.dataset.key === `recording ${recording}`);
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
  const length = recording.present
    ? h("span.quiet.figures", duration(recording.seconds))
    : h("span.warning", "missing");
  const attributes = { href: searchLink(recording), title: whole, "data-key": `recording ${recording.id}` };
  return h("li", h("a.entry", attributes, names, length));
}
