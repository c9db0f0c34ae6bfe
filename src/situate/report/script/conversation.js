// The messages of a run in which nothing has a place, such as a net's, as a sequence chart.

import { keepInSight, make, shape } from "./dom.js";
import { seconds } from "./words.js";

const ROW = 30; // pixels
const TIMES = 70; // the room for them on the left
const LETTER = 7.3;
const MOST_LETTERS = 90;

const endsOf = ({ kind, sender, receiver }) =>
  kind === "action" ? [sender ?? "SUT", receiver ?? "Environment"] : [sender ?? "Environment", receiver ?? "SUT"];
const isArrow = ({ kind }) => kind === "message" || kind === "action";

export class Conversation {
  constructor(player) {
    this.player = player;
    const names = [...new Set(player.marks.filter(isArrow).flatMap(endsOf))];
    const letters = player.marks.filter(isArrow).reduce((most, mark) => Math.max(most, this.textOf(mark).length), 20);
    const gap = Math.max(160, (letters * LETTER + 30) / Math.max(1, names.length - 1));
    const xOf = (name) => TIMES + 40 + gap * names.indexOf(name);
    const width = Math.max(xOf(names.at(-1)) + 60, TIMES + 60 + MOST_LETTERS * LETTER);
    const height = ROW * player.marks.length + 8;
    const heads = names.map((name) => shape("text", { class: "head", x: xOf(name), y: 18 }, name));
    const lifelines = names.map((name) => shape("path", { class: "lifeline", d: `M${xOf(name)},0v${height}` }));
    this.rows = player.marks.map((mark, index) => this.rowOf(mark, index, xOf, width));
    this.element = make(
      "div",
      { className: "conversation", tabIndex: 0, role: "region", ariaLabel: "The messages of the run" },
      shape("svg", { class: "heads", width, height: 26 }, heads),
      shape("svg", { width, height }, lifelines, this.rows),
    );
  }

  textOf(mark) {
    const text = this.player.markText(mark);
    return text.length > MOST_LETTERS ? `${text.slice(0, MOST_LETTERS - 1)}…` : text;
  }

  rowOf(mark, index, xOf, width) {
    const parts = [
      shape("rect", { width, height: ROW }),
      shape("text", { class: "time", x: 8, y: 20 }, seconds(mark.t)),
    ];
    if (isArrow(mark)) {
      const [from, to] = endsOf(mark).map(xOf);
      const back = to > from ? -7 : 7;
      parts.push(shape("path", { d: `M${from},22H${to}m${back},-4l${-back},4l${back},4` }));
      parts.push(shape("text", { x: Math.min(from, to) + 12, y: 16 }, this.textOf(mark)));
    } else {
      parts.push(shape("text", { class: "aside", x: TIMES + 52, y: 20 }, this.textOf(mark)));
    }
    const row = shape("g", { class: `row ${mark.kind}`, transform: `translate(0 ${index * ROW})` }, parts);
    row.addEventListener("click", () => this.player.goToMark(index));
    return row;
  }

  show() {
    const { lastMark, finding, marks } = this.player;
    if (finding !== this.finding) {
      for (const [index, row] of this.rows.entries()) {
        const cause = finding?.causes.find(({ mark }) => mark === marks[index]);
        row.classList.toggle("cause", Boolean(cause));
        row.classList.toggle("wrong", Boolean(cause?.is_wrong));
      }
      this.finding = finding;
    }
    this.current?.classList.remove("current");
    this.current = this.rows[lastMark];
    this.current?.classList.add("current");
    if (this.current) keepInSight(this.element, this.current);
  }
}
