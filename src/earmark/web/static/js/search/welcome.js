// What the search shows before it has a clip.

import { h } from "../dom.js";
import { icon } from "../icons.js";
import { limits } from "./uploads.js";

export function welcome(chooseFile) {
  const answer = (title, text) => h("li", h("strong", title), text);
  return h(
    "section.welcome",
    h("h1", "Search with your ears"),
    h("p", "Give earmark a sound, and hear where your library has it, or something like it."),
    h(
      "button.drop-zone",
      { onclick: chooseFile },
      icon("file"),
      h("strong", "Drop a sound here"),
      h("span.quiet", `Or several examples of one sound. Audio or video, up to ${limits()}.`),
    ),
    h(
      "ul",
      answer("Copies", "The same recorded sound, even when it is noisy, cut or sped up."),
      answer("Similar passages", "The same word, call or kind of sound, and where it is."),
      answer("Neighbours", "Whole recordings with the same character."),
    ),
  );
}
