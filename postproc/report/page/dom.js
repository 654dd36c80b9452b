// SPDX-License-Identifier: GPL-2.0-or-later
// dom.js - make elements, and write numbers as people read them.
//
// Names from a trace enter the page only as text nodes, never as markup.
"use strict";

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat(Infinity).filter(child => child));
  return node;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);

  return fill(node, attributes, children);
}

function sum(values) { return values.reduce((total, value) => total + value, 0); }

function scaled(value, step, units) {
  let unit = 0;

  while (value >= 999.5 && unit < units.length - 1) {
    value /= step;
    unit++;
  }
  return Number(value.toPrecision(value < 1000 ? 3 : 6)) + units[unit];
}

function seconds(ns) { return (ns / 1e9).toFixed(9).replace(/\.?0+$/, ""); }

const format = {
  text: value => value,
  count: new Intl.NumberFormat("en-US").format,
  rate: value => scaled(value, 1000, ["", "k", "M"]),
  bytes: value => scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]),
  ns: value => scaled(value, 1000, [" ns", " µs", " ms", " s"]),
  instant: value => Number((value / 1e9).toFixed(6)) + " s",
  percent: value => value + "%",
};

function counted(count, noun) { return `${format.count(count)} ${noun}${count === 1 ? "" : "s"}`; }

function aside(...text) { return html("p", {class: "aside"}, text); }

function card(attributes, ...content) {
  return html("div", {...attributes, class: "card " + (attributes.class || "")}, content);
}

function section(id, title, ...content) {
  return html(
      "section", {id, "aria-label": title}, html("h2", {}, title),
      html("div", {class: "stack"}, content));
}

function legend(names) {
  return html("div", {class: "legend"}, names.map(name => html("span", {}, swatch(name), name)));
}

function swatch(colour) { return html("i", {class: "swatch " + colour}); }

// A place for draw(width) to fill, once it is in the page and whenever its width has changed.
function picture(draw) { return Object.assign(html("div", {class: "picture"}), {draw}); }

function drawPictures() {
  const all = [...document.querySelectorAll(".picture")].map(node => [node, node.clientWidth]);

  for (const [node, width] of all.filter(([node, width]) => width && width !== node.drawn)) {
    node.drawn = width;
    node.replaceChildren(...node.draw(width));
  }
}
