// SPDX-License-Identifier: GPL-2.0-or-later
// waterfall.js - each slow call, with its pages and requests laid out along its time.
"use strict";

// reasons: {name: ns}.
function reasonsBar(reasons) {
  const piece = ([name, ns]) => html("span", {class: name, style: `flex: ${ns} 0 0`});

  return html("div", {class: "parts"}, Object.entries(reasons).map(piece));
}

function reasonsLegend(reasons) {
  const total = sum(Object.values(reasons));
  const entry =
      ([name, ns]) => [name, `${name} ${format.ns(ns)} (${Math.round(100 * ns / total) || "<1"}%)`];

  return legend(Object.entries(reasons).map(entry));
}

// Times count from the call's start. What lies outside the call is cut off.
function stepTrack(step, duration) {
  const place = ns => 100 * Math.min(Math.max(ns / (duration || 1), 0), 1);
  const span = (colour, from, to) => html("span", {
    class: colour,
    style: `left: ${place(from)}%; width: ${place(to) - place(from)}%`,
  });

  if (step.start_ns > duration)
    return html("small", {}, `${format.ns(step.start_ns - duration)} after it returned`);
  return [
    step.issue_ns > step.start_ns ? span("queued", step.start_ns, step.issue_ns) : null,
    span(step.colour, step.issue_ns, step.end_ns),
  ];
}

function stepRow(step, duration) {
  const timed = "start_ns" in step;
  const label = html(
      "span", {style: `padding-left: ${14 * step.depth}px`}, step.label, " ",
      html("em", {}, step.notes));
  const row = html(
      "div", {class: "step"}, label, html("span", {}, timed ? format.ns(step.took_ns) : ""),
      html("div", {class: "track"}, timed ? stepTrack(step, duration) : null));

  return withTip(row, () => `${step.label}\n${step.notes}`);
}

function waterfall(call) {
  const title = html("span", {title: call.title}, call.title);

  return html(
      "details", {id: "call-" + call.id, "data-chart": "waterfall"},
      html(
          "summary", {}, title, html("span", {}, format.ns(call.duration_ns)),
          reasonsBar(call.reasons)),
      html("div", {class: "legend"}, call.facts), reasonsLegend(call.reasons),
      call.steps.map(step => stepRow(step, call.duration_ns)));
}

function waterfalls(calls) {
  const all = calls.map(waterfall);

  all[0].open = true;
  return html("div", {class: "card"}, all);
}
