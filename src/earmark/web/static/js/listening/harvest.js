// Under the listening test: the listener's name, how many ratings there are, and what to do with them.

import { url } from "../api.js";
import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { command } from "../library.js";
import { listener, setListener } from "../listener.js";
import { ratings, sign } from "../ratings.js";
import { action, notify } from "../states.js";
import { asName, count } from "../text.js";

const tally = h("p.tally", { "aria-live": "polite" });
const name = h("input", { maxlength: 80, placeholder: "Optional", onchange: rename });
const earlier = h("div.actions", { role: "status" });
const commands = h("pre");
const download = h("a.button", { download: "ratings.csv" }, icon("download"), "Export ratings");

export const harvest = h(
  "section.card.harvest",
  h("div.actions", tally, h("label", "Your name", name), download),
  earlier,
  h("p.quiet", "With a hundred ratings or more, export them and make a model of your own:"),
  commands,
);

export function showHarvest() {
  const { all } = ratings;
  const yours = all.filter((rating) => rating.listener === listener.name).length;
  fill(tally, h("strong", count(all.length, "rating")), " in the library", yours < all.length && `, ${yours} by you`);
  Object.assign(download, { href: url("ratings.csv"), hidden: !all.length });
  commands.textContent = `earmark train ratings.csv --output mine.json\n${command("serve --model mine.json")}`;
}

name.value = listener.name;
ratings.addEventListener("change", () => harvest.isConnected && showHarvest());
listener.addEventListener("change", () => {
  name.value = listener.name;
  fill(earlier);
});

/** Ratings with no name go with the first name that is typed. Any other change of name is taken for another person. */
function rename() {
  const [before, now] = [listener.name, asName(name.value)];
  if (now === before) return (name.value = now);
  const theirs = (rating) => rating.listener === before;
  const left = ratings.all.filter(theirs).length;
  if (!before) move(theirs, before, now);
  setListener(now);
  if (!before || !now || !left) return;
  const take = action("They are mine", () => move(theirs, before, now));
  fill(earlier, h("p.quiet", `“${before}” keeps ${count(left, "rating")}.`), take);
}

async function move(chosen, from, to) {
  const moved = (await sign(chosen, to).catch(notify)) ?? [];
  const giveBack = () => sign(({ id }) => moved.includes(id), from).then(() => fill(earlier), notify);
  const note = h("p.quiet", `“${to}” now has the ${count(moved.length, "rating")} made before.`);
  fill(earlier, moved.length > 0 && [note, action("They are not mine", giveBack)]);
}
