// The run page reads without this. It adds the asset filter, and lights the path to a box.
(() => {
  const byId = (id) => document.getElementById(id);
  const all = (selector) => [...document.querySelectorAll(selector)];
  const on = (type, selector, act) =>
    document.addEventListener(type, (event) => {
      const found = event.target.closest?.(selector);
      if (found) act(found, event);
    });

  function filter(box) {
    const words = byId("asset-filter").value.toLowerCase().split(/\s+/).filter(Boolean);
    const state = byId("asset-state").value;
    const rows = all(".assets tbody tr");
    for (const row of rows) {
      // Not the path, which would make every asset match the names before it.
      const parts = [row.cells[0], row.cells[1], row.querySelector("summary")];
      parts.push(row.querySelector(".owners") ?? row.cells[3]);
      const text = parts.map((part) => part.textContent).join(" ").toLowerCase();
      row.hidden = Boolean(
        (box && row.dataset.box !== box) ||
          (state && row.dataset.state !== state) ||
          !words.every((word) => text.includes(word)),
      );
    }
    const shown = rows.filter((row) => !row.hidden);
    const narrowed = Boolean(box || state || words.length);
    if (box && shown.length <= 3) for (const row of shown) row.querySelector("details").open = true;
    byId("asset-reset").hidden = !narrowed;
    byId("asset-count").textContent = narrowed
      ? `${shown.length.toLocaleString("en")} of ${rows.length.toLocaleString("en")}`
      : "";
  }

  function choose(box) {
    byId("asset-filter").value = byId("asset-state").value = "";
    filter(box);
    byId("assets").focus({ preventScroll: true });
    document.querySelector(".assets").parentElement.scrollIntoView({ block: "nearest" });
  }

  function light(box) {
    const links = all("#lineage .link");
    const lit = new Set();
    for (const [near, far] of box ? [["to", "from"], ["from", "to"]] : []) {
      const reached = new Set([box]);
      for (const each of reached) {
        lit.add(each);
        for (const link of links.filter((link) => link.dataset[near] === each)) {
          lit.add(link);
          reached.add(link.dataset[far]);
        }
      }
    }
    for (const part of all("#lineage .link, #lineage .box")) {
      part.classList.toggle("dim", Boolean(box) && !lit.has(part.dataset.box ?? part));
    }
  }

  on("input", "#asset-filter, #asset-state", () => filter());
  on("click", "#asset-reset", () => choose());
  on("click", "#lineage .box", (box, event) => {
    event.preventDefault();
    choose(box.classList.contains("source") ? undefined : box.dataset.box);
  });
  // On the document, since a focus listener would make the picture itself a tab stop.
  for (const type of ["pointerover", "focusin"]) on(type, "#lineage .box", (box) => light(box.dataset.box));
  for (const type of ["pointerout", "focusout"]) on(type, "#lineage .box", () => light());
})();
