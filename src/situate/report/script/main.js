// Starts the page, and shows whatever its address names.
//
// Each entry of the browser's history holds the filters of all sections, so Back restores them.

import { address, readAddress } from "./address.js";
import { byId } from "./dom.js";
import { connectCards } from "./failure-cards.js";
import { edition, unpack } from "./folder.js";
import { follow } from "./following.js";
import { GoalTable } from "./goal-table.js";
import { RequirementCards } from "./requirement-cards.js";
import { RunPage } from "./run-page.js";
import { RunTable } from "./run-table.js";

const list = await unpack("run-list");
list.cases = byId("case-list") ? await unpack("case-list") : []; // the shrunk ones, which are in no table
const views = { runs: new RunTable(list, changer("runs")) };
if (byId("goals")) views.goals = new GoalTable(list, changer("goals"));
if (byId("requirements")) views.requirements = new RequirementCards(list);
const runPage = new RunPage(list, () => views.runs.chosen, leaveRun);

const NO_FILTERS = {};

// `depth` counts the entries since the report was last in sight. It is null if a link led straight to a run.
let entry = { filters: {}, depth: null };
const drawn = {}; // the filters that each section shows
let typedIn = null;

/** What a section calls when one of its controls changes. All the letters of one search make one entry. */
function changer(view) {
  return (parameters, { isTyped }) => {
    entry = { filters: { ...entry.filters, [view]: parameters }, depth: 0 };
    const method = isTyped && typedIn === view ? "replaceState" : "pushState";
    history[method](entry, "", address(view, parameters));
    typedIn = isTyped ? view : null;
    draw();
  };
}

/** A section whose filters are as they were is left alone, so that it keeps the keyboard's focus. */
function draw() {
  for (const [name, view] of Object.entries(views)) {
    const parameters = entry.filters[name] ?? NO_FILTERS;
    if (drawn[name] !== address(name, parameters)) view.show(parameters);
    drawn[name] = address(name, parameters);
  }
}

/** On a new entry, the page scrolls to what it names. On an old one, the browser knows where the reader was. */
function arrive(isNew) {
  const { view, parameters } = readAddress();
  const section = parameters && Object.hasOwn(views, view) ? views[view].section : null;
  const isRun = parameters && view === "run";
  if (isNew) {
    const filters = { ...entry.filters };
    if (section) filters[view] = parameters;
    if (view.startsWith("requirement-")) filters.requirements = {}; // a tag may hide its card
    const depth = entry.depth === null ? null : entry.depth + 1;
    history.replaceState({ filters, depth: isRun ? depth : 0 }, "");
  }
  entry = history.state;
  typedIn = null;
  draw();
  if (isRun) return runPage.open(parameters);
  runPage.close();
  const target = section ?? (view ? byId(view) : null);
  if (target instanceof HTMLDetailsElement) target.open = true;
  if (target && isNew) {
    target.scrollIntoView();
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
  }
}

function leaveRun() {
  if (entry.depth) history.go(-entry.depth);
  else location.hash = "matrix";
}

function refresh() {
  const focused = byId("rows").contains(document.activeElement) && document.activeElement.href;
  drawn.runs = null;
  draw();
  [...byId("rows").querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
  runPage.retry();
}

addEventListener("popstate", () => arrive(!history.state));
addEventListener("click", (event) => {
  // A link to the present address makes no new entry, but its reader may have scrolled away.
  if (event.target.closest("a")?.hash !== location.hash || readAddress().view === "run") return;
  if (!readAddress().parameters || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  arrive(true);
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || runPage.isOpen || event.target.matches("input, select")) return;
  event.preventDefault();
  byId("search").focus();
});

connectCards();
arrive(!history.state);
if (edition) {
  byId("bound")?.remove(); // the server has the rest
  follow(list, refresh, () => runPage.isOpen);
}
