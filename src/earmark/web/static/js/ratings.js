// The library's ratings. A rating belongs to two sounds, so identical files, and an upload of one, all share it.

import { bare, get, remove, send } from "./api.js";
import { listener } from "./listener.js";
import { announce, onChangeElsewhere } from "./tabs.js";
import { inTurn, saving } from "./tasks.js";
import { isSamePassage } from "./passages.js";

export const LEVELS = [1, 2, 3, 4];

/** Has `all` of them, and fires "change". */
export const ratings = Object.assign(new EventTarget(), { all: [] });
/** Ratings are read and changed one step at a time. With no task, it waits for the steps so far. */
export const turn = inTurn();

const change = (task) => saving(turn(task));

function become(all) {
  ratings.all = all;
  ratings.dispatchEvent(new Event("change"));
}

export const loadRatings = () => turn(async () => become(await get("ratings")));
onChangeElsewhere("ratings", () => loadRatings().catch(() => {}));
listener.addEventListener("change", () => become(ratings.all));

function isOf(rating, a, b) {
  const inOrder = (first, second) => isSamePassage(rating.a, first) && isSamePassage(rating.b, second);
  return inOrder(a, b) || inOrder(b, a);
}

/** A listener's rating of two passages, which have digests. */
export const ratingOf = (a, b, set, name = listener.name) =>
  ratings.all.find((rating) => rating.listener === name && rating.set === set && isOf(rating, a, b));

/** Under the name that is shown at this moment. A second rating of the pair takes the place of the first. */
export function save(a, b, score, set) {
  const { name } = listener;
  return change(async () => {
    const earlier = ratingOf(a, b, set, name);
    const stored = (side) => [earlier?.a, earlier?.b].find((one) => one && isSamePassage(one, side)) ?? side;
    const [first, second] = [a, b].map((side) => bare({ ...side, start: stored(side).start, end: stored(side).end }));
    const rating = await send("PUT", "ratings", { a: first, b: second, score, set, listener: name });
    const replaced = ratingOf(rating.a, rating.b, set, name);
    become([...ratings.all.filter((one) => one !== replaced), rating]);
    announce("ratings");
    return rating;
  });
}

/** `find()` gives the rating, once those before it are saved. */
export const takeBack = (find) =>
  change(async () => {
    const rating = find();
    if (!rating) return;
    await remove(`ratings/${rating.id}`);
    become(ratings.all.filter(({ id }) => id !== rating.id));
    announce("ratings");
  });

/** Put the ratings that are `chosen` under another name, and give the ids of those that moved. */
export const sign = (chosen, name) =>
  change(async () => {
    const ids = (await get("ratings")).filter(chosen).map(({ id }) => id);
    const moved = ids.length ? await send("PATCH", "ratings", { ratings: ids, listener: name }) : [];
    become(await get("ratings"));
    announce("ratings");
    return moved;
  });
