// SPDX-License-Identifier: GPL-2.0-or-later
// flow.js - disk bytes flowing from processes through files to devices.
"use strict";

const FLOW_NAMED = 8, FLOW_WIDEST = 20;

// A subject's number, or the words for what has none. A commit's bytes are not its file's.
function flowKey(cell, dimension) {
  const {cause} = kindOf(cell);
  const ownCause = cause === "journal" || cause === "metadata" ||
      (!cell[FILE] && !["syscall", "writeback", "unknown"].includes(cause));

  return dimension === FILE && ownCause ? `(${cause})` : cell[dimension];
}

// Gives the column's nodes, the heaviest first, and the function that finds a cell's.
function flowColumn(slice, cells, dimension) {
  const all = [...slice.sumsBy(cell => flowKey(cell, dimension), cells)].map(
      ([key, sums]) => ({key, bytes: sums[M.bytes]}));
  const nodes = all.sort((a, b) => b.bytes - a.bytes).slice(0, FLOW_NAMED);
  const rest = all.slice(FLOW_NAMED), byKey = new Map(nodes.map(node => [node.key, node]));

  if (rest.length) nodes.push({key: "(all others)", bytes: sum(rest.map(node => node.bytes))});
  for (const node of nodes) {
    const name = typeof node.key === "string" ? html("span", {}, node.key) :
                                                subjectLink(dimension, node.key);

    node.box = html(
        "div", {"data-value": node.bytes}, name, " ", html("small", {}, format.bytes(node.bytes)));
  }
  return {
    nodes,
    indexOf: cell => nodes.indexOf(byKey.get(flowKey(cell, dimension)) ?? nodes[FLOW_NAMED])
  };
}

function ribbons(slice, cells, left, right, corner, scale) {
  const key = cell => `${left.indexOf(cell)} ${right.indexOf(cell)} ${kindOf(cell).series}`;

  return [...slice.sumsBy(key, cells)].map(([key, sums]) => {
    const [from, to, series] = key.split(" ");
    const [a, b] =
        [left.nodes[from], right.nodes[to]].map(node => node.box.getBoundingClientRect());
    const y = box => box.top + box.height / 2 - corner.top + (series === "read" ? -3 : 3);
    const x0 = a.right - corner.left, x1 = b.left - corner.left, middle = (x0 + x1) / 2;

    return svg(
        "path", {
          class: "ribbon " + series,
          d: `M${x0} ${y(a)}C${middle} ${y(a)} ${middle} ${y(b)} ${x1} ${y(b)}`,
          "stroke-width": Math.max(sums[M.bytes] * scale, 1),
        },
        svg("title", {}, `${series} ${format.bytes(sums[M.bytes])}`));
  });
}

function flowSection(selection) {
  const dimensions = data.known.attribution ? [PROCESS, FILE, DEVICE] : [PROCESS, DEVICE];
  const slice = new Slice(selection, dimensions.slice(0, -1));
  const cells = slice.cells.filter(
      cell => slice.owned(cell) && ["read", "write"].includes(kindOf(cell).series) &&
          cell.some(
              (measure, i) => i >= FIGURES && (i - FIGURES) % 2 === 0 && measure === M.bytes));
  const columns = dimensions.map(dimension => flowColumn(slice, cells, dimension));
  const scale = FLOW_WIDEST / Math.max(...columns[0].nodes.map(node => node.bytes));
  const draw = () => {
    const corner = lines.getBoundingClientRect();
    const between = (right, i) => ribbons(slice, cells, columns[i], right, corner, scale);

    return [svg(
        "svg", {viewBox: `0 0 ${corner.width} ${corner.height}`, preserveAspectRatio: "none"},
        columns.slice(1).map(between))];
  };
  const lines = picture(draw);
  const title = dimensions.map(dimension => CHOICES[dimension]).join(" → ");

  return (cells.length || !slice.held) &&
      section(
             "flow", "Who caused the disk I/O", slice.caveat(),
             card(
                 {"data-chart": "flow"},
                 html("div", {class: "bar"}, html("h3", {}, title), legend(["read", "write"])),
                 html(
                     "div", {class: "flow"}, lines,
                     columns.map(
                         ({nodes}) =>
                             html("div", {class: "nodes"}, nodes.map(node => node.box))))));
}
