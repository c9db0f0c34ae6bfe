// Finds where two runs of one scene begin to differ.

import { SAME_TIME } from "./run.js";
import { seconds } from "./words.js";

const METRES = 0.05;
const RADIANS = 0.05;
const COMPARED = new Set(["message", "action", "world"]);

/** The time, the reason in words, and the place, if it has one. Null if they are alike to their ends. */
export function partingOf(one, other) {
  const found = [byMotion(one, other), byMarks(one, other), byEnd(one, other)].filter(Boolean);
  const [first] = found.sort((a, b) => a.t - b.t);
  return first ? { pose: one.subject?.pose(one.frameAt(first.t)), ...first } : null;
}

function byMotion(one, other) {
  const pairs = one.tracks.filter((track) => track.isDriven).map((track) => [track, other.track(track.id)]);
  const end = Math.min(one.end, other.end);
  for (const t of [...one.frames, ...other.frames].filter((t) => t <= end).sort((a, b) => a - b)) {
    for (const [track, twin] of pairs) {
      const [pose, twinPose] = [track.pose(one.frameAt(t)), twin?.pose(other.frameAt(t))];
      if (!pose || !twinPose) continue;
      const turn = pose.heading - twinPose.heading;
      if (Math.hypot(pose.x - twinPose.x, pose.y - twinPose.y) > METRES) {
        return { t, pose, why: `${track.id} is more than ${METRES} m from its place in the other run` };
      }
      if (Math.abs(Math.atan2(Math.sin(turn), Math.cos(turn))) > RADIANS) {
        return { t, pose, why: `${track.id} faces another way` };
      }
    }
  }
  return null;
}

/** Marks of one instant have no order. */
function byMarks(one, other) {
  const keyOf = ({ t, text, sender, receiver }) => JSON.stringify([t, text, sender, receiver]);
  const end = Math.min(one.end, other.end) + SAME_TIME;
  const firstOnlyIn = (run, rest, letter) => {
    const unmatched = new Map();
    for (const mark of rest.marks) unmatched.set(keyOf(mark), (unmatched.get(keyOf(mark)) ?? 0) + 1);
    for (const mark of run.marks.filter(({ kind, t }) => COMPARED.has(kind) && t <= end)) {
      const twins = unmatched.get(keyOf(mark));
      if (!twins) return { t: mark.t, why: `Only ${letter} has this then: ${mark.text}` };
      unmatched.set(keyOf(mark), twins - 1);
    }
    return null;
  };
  return [firstOnlyIn(one, other, "A"), firstOnlyIn(other, one, "B")].filter(Boolean).sort((a, b) => a.t - b.t)[0];
}

function byEnd(one, other) {
  if (Math.abs(one.end - other.end) <= SAME_TIME) return null;
  const [first, last] = one.end < other.end ? [one, other] : [other, one];
  return { t: first.end, why: `${first === one ? "A" : "B"} ends, and the other goes on until ${seconds(last.end)}` };
}
