// SPDX-License-Identifier: GPL-2.0-or-later
// waterfall.js - the slow calls, each with its holders, and its I/O laid out along its time.
"use strict";

const SLOWEST_AT_FIRST = 6, OF_A_KIND_AT_FIRST = 2;

// Times count from the call's start. What lies outside the call is cut off.
function stepTrack(step, duration) {
  const place = ns => 100 * Math.min(Math.max(ns / (duration || 1), 0), 1);
  // Several waits in one step fill only some of the time from the first to the last.
  const opacity = Math.max(0.2, step.took_ns / (step.end_ns - step.start_ns) || 1);
  const span = (colour, from, to) => html("span", {
    class: colour,
    style: `left: ${place(from)}%; width: ${place(to) - place(from)}%; opacity: ${opacity}`,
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
      "span", {style: `padding-left: ${12 * step.depth}px`}, step.label, " ",
      html("em", {}, step.notes));

  return html("div", {class: step.holder ? "step holder" : "step"}, label, timed && [
    html("span", {}, format.ns(step.took_ns)),
    html("div", {class: "track"}, stepTrack(step, duration)),
  ]);
}

function callBody(call) {
  const owners = [PROCESS, FILE].filter(dimension => call.tags[dimension]);
  const margin = call.duration_ns / 4, end = call.start_ns + call.duration_ns;
  const around = {
    ...NO_SELECTION,
    ...wholeColumns(call.start_ns - margin, end + margin + 1),
    at: "time"
  };

  return [
    aside(call.facts),
    html(
        "div", {class: "chips"}, link(around, {}, "All that ran meanwhile"),
        owners.map(dimension => subjectLink(dimension, call.tags[dimension]))),
    reasonsList(call.reasons),
    ...call.steps.map(step => stepRow(step, call.duration_ns)),
  ];
}

// The words for a wait that has a holder and took a third of the call, if there is one.
function mainWait({steps, duration_ns}) {
  const at = steps.findIndex((step, i) => step.took_ns >= duration_ns / 3 && steps[i + 1]?.holder);

  return at >= 0 && `${steps[at].label}, ${steps[at + 1].label}`;
}

function waterfall(call) {
  const notes = [call.who, call.unfinished && "not seen to end", mainWait(call)].filter(Boolean);
  const summary = html(
      "summary", {}, html("span", {}, call.title, " ", html("em", {}, notes.join(", "))),
      html("span", {}, format.ns(call.duration_ns)), reasonsBar(call.reasons));
  const node = html("details", {id: "call-" + call.id, class: "call"}, summary);
  const complete = () => node.childElementCount > 1 || node.append(...callBody(call));

  summary.addEventListener("click", () => {
    complete();
    remember({call: node.open ? null : call.id});
  });
  node.open = setting("call") === String(call.id);
  if (node.open) complete();
  return {
    call,
    node,
    text: [
      call.title, call.facts, subjectLabel(FILE, call.tags[FILE]), ...Object.keys(call.reasons),
      ...call.steps.map(step => step.label)
    ].join(" "),
  };
}

// At first it shows the slowest of all, and of each kind those that are slow enough to matter.
function markExtras(items) {
  const seen = new Map();

  return items.map((item, index) => {
    const kind = kindOf(item.call.tags).label, place = seen.get(kind) ?? 0;
    const matters = item.call.duration_ns >= items[0].call.duration_ns / 100;

    seen.set(kind, place + 1);
    return {
      ...item,
      extra:
          !item.node.open && index >= SLOWEST_AT_FIRST && !(matters && place < OF_A_KIND_AT_FIRST)
    };
  });
}

function slowSection(slice) {
  const {selection} = slice, matches = matcher(selection),
        noun = data.known.calls ? "call" : "request";
  const inside = call => matches(call.tags) && call.start_ns < (selection.to ?? Infinity) &&
      call.start_ns + call.duration_ns >= (selection.from ?? 0);
  const calls = data.slowest.filter(inside);
  const items = calls.sort((a, b) => b.duration_ns - a.duration_ns).map(waterfall);
  const holder = card({"data-chart": "waterfall"});
  const {controls} = searchable("slow", noun, holder, found => markExtras(items.filter(found)));
  const total = slice.total(cell => kindOf(cell).of === noun);
  const names = data.reasons.filter(name => calls.some(call => name in call.reasons));
  const missing = total[M.longest] > (calls[0]?.duration_ns ?? 0);

  return data.slowest.length &&
      section(
             "slow", `Slow ${noun}s`,
             html(
                 "p", {class: missing ? "aside warn" : "aside"},
                 `The page explains ${
                     format.count(calls.length)} of those that ran in this selection: the ` +
                     "slowest of each kind, reason, process, file and stretch of time. ",
                 missing && `The longest, of ${format.ns(total[M.longest])}, is not among them. `,
                 "For others that ended in it: ", command("explain --slowest=20", selection),
                 selection.to !== null &&
                     [
                       " In progress at its end: ",
                       command(
                           `explain --at=${seconds(selection.to)}s`, {...selection, timeless: true})
                     ]),
             calls.length && [
               html("div", {class: "bar"}, controls, legend(names)), holder,
               termsBox(["held by", "exact", "inferred"])
             ]);
}
