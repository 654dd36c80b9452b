// SPDX-License-Identifier: GPL-2.0-or-later
// activity.js - the charts of calls, requests or RPCs over time.
"use strict";

const HEAT_SHADES = 8, BAR_PIXELS = 4, FEW_COLUMNS = 20;
const SERIES = ["read", "write", "sync", "flush", "other"];

// A chart along the selection's time, in bars of whole columns. Each bar has the sums of its cells
// by key(cell). paint(bars) gives {up, draw(plot), describe(bar)}.
function timeChart(name, title, key, slice, cellKey, paint) {
  return chartCard(name, title, key, width => {
    const each = Math.ceil((slice.end - slice.first) * BAR_PIXELS / Math.max(width - 94, 40));
    const bars = [];

    for (let column = slice.first; column < slice.end; column += each) {
      const low = slice.instant(column), high = slice.instant(Math.min(column + each, slice.end));

      // A sliver at the end would show a rate that rests on nothing.
      if (bars.length && high - low < each * slice.step / 2)
        bars[bars.length - 1].high = high;
      else
        bars.push({low, high: Math.max(high, low + 1), cells: []});
    }
    for (const cell of slice.cells)
      bars[Math.min(Math.floor((cell[COLUMN] - slice.first) / each), bars.length - 1)].cells.push(
          cell);
    for (const bar of bars) bar.sums = slice.sumsBy(cellKey, bar.cells);

    const {up, draw, describe} = paint(bars);
    const end = bars[bars.length - 1].high;
    const letters =
        seconds(Number(((end - slice.from) / 50).toPrecision(1)) + Math.floor(end / 1e9) * 1e9)
            .length;
    const across = decimalAxis(
        slice.from, end, format.instant, Math.max(2, (width - 94) / (30 + 7 * letters)));
    const plot = new Plot(width, 170, across, up);
    const lost = (low, high) => data.lost.filter(([from, to]) => from < high && to >= low);
    const band = ([from, to]) => plot.box(
        Math.max(from, slice.from), Math.min(Math.max(to, from + (end - slice.from) / 300), end),
        up.low, up.high);
    const words = bar => `${format.instant(bar.low)} to ${format.instant(bar.high)}` +
        `${lost(bar.low, bar.high).length ? ", with records lost" : ""}: ${
                             describe(bar) || "none"}`;

    plot.add("path", {class: "lost", d: lost(slice.from, end).map(band).join("")});
    draw(plot);
    return plot.finish(
        "chart-" + name, title, bars, words,
        (low, high) => visit({from: seconds(low), to: seconds(high)}));
  });
}

// For timeChart: value(bar, name) is stacked for each name, which is also its colour.
function stacked(names, value, axis, least, label) {
  return bars => {
    const peak = Math.max(least, ...bars.map(bar => sum(names.map(name => value(bar, name)))));
    const draw = plot => {
      const tops = bars.map(() => 0);
      const box = name => (bar, i) => value(bar, name) > 0 ?
          plot.box(bar.low, bar.high, tops[i], tops[i] += value(bar, name)) :
          "";

      for (const name of names)
        plot.add("path", {class: "fill " + name, d: bars.map(box(name)).join("")});
    };
    const describe = bar => names.filter(name => value(bar, name) > 0)
                                .map(name => `${name} ${label(value(bar, name))}`)
                                .join(", ");

    return {up: axis(0, peak * 1.05, label), draw, describe};
  };
}

function rateChart(name, title, slice, seriesOf, amount, axis, label) {
  const totals = slice.sumsBy(seriesOf);
  const names = SERIES.filter(series => totals.has(series) && amount(totals.get(series)) > 0);
  const rate = (bar, series) =>
      bar.sums.has(series) ? amount(bar.sums.get(series)) * 1e9 / (bar.high - bar.low) : 0;

  return timeChart(
      name, title, legend(names), slice, seriesOf,
      stacked(names, rate, axis, 5, value => label(value) + "/s"));
}

function usedBins(all) {
  return all.flatMap(sums => binsOf(sums).flatMap((count, bin) => count ? [bin] : []));
}

function heatChart(slice, test, total) {
  const used = usedBins([total]), key = html("span", {class: "legend"}, "stronger is more");
  const sumsOf = bar => bar.sums.get(0) ?? noSums();

  return timeChart("heat", "Latency over time", key, slice, cell => test(cell) ? 0 : null, bars => {
    const peak = Math.max(...bars.flatMap(bar => binsOf(sumsOf(bar))));
    const draw = plot => {
      const shades = Array(HEAT_SHADES).fill("");

      bars.forEach(bar => binsOf(sumsOf(bar)).forEach((count, bin) => {
        const shade = Math.floor(Math.log(count) / Math.log(peak + 1) * HEAT_SHADES);

        if (count) shades[shade] += plot.box(bar.low, bar.high, bin, bin + 1);
      }));
      shades.forEach((d, shade) => {
        plot.add("path", {class: "heat", d, opacity: (shade + 4) / (HEAT_SHADES + 3)});
      });
    };
    const describe = bar => {
      const sums = sumsOf(bar), middle = percentileBin(sums, 0.5);

      return middle >= 0 &&
          `${format.count(sum(binsOf(sums)))} ended. The middle one took ` +
          `${binRange(data.bins, middle)}, and the longest ${format.ns(sums[M.longest])}`;
    };

    return {up: latencyAxis(data.bins, used[0], used[used.length - 1], 6), draw, describe};
  });
}

