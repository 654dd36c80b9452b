// SPDX-License-Identifier: GPL-2.0-or-later
// tables.js - the tables of a selection: owners, devices, RPCs, calls and data operations.
"use strict";

function columnsOf(units) { return Object.entries(units).map(([title, unit]) => ({title, unit})); }

function subjectCell(dimension, number, label = subjectLabel(dimension, number)) {
  return {value: label, content: subjectLink(dimension, number, label)};
}

function mostlyCell(sums) {
  const [name] = Object.keys(endedReasons(sums));

  return name ?
      {value: name, content: html("span", {title: REASON_TERMS[name]}, swatch(name), name)} :
      null;
}

function timeOf(sums) { return sum(Object.values(endedReasons(sums))); }

// Which of an owner's columns a cell's bytes belong in.
function partOf(slice, cell, dimension) {
  const {of, series, cause} = kindOf(cell);

  if (of === "call") return series;
  if ((of === "request" && !slice.owned(cell)) || !["read", "write"].includes(series)) return null;
  if (cause === "journal") return "journal " + series;
  return dimension === FILE && cause === "metadata" ? null : "disk " + series;
}

function ownerRow(slice, dimension, number, cells, pending) {
  const parts = slice.sumsBy(cell => partOf(slice, cell, dimension), cells);
  const calls = slice.total(isCall, cells), part = name => parts.get(name) ?? noSums();
  const bytes = name => part(name)[M.bytes], {known} = data;
  const disk = way => bytes("disk " + way) + (dimension === FILE ? 0 : bytes("journal " + way));
  const ifKnown = (known, ...values) => values.map(value => known ? value : null);
  const weight = bytes("read") + bytes("write") + disk("read") + disk("write");
  const journal = bytes("journal read") + bytes("journal write");

  return (weight || journal || calls[M.count] || calls[M.unfinished] || pending) && {
    weight,
    cells: [
      subjectCell(dimension, number),
      ...ifKnown(
          known.calls, calls[M.count], bytes("read"), hitPercent(part("read")), bytes("write"),
          part("sync")[M.count]),
      ...ifKnown(known.devices, disk("read"), disk("write")),
      ...ifKnown(known.attribution, journal),
      ...ifKnown(
          known.calls, calls[M.errors], calls[M.unfinished] || null, timeOf(calls),
          calls[M.count] ? calls[M.longest] : null, mostlyCell(calls), pending || null),
    ],
  };
}

function ownerSection(selection, dimension, id, title, heading) {
  if (data.subjects[dimension].length <= 2) return null;

  const slice = new Slice(selection, [dimension]), owners = new Map();
  const columns = columnsOf({
    [heading]: "text",
    Calls: "count",
    Read: "bytes",
    Hit: "percent",
    Written: "bytes",
    Syncs: "count",
    "From disk": "bytes",
    "To disk": "bytes",
    Journal: "bytes",
    Errors: "count",
    Unfinished: "count",
    Time: "ns",
    Max: "ns",
    Mostly: "text",
    "In progress": "ns",
  });
  const pending = slice.pendingBy(cell => cell[dimension]);
  const soFar = number => sum(Object.values(pending.get(number) ?? {}));

  for (const cell of slice.cells) {
    if (!owners.has(cell[dimension])) owners.set(cell[dimension], []);
    owners.get(cell[dimension]).push(cell);
  }
  const rows = [...owners].map(
      ([number, cells]) => ownerRow(slice, dimension, number, cells, soFar(number)));
  const bundled = [...owners.keys()].some(number => data.subjects[dimension][number].bundle);

  return tableSection(
      id, title, columns,
      rows.filter(Boolean).sort((a, b) => b.weight - a.weight).map(row => row.cells),
      slice.caveat(),
      bundled &&
          aside(
              "The page names those that lead the whole capture in any column. For every row: ",
              command("summary", selection)));
}

// p50, p99 and the longest. Only those of the whole capture are exact.
function latencyCells(slice, sums, of, owner, name) {
  const exact = !slice.selection.any &&
      data.percentiles.find(row => row[0] === of && row[1] === owner && row[2] === name);
  const estimate = share => {
    const value = Math.min(binEdge(data.bins, percentileBin(sums, share) + 0.5), sums[M.longest]);

    return {value, content: "≈ " + format.ns(Number(value.toPrecision(2)))};
  };

  if (percentileBin(sums, 1) < 0) return [null, null, null];
  return [...(exact ? exact.slice(3) : [0.5, 0.99].map(estimate)), sums[M.longest]];
}

