// The bar at the foot of the page: what is playing, and the switch between clip and result.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { playButton, player } from "./player.js";
import { capital, clock } from "./text.js";

export function transport() {
  const [title, time] = [h("bdi.title"), h("span.quiet.figures")];
  const sides = ["clip", "result"].map((side) =>
    h("button", { value: side, onclick: () => player.sound.side === side || player.switch() }),
  );
  const switcher = h("div.switch", { role: "group", "aria-label": "Listen to" }, sides, h("kbd", "S"));
  const stop = h("button.plain.square", { "aria-label": "Stop", onclick: () => player.stop() }, icon("close"));
  const bar = h("section.transport", { "aria-label": "Now playing", hidden: true });

  player.addEventListener("change", () => {
    const { sound } = player;
    bar.hidden = !sound?.title; // the sounds of a blind test have none
    if (bar.hidden) return;
    bar.dataset.side = sound.side;
    title.textContent = sound.title;
    switcher.hidden = !sound.other;
    for (const button of sides) {
      button.ariaPressed = button.value === sound.side;
      button.textContent = (button.value === sound.side ? sound : sound.other)?.label ?? capital(button.value);
    }
  });
  player.addEventListener("tick", () => (time.textContent = clock(player.time, 1)));
  return fill(
    bar,
    playButton("Play", () => player.sound),
    h("div.names", title, time),
    switcher,
    stop,
  );
}
