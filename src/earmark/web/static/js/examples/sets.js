// The library's saved sets of examples. The server holds them, and each change is saved as it is made.

import { bare, get, remove, send } from "../api.js";
import { searchAddress } from "../route.js";
import { announce, onChangeElsewhere } from "../tabs.js";
import { inTurn } from "../tasks.js";
import { asName } from "../text.js";

/** Has `all` of them, without their examples, and fires "change". */
export const sets = Object.assign(new EventTarget(), { all: [] });
const turn = inTurn();

export const loadSets = () =>
  turn(async () => {
    sets.all = await get("examples");
    sets.dispatchEvent(new Event("change"));
  });
const reload = () => loadSets().catch(() => {});
onChangeElsewhere("examples", reload);

async function changed(change) {
  const set = await change;
  announce("examples");
  reload();
  return set;
}

export const setPath = ({ id }) => `examples/${encodeURIComponent(id)}`;
export const setLink = ({ id }, round) => searchAddress({ examples: id, round });

// Each of these gives the set as it then is, with the changes of other tabs.
export const createSet = (name, text) =>
  changed(send("POST", "examples", { name: asName(name, 70) || "Examples", ...text }));
export const renameSet = (set, name) => changed(send("PATCH", setPath(set), { name }));
export const addExample = (set, passage, wanted) =>
  changed(send("PUT", `${setPath(set)}/passages`, { ...bare(passage), wanted }));
export const judgeExample = (set, { id }, wanted) =>
  changed(send("PATCH", `${setPath(set)}/passages/${id}`, { wanted }));

export const deleteSet = (set) => changed(remove(setPath(set)));
