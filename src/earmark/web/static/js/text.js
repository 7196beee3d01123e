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
export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(Math.max(size, 1)) / 3), 4);
  return `${Number((size / 1000 ** power).toPrecision(3))} ${["bytes", "kB", "MB", "GB", "TB"][power]}`;
}
const ENDINGS = { one: "st", two: "nd", few: "rd", other: "th" };
export const ordinal = (number) => number + ENDINGS[new Intl.PluralRules("en", { type: "ordinal" }).select(number)];
export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/** A control character or an override of the writing direction could disguise a name, so each shows as �. */
const visible = (text) => text.toWellFormed().replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "\ufffd");

const stepsOf = (path) => visible(path).split(path.startsWith("/") ? "/" : "\\");

/** The name of each folder, with as many of its parents as tell it from the others. */
export function folderNames(paths) {
  const all = paths.map(stepsOf);
  const ending = (steps, length) => steps.slice(-length).join("/") || "/";
  const names = [];
  for (let length = 1; paths.some((_, index) => !names[index]); length++) {
    const sharing = Map.groupBy(all, (steps) => ending(steps, length));
    for (const [index, steps] of all.entries()) {
      const name = ending(steps, length);
      if (sharing.get(name).length === 1 || length >= steps.length) names[index] ??= name;
    }
  }
  return names;
}

/** Typed or pasted text as the server takes it: on one line, and not too long. */
export const asName = (text, longest = 80) =>
  [
    ...text
      .toWellFormed()
      .replace(/\p{Cc}/gu, " ")
      .trim(),
  ]
    .slice(0, longest)
    .join("")
    .trim();

/** A title, the line under it, and the whole path, of a recording or upload. */
export function naming({ path, name, title, artist, track }) {
  const whole = visible(path ?? name);
  const [file, folder] = stepsOf(path ?? name).reverse();
  const detail = dotted(artist && visible(artist), title ? [folder, file].filter(Boolean).join("/") : folder);
  return { title: (title ? visible(title) : file) + (track ? `, track ${track}` : ""), detail, whole };
}
