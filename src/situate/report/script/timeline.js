// One axis of time, with a lane for each kind of mark, for each requirement's demands, and for each plot.

import { button, fill, make } from "./dom.js";
import { Plot } from "./plots.js";
import { VERDICTS } from "./rows.js";
import { bindingText, seconds } from "./words.js";

const KINDS = { event: "Events", fault: "Faults", message: "Messages", action: "Actions", world: "World" };
export const OUTCOMES = {
  met: "met",
  failed: "failed",
  open: "undecided",
  excused: "excused",
  late: "after the test's end",
};
const ROWS = 4; // of a lane whose demands overlap
const MOST_ZOOM = 256;

export class Timeline {
  constructor(player) {
    this.player = player;
    this.zoom = 1;
    this.markElements = new Map();
    this.plots = [];
    this.ticks = make("div", { className: "track ticks" });
    this.plotLanes = make("div");
    this.cursor = make("div", { className: "cursor" });
    const zoom = (text, factor, ariaLabel) => button(text, () => this.zoomBy(factor), { ariaLabel, title: ariaLabel });
    const corner = [make("span", {}, "Time"), zoom("+", 2, "Stretch the time"), zoom("−", 0.5, "Shrink the time")];
    this.over = make("div", { className: "over" }, this.regions(), this.cursor);
    this.lanes = make(
      "div",
      { className: "lanes" },
      make("div", { className: "lane axis" }, make("div", { className: "label" }, corner), this.ticks),
      this.markLanes(),
      this.plotLanes,
      this.requirementLanes(),
      this.over,
    );
    this.element = make("div", { className: "timeline", role: "region", ariaLabel: "Timeline" }, this.lanes);
    this.lanes.addEventListener("pointerdown", (event) => this.scrub(event));
    this.lanes.addEventListener("pointermove", (event) => event.buttons === 1 && this.scrub(event));
    new ResizeObserver(() => this.drawTicks()).observe(this.ticks);
  }

  share(time) {
    const { start, end } = this.player;
    return end > start ? Math.min(Math.max((time - start) / (end - start), 0), 1) : 0;
  }

  place(element, start, end = start) {
    element.style.left = `${100 * this.share(start)}%`;
    element.style.width = `${100 * (this.share(end) - this.share(start))}%`;
    return element;
  }

  scrub(event) {
    if (event.target.closest(".label, .tick-mark, .demand")) return;
    const { left, width } = this.ticks.getBoundingClientRect();
    const { start, end } = this.player;
    this.player.goNear(start + ((end - start) * (event.clientX - left)) / width);
  }

  zoomBy(factor) {
    this.zoom = Math.min(Math.max(this.zoom * factor, 1), MOST_ZOOM);
    this.lanes.style.width = `${100 * this.zoom}%`;
    this.show();
  }

  drawTicks() {
    const { start, end } = this.player;
    const least = ((end - start) * 80) / this.ticks.clientWidth; // seconds between two
    if (!(least > 0 && least < Infinity)) return;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = [1, 2, 5, 10].map((factor) => factor * power).find((one) => one >= least);
    const ticks = [];
    for (let count = Math.ceil(start / step); count * step <= end - least / 2; count++) {
      ticks.push(this.place(make("span", {}, `${Number((count * step).toFixed(6))} s`), count * step));
    }
    fill(this.ticks, ticks);
  }

  /** The time after the test's end, the chosen failure's time, and where two runs part. */
  regions() {
    const { runs, parting, end } = this.player;
    const region = (className, words, from, to) =>
      this.place(make("div", { className }, make("span", {}, words)), from, to);
    this.failure = make("div", { className: "failure" });
    const { until } = runs[0];
    return [
      until !== null && until < end && region("after", "", until, end),
      this.failure,
      parting && region("parting", "they part", parting.t),
    ];
  }

  lane(label, content, className = "") {
    const track = make("div", { className: "track" }, content);
    return make("div", { className: `lane ${className}` }, make("div", { className: "label" }, label), track);
  }

  markLanes() {
    const { marks, runs } = this.player;
    return Object.entries(KINDS).map(([kind, title]) =>
      runs.map((run) => {
        const own = marks.filter((mark) => mark.kind === kind && mark.run === run);
        const elements = own.map((mark) => this.markOf(mark));
        return own.length > 0 && this.lane(this.player.lettered(title, run), elements, `marks ${kind}`);
      }),
    );
  }

