// In the head, so that the chosen theme is set before the first paint.
(() => {
  const root = document.documentElement;
  document.addEventListener("click", (event) => {
    if (!event.target.closest("#theme")) return;
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    root.dataset.theme = (root.dataset.theme ?? system) === "dark" ? "light" : "dark";
    localStorage.setItem("warrant-theme", root.dataset.theme);
  });
  root.classList.add("scripted");
  // A sandboxed frame, such as a CI server's preview, has no storage.
  try {
    if (localStorage.getItem("warrant-theme")) root.dataset.theme = localStorage["warrant-theme"];
  } catch {}
})();
