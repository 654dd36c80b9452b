// SPDX-License-Identifier: GPL-2.0-or-later
// selection.js - show what is selected, with its totals, and let the reader change it.
"use strict";

// The settings for a stretch of time, widened to what the page holds.
function wholeColumns(from, to) {
  const step = Math.min(...data.cubes.map(cube => cube.column_ns));
  const edge = (round, ns) => seconds(data.origin_ns + round((ns - data.origin_ns) / step) * step);

  return {from: edge(Math.floor, Math.max(from, 0)), to: edge(Math.ceil, to)};
}

function selectionChips({chosen, from, to, any}) {
  const chip = (changes, text) => link(changes, {"aria-label": "Unselect " + text}, text, " ✕");
  const time = `${format.instant(from ?? data.origin_ns)} to ${format.instant(to ?? data.end_ns)}`;

  return any &&
      html("div", {id: "selection", class: "chips"},
           (from ?? to) !== null && chip({from: null, to: null}, time),
           chosen.map(
               (number, d) =>
                   number !== null && chip({[CHOICES[d]]: null}, subjectLabel(d, number))),
           link(NO_SELECTION, {}, "Clear"));
}

function timeForm({from, to}) {
  const field = (id, ns) => html("input", {
    id,
    value: seconds(ns),
    inputmode: "decimal",
    size: 11,
    required: "",
    pattern: "[0-9]*[.]?[0-9]+"
  });
  const fields = [field("from", from ?? data.origin_ns), field("to", to ?? data.end_ns)];
  const instants = () => fields.map(field => Math.round(field.value * 1e9));
  const form = html(
      "form", {class: "controls"}, html("label", {}, "From ", fields[0]),
      html("label", {}, "to ", fields[1], " s"), html("button", {id: "narrow"}, "Select"),
      html("span", {class: "muted"}, "Or drag on a chart, or choose any name."));

  form.addEventListener("input", () => {
    const [from, to] = instants(), fits = from < to && from < data.end_ns && to > data.origin_ns;

    fields[1].setCustomValidity(
        fits ? "" :
               `Give a stretch of time between ${format.instant(data.origin_ns)} and ${
                   format.instant(data.end_ns)}.`);
  });
  form.addEventListener("submit", event => {
    event.preventDefault();
    visit(wholeColumns(...instants()));
  });
  return form;
}

function tile(title, unit, value) {
  return card(
      {"data-tile": title, "data-value": value ?? ""}, html("span", {class: "muted"}, title),
      html("strong", {}, value === null ? "unknown" : format[unit](value)));
}

function tiles(slice) {
  const {calls, devices} = data.known, nfs = data.subjects[KIND].some(kind => kind.of === "rpc");
  const of = (sort, series) =>
      slice.total(cell => kindOf(cell).of === sort && kindOf(cell).series === series);
  const moved = series => {
    const sums = slice.total(cell => slice.onDisk(cell) && kindOf(cell).series === series);

    return sums[M.unfinished] && !sums[M.bytes] ? null : sums[M.bytes];
  };
  const reads = of("call", "read");

  return html(
      "div", {class: "tiles"},
      calls &&
          [
            tile(
                "Calls", "count",
                slice.total(cell => isCall(cell) && kindOf(cell).label !== "fault")[M.count]),
            tile("Read by calls", "bytes", reads[M.bytes]),
            reads[M.bytes] && tile("From the cache", "percent", hitPercent(reads)),
            tile("Written by calls", "bytes", of("call", "write")[M.bytes]),
          ],
      devices &&
          [
            !calls && tile("Requests", "count", slice.total(cell => slice.onDisk(cell))[M.count]),
            tile("Read from disks", "bytes", moved("read")),
            tile("Written to disks", "bytes", moved("write")),
          ],
      nfs && [
        tile("Read from servers", "bytes", of("rpc", "read")[M.bytes]),
        tile("Written to servers", "bytes", of("rpc", "write")[M.bytes]),
      ]);
}

function totalsSection(slice) {
  const {selection} = slice, words = filterWords(selection).join(" ");
  const unnamed = subject => subject && (subject.bundle || !subject.options?.length);
  const loose = selection.chosen.some((number, d) => unnamed(data.subjects[d][number]));

  return section(
      "totals", "Totals", timeForm(selection), slice.caveat(), slice.held && tiles(slice),
      selection.any && data.lost.some(([from, to]) => from < slice.to && to >= slice.from) &&
          html(
              "p", {class: "aside warn"},
              "Records were lost during this time, so all figures for it may be too low."),
      !data.known.calls &&
          aside(
              "This input has requests alone. It cannot tell calls, files, cache hits or why a " +
              "program waited, and it counts writeback to the kernel's threads."),
      selection.any &&
          aside(
              "What ended in the selection is counted, ", loose ? "which is a part of " : "as by ",
              command("summary", selection), ". That also has pseudo files",
              /--(pid|path|cgroup)=/.test(words) && ", descendants and what lies below a path",
              data.anonymized && ", and needs the real names", "."));
}
