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
function latencyAxis(bins, first, last, most) {
  const step = bins.per_decade;
  const low = Math.floor(first / step) * step;
  const high = Math.ceil((last + 1) / step) * step;
  const label = bin => format.ns(binEdge(bins, bin));

  return {
    low,
    high,
    label,
    ticks: ticksBy(low, high, step * Math.ceil((high - low) / step / most))
  };
}

class Plot {
  constructor(width, height, across, up, left = 68) {
    const area = {left, right: width - 26, top: 14, bottom: height - 20};

    Object.assign(
        this, area,
        {across, up, width, node: svg("svg", {viewBox: `0 0 ${width} ${height}`, height})});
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

  add(tag, attributes, text) { return this.node.appendChild(svg(tag, attributes, text)); }

  // slots: [{low, high}] along the axis. A pointer or the arrow keys go to one, and describe(slot)
  // words it. If choose(low, high) is given, a drag or Shift takes in several. Returns the nodes.
  finish(id, title, slots, describe, choose) {
    const hint = choose ? "Drag to select a time, or use ← →, Shift and Enter." :
                          "Point at a bar, or use ← →.";
    const readout = html("p", {class: "readout", "aria-live": "polite"}, hint);
    const cursor = this.add("path", {class: "cursor"});
    const frame = html("div", {id, tabindex: 0, role: "group", "aria-label": title}, this.node);
    let at = -1, anchor = null, pressed = null;
    const span =
        () => [slots[Math.min(at, anchor ?? at)].low, slots[Math.max(at, anchor ?? at)].high];
    const go = index => {
      at = Math.min(Math.max(index, 0), slots.length - 1);
      cursor.setAttribute("d", this.box(...span(), this.up.low, this.up.high));
      readout.textContent = describe(slots[at]);
    };
    const follow = event => {
      const box = this.node.getBoundingClientRect();
      const x = (event.clientX - box.left) * this.width / box.width;

      go(slots.filter(slot => this.x(slot.high) <= x).length);
    };

    frame.addEventListener("pointerdown", event => {
      anchor = null;
      follow(event);
      if (!choose || event.button) return;
      [anchor, pressed] = [at, event.clientX];
      frame.setPointerCapture(event.pointerId);
    });
    frame.addEventListener("pointermove", follow);
    frame.addEventListener("pointercancel", () => anchor = pressed = null);
    frame.addEventListener("pointerup", event => {
      if (pressed !== null && Math.abs(event.clientX - pressed) > 4) choose(...span());
      anchor = pressed = null;
    });
    frame.addEventListener("keydown", event => {
      const places = {ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: slots.length - 1};

      if (event.key === "Enter" && choose && at >= 0) choose(...span());
      if (!(event.key in places) || event.altKey) return;
      event.preventDefault();
      anchor = event.shiftKey && choose ? anchor ?? Math.max(at, 0) : null;
      go(places[event.key]);
    });
    return [frame, readout];
  }
}

function chartCard(name, title, key, draw) {
  return card(
      {"data-chart": name}, html("div", {class: "bar"}, html("h3", {}, title), key), picture(draw));
}
