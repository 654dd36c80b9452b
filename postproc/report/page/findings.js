// SPDX-License-Identifier: GPL-2.0-or-later
// findings.js - the findings, each with the way to its evidence, and the blind spots.
"use strict";

const FINDINGS_AT_FIRST = 4;
const UNTIMED_FINDINGS = {
  "io-errors": "Errors",
  "unsynced-checkpoint": "Data at risk"
};

function evidenceLinks(finding) {
  const show = (changes, text) =>
      link({...NO_SELECTION, find: null, at: "time", ...changes}, {}, text);
  const subject = (dimension, number, lead = "") =>
      number && show({[CHOICES[dimension]]: number}, lead + subjectLabel(dimension, number));
  const saves = data.data_tables.findIndex(table => /saved/.test(table.name));
  const held = data.slowest.some(call => call.id === finding.example);

  return [
    finding.example &&
        (held ? show({call: finding.example, at: "call-" + finding.example}, "Its example") :
                command("explain --id=" + finding.example, {chosen: []})),
    finding.kind === "unsynced-checkpoint" && show({at: "data-" + saves}, "The saves"),
    subject(FILE, finding.file),
    subject(PROCESS, finding.process),
    finding.culprit !== finding.process && subject(PROCESS, finding.culprit, "Culprit: "),
    subject(DEVICE, finding.device),
  ];
}

function findingCard(finding) {
  const cost = UNTIMED_FINDINGS[finding.kind] ??
      [format.ns(finding.cost_ns), html("small", {}, "time it cost")];
  const node = card(
      {class: "finding", "data-kind": finding.kind}, html("div", {class: "cost"}, cost),
      html(
          "div", {}, html("h3", {}, finding.title), html("p", {}, finding.evidence),
          finding.doubt && html("p", {class: "warn"}, "Unsure: " + finding.doubt),
          html("p", {class: "muted"}, html("b", {}, "Try: "), finding.advice),
          html("div", {class: "chips"}, evidenceLinks(finding))));

  return {node, text: `${finding.kind} ${finding.title} ${finding.evidence}`};
}

function findingsSection(selection) {
  const holder = html("div", {class: "pair"}), items = data.findings.map(findingCard);
  const {controls} = searchable(
      "findings", "finding", holder,
      found => items.filter(found).map((item, i) => ({...item, extra: i >= FINDINGS_AT_FIRST})));
  const blind = data.blind_spots.length;

  return section(
      "findings", "Findings",
      selection.any &&
          aside(
              "These are of the whole page. For the selection's own: ",
              command("report", selection)),
      items.length ? [holder, items.length > FINDINGS_AT_FIRST && controls] :
                     card({class: blind ? "warn" : ""}, data.verdict),
      blind &&
          card(
              {id: "blind-spots"}, html("h3", {}, "Blind spots"),
              data.blind_spots.map(text => html("p", {}, text))));
}
