// SPDX-License-Identifier: GPL-2.0-or-later
// flow.js - disk bytes flowing from processes through files to devices.
"use strict";

const FLOW_BAR = 8, FLOW_GAP = 18, FLOW_HEIGHT = 220;

// Gives each node its bytes and its place. Returns the pixels that a byte gets.
function placeNodes(columns, links, width) {
  for (const node of columns.flat()) {
    const side = node.column ? "to" : "from";

    node.bytes = sum(links.filter(link => link[side] === node).map(link => link.bytes));
  }
  const scale = FLOW_HEIGHT / sum(columns[0].map(node => node.bytes));
  const most = Math.max(...columns.map(nodes => nodes.length));

  columns.forEach((nodes, column) => {
    let y = 8 + (most - nodes.length) * FLOW_GAP / 2;

    for (const node of nodes.sort((a, b) => b.bytes - a.bytes)) {
      node.x = (width - FLOW_BAR) * [0, 0.36, 1][column];
      node.y = node.entered = node.left = y;
      y += node.bytes * scale + FLOW_GAP;
    }
  });
  return scale;
}

function ribbon(link, scale) {
  const thickness = link.bytes * scale, drawn = Math.max(thickness, 0.8);
  const x0 = link.from.x + FLOW_BAR, x1 = link.to.x, middle = (x0 + x1) / 2;
  const y0 = link.from.left, y1 = link.to.entered;
  const d = `M${x0} ${y0}C${middle} ${y0} ${middle} ${y1} ${x1} ${y1}v${drawn}` +
      `C${middle} ${y1 + drawn} ${middle} ${y0 + drawn} ${x0} ${y0 + drawn}Z`;
  const text = `${link.from.label} → ${link.to.label}\n${link.op} ${format.bytes(link.bytes)}`;

  link.from.left += thickness;
  link.to.entered += thickness;
  return withTip(svg("path", {class: "ribbon " + link.op, d}), () => text);
}

function flowNode(node, scale, width) {
  const height = Math.max(node.bytes * scale, 1), last = node.column === 2;
  const label =
      svg("text", {
        class: "label",
        x: last ? node.x - 6 : node.x + FLOW_BAR + 6,
        y: node.y + height / 2 + 4,
        "text-anchor": last ? "end" : "start",
      },
          `${shorten(node.label, Math.round(width / 22))} · ${format.bytes(node.bytes)}`);

  return [svg("rect", {class: "node", x: node.x, y: node.y, width: FLOW_BAR, height}), label];
}

function flowChart(flow) {
  const nodes = flow.nodes.map(node => ({...node}));
  const links = flow.links.map(link => ({...link, from: nodes[link.from], to: nodes[link.to]}));
  const columns = [0, 1, 2].map(column => nodes.filter(node => node.column === column));
  const height = FLOW_HEIGHT + Math.max(...columns.map(column => column.length)) * FLOW_GAP;
  const key = legend([["read", "read"], ["write", "write"]]);

  return chartCard("flow", "Process → file → device", key, width => {
    const scale = placeNodes(columns, links, width);

    links.sort((a, b) => a.from.y - b.from.y || a.to.y - b.to.y);
    return svg(
        "svg", {width, height}, links.map(link => ribbon(link, scale)),
        nodes.flatMap(node => flowNode(node, scale, width)));
  });
}
