// A value over time, as a lane of the timeline: a line for numbers, and a band for any other value.

import { make, shape } from "./dom.js";
import { lastUpTo, SAME_TIME } from "./run.js";
import { valueText, withoutDust } from "./words.js";

const HEIGHT = 100; // of the drawing, which is stretched to its lane
const WIDTH = 10000;

/** `lines` has, for each run, its side and its pairs of a time and the value from then on. */
export class Plot {
  constructor({ title, lines, limits = [] }, axis) {
    this.lines = lines.map((line) => ({ ...line, times: line.points.map(([time]) => time) }));
    const values = lines.flatMap(({ points }) => points.map(([, value]) => value)).filter((value) => value !== null);
    const isNumeric = values.every((value) => typeof value === "number");
    this.reading = make("output", { ariaLive: "off" });
    const range = isNumeric ? rangeOf([...values, ...limits.map(([value]) => value)]) : null;
    const scale = values.length > 0 && range && `${brief(range.low)} … ${brief(range.high)}`;
    const below = make("span", {}, this.reading, scale && make("small", { title: "The plot's scale" }, scale));
    this.label = make("div", { className: "plotted", title }, make("span", {}, title), below);
    this.content = isNumeric ? curves(lines, range, limits, axis) : lines.map((line) => band(line, axis));
    this.kind = isNumeric ? "plot" : "bands";
  }

  show(time) {
    const values = this.lines.map(({ times, points }) => points[lastUpTo(times, time + SAME_TIME)]?.[1]);
    this.reading.textContent = values.map((value) => valueText(value)).join(" | ");
  }
}

const brief = (number) => Number(withoutDust(number).toPrecision(3));

function rangeOf(numbers) {
  const low = numbers.reduce((a, b) => Math.min(a, b), Infinity);
  return { low, high: numbers.reduce((a, b) => Math.max(a, b), -Infinity) };
}

function curves(lines, { low, high }, limits, axis) {
  const up = (value) => (high > low ? 8 + (84 * (high - value)) / (high - low) : 50).toFixed(1);
  const across = (time) => (WIDTH * axis.share(time)).toFixed(1);
  const paths = lines.map(({ side, points, end }) => {
    // Each value holds until the next. The line breaks where there is none.
    const steps = points.map(([time, value], index) => {
      if (value === null) return "";
      const start = (points[index - 1]?.[1] ?? null) === null ? `M${across(time)},` : "V";
      return `${start}${up(value)}H${across(points[index + 1]?.[0] ?? end)}`;
    });
    return shape("path", { class: side, d: steps.join("") });
  });
  const bounds = limits.map(([value]) => shape("path", { class: "limit", d: `M0,${up(value)}H${WIDTH}` }));
  const frame = { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true };
  const named = limits.map(([, words]) => words).join(", ");
  return [shape("svg", frame, bounds, paths), named && make("span", { className: "limits" }, `dashed: ${named}`)];
}

function band({ side, points, end }, axis) {
  const boxes = points.map(([time, value], index) => {
    if (value === null) return null;
    const box = make("span", { className: value === false ? "off" : "on", title: String(value) }, String(value));
    return axis.place(box, time, points[index + 1]?.[0] ?? end);
  });
  return make("div", { className: `band ${side}` }, boxes);
}
