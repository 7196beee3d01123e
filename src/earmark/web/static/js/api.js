// The server. A *source* is `{recording: id}` or `{clip: id}`, and a *passage* is a source with `start` and `end`.

export function query(parameters) {
  return new URLSearchParams(Object.entries(parameters).filter(([, value]) => value != null)).toString();
}

export const url = (path, parameters = {}) => `api/${path}?${query(parameters)}`;
export const pathOf = ({ recording, clip }) =>
  clip ? `clips/${encodeURIComponent(clip)}` : `recordings/${encodeURIComponent(recording)}`;

/** The response, or an error whose message is fit to show. */
export async function request(address, options) {
  const response = await fetch(address, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    throw new Error("earmark does not answer. Check that `earmark serve` is still running, then try again.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  const message = detail ?? `The server failed (${response.status}). The terminal that runs it says why.`;
  throw Object.assign(new Error(message), { status: response.status });
}

export const get = async (path, parameters, signal) => (await request(url(path, parameters), { signal })).json();

export async function put(path, value) {
  const options = { method: "PUT", headers: { "Content-Type": "application/json" }, body: JSON.stringify(value) };
  return (await request(url(path), options)).json();
}

export const remove = (path) => request(url(path), { method: "DELETE" });

export async function upload(file, signal) {
  return (await request(url("clips", { name: file.name }), { method: "POST", body: file, signal })).json();
}
