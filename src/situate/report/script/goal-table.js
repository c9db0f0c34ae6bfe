// The table of goals, each of which leads to its tests.

import { address } from "./address.js";
import { badge, byId, fill, make, quoting } from "./dom.js";
import { Pager } from "./pager.js";
import { hasFailed, hasGoal, violatedIn } from "./rows.js";
import { folded, matcher } from "./words.js";

const PAGE = 20;

/** The worst first. A goal is no success if a run that shows it has failed. */
export const GOAL_STATES = {
  failing: { tone: "violated", words: "in a failing run" },
  "not covered": { tone: "inconclusive", words: "not covered" },
  covered: { tone: "satisfied", words: "covered" },
  infeasible: { tone: "untriggered", words: "infeasible" },
};

export const goalText = (goal) => folded(`${goal.name} ${goal.words} ${goal.kind} ${goal.why}`);

export class GoalTable {
  constructor(list, change) {
    this.list = list;
    this.section = byId("goals");
    this.pager = new Pager(this.section, change);
  }

  show(parameters) {
    const matches = matcher(parameters.words);
    const isWanted = (goal) =>
      (!parameters.kind || parameters.kind === `${goal.metric}: ${goal.kind}`) &&
      (!parameters.state || parameters.state === goal.state) &&
      matches(goalText(goal));
    const order = (goal) => Object.keys(GOAL_STATES).indexOf(goal.state);
    const chosen = this.list.goals.filter(isWanted).sort((a, b) => order(a) - order(b));
    const rows = this.pager.show(chosen, PAGE, parameters).map((goal) => this.rowOf(goal));
    fill(this.section.querySelector("tbody"), rows);
  }

  rowOf(goal) {
    const number = this.list.goals.indexOf(goal);
    const runs = this.list.runs.filter((row) => hasGoal(row.covered, number));
    const failed = runs.filter(hasFailed).length;
    // A goal about one requirement may be red for the failure of another.
    const violated = violatedIn(this.list, runs).join(", ");
    const link = (words, show) =>
      make("a", { href: address("runs", { goal: goal.name, show }), title: goal.name }, words);
    const { tone, words } = GOAL_STATES[goal.state];
    return make(
      "tr",
      {},
      make("td", {}, link(quoting(goal.words)), goal.why && make("div", { className: "dim" }, quoting(goal.why))),
      make("td", {}, badge(tone, words)),
      make("td", { className: "number" }, String(runs.length)),
      make("td", { className: "number" }, failed ? link(String(failed), "failed") : "–"),
      make("td", { className: "failed" }, violated),
    );
  }
}
