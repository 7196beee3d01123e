// The server. A *source* is `{recording: id}` or `{clip: id}`, and a *passage* is a source with `start` and `end`.

const REPLACED = 412;
const LOCKED = "The server has restarted with a new token. Open the address that `earmark serve` printed.";
const UNREACHABLE = "earmark does not answer. Check that `earmark serve` is still running, then try again.";

/** Its `numbering` goes with each request, so that an id is never taken for another library's. It then fires "stale". */
export const server = new EventTarget();

/** A list stands for a parameter that is repeated. */
export function query(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) => [values].flat().map((value) => [name, value]));
  return new URLSearchParams(pairs.filter(([, value]) => value != null)).toString();
}

export const url = (path, parameters = {}) => `api/${path}?${query({ numbering: server.numbering, ...parameters })}`;
export const pathOf = ({ recording, clip }) =>
  clip ? `clips/${encodeURIComponent(clip)}` : `recordings/${encodeURIComponent(recording)}`;
export const bare = ({ recording, clip, start, end }) => ({ recording, clip, start, end });

/** The response, or an error whose message is fit to show. It is `passing` if the same request may yet succeed. */
export async function request(address, options) {
  const response = await fetch(address, options).catch((error) => {
    throw error.name === "AbortError" ? error : Object.assign(new Error(UNREACHABLE), { passing: true });
  });
  if (response.ok) return response;
  const { status } = response;
  const { detail } = await response.json().catch(() => ({}));
  if (status === REPLACED) server.dispatchEvent(new Event("stale"));
  const message = status === 401 ? LOCKED : (detail ?? `The server failed (${status}). Its terminal says why.`);
  throw Object.assign(new Error(message), { status, passing: [409, 410, REPLACED].includes(status) || status >= 500 });
}

export const get = async (path, parameters, signal) => (await request(url(path, parameters), { signal })).json();

/** The options of a request with a JSON body. */
export const withBody = (method, value) => ({
  method,
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(value),
});

export const send = async (method, path, value) => (await request(url(path), withBody(method, value))).json();
export const remove = (path) => request(url(path), { method: "DELETE" });
