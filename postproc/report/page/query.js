// SPDX-License-Identifier: GPL-2.0-or-later
// query.js - add up the cells that a selection takes in.
//
// A cell is its tags, its repeats, its column, and then pairs of a measure and its value.
"use strict";

const REPEATS = 7, COLUMN = 8, FIGURES = 9;
const M = Object.fromEntries(data.measures.map((name, index) => [name, index]));
const REASONS = data.measures.length, PASSING = REASONS + data.reasons.length;
const BINS = PASSING + data.reasons.length;

function kindOf(cell) { return data.subjects[KIND][cell[KIND]]; }

// The device, and the partitions and stacked devices that pass I/O on to it.
function devsAbove(dev) {
  const devs = new Set([dev]);

  for (const lower of devs) {
    for (let i = 0; i < data.stacking.length; i += 2)
      if (data.stacking[i + 1] === lower) devs.add(data.stacking[i]);
  }
  return devs;
}

// Gives a test of anything that begins with tags.
function matcher({chosen}) {
  const owners = [PROCESS, FILE, GROUP, MOUNT].filter(dimension => chosen[dimension] !== null);
  const device = chosen[DEVICE];
  const above = devsAbove(data.subjects[DEVICE][device]?.dev);
  const reaches = data.subjects[REACH].map(reach => reach.devs?.some(dev => above.has(dev)));

  return tags => owners.every(dimension => tags[dimension] === chosen[dimension]) &&
      (device === null || (tags[DEVICE] ? tags[DEVICE] === device : reaches[tags[REACH]]));
}

// A selection, in the finest cube that tells its subjects apart and those of the further
// dimensions. Its time is widened to whole columns of that cube.
class Slice {
  constructor(selection, further = []) {
    const bits = list => list.reduce((mask, dimension) => mask | 1 << dimension, 0);
    const mask = bits([PROCESS, FILE, GROUP, MOUNT].filter(d => selection.chosen[d] !== null));
    const cube = data.cubes.filter(cube => !((mask | bits(further)) & ~cube.dimensions))
                     .sort((a, b) => a.column_ns - b.column_ns)[0];
    const step = cube?.column_ns ?? 1, columns = cube?.columns ?? 1;
    const column = ns => (ns - data.origin_ns) / step;

    Object.assign(this, {selection, mask, step, held: Boolean(cube)});
    this.first = Math.min(Math.floor(column(selection.from ?? data.origin_ns)), columns - 1);
    this.end = selection.to === null ? columns : Math.min(Math.ceil(column(selection.to)), columns);
    this.from = this.instant(this.first);
    this.to = this.instant(this.end);
    this.cellsOfAnyTime = cube ? cube.cells.filter(matcher(selection)) : [];
    this.cells =
        this.cellsOfAnyTime.filter(cell => cell[COLUMN] >= this.first && cell[COLUMN] < this.end);
  }

  instant(column) { return Math.min(data.origin_ns + column * this.step, data.end_ns); }

  // Of a request that an earlier share has counted, only the bytes are new.
  add(sums, cell) {
    const repeated = cell[REPEATS] >> this.mask & 1;

    for (let i = FIGURES; i < cell.length; i += 2) {
      const measure = cell[i], value = cell[i + 1];

      if (repeated && measure !== M.bytes && measure !== M.moving) continue;
      sums[measure] =
          measure === M.longest ? Math.max(sums[measure], value) : sums[measure] + value;
    }
    return sums;
  }

  // A map from each key(cell) that is not null to its sums, which have a cell of theirs as sample.
  sumsBy(key, cells = this.cells) {
    const all = new Map();

    for (const cell of cells) {
      const name = key(cell);

      if (name === null) continue;
      if (!all.has(name)) all.set(name, Object.assign(noSums(), {sample: cell}));
      this.add(all.get(name), cell);
    }
    return all;
  }

  total(test, cells) {
    return this.sumsBy(cell => test(cell) ? 0 : null, cells).get(0) ?? noSums();
  }

  // A map from each key(cell) to the reasons, so far, of the calls that are in progress at the end.
  // Those are what has passed by then and has not been counted.
  pendingBy(key) {
    const all = this.sumsBy(
        cell => isCall(cell) && cell[COLUMN] < this.end ? key(cell) : null, this.cellsOfAnyTime);

    return new Map(
        [...all].map(([name, sums]) => [name, reasonsOf(index => sums[PASSING + index])]));
  }

  // Whether it is a request that is not counted again further down.
  onDisk(tags) {
    return kindOf(tags).of === "request" &&
        (this.selection.chosen[DEVICE] !== null || data.subjects[DEVICE][tags[DEVICE]].bottom);
  }

  // Whether its bytes count to their process and file.
  owned(cell) {
    const kind = kindOf(cell);

    return kind.of === "request" && (kind.bottom || this.selection.chosen[DEVICE] !== null);
  }

  // What the reader must know of how well the page holds this selection; or null.
  caveat() {
    const {from, to, chosen} = this.selection;
    const rest = [" For the rest: ", closerLook(this.selection)];
    const say = text => html("p", {class: "aside warn caveat"}, text, rest);

    if (!this.held) return say("The capture is too varied for the page to hold these figures.");
    if ((from ?? this.from) !== this.from || (to ?? this.to) !== this.to)
      return say(
          `The page holds these figures in steps of ${format.ns(this.step)}, so they cover ` +
          `${format.instant(this.from)} to ${format.instant(this.to)}.`);
    if (chosen.some((number, dimension) => data.subjects[dimension][number]?.partial))
      return say("These figures may be too low. " + TERMS.partial);
    return null;
  }
}

function noSums() { return new Float64Array(BINS + data.bins.count); }

function isCall(cell) { return kindOf(cell).of === "call"; }

// {reason: ns} of those that are not 0, the largest first.
function reasonsOf(ns) {
  const all = data.reasons.map((name, index) => [name, ns(index)]).filter(([, ns]) => ns > 0);

  return Object.fromEntries(all.sort((a, b) => b[1] - a[1]));
}

function endedReasons(sums) { return reasonsOf(index => sums[REASONS + index]); }

function binsOf(sums) { return [...sums.subarray(BINS)]; }

// The bin of the operation that so large a share did not outlast; -1 if none was timed.
function percentileBin(sums, share) {
  const bins = binsOf(sums);
  let left = Math.max(1, Math.ceil(sum(bins) * share));

  return bins.findIndex(count => (left -= count) <= 0);
}

// Rounded, but to 0 or 100 only if that is exact.
function percent(part, whole) {
  if (!part || part >= whole) return part ? 100 : 0;
  return Math.min(Math.max(Math.round(100 * part / whole), 1), 99);
}

// Unknown if the source of over half of the bytes was not seen.
function hitPercent(reads) {
  const seen = reads[M.bytes] - reads[M.unseen];

  return data.known.cache && seen && seen >= reads[M.unseen] ? percent(reads[M.hit], seen) : null;
}
