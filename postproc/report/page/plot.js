// SPDX-License-Identifier: GPL-2.0-or-later
// plot.js - axes, and the frame that a chart is drawn in.
//
// An axis is {low, high, ticks, label(value)}.
"use strict";

function ticksBy(low, high, step) {
  const ticks = [];

  for (let i = Math.ceil(low / step); i * step <= high; i++) ticks.push(i * step);
  return ticks;
}

function decimalAxis(low, high, label, most = 5) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find(factor => factor * power >= rough);

  return {low, high, label, ticks: ticksBy(low, high, step)};
}

function binaryAxis(low, high, label) {
  const step = 2 ** Math.ceil(Math.log2((high - low) / 5));

  return {low, high, label, ticks: ticksBy(low, high, step)};
}

// The latency at the lower edge of a bin.
function binEdge(bins, bin) { return bins.first_ns * 10 ** (bin / bins.per_decade); }

function binRange(bins, bin) {
  const upper = format.ns(binEdge(bins, bin + 1));
  const lower = format.ns(binEdge(bins, bin));

  if (bin === bins.count - 1) return lower + " or more";
  return bin ? `${lower} to ${upper}` : "under " + upper;
}

// In bins, widened to whole decades.
function latencyAxis(bins, first, last) {
  const step = bins.per_decade;
  const low = Math.floor(first / step) * step;
  const high = Math.ceil((last + 1) / step) * step;
  const label = bin => format.ns(binEdge(bins, bin));

  return {low, high, label, ticks: ticksBy(low, high, high - low > 6 * step ? 2 * step : step)};
}

class Plot {
  constructor(width, height, across, up, left = 68) {
    const area = {left, right: width - 22, top: 14, bottom: height - 20};

    Object.assign(this, area, {across, up, node: svg("svg", {width, height})});
    for (const tick of up.ticks) {
      const y = this.y(tick);

      this.add("path", {class: "grid", d: `M${left} ${y}H${area.right}`});
      this.add("text", {x: left - 6, y: y + 4, "text-anchor": "end"}, up.label(tick));
    }
    for (const tick of across.ticks) {
      const x = this.x(tick);

      this.add("path", {class: "grid", d: `M${x} ${area.bottom}v4`});
      this.add("text", {x, y: height - 4, "text-anchor": "middle"}, across.label(tick));
    }
  }

  x(value) {
    const share = (value - this.across.low) / (this.across.high - this.across.low);

    return this.left + share * (this.right - this.left);
  }

  y(value) {
    const share = (value - this.up.low) / (this.up.high - this.up.low);

    return this.bottom - share * (this.bottom - this.top);
  }

  // A rectangle as a piece of a path; what is not empty stays visible.
  box(x0, x1, y0, y1) {
    const top = Math.min(this.y(y1), this.y(y0) - 0.7);

    return `M${this.x(x0)} ${this.y(y0)}H${this.x(x1)}V${top}H${this.x(x0)}Z`;
  }

  add(tag, attributes, text) { this.node.append(svg(tag, attributes, text)); }

  // describe(x, y) gets the pointer's place in the axes' units. Returns the picture.
  finish(describe) {
    const along = (axis, share) => axis.low + share * (axis.high - axis.low);

    return withTip(this.node, event => {
      const corner = this.node.getBoundingClientRect();
      const x = (event.clientX - corner.left - this.left) / (this.right - this.left);
      const y = (this.bottom - event.clientY + corner.top) / (this.bottom - this.top);

      if (x < 0 || x >= 1 || y < 0 || y >= 1) return "";
      return describe(along(this.across, x), along(this.up, y));
    });
  }
}
