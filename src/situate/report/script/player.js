// Replays one run, or two in one picture. It holds the cursor and what is chosen, and each panel draws itself by those.

import { Conversation } from "./conversation.js";
import { make } from "./dom.js";
import { Findings } from "./findings.js";
import { Log } from "./log.js";
import { partingOf } from "./parting.js";
import { Plan } from "./plan.js";
import { isWithin, lastUpTo, SAME_TIME } from "./run.js";
import { Timeline } from "./timeline.js";
import { Transport } from "./transport.js";
import { Values } from "./values.js";

const KEYS = "← → an instant; with Shift, an event; Space plays; F goes to the next failure.";

export class Player {
  /** Of two `runs`, the first is called A and the second B. `onRest` is called when the cursor has come to rest. */
  constructor({ runs, ground, requirements, onRest }) {
    Object.assign(this, { runs, onRest });
    this.instants = [...new Set(runs.flatMap((run) => run.frames))].sort((a, b) => a - b);
    [this.start, this.end] = [this.instants[0], this.instants.at(-1)];
    const own = runs.map((run) => run.marks.map((mark) => ({ ...mark, run })));
    this.marks = own.flat().sort((a, b) => a.t - b.t);
    this.markTimes = this.marks.map(({ t }) => t);
    this.findings = runs.flatMap((run, index) =>
      run.findings.map((finding) => {
        const causes = finding.causes.map((cause) => ({ ...cause, mark: own[index][cause.mark] }));
        return { ...finding, run, causes };
      }),
    );
    this.findings.sort((a, b) => a.t - b.t);
    this.parting = runs.length > 1 ? partingOf(runs[0], runs[1]) : null;

    this.time = this.start;
    this.mark = null; // the index of the one that the cursor was sent to, since an instant may have several
    this.requirement = null;
    this.finding = null;
    this.binding = {}; // its objects stand out
    this.plots = new Map(); // that the reader has asked for, by their titles
    this.layOut(ground, requirements);
  }

  layOut(ground, requirements) {
    const stage = this.runs.some((run) => run.hasPlaces) ? new Plan(this, ground) : new Conversation(this);
    const [timeline, findings, log] = [new Timeline(this), new Findings(this, requirements), new Log(this)];
    this.transport = new Transport(this);
    this.values = new Values(this);
    this.panels = [stage, this.transport, timeline, findings, log, this.values];
    const keys = make("p", { className: "keys dim" }, KEYS);
    const titled = (title, panel) => make("section", {}, make("h2", {}, title), panel.element);
    this.element = make(
      "div",
      { className: "player" },
      make("div", { className: "stage" }, stage.element, this.transport.element, timeline.element, keys),
      make(
        "div",
        { className: "side" },
        findings.element,
        titled("What happened", log),
        titled("At the cursor", this.values),
      ),
    );
  }

  /** Once it is on the page. It starts at the requirement's failure, or at the first of any, or where two runs part. */
  begin({ requirement, t }) {
    const time = Number.parseFloat(t);
    const isAsked = (finding) => finding.requirement === requirement && Math.abs(finding.t - time) <= SAME_TIME;
    if (this.findings.some(isAsked)) this.chooseFinding(this.findings.find(isAsked));
    else if (this.runs[0].lane(requirement)) this.chooseRequirement(requirement);
    else if (this.findings.length > 0) this.chooseFinding(this.findings[0]);
    else this.choose(null, null, {}, this.start);
    if (Number.isFinite(time)) this.goTo(time);
    else if (this.parting && !requirement) this.goTo(this.parting.t);
  }

  // The cursor

  glideTo(time, mark = null) {
    this.time = Math.min(Math.max(time, this.start), this.end);
    this.mark = mark;
    for (const panel of this.panels) panel.show?.();
  }

  goTo(time, mark = null) {
    this.transport.pause();
    this.glideTo(time, mark);
    this.onRest(this);
  }

  /** To the nearest instant. */
  goNear(time) {
    const before = Math.max(0, lastUpTo(this.instants, time));
    const [early, late = Infinity] = this.instants.slice(before, before + 2);
    this.goTo(time - early <= late - time ? early : late);
  }

  goToMark(index) {
    this.goTo(this.marks[index].t, index);
  }

  stepInstant(by) {
    const index =
      by > 0 ? lastUpTo(this.instants, this.time + SAME_TIME) + 1 : lastUpTo(this.instants, this.time - SAME_TIME);
    this.goTo(this.instants[index] ?? this.time);
  }

