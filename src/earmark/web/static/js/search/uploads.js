// Files from the user's own disk, as clips on the server.

import { request, url } from "../api.js";
import { library } from "../library.js";
import { notify } from "../states.js";
import { count } from "../text.js";

export const limits = () =>
  `${count(library.limits.clip_seconds / 60, "minute")} and ${library.limits.upload_bytes / 1e6} MB`;

/** Open the browser's dialog, and call `take` with the files that are chosen. */
export function chooseFiles(take) {
  const chooser = document.getElementById("chooser");
  chooser.value = "";
  chooser.onchange = () => chooser.files.length && take([...chooser.files]);
  chooser.click();
}

/** The whole file as a passage, with its `name`. */
export async function upload(file, signal) {
  if (file.size > library.limits.upload_bytes) {
    throw new Error(`${file.name} is too large. A clip may have ${limits()}: cut it, or index it and pick it here.`);
  }
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => {
      throw new Error(`${file.name} cannot be read. If it is a folder, drop the files that are in it.`);
    });
  const response = await request(url("clips", { name: file.name }), { method: "POST", body: file, signal });
  const { id, name, seconds } = await response.json();
  return { clip: id, digest: id, name, start: 0, end: seconds };
}

/** The passages of those files that can be used. The user is told of each of the others. */
export async function* uploadEach(files, signal) {
  for (const file of files) {
    const passage = await upload(file, signal).catch((error) => void (signal?.aborted || notify(error)));
    if (passage) yield passage;
  }
}
