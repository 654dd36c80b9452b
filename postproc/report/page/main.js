// SPDX-License-Identifier: GPL-2.0-or-later
// main.js - lay the report out from the data that the page carries.
"use strict";

function section(title, beside, ...content) {
  return html(
      "section", {}, html("div", {class: "bar"}, html("h2", {}, title), beside),
      html("div", {class: "stack"}, ...content));
}

function aside(text) { return html("span", {class: "muted"}, text); }

function omitted(count, what) {
  return count ? aside(`${format.count(count)} more ${what} not shown`) : null;
}

function themeButton() {
  const button = html("button", {id: "theme"});
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement;
  const choose = dark => {
    root.dataset.theme = dark ? "dark" : "light";
    button.textContent = dark ? "Light" : "Dark";
  };

  choose(system.matches);
  system.addEventListener("change", () => choose(system.matches));
  button.addEventListener("click", () => choose(root.dataset.theme !== "dark"));
  return button;
}

function tile({title, unit, value}) {
  return html(
      "div", {class: "card"}, aside(title),
      html("strong", {}, value === null ? "–" : format[unit](value)));
}

function heading(data) {
  return html(
      "header", {}, html("div", {class: "bar"}, html("h1", {}, data.title), themeButton()),
      html("p", {class: "muted"}, data.origin),
      html("p", {id: "status", class: data.complete ? "good" : "warn"}, data.status),
      html("div", {class: "tiles"}, data.tiles.map(tile)));
}

function findingCard(finding) {
  const cost = finding.kind === "io-errors" ?
      ["Errors"] :
      [format.ns(finding.cost_ns), html("small", {}, "time it cost")];
  const text = html(
      "div", {}, html("h3", {}, finding.title), html("p", {}, finding.evidence),
      finding.doubt && html("p", {class: "warn"}, "Unsure: " + finding.doubt),
      html(
          "p", {class: "muted"}, html("b", {}, "Try: "), finding.advice, " ",
          finding.example && html("code", {}, "explain --id " + finding.example)));

  return html(
      "div", {class: "card finding", "data-kind": finding.kind}, html("div", {class: "cost"}, cost),
      text);
}

function findingsSection(data) {
  const none = html("div", {class: data.blind_spots.length ? "card warn" : "card"}, data.verdict);
  const blind = html(
      "div", {class: "card", id: "blind-spots"}, html("h3", {}, "Blind spots"),
      data.blind_spots.map(text => html("p", {}, text)));
  const split = html(
      "div", {class: "card"},
      html("div", {class: "bar"}, html("h3", {}, "Where the calls' time went")),
      reasonsBar(data.reasons), reasonsLegend(data.reasons));

  return section(
      "Findings", omitted(data.findings_omitted, "findings"),
      data.findings.length ? html("div", {class: "pair"}, data.findings.map(findingCard)) : none,
      data.blind_spots.length ? blind : null, Object.keys(data.reasons).length ? split : null);
}

function activitySection(data) {
  const charts = html("div", {class: "stack"});
  const tabs = data.sources.map(source => html("button", {}, source.name));
  const choose = chosen => {
    tabs.forEach((tab, i) => tab.setAttribute("aria-pressed", i === chosen));
    charts.replaceChildren(...activityCharts(data, data.sources[chosen]));
  };

  tabs.forEach((tab, i) => tab.addEventListener("click", () => choose(i)));
  choose(0);
  return section(
      "Activity", html("div", {class: "tabs"}, tabs), charts,
      data.time.unsure.length ? aside("Records were lost in the red bands.") : null,
      omitted(data.devices_omitted, "devices"));
}

function main() {
  const data = JSON.parse(document.getElementById("data").textContent);

  document.title = data.title;
  document.body.append(html("div", {id: "tip", hidden: ""}));
  document.body.append(heading(data), findingsSection(data));
  if (data.sources.length) document.body.append(activitySection(data));
  if (data.flow.links.length)
    document.body.append(section("Who caused the disk I/O", null, flowChart(data.flow)));
  if (data.slowest.length)
    document.body.append(section(
        data.has_calls ? "Slowest calls" : "Slowest requests", null, waterfalls(data.slowest)));

  for (const table of data.tables)
    document.body.append(section(table.name, omitted(table.omitted, "rows"), sortableTable(table)));
}

main();
