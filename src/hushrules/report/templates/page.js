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
      const keyed = rows.map((row) => [sortKey(row.cells[header.cellIndex] ?? row.lastElementChild), row]);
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

// "education-num" and "0.5" are one word each. In a script without spaces, each letter is one.
const WORD = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]|[\p{L}\p{M}\p{N}_.-]+|\S/gu;
const spaced = (text) => ` ${text.normalize("NFKC").toLowerCase().match(WORD)?.join(" ")} `;
const SPOT = 7; // the diameter of a point without a number

function makeFilterable(rules) {
  const controls = ["find", "column", "outcome", "hide-extensions", "leave-spot"];
  const [find, column, outcome, hideExtensions, leaveSpot] = controls.map(byId);
  let spot = null;

  const filterNames = () => [
    find.value.trim() && `the words “${find.value.trim()}”`,
    column.value && `column ${column.selectedOptions[0].text}`,
    outcome.value && `outcome ${outcome.selectedOptions[0].text}`,
    hideExtensions?.checked && "no longer rules without a higher P",
    spot && "one spot of the plot",
  ];

  const filter = () => {
    // "sex = male" stays together, so that it does not find "sex = female and partner = male".
    const wanted = (find.value.replace(/\s*=\s*/g, "=").match(/\S+/g) ?? []).map(spaced);
    let shown = 0;
    for (const rule of rules) {
      const matches =
        wanted.every((words) => rule.text.includes(words)) &&
        (!column.value || rule.columns.includes(column.value)) &&
        (!outcome.value || outcome.value === rule.row.dataset.outcome) &&
        !(rule.isExtension && hideExtensions.checked);
      rule.row.hidden = !matches || (spot !== null && !spot.has(rule));
      for (const part of [rule.point, rule.tether]) part?.toggleAttribute("hidden", !matches);
      shown += !rule.row.hidden;
    }
    const counts = [shown, rules.length].map((count) => count.toLocaleString("en"));
    const names = filterNames().filter(Boolean).join("; ");
    byId("shown").value = `Showing ${counts.join(" of ")}${names && `: ${names}`}`;
    byId("no-match").hidden = shown > 0;
    leaveSpot.hidden = spot === null;
  };
  const filterAnywhere = () => {
    spot = null;
    filter();
  };
  byId("filters").addEventListener("input", filterAnywhere);
  leaveSpot.addEventListener("click", filterAnywhere);
  byId("filters").hidden = false;
  filter();

  const showSpot = (point, event) => {
    const placeOf = (element) => element.transform.baseVal[0].matrix;
    const { e: x, f: y } = placeOf(point);
    const near = rules.filter((rule) => {
      const { e, f } = placeOf(rule.point);
      return !rule.point.hasAttribute("hidden") && Math.hypot(e - x, f - y) < SPOT;
    });
    spot = near.length > 1 ? new Set(near) : null;
    filter();
    if (spot) {
      event.preventDefault();
      byId("filters").scrollIntoView();
    }
  };

  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#rule-"]');
    if (link?.matches(".point")) {
      showSpot(link, event);
    } else if (link && byId(link.hash.slice(1)).hidden) {
      // A link must not lead to a rule that the filter hides.
      find.value = column.value = outcome.value = "";
      if (hideExtensions) hideExtensions.checked = false;
      filterAnywhere();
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
    tether: byId(row.id.replace("rule", "tether")),
    text: spaced(row.querySelector(".sentence").textContent),
    columns: row.dataset.columns.split(" "),
    isExtension: row.querySelector(".extension") !== null,
  }));
  makeFilterable(rules);
  tiePointsToRows(rules);
}
