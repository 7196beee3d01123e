// Keeping requests in order.

/** A function that gives a new signal at each call, and aborts the one before: only the latest request counts. */
export function latest() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}

/** A function that runs each task once the one before has ended, so that quick changes are saved in their order. */
export function inTurn() {
  let last = Promise.resolve();
  return (task = () => {}) => {
    const outcome = last.then(task);
    last = outcome.catch(() => {});
    return outcome;
  };
}

const unsaved = new Set();
addEventListener("beforeunload", (event) => unsaved.size && event.preventDefault());

/** Until this change has reached the server, the browser asks before it leaves the page. */
export function saving(change) {
  unsaved.add(change);
  return change.finally(() => unsaved.delete(change));
}
