// A file that is dropped or pasted anywhere on the page.

export function onFile(take) {
  let depth = 0; // entering a child fires before leaving its parent
  const veil = (now) => document.body.classList.toggle("dropping", (depth = now) > 0);
  const on = (type, listener) =>
    addEventListener(type, (event) => {
      const data = event.dataTransfer ?? event.clipboardData;
      if (!data?.types.includes("Files")) return;
      event.preventDefault();
      listener(data.files[0]);
    });
  on("dragenter", () => veil(depth + 1));
  on("dragleave", () => veil(depth - 1));
  on("dragover", () => {});
  on("paste", take);
  on("drop", (file) => {
    veil(0);
    take(file);
  });
}
