// SPDX-License-Identifier: GPL-2.0-or-later
// view.js - what the reader has chosen. It lives in the page's address and nowhere else.
"use strict";

const data = JSON.parse(document.getElementById("data").textContent);

// The dimensions, in the order of a cell's tags. A reader can choose a subject in the first five.
const [PROCESS, FILE, GROUP, MOUNT, DEVICE, REACH, KIND] = [0, 1, 2, 3, 4, 5, 6];
const CHOICES = ["process", "file", "group", "mount", "device"];
const NO_SELECTION = Object.fromEntries([...CHOICES, "from", "to"].map(key => [key, null]));

function setting(key) { return new URLSearchParams(location.hash.slice(1)).get(key); }

// A null takes a key away, and "find" takes every "find.LIST". A place to scroll to holds for one
// step only.
function addressWith(changes) {
  const settings = new URLSearchParams(location.hash.slice(1));

  for (const key of [...settings.keys()].filter(key => changes[key.split(".")[0]] === null))
    settings.delete(key);
  for (const [key, value] of Object.entries({at: null, ...changes}))
    value === null || value === "" ? settings.delete(key) : settings.set(key, value);
  return "#" + (settings.toString() || "all");
}

function visit(changes) { location.hash = addressWith(changes); }

// For a change that the caller shows by itself, and that Back should pass over.
function remember(changes) { history.replaceState(history.state, "", addressWith(changes)); }

function link(changes, attributes, ...content) {
  const node = html("a", {href: addressWith(changes), ...attributes}, content);

  for (const event of ["click", "pointerdown", "focus"])
    node.addEventListener(event, () => node.href = addressWith(changes));
  return node;
}

function subjectLabel(dimension, number) {
  const subject = data.subjects[dimension][number];

  if (!number) return `(no known ${CHOICES[dimension]})`;
  return subject.label + (subject.partial ? " (partial)" : "");
}

function subjectLink(dimension, number, label = subjectLabel(dimension, number)) {
  return link({[CHOICES[dimension]]: number}, {}, label);
}

// {chosen: a subject's number or null for each choice, from, to: ns or null}. What is not valid in
// the address is left out.
function readSelection() {
  const subject = (key, dimension) =>
      /^\d+$/.test(setting(key)) && data.subjects[dimension][+setting(key)] ? +setting(key) : null;
  const instant = key => {
    const ns = Math.round(parseFloat(setting(key)) * 1e9);

    return ns > data.origin_ns && ns < data.end_ns ? ns : null;
  };
  const chosen = CHOICES.map(subject), from = instant("from");
  const to = instant("to") > from ? instant("to") : null;

  return {chosen, from, to, any: [from, to, ...chosen].some(value => value !== null)};
}

// The page's own filters, but for those that a chosen subject narrows.
function filterWords(selection) {
  const name = option => option.split("=")[0];
  const from = selection.from ?? data.from_ns, to = selection.to ?? data.to_ns;
  const lists = selection.chosen.map(
      (number, dimension) => number ? data.subjects[dimension][number].options : []);
  const words = [];

  for (const list of [...lists, data.filters]) {
    const taken = words.map(name);

    words.push(...list.filter(option => !taken.includes(name(option))));
  }
  if (from !== null && !selection.timeless) words.push(`--from=${seconds(from)}s`);
  if (to !== null && !selection.timeless) words.push(`--to=${seconds(to)}s`);
  return words;
}

function command(verb, selection) {
  const groups = verb.startsWith("explain") ? [] : data.grouping;
  const words = ["stap2chakra", verb, ...groups, ...filterWords(selection), data.capture];

  return html("code", {}, words.join(" "));
}

function closerLook(selection) { return command("report --html=closer.html", selection); }