const LATENCY_COLUMNS = {
  p50: "ns",
  p99: "ns",
  Max: "ns",
  Errors: "count",
  Unfinished: "count"
};

// A table with a row for each key(cell) among the cells of one sort, the costliest first.
function kindSection(id, title, slice, of, units, key, row) {
  if (!data.subjects[KIND].some(kind => kind.of === of)) return null;

  const cost = sums => sums[M.ns] + timeOf(sums);
  const all = [...slice
                   .sumsBy(
                       cell => kindOf(cell).of === of && !kindOf(cell).second_half ?
                           `${key(cell)} ${kindOf(cell).label}` :
                           null)
                   .values()];
  const rows = all.filter(sums => sums[M.count] || sums[M.unfinished] || sums[M.bytes])
                   .sort((a, b) => cost(b) - cost(a));

  return tableSection(
      id, title, columnsOf(units), rows.map(sums => row(sums, kindOf(sums.sample))),
      slice.caveat());
}

function troubleCells(sums) {
  return [sums[M.count] ? sums[M.errors] : null, sums[M.unfinished] || null];
}

function mean(total, count) { return count ? Math.round(total / count) : null; }

function deviceSection(slice) {
  const units = {
    Device: "text",
    Op: "text",
    Requests: "count",
    Bytes: "bytes",
    "Mean size": "bytes",
    Queued: "ns",
    ...LATENCY_COLUMNS
  };

  return kindSection(
      "devices", "Devices", slice, "request", units, cell => cell[DEVICE], (sums, kind) => {
        const number = sums.sample[DEVICE], device = data.subjects[DEVICE][number];
        const bytes =
            kind.series !== "flush" && (sums[M.count] || sums[M.bytes]) ? sums[M.bytes] : null;

        return [
          subjectCell(DEVICE, number, device.label + (device.stacked ? " (stacked)" : "")),
          kind.label,
          sums[M.count],
          bytes,
          bytes && mean(bytes, sums[M.count]),
          sums[M.queued] ? mean(sums[M.queued], sum(binsOf(sums))) : null,
          ...latencyCells(slice, sums, "request", device.dev, kind.label),
          ...troubleCells(sums),
        ];
      });
}

function rpcSection(selection) {
  const slice = new Slice(selection, [MOUNT]);
  const units = {
    Mount: "text",
    RPC: "text",
    Count: "count",
    Bytes: "bytes",
    Time: "ns",
    Backlog: "ns",
    Resent: "count",
    ...LATENCY_COLUMNS
  };

  return kindSection(
      "rpcs", "RPCs", slice, "rpc", units, cell => cell[MOUNT],
      (sums, kind) =>
          [subjectCell(MOUNT, sums.sample[MOUNT]),
           kind.label,
           sums[M.count],
           sums[M.bytes] || null,
           sums[M.ns],
           mean(sums[M.queued], sums[M.count]),
           sums[M.resent],
           ...latencyCells(
               slice, sums, "rpc", data.subjects[MOUNT][sums.sample[MOUNT]].slot, kind.label),
           ...troubleCells(sums),
  ]);
}

function callSection(slice) {
  const units = {
    Call: "text",
    Count: "count",
    Bytes: "bytes",
    Time: "ns",
    ...LATENCY_COLUMNS,
    Mostly: "text"
  };

  return kindSection(
      "calls", "Calls", slice, "call", units, () => "",
      (sums, kind) =>
          [kind.label,
           sums[M.count],
           sums[M.bytes] || null,
           timeOf(sums),
           ...latencyCells(slice, sums, "call", 0, kind.label),
           ...troubleCells(sums),
           mostlyCell(sums),
  ]);
}

// Its rows begin with a start and a duration, and end with a name, which a page puts first. A row
// with no start is that of all.
function dataSection(selection, {name, columns, rows, omitted}, index) {
  const turn = cells => [...cells.slice(-1), ...cells.slice(0, -1)];
  const {from, to} = selection;
  const inside = ([start, ns]) => start === null ?
      from === null && to === null :
      start + ns >= (from ?? 0) && start < (to ?? Infinity);
  const linked = ([start, ...rest]) =>
      [start === null ? null : {
        value: start,
        content: link(
            {from: seconds(start), to: seconds(start + rest[0] + 1), at: "time"}, {},
            format.ns(start)),
      },
       ...rest,
  ];

  return tableSection(
      "data-" + index, name, turn(columns), rows.filter(inside).map(linked).map(turn),
      selection.chosen.some(number => number !== null) &&
          aside("Only the time narrows this table."),
      omitted && aside(`${counted(omitted, "shorter one")} did not fit; the summary lists more.`));
}
