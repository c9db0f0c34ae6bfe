// What a reader of a run is to see first: the failures with their causes, and the events that came late or never.

import { address } from "./address.js";
import { badge, button, byId, fill, make, quoting } from "./dom.js";
import { bindingText, counted, seconds, valueText } from "./words.js";

const UNFOLDED_EVENTS = 3;

export class Findings {
  /** `requirements` are the page's, with their titles. */
  constructor(player, requirements) {
    Object.assign(this, { player, requirements });
    this.failures = player.findings.map((finding) => ({ finding, ...this.failureOf(finding) }));
    const amiss = player.marks.filter((mark) => mark.kind === "event" && mark.is_amiss);
    this.chosen = make("div", { className: "chosen" });
    this.element = make(
      "div",
      { className: "findings" },
      player.parting && this.partingOf(player.parting),
      this.failures.map(({ element }) => element),
      this.chosen,
      amiss.length > 0 && this.eventsOf(amiss),
    );
  }

  titleOf(name) {
    const title = this.requirements.find((one) => one.name === name)?.title;
    return title ? make("bdi", {}, ` “${title}”`) : null;
  }

  markButton(mark) {
    const go = () => this.player.goToMark(this.player.marks.indexOf(mark));
    return button(`${seconds(mark.t)} ${this.player.markText(mark)}`, go, { className: "link" });
  }

  failureOf(finding) {
    const { requirement, t, end, binding, reason, robot, run } = finding;
    const isTwin = (other) =>
      other !== finding && other.run === run && other.requirement === requirement && other.t === t;
    const whose = this.player.findings.some(isTwin) ? (robot ?? Object.values(binding).join(", ")) : "";
    const title = this.player.lettered(`${requirement} at ${seconds(t)}${whose && ` (${whose})`}`, run);
    const chooser = button(title, () => this.player.chooseFinding(finding), { className: "link" });
    const causes = finding.causes.map(({ mark, role }) =>
      make("li", {}, make("span", { className: "dim" }, `${role}: `), this.markButton(mark)),
    );
    if (end > t) {
      const go = button(seconds(end), () => this.player.goTo(end), { className: "link" });
      causes.push(make("li", {}, make("span", { className: "dim" }, "the failed demand ends: "), go));
    }
    const bound = bindingText(binding);
    const details = make(
      "div",
      {},
      make("p", {}, bound && `With ${bound}: `, quoting(reason), "."),
      make("ul", { className: "plain causes" }, causes),
    );
    const head = make("h3", {}, make("span", {}, chooser, this.titleOf(requirement)), badge("violated"));
    return { chooser, details, element: make("article", { className: "finding" }, head, details) };
  }

  /** Folded where a failure is to be seen first, or where they are many. */
  eventsOf(amiss) {
    const items = amiss.map((mark) => {
      const go = () => this.player.goToMark(this.player.marks.indexOf(mark));
      const link = button(this.player.markText(mark), go, { className: "link" });
      return make("li", {}, link, make("div", {}, "It ", quoting(mark.remark), "."));
    });
    const summary = make("summary", {}, `${counted(amiss.length, "event")} came late or never`);
    const open = this.failures.length === 0 && amiss.length <= UNFOLDED_EVENTS;
    const list = make("details", { open }, summary, make("ul", { className: "plain" }, items));
    return make("article", { className: "missed-events" }, list);
  }

  partingOf({ t, why }) {
    const go = button(`The runs part at ${seconds(t)}`, () => this.player.goTo(t), { className: "link" });
    return make("article", { className: "parting" }, make("h3", {}, go), make("p", {}, `${why}.`));
  }

  showChoice() {
    const { finding, requirement } = this.player;
    for (const failure of this.failures) {
      failure.details.hidden = failure.finding !== finding;
      failure.chooser.ariaExpanded = failure.finding === finding;
    }
    fill(this.chosen, requirement && this.aboutRequirement(requirement));
  }

  /** How it fared in this run, and its diagram from the report. */
  aboutRequirement(name) {
    const { verdict, margin, closest } = this.player.runs[0].lane(name);
    const column = this.requirements.findIndex((one) => one.name === name);
    const diagram = byId(`requirement-${column}`)?.querySelector("svg")?.cloneNode(true);
    const go = closest && button(seconds(closest.t), () => this.player.goTo(closest.t), { className: "link" });
    const where = closest && [
      ", at ",
      go,
      ` ${bindingText(closest.binding) && `with ${bindingText(closest.binding)}`}`,
    ];
    const link = make("a", { href: address("runs", { requirement: name }) }, `All runs of ${name}`);
    const isTold = verdict === "violated"; // by its failure, above
    return make(
      "article",
      {},
      !isTold && make("h3", {}, make("span", {}, name, this.titleOf(name)), badge(verdict)),
      make("p", {}, margin !== null && [`Least margin ${valueText(margin)}`, where, ". "], link),
      diagram && make("details", {}, make("summary", {}, `What ${name} demands`), diagram),
    );
  }
}
