// SPDX-License-Identifier: GPL-2.0-or-later
// table.js - lists that can be searched, and tables that also sort by any column.
"use strict";

const ROWS_AT_FIRST = 10;

// A list that shows only some of its items until it is asked or searched. arrange() gives the
// items, {node, text, extra}, in order. Returns its controls, and the function that brings it up to
// date.
function searchable(id, noun, holder, arrange) {
  const box = html("input", {
    id: "find-" + id,
    type: "search",
    placeholder: "Search",
    "aria-label": `Search the ${noun}s`
  });
  const more = html("button", {id: "more-" + id}),
        count = html("span", {class: "muted", role: "status"});
  const update = () => {
    const words = box.value.toLowerCase().split(/\s+/), all = setting("all." + id);
    const items = arrange(item => words.every(word => item.text.toLowerCase().includes(word)));

    for (const item of items) item.node.classList.toggle("extra", item.extra && !all);
    holder.replaceChildren(...items.map(item => item.node));
    more.hidden = !items.some(item => item.extra);
    more.textContent = all ? "Show fewer" : `Show all ${format.count(items.length)}`;
    count.textContent = box.value ? counted(items.length, noun) + " found" : "";
  };

  box.value = setting("find." + id) ?? "";
  box.addEventListener("input", () => {
    remember({["find." + id]: box.value});
    update();
  });
  more.addEventListener("click", () => {
    remember({["all." + id]: setting("all." + id) ? null : 1});
    update();
  });
  update();
  return {controls: html("div", {class: "controls"}, box, more, count), update};
}

// A cell is a value, null if that is unknown, or {value, content}.
function cellValue(cell) { return cell?.content ? cell.value : cell; }

function tableRow(columns, cells) {
  const shown = (cell, unit) => cell === null ? "–" : cell.content ?? format[unit](cell);
  const node = (cell, i) => html(
      "td", {class: columns[i].unit, "data-value": cellValue(cell) ?? ""},
      shown(cell, columns[i].unit));
  const values = cells.map(cellValue);

  return {
    node: html("tr", {}, cells.map(node)),
    values,
    text: values.filter(value => typeof value === "string").join(" "),
  };
}

// Unknown values go last in either order.
function compareCells(a, b, sign) {
  if (a === null || b === null) return (a === null) - (b === null);
  return sign * (typeof a === "string" ? a.localeCompare(b) : a - b);
}

// columns: [{title, unit}]. One that is unknown in every row is left out.
function tableSection(id, title, allColumns, allRows, ...notes) {
  const known = (_, i) => allRows.some(cells => cells[i] !== null);
  const columns = allColumns.filter(known);
  const rows = allRows.map(cells => tableRow(columns, cells.filter(known)));
  const body = html("tbody");
  const heads = columns.map(
      column => html("th", {class: column.unit, scope: "col"}, html("button", {}, column.title)));
  const arrange = found => {
    const order = setting("sort." + id) ?? "", rising = !order.startsWith("-");
    const by = columns.findIndex(column => column.title === order.replace(/^-/, ""));
    const kept = rows.filter(found);

    heads.forEach(
        (head, i) => i === by ?
            head.setAttribute("aria-sort", rising ? "ascending" : "descending") :
            head.removeAttribute("aria-sort"));
    if (by >= 0) kept.sort((a, b) => compareCells(a.values[by], b.values[by], rising ? 1 : -1));
    return kept.map((row, i) => ({...row, extra: i >= ROWS_AT_FIRST}));
  };
  const {controls, update} = searchable(id, "row", body, arrange);
  const marks = ["lighter", "partial", "stacked"].filter(
      word => rows.some(row => new RegExp(`[( ]${word}[) ]`).test(row.text)));

  heads.forEach((head, i) => head.addEventListener("click", () => {
    const was = head.getAttribute("aria-sort");
    const rising = was ? was === "descending" : columns[i].unit === "text";

    remember({["sort." + id]: (rising ? "" : "-") + columns[i].title});
    update();
  }));
  return section(
      id, title, notes,
      rows.length ?
          [
            controls,
            card(
                {class: "scroll", tabindex: 0, role: "group", "aria-label": title},
                html("table", {}, html("thead", {}, html("tr", {}, heads)), body)),
            termsBox([...columns.map(column => column.title), ...marks]),
          ] :
          aside("None ended in this selection."));
}
