// Exporting examples and results as tables.

import { request } from "../api.js";
import { h } from "../dom.js";
import { icon } from "../icons.js";
import { menu } from "../menu.js";
import { action, notify } from "../states.js";

const FORMATS = { csv: "CSV, for --examples", raven: "Raven selection tables", labels: "Audacity label tracks" };

/** `requestFor(format)` gives the address and the options of the request for a table. */
export function exportMenu(label, requestFor) {
  const exported = async (format) => save(await request(...(await requestFor(format))));
  const items = () =>
    Object.entries(FORMATS).map(([format, name]) => action(name, () => exported(format).catch(notify)));
  return menu([icon("download"), label], items);
}

/** A plain link could not show why an export has failed. */
async function save(response) {
  const [, plain, exact] = /filename="(.*?)"(?:.*''(.*))?/.exec(response.headers.get("Content-Disposition"));
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: exact ? decodeURIComponent(exact) : plain }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
