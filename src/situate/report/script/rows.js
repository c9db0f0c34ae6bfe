// What can be asked of a row in the list of runs. run_list.py says what a row holds.

export const VERDICTS = {
  s: { sign: "✓", word: "satisfied" },
  v: { sign: "✕", word: "violated" },
  i: { sign: "?", word: "inconclusive" },
  u: { sign: "·", word: "untriggered" },
};

export const verdictsOf = (row) => row.verdicts ?? "";
export const hasFailed = (row) => verdictsOf(row).includes("v") || Boolean(row.error);

/** The worst come first, and tests without a run last. */
export function rank(row) {
  if (!row.key) return 3;
  if (verdictsOf(row).includes("v")) return 0;
  return row.error || verdictsOf(row).includes("i") ? 1 : 2;
}

/** The names of the requirements that any of these runs violates. */
export function violatedIn(list, rows) {
  const violated = list.requirements.filter((_, column) => rows.some((row) => verdictsOf(row)[column] === "v"));
  return violated.map(({ name }) => name);
}

/** Whether the goal with this number is in a set of hexadecimal digits. */
export function hasGoal(digits, number) {
  return Boolean((Number.parseInt(digits?.[number >> 2] ?? "0", 16) >> (number & 3)) & 1);
}

/** A scenario's margin is the time that its slowest answer had to spare. */
export function marginText(list, row, column) {
  const margin = row.margins?.[column];
  if (margin === undefined) return "";
  const number = Number(margin.toPrecision(3));
  return list.with_deadline.includes(column) ? `${number} s to spare` : String(number);
}