  stepMark(by) {
    let index = this.lastMark + by;
    if (this.mark === null && by < 0) index = this.lastMark;
    if (this.marks[index]) this.goToMark(index);
  }

  /** The index of the last mark that has happened, or -1. */
  get lastMark() {
    return this.mark ?? lastUpTo(this.markTimes, this.time + SAME_TIME);
  }

  // What is chosen

  choose(requirement, finding, binding, time) {
    Object.assign(this, { requirement, finding, binding });
    for (const id of Object.values(binding)) this.values.open(id, { scrolls: false });
    for (const panel of this.panels) panel.showChoice?.();
    this.goTo(time);
  }

  chooseFinding(finding) {
    this.choose(finding.requirement, finding, finding.binding, finding.t);
  }

  chooseNextFinding() {
    const next = this.findings[(this.findings.indexOf(this.finding) + 1) % this.findings.length];
    if (next) this.chooseFinding(next);
  }

  /** At its first failure; or where it was left undecided; or where it came closest; or at its slowest answer. */
  chooseRequirement(name) {
    const finding = this.findings.find(({ requirement }) => requirement === name);
    if (finding) return this.chooseFinding(finding);
    const { closest, demands } = this.runs[0].lane(name);
    const undecided = demands.find(({ outcome }) => outcome === "open");
    if (closest && !undecided) return this.choose(name, null, closest.binding, closest.t);
    const length = ({ start, end, outcome }) => (outcome === "met" ? end - start : -1);
    const demand = undecided ?? demands.toSorted((a, b) => length(b) - length(a))[0];
    this.choose(name, null, demand?.binding ?? {}, demand?.start ?? this.time);
  }

  chooseDemand(name, { start, binding, outcome }) {
    const isItsOwn = (finding) =>
      finding.requirement === name &&
      isWithin(finding.t, start, start) &&
      Object.entries(binding).every(([variable, id]) => finding.binding[variable] === id);
    this.choose(name, (outcome === "failed" && this.findings.find(isItsOwn)) || null, binding, start);
  }

  chooseObject(id) {
    this.values.open(id, { scrolls: true });
  }

  /** Returns whether the value is plotted now. */
  togglePlot(id, name) {
    const title = `${id}.${name}`;
    const seriesIn = (run) => run.track(id)?.values.get(name);
    if (!this.plots.delete(title)) {
      this.plots.set(title, { title, lines: this.linesOf((run) => seriesIn(run) && run.points(seriesIn(run))) });
    }
    this.choose(this.requirement, this.finding, this.binding, this.time);
    return this.plots.has(title);
  }

  // What the panels ask

  /** The chosen requirement's quantities and margin, those of events that never came, and the reader's own. */
  plotted() {
    const isWanted = ({ requirement }) => requirement === null || requirement === this.requirement;
    const curves = new Map(
      this.runs.flatMap((run) => run.curves.filter(isWanted)).map((curve) => [curve.title, curve]),
    );
    const plots = [...curves.values()].map(({ title, limits }) => {
      const curveIn = (run) => run.curves.find((curve) => curve.title === title);
      return { title, limits, lines: this.linesOf((run) => curveIn(run) && run.points(curveIn(run).series)) };
    });
    const margins = this.linesOf((run) => run.lane(this.requirement)?.closest?.course);
    if (margins.length > 0) plots.push({ title: `margin of ${this.requirement}`, limits: [[0, ""]], lines: margins });
    return [...plots, ...this.plots.values()];
  }

  linesOf(pointsIn) {
    const lines = this.runs.map((run, index) => ({ side: this.sideOf(index), points: pointsIn(run), end: run.end }));
    return lines.filter(({ points }) => points);
  }

  markedObjects() {
    return new Set(Object.values(this.binding));
  }

  isCause(mark) {
    return Boolean(this.finding?.causes.some((cause) => cause.mark === mark));
  }

  sideOf(index) {
    return index ? "second" : "first";
  }

  letterOf(index) {
    return index ? "B" : "A";
  }

  /** Where there are two runs, it says of which the text is. */
  lettered(text, run) {
    return this.runs.length > 1 ? `${this.letterOf(this.runs.indexOf(run))}: ${text}` : text;
  }

  markText(mark) {
    return this.lettered(mark.text, mark.run);
  }
}
