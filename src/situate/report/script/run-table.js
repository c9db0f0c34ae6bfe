// The table of runs and their verdicts, with its filters.

import { address } from "./address.js";
import { badge, byId, fill, joined, make, quoting } from "./dom.js";
import { GOAL_STATES, goalText } from "./goal-table.js";
import { Pager } from "./pager.js";
import { hasFailed, hasGoal, marginText, rank, VERDICTS, verdictsOf, violatedIn } from "./rows.js";
import { counted, folded, matcher } from "./words.js";

const WHOLE = 500; // rows that make one page, so that any run of a usual suite is one click away
const PAGE = 50; // of a longer list, which is searched rather than read, and has to open at once
const LINKS = 8; // to the other things that a search has found

export class RunTable {
  constructor(list, change) {
    this.list = list;
    this.section = byId("matrix");
    this.pager = new Pager(this.section, change);
    this.texts = new WeakMap();
    this.chosen = []; // the rows that pass the filters, on all pages
    this.index = byId("run-index");
    this.index.addEventListener("toggle", () => this.fillIndex());
  }

  /** Where the table has several pages, this keeps each run two clicks away. It is filled only while it is open. */
  fillIndex() {
    const linkOf = (row) => {
      const link = make("a", { href: address("run", { id: row.key }) }, row.label);
      return hasFailed(row)
        ? make("span", {}, make("b", { className: "violated" }, `${VERDICTS.v.sign} `), link)
        : link;
    };
    const links = document.createDocumentFragment();
    for (const row of this.index.open ? this.chosen : []) if (row.key) links.append(linkOf(row));
    this.index.lastElementChild.replaceChildren(links);
  }

  show(parameters) {
    const column = this.list.requirements.findIndex(({ name }) => name === parameters.requirement);
    const goal = this.list.goals.findIndex(({ name }) => name === parameters.goal);
    const matches = matcher(parameters.words);
    const isWanted = (row) =>
      hasVerdict(row, column, parameters.show) &&
      (!parameters.source || parameters.source === row.source) &&
      (!parameters.goal || hasGoal(row.covered, goal) || hasGoal(row.aimed, goal)) &&
      (!parameters.words || matches(this.textOf(row)));
    this.chosen = this.list.runs.filter(isWanted).sort(column < 0 ? (a, b) => rank(a) - rank(b) : byMargin(column));
    const size = this.list.runs.length > WHOLE ? PAGE : WHOLE;
    const rows = this.pager.show(this.chosen, size, parameters).map((row) => this.rowOf(row, column, goal));
    fill(byId("rows"), rows);
    this.index.hidden = this.chosen.length <= size;
    this.fillIndex();
    byId("margin").hidden = column < 0;
    fill(
      byId("chosen"),
      column >= 0 && this.aboutRequirement(column),
      parameters.source && make("p", {}, "The traces from ", make("b", {}, parameters.source), "."),
      parameters.goal && this.aboutGoal(parameters.goal, goal),
      parameters.words?.trim() && this.foundElsewhere(parameters.words),
      Object.values(parameters).some(Boolean) && make("p", {}, make("a", { href: address("runs") }, "Show all runs")),
    );
  }

  /** Its names, why it exists, what its test holds, how it failed, and the requirements that it triggered. */
  textOf(row) {
    if (!this.texts.has(row)) {
      const own = [
        row.label,
        row.test,
        row.source,
        row.why,
        row.error,
        row.contents,
        ...Object.values(row.failures ?? {}),
      ];
      const triggered = this.list.requirements.filter((_, column) => "svi".includes(verdictsOf(row)[column]));
      const titles = triggered.flatMap(({ name, title, tags }) => [name, title, ...tags]);
      this.texts.set(row, folded([...own, ...titles].join(" ")));
    }
    return this.texts.get(row);
  }

