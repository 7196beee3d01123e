// Files that are dropped or pasted anywhere on the page.

export function onFiles(take) {
  let depth = 0; // entering a child fires before leaving its parent
  const veil = (now) => document.body.classList.toggle("dropping", (depth = now) > 0);
  const on = (type, listener) =>
    addEventListener(type, (event) => {
      const data = event.dataTransfer ?? event.clipboardData;
      if (!data?.types.includes("Files")) return;
      event.preventDefault();
      listener([...data.files]);
    });
  on("dragenter", () => veil(depth + 1));
  on("dragleave", () => veil(depth - 1));
  on("dragover", () => {});
  on("paste", (files) => files.length && take(files));
  on("drop", (files) => {
    veil(0);
    if (files.length) take(files);
  });
}
