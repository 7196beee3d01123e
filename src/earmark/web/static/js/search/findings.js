// Asking the server for matches. Answers are remembered until the library changes, so that Back is immediate.

import { request, url } from "../api.js";
import { library } from "../library.js";
import { PAGE } from "../paging.js";

const SIMILAR = 2.5;
export const MOST_RESULTS = 10_000;
export const GROWTH = 4;
const FIRST_RESULTS = 50;
const MOST_UNASKED = 800;
const REMEMBERED = 30;

const answers = new Map();
library.addEventListener("change", () => answers.clear());

/** `found`, and whether the server has `more`. */
export async function recall(path, parameters, signal) {
  const address = url(path, parameters);
  if (answers.has(address)) return answers.get(address);
  const [{ revision }, response] = [library, await request(address, { signal })];
  const answer = { found: await response.json(), more: response.headers.has("Earmark-More") };
  if (revision === library.revision) answers.set(address, answer);
  if (answers.size > REMEMBERED) answers.delete(answers.keys().next().value);
  return answer;
}

/** The matches that pass, and the `top` that gave them. One recording's many matches must not hide all others. */
export async function passing(query, signal, top = FIRST_RESULTS) {
  const answer = await recall("search", { ...query, top }, signal);
  const holders = new Set(answer.found.filter((match) => !match.same).map((match) => match.recording));
  const enough = holders.size >= Math.min(PAGE, library.recordings);
  return !answer.more || enough || top >= MOST_UNASKED ? { ...answer, top } : passing(query, signal, top * GROWTH);
}

/** The best matches under the threshold, given how many have `passed`. */
export async function weaker(query, passed, wanted, signal) {
  const top = Math.min(passed + wanted, MOST_RESULTS);
  const { found, more } = await recall("search", { ...query, min_score: 1, top }, signal);
  return { found: found.filter((match) => match.score < SIMILAR), more };
}
