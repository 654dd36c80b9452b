// SPDX-License-Identifier: GPL-2.0-or-later
// activity.js - the charts of one source of I/O, the calls or a device, over time.
"use strict";

const HEAT_SHADES = 8;

function columnStart(time, column) { return time.origin_ns + column * time.column_ns; }

function columnAt(time, instant) { return Math.floor((instant - time.origin_ns) / time.column_ns); }

function columnBox(plot, time, column, low, high) {
  return plot.box(columnStart(time, column), columnStart(time, column + 1), low, high);
}

function columnTitle(time, column) {
  const lost = time.unsure.includes(column) ? " (records were lost)" : "";

  return `${format.ns(time.column_ns)} from ${format.instant(columnStart(time, column))}${lost}`;
}

function timePlot(width, time, up) {
  const end = columnStart(time, time.columns);
  const across = decimalAxis(time.origin_ns, end, format.instant, Math.max(2, width / 80));
  const plot = new Plot(width, 170, across, up);
  const lost = time.unsure.map(column => columnBox(plot, time, column, up.low, up.high));

  plot.add("path", {class: "lost", d: lost.join("")});
  return plot;
}

// field: "bytes" or "counts". The series are stacked.
function rateChart(name, title, time, source, field) {
  const series = source.series.filter(one => one[field].some(value => value));
  const rate = (one, column) => one[field][column] * 1e9 / time.column_ns;
  const label = value => (field === "bytes" ? format.bytes(value) : format.rate(value)) + "/s";
  const columns = [...Array(time.columns).keys()];
  const peak = Math.max(5, ...columns.map(column => sum(series.map(one => rate(one, column)))));
  const up = (field === "bytes" ? binaryAxis : decimalAxis)(0, peak * 1.05, label);

  return chartCard(name, title, legend(series.map(one => [one.name, one.name])), width => {
    const plot = timePlot(width, time, up);
    const tops = columns.map(() => 0);

    for (const one of series) {
      const boxes = columns.filter(column => rate(one, column)).map(column => {
        const low = tops[column];

        tops[column] += rate(one, column);
        return columnBox(plot, time, column, low, tops[column]);
      });

      plot.add("path", {class: "fill " + one.name, d: boxes.join("")});
    }
    return plot.finish(instant => {
      const column = columnAt(time, instant);
      const lines = series.map(one => `${one.name} ${label(rate(one, column))}`);

      return [columnTitle(time, column), ...lines].join("\n");
    });
  });
}

// A column of the heat map is its first bin, then the counts from that bin on.
function heatChart(time, bins, source) {
  const used = source.heat.filter(column => column.length);
  const first = Math.min(...used.map(column => column[0]));
  const last = Math.max(...used.map(column => column[0] + column.length - 2));
  const peak = Math.max(...used.map(column => Math.max(...column.slice(1))));
  const key = html("span", {class: "legend"}, `strongest shade: ${format.count(peak)}`);

  return chartCard("heat", "Latency over time", key, width => {
    const plot = timePlot(width, time, latencyAxis(bins, first, last));
    const shades = Array(HEAT_SHADES).fill("");

    source.heat.forEach(([base, ...counts], column) => counts.forEach((count, i) => {
      const shade = Math.floor(Math.log(count) / Math.log(peak + 1) * HEAT_SHADES);

      if (count) shades[shade] += columnBox(plot, time, column, base + i, base + i + 1);
    }));
    shades.forEach((d, shade) => {
      plot.add("path", {class: "heat", d, opacity: (shade + 4) / (HEAT_SHADES + 3)});
    });
    return plot.finish((instant, height) => {
      const column = columnAt(time, instant), bin = Math.floor(height);
      const [base, ...counts] = source.heat[column];
      const count = format.count(counts[bin - base] || 0);

      return `${columnTitle(time, column)}\n${count} took ${binRange(bins, bin)}`;
    });
  });
}

// A point is [time, offset, size, series].
function offsetChart(time, source) {
  const offsets = source.points.map(point => point[1]);
  const margin = Math.max((Math.max(...offsets) - Math.min(...offsets)) / 20, 65536);
  const low = Math.max(0, Math.min(...offsets) - margin), high = Math.max(...offsets) + margin;
  // Three digits may not tell the ticks of a narrow range apart.
  const label = value =>
      high - low > high / 20 ? format.bytes(value) : format.count(value / 1024) + "K";
  const names = source.series.slice(0, 2).map(one => one.name);
  const sample = source.point_step > 1 ? ` (1 in ${format.count(source.point_step)})` : "";
  const title = `Offset ${source.calls ? "in the file" : "on the device"} over time${sample}`;

  return chartCard("offsets", title, legend(names.map(name => [name, name])), width => {
    const plot = timePlot(width, time, binaryAxis(low, high, label));
    const dot = point => `M${plot.x(point[0])} ${plot.y(point[1])}h0`;

    names.forEach((name, series) => {
      const d = source.points.filter(point => point[3] === series).map(dot).join("");

      plot.add("path", {class: "dots " + name, d});
    });
    return plot.finish((x, y) => {
      const near = point =>
          Math.hypot(plot.x(point[0]) - plot.x(x), plot.y(point[1]) - plot.y(y)) < 5;
      const [instant, offset, size, series] = source.points.find(near) || [];

      return size &&
          `${names[series]} of ${format.bytes(size)} at byte ` +
          `${format.count(offset)}\nat ${format.instant(instant)}`;
    });
  });
}

function histogramChart(bins, one, across) {
  const up = decimalAxis(0, Math.max(4, ...one.latency) * 1.05, format.rate, 4);
  const key = html(
      "span", {class: "legend"}, `p50 ${format.ns(one.p50_ns)} · p99 ${format.ns(one.p99_ns)}`);

  return chartCard("histogram", one.name + " latency", key, width => {
    const plot = new Plot(width, 120, across, up, 40);
    const bar = (count, bin) => count ? plot.box(bin + 0.06, bin + 0.94, 0, count) : "";

    plot.add("path", {class: "fill " + one.name, d: one.latency.map(bar).join("")});
    return plot.finish(place => {
      const bin = Math.floor(place);

      return `${format.count(one.latency[bin] || 0)} took ${binRange(bins, bin)}`;
    });
  });
}

// They share one axis, so that they can be compared.
function histograms(bins, source) {
  const series = source.series.filter(one => sum(one.latency));
  const used = series.flatMap(one => one.latency.flatMap((count, bin) => count ? [bin] : []));
  const across = latencyAxis(bins, Math.min(...used), Math.max(...used));

  return html("div", {class: "multiples"}, series.map(one => histogramChart(bins, one, across)));
}

function activityCharts({time, bins}, source) {
  const unit = source.calls ? "Calls" : "IOPS: requests";

  return [
    html(
        "div", {class: "pair"}, rateChart("throughput", "Throughput", time, source, "bytes"),
        rateChart("iops", unit + " a second", time, source, "counts"),
        heatChart(time, bins, source), source.points.length ? offsetChart(time, source) : null),
    histograms(bins, source),
  ];
}
