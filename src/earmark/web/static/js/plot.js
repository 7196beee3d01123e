// Dots on a canvas that can be panned, zoomed, pinched, clicked and walked with the arrow keys.

import { clamp, h } from "./dom.js";
import { onGestures } from "./gestures.js";
import { icon } from "./icons.js";

const MARGIN_PIXELS = 36;
const REACH_PIXELS = 24; // how near a click or a finger must come
const MOST_ZOOM = 60;
const ZOOM_STEP = 1.6;
const DIRECTIONS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export const COLOURS = 8;

function palette() {
  const style = getComputedStyle(document.documentElement);
  return Array.from({ length: COLOURS }, (_, colour) => style.getPropertyValue(`--folder-${colour}`));
}

export class Plot {
  #view;
  #chosen;
  #hovered = null;
  #label = h("bdi.hover", { hidden: true });
  canvas = h("canvas", {
    tabindex: 0,
    "data-key": "map",
    role: "application",
    "aria-label": "Map of the library. The arrow keys go from one recording to the next.",
  });

  /**
   * Each dot has `x`, `y`, a `label`, and a `colour` that is a place in the palette. `choose(dot)` follows a click.
   * The plot keeps its `zoom` and `centre` in `view`, and starts from them if they are there.
   */
  constructor(dots, { view, chosen, choose }, signal) {
    Object.assign(this, { dots, choose });
    [this.#view, this.#chosen] = [view, chosen];
    const extent = (axis) => [Math.min, Math.max].map((pick) => pick(...dots.map((dot) => dot[axis])));
    const [[left, right], [top, bottom]] = [extent("x"), extent("y")];
    this.bounds = { left, right, top, bottom };
    const button = (name, label, onclick) =>
      h("button.square", { "aria-label": label, title: label, onclick }, icon(name));
    const buttons = [
      button("plus", "Zoom in", () => this.zoomBy(ZOOM_STEP)),
      button("minus", "Zoom out", () => this.zoomBy(1 / ZOOM_STEP)),
      button("fit", "Show all", () => this.#fit()),
    ];
    this.element = h("div.plot.card", this.canvas, this.#label, h("div.actions", buttons));
    onGestures(this.canvas, {
      tap: (event) => this.#select(this.#dotAt(event)),
      move: (...step) => this.#move(...step),
    });
    this.canvas.addEventListener("pointermove", (event) => this.#hover(event.buttons ? null : this.#dotAt(event)));
    this.canvas.addEventListener("pointerleave", () => this.#hover(null));
    this.canvas.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    const resizing = new ResizeObserver(() => this.#draw());
    resizing.observe(this.canvas);
    signal.addEventListener("abort", () => resizing.disconnect());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#draw(), { signal });
    if (view.zoom > 1) this.#moveTo(...view.centre);
    else this.#fit();
  }

  /** The keys that it answers to, wherever the focus is. */
  get keys() {
    const walks = Object.entries(DIRECTIONS).map(([key, direction]) => [
      key.toLowerCase(),
      () => this.#walk(...direction),
    ]);
    const zoomIn = () => this.zoomBy(ZOOM_STEP);
    return { ...Object.fromEntries(walks), "+": zoomIn, "=": zoomIn, "-": () => this.zoomBy(1 / ZOOM_STEP) };
  }

  /** The place at `about`, in pixels from the middle, stays where it is. */
  zoomBy(factor, about = [0, 0]) {
    this.#hover(null);
    const before = this.#scale();
    this.#view.zoom = clamp(this.#view.zoom * factor, 1, MOST_ZOOM);
    const after = this.#scale();
    this.#moveTo(...this.#view.centre.map((value, axis) => value + about[axis] / before - about[axis] / after));
  }

  #fit() {
    const { left, right, top, bottom } = this.bounds;
    this.#view.zoom = 1;
    this.#moveTo((left + right) / 2, (top + bottom) / 2);
  }

  #moveTo(x, y) {
    const { left, right, top, bottom } = this.bounds;
    this.#view.centre = [clamp(x, left, right), clamp(y, top, bottom)];
    this.#draw();
  }

  /** Pixels for one unit of the map, the same in both directions. */
  #scale() {
    const { left, right, top, bottom } = this.bounds;
    const [width, height] = [this.canvas.clientWidth, this.canvas.clientHeight].map((size) => size - 2 * MARGIN_PIXELS);
    return this.#view.zoom * Math.min(width / (right - left || 1), height / (bottom - top || 1));
  }

  /** A function from a dot to its pixel. */
  #projection() {
    const [scale, [x, y], { clientWidth, clientHeight }] = [this.#scale(), this.#view.centre, this.canvas];
    return (dot) => [clientWidth / 2 + (dot.x - x) * scale, clientHeight / 2 + (dot.y - y) * scale];
  }

  #draw() {
    const { canvas, dots } = this;
    if (!canvas.clientWidth) return;
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    const [pen, colours, pixel] = [canvas.getContext("2d"), palette(), this.#projection()];
    const radius = clamp(
      (Math.min(canvas.clientWidth, canvas.clientHeight) / 7) * Math.sqrt(this.#view.zoom / dots.length),
      2,
      9,
    );
    const circle = (dot, size) => {
      pen.beginPath();
      pen.arc(...pixel(dot), size, 0, 2 * Math.PI);
    };
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.globalAlpha = 0.85;
    for (const dot of dots) {
      pen.fillStyle = colours[dot.colour];
      circle(dot, radius);
      pen.fill();
    }
    Object.assign(pen, { globalAlpha: 1, lineWidth: 2, strokeStyle: getComputedStyle(canvas).color });
    for (const dot of [this.#hovered, this.#chosen].filter(Boolean)) {
      circle(dot, radius + (dot === this.#chosen ? 4 : 1));
      pen.stroke();
    }
  }

  /** The dot with the least `cost`, if any costs less than `most`. */
  #best(cost, most = Infinity) {
    let best = null;
    for (const dot of this.dots) if (cost(dot) < most) [best, most] = [dot, cost(dot)];
    return best;
  }

  #dotAt({ offsetX, offsetY }) {
    const pixel = this.#projection();
    return this.#best((dot) => Math.hypot(pixel(dot)[0] - offsetX, pixel(dot)[1] - offsetY), REACH_PIXELS);
  }

  #hover(dot) {
    if (dot === this.#hovered) return;
    this.#hovered = dot;
    this.#label.hidden = !dot;
    this.canvas.style.cursor = dot ? "pointer" : "";
    if (dot) {
      const [x, y] = this.#projection()(dot);
      this.#label.textContent = dot.label;
      const width = this.#label.offsetWidth;
      this.#label.style.left = `${clamp(x - width / 2, 4, this.canvas.clientWidth - width - 4)}px`;
      this.#label.style.top = `${y < 50 ? y + 16 : y - 42}px`;
    }
    this.#draw();
  }

  #select(dot) {
    if (!dot) return;
    this.#chosen = dot;
    const [x, y] = this.#projection()(dot);
    if (x < 0 || y < 0 || x > this.canvas.clientWidth || y > this.canvas.clientHeight) this.#moveTo(dot.x, dot.y);
    this.#draw();
    this.choose(dot);
  }

  #move(shift, factor, about) {
    this.#view.centre = this.#view.centre.map((value, axis) => value - shift[axis] / this.#scale());
    this.zoomBy(factor, about);
  }

  #wheel(event) {
    event.preventDefault();
    const about = [event.offsetX - this.canvas.clientWidth / 2, event.offsetY - this.canvas.clientHeight / 2];
    this.zoomBy(Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 400)), about); // a pinch on a trackpad has ctrlKey
  }

  /** To the nearest dot in that direction, where a step aside counts double. The first step is to the middle. */
  #walk(right, below) {
    const from = this.#chosen ?? { x: this.#view.centre[0], y: this.#view.centre[1] };
    const cost = ({ x, y }) => {
      const [ahead, aside] = [(x - from.x) * right + (y - from.y) * below, (x - from.x) * below + (y - from.y) * right];
      return ahead > 0 || !this.#chosen ? Math.hypot(ahead, 2 * aside) : Infinity;
    };
    this.#select(this.#best(cost));
  }
}
