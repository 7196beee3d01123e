// The picture of a stretch of sound in time and frequency, which the server draws.

import { pathOf, url } from "./api.js";
import { h } from "./dom.js";
import { library } from "./library.js";

/** An image that stays unseen until it has loaded, and leaves the page if it cannot. Its colours suit `focus`. */
export function spectrogram(passage, { width, height, focus }) {
  const { start, end } = passage;
  const fitted = { focus_start: focus?.start, focus_end: focus?.end };
  return h("img.spectrogram", {
    alt: "",
    loading: "lazy",
    draggable: "false",
    onload: ({ target }) => target.classList.add("loaded"),
    onerror: ({ target }) => target.remove(),
    src: url(`${pathOf(passage)}/spectrogram`, { start, end, width, height, ...fitted }),
  });
}

/** Labels for some frequencies, to lie over a spectrogram. */
export function frequencies() {
  const labels = Object.entries(library.spectrogram.heights).map(([hertz, height]) => {
    const label = h("span", hertz < 1000 ? `${hertz} Hz` : `${hertz / 1000} kHz`);
    label.style.bottom = `${height * 100}%`;
    return label;
  });
  return h("div.frequencies", { "aria-hidden": "true" }, labels);
}
