// SPDX-License-Identifier: GPL-2.0-or-later
// main.js - lay the report out from the data that the page carries, and again when its address
// changes.
"use strict";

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

function heading() {
  const filters = [...data.grouping, ...filterWords({chosen: []})].join(" ");

  return html(
      "header", {}, html("div", {class: "bar"}, html("h1", {}, data.title), themeButton()),
      html(
          "p", {id: "origin", class: "muted"}, html("code", {}, data.capture), " ",
          filters && ["with ", html("code", {}, filters), " "], data.origin),
      html("p", {id: "status", class: data.complete ? "good" : "warn"}, data.status));
}

function sections(selection) {
  const slice = new Slice(selection);

  return [
    findingsSection(selection),
    totalsSection(slice),
    timeSection(slice),
    activitySection(slice),
    slowSection(slice),
    ...data.data_tables.map((table, index) => dataSection(selection, table, index)),
    flowSection(selection),
    ownerSection(selection, GROUP, "groups", "Groups", data.group_heading),
    ownerSection(selection, PROCESS, "processes", "Processes", "Process"),
    ownerSection(selection, FILE, "files", "Files", "File"),
    ownerSection(selection, MOUNT, "mounts", "Mounts", "Mount"),
    deviceSection(slice),
    rpcSection(selection),
    callSection(slice),
  ].filter(Boolean);
}

function topBar(all, selection) {
  const short = {time: "Time", flow: "Causes"};
  const entry = ({id, firstChild}) => link({at: id}, {}, short[id] ?? firstChild.textContent);

  return html("div", {id: "top"}, html("nav", {}, all.map(entry)), selectionChips(selection));
}

// The section that the reader is in stays where it is on the screen, and keeps the focus.
function show(body) {
  const selection = readSelection(), all = sections(selection), focused = document.activeElement;
  const inView = node => node && node.getBoundingClientRect().bottom > 100 &&
      node.getBoundingClientRect().top < innerHeight;
  const here = [focused.closest("section"), ...body.querySelectorAll("section")].find(inView);
  const top = here?.getBoundingClientRect().top, byId = id => id && document.getElementById(id);

  body.replaceChildren(topBar(all, selection), html("main", {}, all));
  drawPictures();

  // Back and reload return to where the reader was, and not to where a link had led.
  const target = history.state ? null : byId(setting("at")), place = target || byId(here?.id);
  const twin = focused.matches("a") &&
      [...place?.querySelectorAll("a") ??
       []].find(node => node.textContent === focused.textContent);
  const focus =
      target?.querySelector(":scope > summary") ?? (target || byId(focused.id) || twin || place);

  if (history.state)
    scrollTo(0, history.state.scrollY);
  else if (place)
    scrollBy(0, place.getBoundingClientRect().top - (target ? byId("top").offsetHeight + 8 : top));
  if (focus?.tagName === "SECTION") focus.tabIndex = -1;
  if (focus) focus.focus({preventScroll: true});
  history.replaceState({scrollY}, "");
}

function main() {
  const body = html("div");
  // A new step of the history has no state until it is shown.
  const notePlace = () => history.state && history.replaceState({scrollY}, "");

  history.scrollRestoration = "manual";
  addEventListener("scrollend", notePlace);
  addEventListener("click", notePlace, true);
  document.title = data.title;
  // A saved copy has the report as it was drawn.
  document.getElementById("report").replaceChildren(heading(), body);
  addEventListener("hashchange", () => show(body));
  addEventListener("resize", drawPictures);
  matchMedia("print").addEventListener("change", drawPictures);
  // A link to where the address already is changes nothing, and so would not scroll.
  body.addEventListener("click", event => {
    if (event.target.closest("a")?.hash !== location.hash) return;
    event.preventDefault();
    history.replaceState(null, "");
    show(body);
  });
  show(body);
}

main();
