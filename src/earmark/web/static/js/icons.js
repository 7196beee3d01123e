import { drawing } from "./dom.js";

const OUTLINES = {
  play: "M9 6.5v11l9-5.5z",
  pause: "M8 7h1.5v10H8zM14.5 7H16v10h-1.5z",
  stop: "M7 7h10v10H7z",
  file: "M12 15V4M7.5 8.5 12 4l4.5 4.5M5 15v4h14v-4",
  download: "M12 4v11M7.5 10.5 12 15l4.5-4.5M5 15v4h14v-4",
  microphone: "M9 6a3 3 0 0 1 6 0v5a3 3 0 0 1-6 0zM5.5 11a6.5 6.5 0 0 0 13 0M12 17.5V21",
  search: "M4.5 10.5a6 6 0 1 0 12 0 6 6 0 1 0-12 0M15 15l5 5",
  back: "M14 6l-6 6 6 6",
  close: "M7 7l10 10M17 7 7 17",
  plus: "M12 6v12M6 12h12",
  minus: "M6 12h12",
  tick: "M5.5 12.5 10 17l8.5-9.5",
  again: "M19 12a7 7 0 1 1-2.4-5.3M17.5 3v4.5H13",
  copy: "M9 9h10v10H9zM5 15V5h10",
  fit: "M5 9V5h4M15 5h4v4M19 15v4h-4M9 19H5v-4",
};

export const icon = (name) => drawing(`icon icon-${name}`, "0 0 24 24", OUTLINES[name]);
