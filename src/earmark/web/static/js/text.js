// Times, names and counts as people read them.

/** As `1:23.45`, or `1:02:03.45` from an hour on. */
export function clock(seconds, decimals = 2) {
  const rounded = Number(seconds.toFixed(decimals));
  const [hours, minutes] = [Math.floor(rounded / 3600), Math.floor(rounded / 60) % 60];
  const lead = hours ? `${hours}:${String(minutes).padStart(2, "0")}` : minutes;
  return `${lead}:${(rounded % 60).toFixed(decimals).padStart(decimals ? decimals + 3 : 2, "0")}`;
}

/** The seconds of `83.5`, `1:23,5` or `0:01:23.5`. NaN for anything else. */
export function parseClock(typed) {
  const text = typed.trim().replace(",", ".");
  if (!/^(\d+:){0,2}(\d+\.?\d*|\.\d+)$/.test(text)) return NaN;
  return text.split(":").reduce((sum, part) => sum * 60 + Number(part), 0);
}

export const span = (start, end) => `${clock(start)} – ${clock(end)}`;
export const duration = (seconds) => (seconds < 10 ? `${seconds.toFixed(seconds < 1 ? 2 : 1)} s` : clock(seconds, 0));
export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const ENDINGS = { one: "st", two: "nd", few: "rd", other: "th" };
export const ordinal = (number) => number + ENDINGS[new Intl.PluralRules("en", { type: "ordinal" }).select(number)];
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** A control character or an override of the writing direction could disguise a name, so each shows as �. */
const visible = (text) => text.toWellFormed().replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");

const stepsOf = (path) => visible(path).split(path.startsWith("/") ? "/" : "\\");

/** For each of these recordings, its folders from the last one that all of them share. */
export function foldersApart(recordings) {
  const all = recordings.map(({ path }) => stepsOf(path).slice(0, -1));
  let shared = 0;
  while (shared < all[0].length && all.every((folders) => folders[shared] === all[0][shared])) shared++;
  return all.map((folders) => folders.slice(Math.max(shared - 1, 0)));
}

/** A title, the line under it, and the whole path, of a recording or upload. `folder` overrides its parent. */
export function naming({ path, name, title, artist, track, folder }) {
  const whole = visible(path ?? name);
  const [file, parent] = stepsOf(path ?? name).reverse();
  folder ??= parent;
  const detail = dotted(artist && visible(artist), title ? [folder, file].filter(Boolean).join("/") : folder);
  return { title: (title ? visible(title) : file) + (track ? `, track ${track}` : ""), detail, whole };
}
