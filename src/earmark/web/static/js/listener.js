// The name under which ratings are stored. All tabs share it, so the name that is shown is the one that is used.

/** Fires "change" when the name does. */
export const listener = new EventTarget();
listener.name = localStorage.getItem("listener") ?? "";

function become(name) {
  listener.name = name;
  listener.dispatchEvent(new Event("change"));
}

export function setListener(name) {
  localStorage.setItem("listener", name);
  become(name);
}

addEventListener("storage", ({ key, newValue }) => key === "listener" && become(newValue ?? ""));
