// The one thing that makes sound, so that two sounds never play at once.
//
// A *sound* is a passage with a `title`, and optionally: `side` ("clip" or "result") and a `label` for it, `other`
// (the sound that a switch goes to), `volume`, `show(seconds or null)` for its playhead, and `ended()`.

import { pathOf, request, url } from "./api.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { notify } from "./states.js";

const LAST_MOMENT_SECONDS = 0.25; // a switch this near the end would give too little to judge, so it starts over
const DEEP_SECONDS = 300;
const FIRST_BYTES = { headers: { Range: "bytes=0-99" } };

class Player extends EventTarget {
  sound = null;
  #from = 0;
  #frame = 0;
  #audio = document.body.appendChild(h("audio"));

  constructor() {
    super();
    for (const type of ["play", "pause"]) this.#audio.addEventListener(type, () => this.#changed());
    this.#audio.addEventListener("ended", () => this.sound?.ended?.());
    this.#audio.addEventListener("error", () => this.#explain(this.#audio.src));
  }

  get playing() {
    return this.sound !== null && !this.#audio.paused;
  }

  /** Seconds into the source. */
  get time() {
    return this.#from + this.#audio.currentTime;
  }

  /** The server cuts the sound, so it starts and stops on the sample. Past the passage, it plays on to the end. */
  play(sound, from = sound.start) {
    this.sound?.show?.(null);
    [this.sound, this.#from] = [sound, from];
    const inside = from >= sound.start && from < sound.end;
    this.#audio.src = url(`${pathOf(sound)}/audio`, { start: from.toFixed(3), end: inside ? sound.end : null });
    this.#audio.volume = sound.volume ?? 1;
    this.#resume();
  }

  toggle(sound = this.sound) {
    if (!sound) return;
    if (sound !== this.sound || this.#audio.ended) this.play(sound);
    else if (this.playing) this.#audio.pause();
    else this.#resume();
  }

  /** To the other of a pair, as far into it as this one has come. */
  switch() {
    const { start, end, other } = this.sound ?? {};
    if (!other) return;
    const moment = other.start + ((this.time - start) / (end - start)) * (other.end - other.start);
    const underWay = this.playing && moment >= other.start && moment < other.end - LAST_MOMENT_SECONDS;
    this.play(other, underWay ? moment : other.start);
  }

  stop() {
    this.sound?.show?.(null);
    this.sound = null;
    this.#audio.removeAttribute("src");
    this.#audio.load();
    this.#changed();
  }

  #resume() {
    // A sound that cannot be loaded is explained by the "error" event; one that is replaced needs no word.
    this.#audio.play().catch(() => {});
    this.#changed();
  }

  #changed() {
    for (const button of document.querySelectorAll(".play")) {
      button.ariaPressed = this.playing && button.plays(this.sound);
    }
    this.dispatchEvent(new Event("change"));
    this.#tick();
  }

  #tick() {
    cancelAnimationFrame(this.#frame);
    this.sound?.show?.(this.#audio.ended ? null : this.time);
    this.dispatchEvent(new Event("tick"));
    if (this.playing) this.#frame = requestAnimationFrame(() => this.#tick());
  }

  /** An audio element keeps the server's answer to itself, so ask once more to learn the cause. */
  async #explain(address) {
    this.stop();
    const unknown = new Error("The sound stopped. Check your speakers or headphones, then play it again.");
    notify(
      await request(address, FIRST_BYTES).then(
        () => unknown,
        (error) => error,
      ),
    );
  }
}

export const player = new Player();

let preparing = Promise.resolve();

/**
 * The server needs up to a second to find a place deep in an MP3, but only once. So ask it for the first bytes before
 * the user does: one sound at a time, and only while `element` is on the page. A failure is shown when it is played.
 */
export function prepare(sound, element) {
  if (sound.start < DEEP_SECONDS) return;
  const address = url(`${pathOf(sound)}/audio`, { start: sound.start });
  preparing = preparing.then(() => element.isConnected && request(address, FIRST_BYTES).catch(() => {}));
}

/** A button that plays and pauses whatever `getSound` gives when it is pressed. */
export function playButton(label, getSound) {
  const attributes = { type: "button", "aria-label": label, "aria-pressed": "false" };
  const button = h(
    "button.play",
    { ...attributes, onclick: () => player.toggle(getSound()) },
    icon("play"),
    icon("pause"),
  );
  button.plays = (sound) => sound === getSound();
  return button;
}
