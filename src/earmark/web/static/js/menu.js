// A button that opens a short list of actions.

import { fill, h } from "./dom.js";

/** `items()` gives the buttons, each time that the menu opens. */
export function menu(label, items) {
  const [summary, list] = [h("summary.button.plain", label), h("div.items.card")];
  const element = h("details.menu", summary, list);
  const close = () => {
    if (element.contains(document.activeElement)) summary.focus();
    element.open = false;
  };
  summary.addEventListener("click", () => element.open || fill(list, items()));
  list.addEventListener("click", (event) => {
    close();
    if (event.detail) summary.blur();
  });
  element.addEventListener("keydown", (event) => event.key === "Escape" && close());
  return element;
}

for (const type of ["pointerdown", "focusin"]) {
  addEventListener(type, ({ target }) => {
    for (const open of document.querySelectorAll(".menu[open]")) open.open = open.contains(target);
  });
}