  /** A fault is a bar for as long as it lasts, and an event has one from when it was due. */
  markOf(mark) {
    const end = mark.end ?? (mark.kind === "fault" ? mark.run.end : mark.t);
    const element = make("span", {
      className: mark.is_amiss ? "tick-mark amiss" : "tick-mark",
      title: `${seconds(mark.t)}: ${mark.text}${mark.remark ? `: ${mark.remark}` : ""}`,
      onclick: () => this.player.goToMark(this.player.marks.indexOf(mark)),
    });
    this.markElements.set(mark, element);
    return this.place(element, Math.min(mark.t, end), Math.max(mark.t, end));
  }

  /** The worst first. Those that demanded nothing share one line. */
  requirementLanes() {
    const { runs, findings } = this.player;
    const rank = ({ name }) => Math.min(...runs.map((run) => "visu".indexOf(run.lane(name)?.verdict[0] ?? "u")));
    const [lanes, idle] = [[], []];
    this.choosers = [];
    for (const { name } of runs[0].requirements.toSorted((a, b) => rank(a) - rank(b))) {
      const failed = findings.filter(({ requirement }) => requirement === name);
      if (failed.length === 0 && !runs.some((run) => run.lane(name)?.demands.length)) {
        idle.push(this.chooser(runs[0].lane(name), name));
        continue;
      }
      for (const run of runs.filter((run) => run.lane(name))) {
        const label = this.chooser(run.lane(name), this.player.lettered(name, run));
        const own = failed.filter((finding) => finding.run === run);
        lanes.push(this.lane(label, this.demandsOf(run.lane(name), own), "demands"));
      }
    }
    return [...lanes, idle.length > 0 && make("div", { className: "idle label" }, idle)];
  }

  chooser({ name, verdict }, text) {
    const sign = make("b", { className: verdict }, VERDICTS[verdict[0]].sign);
    const chooser = button([sign, text], () => this.player.chooseRequirement(name), { title: `${name} is ${verdict}` });
    this.choosers.push({ name, chooser });
    return chooser;
  }

  demandsOf({ name, demands }, findings) {
    // A net's check logs no demands, but its failure is to be seen all the same.
    const unlogged = findings.filter(({ t }) => !demands.some((one) => one.outcome === "failed" && one.start === t));
    const all = [...demands, ...unlogged.map(({ t, end, binding }) => ({ start: t, end, binding, outcome: "failed" }))];
    const rows = []; // each has the binding and the end of its last demand
    const placed = all.map((demand) => {
      const binding = bindingText(demand.binding);
      const isFree = (row) => row.end < demand.start || (row.end === demand.start && row.binding === binding);
      let row = rows.findIndex(isFree);
      if (row < 0) row = Math.min(rows.length, ROWS - 1);
      rows[row] = { binding, end: Math.max(demand.end, rows[row]?.end ?? -Infinity) };
      const times = `${seconds(demand.start)} to ${seconds(demand.end)}`;
      const element = make("span", {
        className: `demand ${demand.outcome}`,
        title: `${name}${binding ? ` for ${binding}` : ""}: ${OUTCOMES[demand.outcome]}, ${times}`,
        onclick: () => this.player.chooseDemand(name, demand),
      });
      return { row, element: this.place(element, demand.start, demand.end) };
    });
    for (const { row, element } of placed) {
      Object.assign(element.style, { top: `${10 + (80 * row) / rows.length}%`, height: `${80 / rows.length - 6}%` });
    }
    return placed.map(({ element }) => element);
  }

  /** After another requirement, failure or plot has been chosen. */
  showChoice() {
    const { finding, requirement } = this.player;
    this.plots = this.player.plotted().map((plotted) => new Plot(plotted, this));
    const lanes = this.plots.map((plot) => this.lane(plot.label, plot.content, plot.kind));
    fill(this.plotLanes, lanes);
    for (const { name, chooser } of this.choosers) chooser.ariaPressed = name === requirement;
    for (const [mark, element] of this.markElements) element.classList.toggle("cause", this.player.isCause(mark));
    this.failure.hidden = !finding;
    if (finding) this.place(this.failure, finding.t, finding.end);
  }

  show() {
    const { time } = this.player;
    this.place(this.cursor, time);
    for (const plot of this.plots) plot.show(time);
    if (this.zoom === 1) return;
    const visible = this.element.clientWidth - this.over.offsetLeft;
    const at = this.cursor.offsetLeft - this.element.scrollLeft;
    if (at < 0 || at > visible - 10) this.element.scrollLeft += at - visible / 2;
  }
}
