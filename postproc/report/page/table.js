// SPDX-License-Identifier: GPL-2.0-or-later
// table.js - a table that sorts by the column whose title is pressed.
"use strict";

function tableRow(columns, row) {
  const cell = (value, i) =>
      html("td", {class: columns[i].unit}, value === null ? "–" : format[columns[i].unit](value));

  return html("tr", {}, row.map(cell));
}

// Unknown values go last in either order.
function compareCells(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null);
  return sign * (typeof a === "string" ? a.localeCompare(b) : a - b);
}

// A terminal has long names last, and a page has them first.
function namesFirst({name, columns, rows}) {
  const turn = cells => [...cells.slice(-1), ...cells.slice(0, -1)];

  return columns[0].unit === "text" ? {name, columns, rows} :
                                      {name, columns: turn(columns), rows: rows.map(turn)};
}

function sortableTable(table) {
  const {name, columns, rows} = namesFirst(table);
  const body = html("tbody", {}, rows.map(row => tableRow(columns, row)));
  const titles =
      columns.map(column => html("th", {class: column.unit}, html("button", {}, column.title)));

  titles.forEach((title, i) => title.addEventListener("click", () => {
    const was = title.getAttribute("aria-sort");
    const rising = was ? was === "descending" : columns[i].unit === "text";
    const sorted = [...rows].sort((a, b) => compareCells(a[i], b[i], rising ? 1 : -1));

    titles.forEach(other => other.removeAttribute("aria-sort"));
    title.setAttribute("aria-sort", rising ? "ascending" : "descending");
    body.replaceChildren(...sorted.map(row => tableRow(columns, row)));
  }));
  return html(
      "div", {class: "card scroll", "data-table": name},
      html("table", {}, html("thead", {}, html("tr", {}, titles)), body));
}
