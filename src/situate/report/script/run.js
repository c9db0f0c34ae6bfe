// One run's replay, with the look-ups that the player needs. replay/data.py says what a replay holds.

/** Seconds. A trace's times are rounded to a microsecond. */
export const SAME_TIME = 5e-7;

/** The index of the last of these sorted numbers that is at most the limit, or -1. */
export function lastUpTo(numbers, limit) {
  let [low, high] = [0, numbers.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (numbers[middle] <= limit) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}

/** A value that changes from frame to frame. */
class Series {
  constructor({ steps, values }) {
    let frame = 0;
    this.frames = steps.map((step) => {
      frame += step;
      return frame;
    });
    this.values = values;
  }

  at(frame) {
    return this.values[lastUpTo(this.frames, frame)] ?? null;
  }
}

class Track {
  constructor(stored) {
    Object.assign(this, stored);
    this.look = new Series(stored.look);
    this.values = new Map(Object.entries(stored.values).map(([name, series]) => [name, new Series(series)]));
    this.isDriven = this.role !== "other";
    this.isSolid = this.looks.some((look) => look.is_solid);
  }

  isPresent(frame) {
    return this.look.at(frame) !== null;
  }

  value(name, frame) {
    return this.values.get(name)?.at(frame) ?? null;
  }

  /** Null while it is absent, or has no place. */
  pose(frame) {
    const [x, y, look] = [this.value("x", frame), this.value("y", frame), this.looks[this.look.at(frame)]];
    if (x === null || y === null || !look) return null;
    return { x, y, heading: this.value("heading", frame) ?? 0, look };
  }

  /** Its pose at each frame at which it moved, came or went. */
  path() {
    const series = [this.look, this.values.get("x"), this.values.get("y")];
    const frames = [...new Set(series.flatMap((one) => one?.frames ?? []))].sort((a, b) => a - b);
    return frames.map((frame) => ({ frame, pose: this.pose(frame) }));
  }
}

export class Run {
  /** `label` tells it from another run in the same picture. */
  constructor(replay, label) {
    Object.assign(this, replay);
    this.label = label;
    this.tracks = replay.tracks.map((track) => new Track(track));
    this.curves = replay.curves.map((curve) => ({ ...curve, series: new Series(curve.series) }));
    this.start = this.frames[0];
    this.end = this.frames.at(-1);
    this.subject = this.tracks.find((track) => track.role === "subject");
    this.hasPlaces = this.tracks.some((track) => track.values.has("x") && track.values.has("y"));
  }

  /** -1 before its start. */
  frameAt(time) {
    return lastUpTo(this.frames, time + SAME_TIME);
  }

  track(id) {
    return this.tracks.find((track) => track.id === id);
  }

  lane(requirement) {
    return this.requirements.find(({ name }) => name === requirement);
  }

  wallsAt(frame) {
    return this.walls.findLast(([since]) => since <= frame)?.[1] ?? NO_WALLS;
  }

  /** A series as pairs of a time and the value from then on. */
  points(series) {
    return series.frames.map((frame, index) => [this.frames[frame], series.values[index]]);
  }
}

const NO_WALLS = [];

export const isWithin = (time, start, end) => time >= start - SAME_TIME && time <= (end ?? Infinity) + SAME_TIME;

/** The corners of a pose's polygon, in the world. */
export function corners({ x, y, heading, look }) {
  const [cos, sin] = [Math.cos(heading), Math.sin(heading)];
  return look.points.map(([ahead, left]) => [x + ahead * cos - left * sin, y + ahead * sin + left * cos]);
}

/** How far a look reaches from its centre. */
export const reachOf = (look) => Math.max(look.radius, ...look.points.map((point) => Math.hypot(...point)));
