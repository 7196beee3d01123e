// Comparing passages by their content: the `digest` of their sound, and their times.

const SAME_SECONDS = 0.005; // times are stored to the millisecond, and an upload's length may differ by a few samples

export const isSamePassage = (a, b) =>
  a.digest === b.digest && Math.abs(a.start - b.start) < SAME_SECONDS && Math.abs(a.end - b.end) < SAME_SECONDS;
