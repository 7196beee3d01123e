// Recording a clip, with a live level so that a dead microphone is seen at once.

import { h } from "../dom.js";
import { icon } from "../icons.js";
import { library } from "../library.js";
import { player } from "../player.js";
import { clock } from "../text.js";

// These are made for calls. They gate and pump whatever is not speech, and so spoil a search.
const UNTREATED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const BITS_A_SECOND = 128000;
const METER_MS = 60;
const METER_RANGE_DB = 60;
const BARS = 64;
const REFUSALS = {
  NotAllowedError: "The browser may not use the microphone. Allow it beside the address bar, then press Record again.",
  NotFoundError: "No microphone was found. Plug one in, or choose a file.",
  NotReadableError: "The microphone is busy. Close the program that uses it, then press Record again.",
};

/** Record until Stop is pressed, and give a file, or null if it is cancelled. `show(panel, stop)` comes first. */
export async function record(show, signal) {
  const stream = await openMicrophone();
  const context = new AudioContext();
  let timer;
  try {
    if (signal.aborted) return null;
    player.stop();
    const [recorder, pieces] = [new MediaRecorder(stream, { audioBitsPerSecond: BITS_A_SECOND }), []];
    const cancelled = await new Promise((resolve) => {
      const panel = recordingPanel(
        () => recorder.stop(),
        () => resolve(true),
      );
      const [level, began] = [levelMeter(context, stream), performance.now()];
      recorder.ondataavailable = (event) => pieces.push(event.data);
      recorder.onstop = () => resolve(false);
      signal.addEventListener("abort", () => resolve(true));
      recorder.start();
      show(panel.element, () => recorder.stop());
      panel.stop.focus();
      timer = setInterval(() => {
        const seconds = (performance.now() - began) / 1000;
        panel.update(seconds, level());
        if (seconds > library.limits.clip_seconds - 2) recorder.stop();
      }, METER_MS);
    });
    return cancelled
      ? null
      : new File(pieces, `Recorded at ${new Date().toLocaleTimeString([], { timeStyle: "short" })}`);
  } finally {
    clearInterval(timer);
    for (const track of stream.getTracks()) track.stop();
    context.close();
  }
}

async function openMicrophone() {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers record only on localhost or over HTTPS. Record with another app, and choose its file.");
  }
  return navigator.mediaDevices.getUserMedia({ audio: UNTREATED }).catch((error) => {
    throw new Error(REFUSALS[error.name] ?? `The microphone did not start (${error.message}). Choose a file instead.`);
  });
}

/** A function that gives the present peak level, from 0 to 1. */
function levelMeter(context, stream) {
  const analyser = new AnalyserNode(context, { fftSize: 4096 });
  const samples = new Float32Array(analyser.fftSize);
  context.createMediaStreamSource(stream).connect(analyser);
  return () => {
    analyser.getFloatTimeDomainData(samples);
    return Math.max(0, 1 + (20 * Math.log10(Math.max(...samples.map(Math.abs)))) / METER_RANGE_DB);
  };
}

function recordingPanel(onStop, onCancel) {
  const time = h("p.elapsed.figures", clock(0, 1));
  const bars = h(
    "div.bars",
    { "aria-hidden": "true" },
    Array.from({ length: BARS }, () => h("i")),
  );
  const stop = h("button.primary", { onclick: onStop }, icon("stop"), "Stop and search");
  const advice = h("p", "Play or say what you are looking for. A few seconds are enough.");
  const actions = h("div.actions", stop, h("button", { onclick: onCancel }, "Cancel"));
  const update = (seconds, level) => {
    time.textContent = clock(seconds, 1);
    bars.appendChild(bars.firstChild).style.setProperty("--level", level);
  };
  return {
    element: h("section.card.state.recording", h("h1", "Recording"), advice, bars, time, actions),
    stop,
    update,
  };
}