  rowOf(row, column, goal) {
    const { requirements } = this.list;
    const opening = address("run", { id: row.key, requirement: requirements[column]?.name });
    const className = row.label.length > 40 ? "path long" : "path";
    const name = make("th", { scope: "row", className }, row.key ? make("a", { href: opening }, row.label) : row.label);
    const marks = requirements.map((requirement, at) => markOf(row, at, requirement));
    const margin = column >= 0 && make("td", { className: "number" }, marginText(this.list, row, column));
    const onlyAims = goal >= 0 && row.key && !hasGoal(row.covered, goal);
    const remarks = [
      !row.key && badge("untriggered", "not run"),
      row.is_field && badge("untriggered", row.source),
      onlyAims && badge("inconclusive", "does not count for the goal"),
      row.error && make("span", { className: "error" }, row.error),
      row.failures?.[column] && make("span", { className: "failed" }, quoting(`Violated ${row.failures[column]}.`)),
      row.why && make("span", {}, quoting(row.why)),
    ];
    return make("tr", {}, name, marks, margin, make("td", {}, joined(remarks.filter(Boolean), " ")));
  }

  aboutRequirement(column) {
    const { name, title } = this.list.requirements[column];
    const link = make("a", { href: `#requirement-${column}` }, name);
    const hasMargins = this.chosen.some((row) => row.margins?.[column] !== undefined);
    const order = hasMargins ? "the smallest margin first" : "the worst first; it has no margin here";
    return make("p", {}, "The runs of ", link, title && ` “${title}”`, `, ${order}.`);
  }

  aboutGoal(name, number) {
    const goal = this.list.goals[number];
    if (!goal) return make("p", {}, `This page has no room for the goal “${name}”, or does not know it.`);
    const covering = this.list.runs.filter((row) => hasGoal(row.covered, number));
    const failing = covering.filter(hasFailed).length;
    const runs = `${counted(covering.length, "run")} ${covering.length === 1 ? "shows" : "show"} it`;
    const violated = violatedIn(this.list, covering).join(", ");
    const state = GOAL_STATES[goal.state];
    return make(
      "p",
      {},
      [badge(state.tone, state.words), " ", make("b", {}, quoting(goal.words)), ". "],
      `${runs}${failing ? `, ${failing} with a failure` : ""}${violated && ` (${violated})`}. `,
      goal.why && quoting(`Why: ${goal.why}.`),
    );
  }

  foundElsewhere(words) {
    const matches = matcher(words);
    const cards = [...document.querySelectorAll("#requirements article[id], #failures article[id]")];
    const found = cards.filter((card) => matches(folded(card.textContent)));
    const links = found.slice(0, LINKS).map((card) => make("a", { href: `#${card.id}` }, card.dataset.name));
    if (found.length > LINKS) links.push(`${found.length - LINKS} more`);
    const goals = this.list.goals.filter((goal) => matches(goalText(goal))).length;
    if (goals) links.push(make("a", { href: address("goals", { words }) }, counted(goals, "goal")));
    return links.length > 0 && make("p", {}, "Also found: ", joined(links), ".");
  }
}

function hasVerdict(row, column, wanted) {
  if (wanted === "failed") return hasFailed(row);
  const own = column < 0 ? verdictsOf(row) : (verdictsOf(row)[column] ?? "");
  if (wanted) return own.includes(wanted);
  return column < 0 || (own !== "" && own !== "u");
}

function byMargin(column) {
  const verdict = (row) => "visu".indexOf(verdictsOf(row)[column]);
  const margin = (row) => row.margins?.[column] ?? Number.MAX_VALUE;
  return (a, b) => verdict(a) - verdict(b) || margin(a) - margin(b);
}

/** Each verdict opens its own run at that requirement. The keyboard stops only at those that need a look. */
function markOf(row, column, { name }) {
  const letter = verdictsOf(row)[column];
  if (!letter) return make("td");
  const { sign, word } = VERDICTS[letter];
  const href = address("run", { id: row.key, requirement: name });
  const title = `${name} is ${word} in ${row.label}`;
  const link = make("a", { href, title, ariaLabel: title, tabIndex: "vi".includes(letter) ? 0 : -1 }, sign);
  return make("td", { className: `mark ${word}` }, link);
}
