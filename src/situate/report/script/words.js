// Numbers as words, and the search for words.

export const counted = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

/** Two decimals, and more where the instant lies between two hundredths. */
export function seconds(time) {
  return `${time.toFixed(6).replace(/0{1,4}$/, "")} s`;
}

/** The margin of a comparison with nothing to spare is the least number that has its sign. */
export const withoutDust = (number) => (Math.abs(number) <= Number.MIN_VALUE ? 0 : number);

export function valueText(value, unit = "") {
  if (value === null || value === undefined) return "–";
  if (typeof value !== "number") return String(value);
  const rounded = Math.abs(value) >= 0.1 ? value.toFixed(4) : withoutDust(value).toPrecision(3);
  return `${Number(rounded)} ${unit}`.trim();
}

/** As in `r = robot, h = visitor1`. */
export function bindingText(binding) {
  const pairs = Object.entries(binding).map(([name, id]) => (name === id ? id : `${name} = ${id}`));
  return pairs.join(", ");
}

/** Without case and accents, which the search ignores. */
export function folded(text) {
  return text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
}

/** A test of whether a folded text has all the query's words, in any order. */
export function matcher(query = "") {
  const words = folded(query)
    .split(/[\s,;"“”]+/)
    .filter(Boolean);
  return (text) => words.every((word) => text.includes(word));
}
