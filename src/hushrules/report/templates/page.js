"use strict";

const byId = (id) => document.getElementById(id);
const collator = new Intl.Collator(undefined, { numeric: true });

function makeSortable(table) {
  const body = table.tBodies[0];
  const rows = [...body.rows];
  const headers = [...table.tHead.rows[0].cells];
  for (const header of headers) {
    const button = document.createElement("button");
    button.append(...header.childNodes);
    header.append(button);
    button.addEventListener("click", () => {
      const reversed = { ascending: "descending", descending: "ascending" };
      const order = reversed[header.getAttribute("aria-sort")] ?? header.dataset.first;
      for (const other of headers) other.removeAttribute("aria-sort");
      header.setAttribute("aria-sort", order);
      const sign = order === "ascending" ? 1 : -1;
      const keyed = rows.map((row) => [sortKey(row.cells[header.cellIndex]), row]);
      keyed.sort(([a], [b]) => sign * (typeof a === "number" ? a - b : collator.compare(a, b)));
      // Taking rows out one at a time is slow in a long table.
      body.replaceChildren();
      body.append(...keyed.map(([, row]) => row));
    });
  }
}

function sortKey(cell) {
  const { value } = cell.dataset;
  return value ? Number(value) : cell.querySelector(".sentence").textContent;
}

// "sex = male" stays one word, so that it does not find "sex = female".
const searchable = (text) => text.normalize("NFKC").toLowerCase().replace(/\s*=\s*/g, "=");

function makeFilterable(rules) {
  const [find, outcome, hideExtensions] = ["find", "outcome", "hide-extensions"].map(byId);
  const filter = () => {
    const words = searchable(find.value).split(/\s+/);
    let shown = 0;
    for (const { row, point, text, isExtension } of rules) {
      const matches =
        words.every((word) => text.includes(word)) &&
        (!outcome.value || outcome.value === row.dataset.outcome) &&
        !(isExtension && hideExtensions.checked);
      row.toggleAttribute("hidden", !matches);
      point.toggleAttribute("hidden", !matches);
      shown += matches;
    }
    const counts = [shown, rules.length].map((count) => count.toLocaleString("en"));
    byId("shown").value = `Showing ${counts.join(" of ")}`;
    byId("no-match").hidden = shown > 0;
  };
  byId("filters").addEventListener("input", filter);
  byId("filters").hidden = false;
  filter();

  // A link must not lead to a rule that the filter hides.
  byId("rules").addEventListener("click", ({ target }) => {
    const link = target.closest(".extension a");
    if (link && byId(link.hash.slice(1)).hidden) {
      find.value = "";
      if (hideExtensions) hideExtensions.checked = false;
      filter();
    }
  });
}

function tiePointsToRows(rules) {
  const ring = byId("ring");
  for (const { row, point } of rules) {
    const light = (on) => {
      row.classList.toggle("lit", on);
      ring.setAttribute("transform", point.getAttribute("transform"));
      ring.setAttribute("visibility", on ? "visible" : "hidden");
    };
    for (const element of [row, point]) {
      element.addEventListener("pointerenter", () => light(true));
      element.addEventListener("pointerleave", () => light(false));
    }
    row.addEventListener("focusin", () => light(true));
    row.addEventListener("focusout", () => light(false));
  }
}

document.querySelectorAll("table.rules").forEach(makeSortable);

if (byId("filters")) {
  const rules = [...document.querySelectorAll("tr[data-outcome]")].map((row) => ({
    row,
    point: byId(row.id.replace("rule", "point")),
    text: searchable(row.querySelector(".sentence").textContent),
    isExtension: row.querySelector(".extension") !== null,
  }));
  makeFilterable(rules);
  tiePointsToRows(rules);
}
