// The user's work may change in another tab, or on another device.

const channel = new BroadcastChannel("earmark");

/** Tell the other tabs that "ratings" or "examples" have changed. */
export const announce = (topic) => channel.postMessage(topic);

/** Call `reload` when another tab has changed the topic, and when the user comes back to this one. */
export function onChangeElsewhere(topic, reload, signal) {
  channel.addEventListener("message", ({ data }) => data === topic && reload(), { signal });
  addEventListener("focus", () => reload(), { signal });
}