// Offsets mean something on one device only, so of several it takes the busiest.
function offsetChart(slice, source, test) {
  const [TIME, OFFSET] = [7, 8], sample = data.offsets[source], matches = matcher(slice.selection);
  const all = sample.points.filter(
      point =>
          matches(point) && test(point) && point[TIME] >= slice.from && point[TIME] <= slice.to);
  const votes = [];

  if (!all.length) return null;
  for (const point of all) votes[point[DEVICE]] = (votes[point[DEVICE]] ?? 0) + 1;
  const device = votes.indexOf(Math.max(...votes.filter(Boolean)));
  const points = all.filter(point => point[DEVICE] === device);
  const offsets = points.map(point => point[OFFSET]);
  const margin = Math.max((Math.max(...offsets) - Math.min(...offsets)) / 20, 65536);
  const low = Math.max(0, Math.min(...offsets) - margin), high = Math.max(...offsets) + margin;
  // Three digits may not tell the ticks of a narrow range apart.
  const label = value =>
      high - low > high / 20 ? format.bytes(value) : format.count(value / 1024) + "K";
  const names = ["read", "write"];
  const title = `Offset ${device ? "on " + subjectLabel(DEVICE, device) : "in the file"}` +
      (sample.step > 1 ? `, of 1 in ${format.count(sample.step)}` : "");
  const draw = plot => names.forEach(name => {
    const dot = point =>
        kindOf(point).series === name ? `M${plot.x(point[TIME])} ${plot.y(point[OFFSET])}h0` : "";

    plot.add("path", {class: "dots " + name, d: points.map(dot).join("")});
  });
  const describe = bar => {
    const here =
        offsets.filter((_, i) => points[i][TIME] >= bar.low && points[i][TIME] <= bar.high);

    return here.length &&
        `${format.count(here.length)}, from byte ` +
        `${format.count(Math.min(...here))} to ${format.count(Math.max(...here))}`;
  };

  return timeChart(
      "offsets", title, legend(names), slice, () => null,
      () => ({up: binaryAxis(low, high, label), draw, describe}));
}

// They share one axis, so that they can be compared.
function histograms(totals) {
  const names = SERIES.filter(name => totals.has(name) && sum(binsOf(totals.get(name))));
  const used = usedBins(names.map(name => totals.get(name)));
  const chart = name => {
    const bins = binsOf(totals.get(name)), title = name + " latency";
    const up = decimalAxis(0, Math.max(4, ...bins) * 1.05, format.rate, 4);
    const key =
        html("span", {class: "legend"}, "longest " + format.ns(totals.get(name)[M.longest]));

    return chartCard("histogram", title, key, width => {
      const across =
          latencyAxis(data.bins, Math.min(...used), Math.max(...used), (width - 66) / 52);
      const plot = new Plot(width, 120, across, up, 40);
      const slots =
          bins.map((count, low) => ({low, high: low + 1, count})).slice(across.low, across.high);
      const bar = ({low, count}) => count ? plot.box(low + 0.06, low + 0.94, 0, count) : "";

      plot.add("path", {class: "fill " + name, d: slots.map(bar).join("")});
      return plot.finish(
          "chart-" + name, title, slots,
          ({low, count}) => `${format.count(count)} took ${binRange(data.bins, low)}`);
    });
  };

  return html("div", {class: "multiples"}, names.map(chart));
}

function activityCharts(slice, source, noun) {
  const test =
      source === "request" ? tags => slice.onDisk(tags) : tags => kindOf(tags).of === source;
  const seriesOf = cell => test(cell) ? kindOf(cell).series : null;
  const total = slice.total(test), untimed = total[M.count] - sum(binsOf(total));
  const moved = sums => sums[M.bytes] + sums[M.moving];
  const charts = [
    rateChart(
        "throughput", "Throughput, while they ran", slice,
        cell => seriesOf(cell) === "other" ? null : seriesOf(cell), moved, binaryAxis,
        format.bytes),
    rateChart(
        "iops", `${noun}s that ended`, slice, seriesOf, sums => sums[M.count], decimalAxis,
        format.rate),
    untimed < total[M.count] && heatChart(slice, test, total),
    source !== "rpc" && offsetChart(slice, source, test),
  ];
  const doubt = (count, text) =>
      count && html("p", {class: "aside warn"}, `${text}: ${format.count(count)}.`);

  return [
    doubt(untimed, "Not seen to be queued, so their latency is unknown"),
    doubt(total[M.unfinished], "Not seen to end, so their bytes and latency are unknown"),
    html("div", {class: "pair"}, (total[M.count] || moved(total) > 0) && charts),
    total[M.count] ? histograms(slice.sumsBy(seriesOf)) : aside("None ended in this selection."),
  ];
}

function activitySection(slice) {
  const device = slice.selection.chosen[DEVICE];
  const sources = [
    ["call", "Calls", "Call"],
    ["request", device === null ? "Disks" : subjectLabel(DEVICE, device), "Request"],
    ["rpc", "NFS", "RPC"],
  ].filter(([of]) => data.subjects[KIND].some(kind => kind.of === of));
  const current = sources.find(([of]) => of === setting("source")) ??
      sources.find(([of]) => of === "request" && device !== null) ?? sources[0];
  const tab = source => link(
      {source: source[0]}, {id: "tab-" + source[0], "aria-current": source === current}, source[1]);
  const coarse = slice.selection.any && slice.end - slice.first < FEW_COLUMNS;

  return current &&
      section(
             "activity", "Activity", html("div", {class: "tabs"}, sources.map(tab)), slice.caveat(),
             coarse &&
                 aside(
                     `The page holds nothing finer than ${
                         format.ns(slice.step)}. For a closer look: `,
                     closerLook(slice.selection)),
             activityCharts(slice, current[0], current[2]),
             data.lost.length && aside("Records were lost in the red bands."));
}
