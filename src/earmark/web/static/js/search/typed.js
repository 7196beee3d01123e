// Searching for typed text: words where they are spoken, or a description of a sound.

import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { library } from "../library.js";
import { go, searchAddress } from "../route.js";
import { asName, dotted } from "../text.js";

const LONGEST = 300;
const KINDS = {
  say: { name: "Spoken words", hint: "Words that are said" },
  describe: { name: "Description", hint: "Describe a sound" },
};
const LANGUAGE = "[a-z]{2,3}([\\-_][A-Za-z]{2})?";

export class TypedBox {
  text = h("input", { required: true, maxlength: LONGEST, autocomplete: "off", enterkeyhint: "search" });
  #kind = h("select", { "aria-label": "What the text is", onchange: () => this.#showKind() });
  #voice = h("input", {
    pattern: LANGUAGE,
    placeholder: "Language",
    "aria-label": "Language",
    title: "A code such as de or pt_BR. Leave it empty for the server's own voices.",
    autocapitalize: "none",
  });
  element = h(
    "form.typed",
    { onsubmit: (event) => this.#submit(event) },
    this.text,
    h("button.square", { "aria-label": "Search for the text" }, icon("search")),
    h("div", this.#kind, this.#voice),
  );

  /** Offer the kinds of text that the server can search for, and show what the address asks for. */
  show(parameters = {}) {
    const [kinds, asked] = [library.text_searches, textOf(parameters)];
    const chosen = kinds.find((kind) => asked?.[kind]) ?? this.#kind.value;
    this.element.hidden = !kinds.length;
    const option = (kind) => h("option", { value: kind, selected: kind === chosen }, KINDS[kind].name);
    fill(this.#kind, kinds.map(option));
    if (asked) [this.text.value, this.#voice.value] = [asked.say ?? asked.describe, asked.voice ?? ""];
    if (kinds.length) this.#showKind();
  }

  #showKind() {
    this.text.placeholder = this.text.ariaLabel = KINDS[this.#kind.value].hint;
    this.#voice.hidden = this.#voice.disabled = this.#kind.value !== "say";
  }

  #submit(event) {
    event.preventDefault();
    const asked = textOf({ [this.#kind.value]: this.text.value, voice: this.#voice.value });
    if (asked) go(searchAddress(asked));
  }
}

/** The text that an address asks for, in a form that the server takes; or null. */
export function textOf({ say = "", describe = "", voice = "" }) {
  const [words, description] = [say, describe].map((text) => asName(text, LONGEST));
  if (words) return { say: words, voice: new RegExp(`^${LANGUAGE}$`).test(voice) ? voice : null };
  return description ? { describe: description } : null;
}

/** The card of a text that is searched for. */
export function textCard(text) {
  const typed = text.say ?? text.describe;
  const kind = dotted(KINDS[text.say ? "say" : "describe"].name, text.voice);
  const heading = h("header", h("h1.title", "“", h("bdi", typed), "”"), h("span.tag", kind));
  const element = h("section.card.subject", { "aria-label": "Your text" }, heading);
  return { element, title: `“${typed}”`, label: typed, query: text, seed: { name: typed, text }, against: () => null };
}
