// SPDX-License-Identifier: GPL-2.0-or-later
// reasons.js - where the time in calls went, in all and over time.
"use strict";

// reasons: {name: ns}.
function reasonsBar(reasons) {
  const piece = ([name, ns]) => html("span", {class: name, style: `flex: ${ns} 0 0`});

  return html("div", {class: "parts"}, Object.entries(reasons).map(piece));
}

function reasonsList(reasons) {
  const total = sum(Object.values(reasons));
  const entry = ([name, ns]) => html(
      "div", {"data-reason": name, "data-value": ns}, html("b", {}, swatch(name), name),
      html("span", {}, format.ns(ns)),
      html("span", {}, ns < total / 200 ? "<1%" : percent(ns, total) + "%"),
      html("span", {class: "muted"}, REASON_TERMS[name]));

  return html("div", {class: "reasons"}, Object.entries(reasons).map(entry));
}

function reasonsCard(id, title, reasons) {
  const total = sum(Object.values(reasons));

  return total &&
      card({id}, html("h3", {}, `${title}: ${format.ns(total)}`), reasonsBar(reasons),
           reasonsList(reasons));
}

function timeSection(slice) {
  const spent = sums => reasonsOf(index => sums[REASONS + index] + sums[PASSING + index]);
  const total = slice.total(isCall), names = data.reasons.filter(name => name in spent(total));
  const threads = (bar, name) => {
    const sums = bar.sums.get(0), index = data.reasons.indexOf(name);

    return sums ? (sums[REASONS + index] + sums[PASSING + index]) / (bar.high - bar.low) : 0;
  };

  return data.known.calls &&
      section(
             "time", "Where the time went", slice.caveat(),
             names.length ? timeChart(
                                "reasons", "Calls in progress, on average, by reason",
                                legend(names), slice, cell => isCall(cell) ? 0 : null,
                                stacked(
                                    names, threads, decimalAxis, 1e-6,
                                    value => String(Number(value.toPrecision(2))))) :
                            aside("No call was in progress in this selection."),
             reasonsCard("ended", "In the calls that ended", endedReasons(total)),
             reasonsCard(
                 "pending", `So far in calls still in progress at ${format.instant(slice.to)}`,
                 slice.pendingBy(() => 0).get(0) ?? {}),
             names.length && aside("A call's reasons are spread evenly over its time."));
}
