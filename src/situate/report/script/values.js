// What holds at the cursor: the open demands, the faults in force, the links, and each object's values.

import { button, fill, make } from "./dom.js";
import { isWithin } from "./run.js";
import { OUTCOMES } from "./timeline.js";
import { bindingText, seconds, valueText } from "./words.js";

const MOST_LISTED = 30;
const LAST = ["x", "y", "heading", "length", "width", "height"];

export class Values {
  constructor(player) {
    this.player = player;
    this.state = make("ul", { className: "plain state" });
    const tracks = new Map(player.runs.toReversed().flatMap((run) => run.tracks.map((track) => [track.id, track])));
    const rank = (track) => [track.role === "subject", track.isDriven, track.isSolid, true].indexOf(true);
    this.objects = [...tracks.values()].sort((a, b) => rank(a) - rank(b)).map((track) => this.objectOf(track));
    const boxes = this.objects.map(({ box }) => box);
    this.element = make("div", { className: "values" }, boxes, this.state);
  }

  objectOf({ id, type, role }) {
    const status = make("span", { className: "dim" });
    const box = make("details", { open: role === "subject" }, make("summary", {}, id, status));
    const object = { id, type, box, status, rows: null };
    box.addEventListener("toggle", () => this.showObject(object));
    return object;
  }

  open(id, { scrolls }) {
    const box = this.objects.find((object) => object.id === id)?.box;
    if (box) box.open = true;
    if (box && scrolls) box.scrollIntoView({ block: "nearest" });
  }

  /** A value's name is a button that plots it. */
  rowsOf({ id, box }) {
    const tracks = this.player.runs.map((run) => run.track(id));
    const names = [...new Set(tracks.flatMap((track) => [...(track?.values.keys() ?? [])]))];
    const rows = names
      .sort((a, b) => LAST.indexOf(a) - LAST.indexOf(b))
      .map((name) => {
        const plot = () => toggle.setAttribute("aria-pressed", this.player.togglePlot(id, name));
        const toggle = button(name, plot, { ariaPressed: false, title: `Plot ${id}.${name}` });
        const cells = tracks.map(() => make("td"));
        return { name, cells, element: make("tr", {}, make("th", { scope: "row" }, toggle), cells) };
      });
    const letters = tracks.map((_, index) => make("th", { scope: "col" }, this.player.letterOf(index)));
    const head = tracks.length > 1 && make("tr", {}, make("td"), letters);
    box.append(
      make(
        "table",
        {},
        head,
        rows.map(({ element }) => element),
      ),
    );
    return rows;
  }

  showObject(object) {
    const { runs, time } = this.player;
    object.status.textContent = ` ${object.type}${whereabouts(runs[0], object.id, time)}`;
    if (!object.box.open) return;
    object.rows ??= this.rowsOf(object);
    for (const [index, run] of runs.entries()) {
      const [track, frame] = [run.track(object.id), run.frameAt(time)];
      for (const { name, cells } of object.rows) {
        cells[index].textContent = valueText(track?.value(name, frame), track?.units[name]);
      }
    }
  }

  show() {
    for (const object of this.objects) this.showObject(object);
    const lines = this.player.runs.flatMap((run) => this.stateOf(run));
    const more =
      lines.length > MOST_LISTED && make("li", { className: "dim" }, `… and ${lines.length - MOST_LISTED} more`);
    fill(this.state, lines.slice(0, MOST_LISTED), more);
  }

  stateOf(run) {
    const { time } = this.player;
    const line = (className, what, text) =>
      make("li", { className }, make("b", {}, this.player.lettered(what, run)), ` ${text}`);
    const lines = [];
    for (const { name, demands } of run.requirements) {
      for (const { start, end, outcome, binding } of demands.filter((one) => isWithin(time, one.start, one.end))) {
        const span = `from ${seconds(start)} to ${seconds(end)}: ${OUTCOMES[outcome]}`;
        lines.push(line(outcome, name, `${bindingText(binding)} ${span}`));
      }
    }
    lines.sort((a, b) => b.classList.contains("failed") - a.classList.contains("failed"));
    const faults = run.marks.filter(({ kind, t, end }) => kind === "fault" && isWithin(time, t, end));
    const links = run.links.filter(([, start, end]) => isWithin(time, start) && (end === null || time < end));
    return [
      ...faults.map(({ text }) => line("fault", "Fault", text)),
      ...lines,
      ...links.map(([text]) => line("link", "Link", text)),
    ];
  }
}

function whereabouts(run, id, time) {
  const [track, frame] = [run.track(id), run.frameAt(time)];
  if (!track?.isPresent(frame)) return ", absent";
  const [own, subject] = [track.pose(frame), run.subject?.pose(frame)];
  if (!own || !subject || track === run.subject) return "";
  return `, distance ${Math.hypot(own.x - subject.x, own.y - subject.y).toFixed(2)} m`;
}
