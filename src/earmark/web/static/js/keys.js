// The keyboard. Its keys work wherever the focus is, except in a field that is being typed in.

const dialog = document.getElementById("keys");

/** Give the focus to the row or the view around a control, so that Space plays and does not press that again. */
function release(control) {
  if (document.activeElement !== control || control.closest("dialog")) return;
  const around = control.parentElement.closest("[tabindex='-1']") ?? document.querySelector(".row.current");
  (around ?? document.querySelector("main")).focus({ preventScroll: true });
}

/** `keys()` gives what each key does now, by its name in lower case. */
export function listenForKeys(keys) {
  document.getElementById("show-keys").addEventListener("click", () => dialog.showModal());
  addEventListener("click", (event) => {
    const control = event.target.closest("button, a");
    if (control && event.detail) release(control);
  });
  addEventListener("submit", () => release(document.activeElement));
  addEventListener("keydown", (event) => {
    const [key, { target }] = [event.key.toLowerCase(), event];
    if (event.defaultPrevented || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
    if (target.matches("input") && (key === "escape" || (key === "enter" && !target.form))) return release(target);
    if (target.closest(key === " " ? "input, select, button, summary, dialog" : "input, select, dialog")) return;
    const act = key === "?" ? () => dialog.showModal() : keys()?.[key];
    if (!act) return;
    event.preventDefault();
    if (!event.repeat || key.startsWith("arrow")) act(); // a key that is held down must not rate pair after pair
  });
}
