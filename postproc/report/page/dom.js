// SPDX-License-Identifier: GPL-2.0-or-later
// dom.js - make elements, and write numbers as people read them.
//
// Names from a trace enter the page only as text nodes, never as markup.
"use strict";

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(child => child));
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

const format = {
  text: value => value,
  count: value => value.toLocaleString("en-US"),
  rate: value => scaled(value, 1000, ["", "k", "M"]),
  bytes: value => scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB", " PiB"]),
  ns: value => scaled(value, 1000, [" ns", " µs", " ms", " s"]),
  instant: value => Number((value / 1e9).toFixed(6)) + " s",
  percent: value => value + "%",
};

function shorten(text, length) {
  const letters = [...text];

  return letters.length > length ? "…" + letters.slice(1 - length).join("") : text;
}

// describe(event) gives the text to show beside the pointer, or nothing.
function withTip(node, describe) {
  const tip = document.getElementById("tip");

  node.addEventListener("pointermove", event => {
    tip.textContent = describe(event) || "";
    tip.hidden = !tip.textContent;
    const left = Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20);
    const top = Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 8);

    tip.style.left = left + "px";
    tip.style.top = top + "px";
  });
  node.addEventListener("pointerleave", () => tip.hidden = true);
  return node;
}

// entries: [class, label] pairs.
function legend(entries) {
  const entry = ([colour, label]) => html("span", {class: colour}, html("i"), label);

  return html("div", {class: "legend"}, entries.map(entry));
}

// A card whose picture is drawn by draw(width), and again whenever that width changes.
function chartCard(name, title, key, draw) {
  const holder = html("div", {role: "img", "aria-label": title});
  let drawn = 0;

  // Drawing inside the observer would resize what it observes.
  new ResizeObserver(() => setTimeout(() => {
                       if (holder.clientWidth && holder.clientWidth !== drawn) {
                         drawn = holder.clientWidth;
                         holder.replaceChildren(draw(drawn));
                       }
                     }))
      .observe(holder);
  holder.style.overflow = "hidden";
  return html(
      "div", {class: "card", "data-chart": name},
      html("div", {class: "bar"}, html("h3", {}, title), key), holder);
}
