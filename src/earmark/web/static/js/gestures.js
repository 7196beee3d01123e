// A tap, a drag and a pinch, by mouse or by finger.

const DRAG_PIXELS = 5;

/**
 * `tap(event)` follows a click. `move(shift, factor, about)` follows each step of a drag or a pinch: the pixels by
 * which the pointers' middle has moved, how much they have spread, and where that middle is from the element's own.
 */
export function onGestures(element, { tap, move }) {
  const pointers = new Map();
  let travelled = 0;
  const hold = () => {
    const [first, second = first] = pointers.values();
    const middle = [(first.clientX + second.clientX) / 2, (first.clientY + second.clientY) / 2];
    return { middle, spread: Math.hypot(first.clientX - second.clientX, first.clientY - second.clientY) || 1 };
  };
  element.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    element.setPointerCapture(event.pointerId);
    travelled = pointers.size ? Infinity : 0; // a second finger is never a tap
    pointers.set(event.pointerId, event);
  });
  element.addEventListener("pointermove", (event) => {
    if (!pointers.has(event.pointerId)) return;
    const before = hold();
    pointers.set(event.pointerId, event);
    const [{ middle, spread }, box] = [hold(), element.getBoundingClientRect()];
    const shift = middle.map((value, axis) => value - before.middle[axis]);
    const about = [middle[0] - box.x - box.width / 2, middle[1] - box.y - box.height / 2];
    if ((travelled += Math.hypot(...shift)) >= DRAG_PIXELS) move(shift, spread / before.spread, about);
  });
  element.addEventListener("pointerup", (event) => {
    if (pointers.delete(event.pointerId) && travelled < DRAG_PIXELS) tap(event);
  });
  element.addEventListener("pointercancel", (event) => pointers.delete(event.pointerId));
}
