"use strict";

const byId = (id) => document.getElementById(id);
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

// The matrix holds one screenful at a time, however many traces there are. The worst come first.
const PAGE = 20;
const VERDICTS = { s: ["✓", "satisfied"], v: ["✕", "violated"], i: ["?", "inconclusive"], u: ["·", "untriggered"] };
const rank = ({ verdicts, error }) => (verdicts.includes("v") ? 0 : error || verdicts.includes("i") ? 1 : 2);
const traces = JSON.parse(byId("data").textContent)
  .map(([name, verdicts, remarks, error, failures]) => ({ name, verdicts, remarks, error, failures }))
  .sort((a, b) => rank(a) - rank(b));
let chosen = traces;
let first = 0;

function rowOf({ name, verdicts, remarks, error, failures }) {
  const marks = [...verdicts].map((letter, column) => {
    const [mark, word] = VERDICTS[letter];
    const cell = make("td", { className: `mark ${word}`, title: word, ariaLabel: word });
    const failure = failures[column];
    cell.append(failure ? make("a", { textContent: mark, href: `#failure-${failure}`, title: `failure ${failure}` }) : mark);
    return cell;
  });
  const row = make("tr");
  row.append(make("th", { textContent: name, scope: "row", className: name.length > 40 ? "path long" : "path" }), ...marks);
  row.append(make("td", { textContent: error || remarks, className: error ? "error" : "" }));
  return row;
}

function show(from) {
  first = Math.max(0, from < chosen.length ? from : first);
  const rows = chosen.slice(first, first + PAGE).map(rowOf);
  byId("rows").replaceChildren(...rows);
  byId("page").textContent = rows.length ? `${first + 1}–${first + rows.length} of ${chosen.length}` : "none";
  // Not `disabled`, which would take the keyboard's focus away.
  byId("previous").ariaDisabled = first === 0;
  byId("next").ariaDisabled = first + PAGE >= chosen.length;
}

function choose() {
  const [wanted, column, words] = ["show", "column", "search"].map((id) => byId(id).value.toLowerCase());
  chosen = traces.filter(({ name, verdicts, remarks, error }) => {
    const own = column ? verdicts[column] : verdicts;
    const isWanted = wanted ? own.includes(wanted) : !column || own !== "u";
    return isWanted && `${name} ${remarks} ${error}`.toLowerCase().includes(words);
  });
  first = 0;
  show(0);
}

for (const id of ["show", "column", "search"]) byId(id).addEventListener("input", choose);
byId("previous").addEventListener("click", () => show(first - PAGE));
byId("next").addEventListener("click", () => show(first + PAGE));
choose();

// One slider moves a playback's objects, the cursor of its plots, and the line between past and future messages.
const SAME_TIME = 1e-6;
const LONGEST_PLAY = 20; // seconds; a longer stretch plays faster than it happened

function connect(playback, slider) {
  const [button, clock] = [slider.previousElementSibling, slider.nextElementSibling];
  const [start, end] = [Number(slider.min), Number(slider.max)];
  const data = (key) => [...playback.querySelectorAll(`[data-${key}]`)].map((one) => [one, JSON.parse(one.dataset[key])]);
  const [tracks, axes, rows] = ["track", "axis", "time"].map(data);
  const pace = Math.max(1, (end - start) / LONGEST_PLAY);
  let now = Number(slider.defaultValue);
  let timer = null;

  function moveTo(time) {
    slider.value = now = Math.min(Math.max(time, start), end);
    clock.textContent = slider.ariaValueText = `${now.toFixed(2)} s`;
    for (const [group, keys] of tracks) {
      const [, x, y, angle, look = 0] = keys.findLast(([at]) => at <= now + SAME_TIME) ?? [];
      group.style.display = x === undefined ? "none" : "";
      if (x === undefined) continue;
      group.setAttribute("transform", `translate(${x} ${y})`);
      group.firstChild.setAttribute("transform", `rotate(${angle})`);
      group.firstChild.childNodes.forEach((one, index) => (one.style.display = index === look ? "" : "none"));
    }
    for (const [cursor, [left, right]] of axes) {
      cursor.setAttribute("transform", `translate(${left + ((right - left) * (now - start)) / (end - start)})`);
    }
    for (const [row, at] of rows) row.classList.toggle("future", timer !== null && at > now + SAME_TIME);
  }

  function advance() {
    moveTo(now + 0.04 * pace);
    if (now >= end) toggle();
  }

  function toggle() {
    clearInterval(timer);
    timer = timer === null ? setInterval(advance, 40) : null;
    button.textContent = timer === null ? "Play" : "Pause";
    const isFresh = now >= end || now === Number(slider.defaultValue);
    moveTo(timer !== null && isFresh ? start : now);
  }

  button.addEventListener("click", toggle);
  slider.addEventListener("input", () => moveTo(slider.valueAsNumber));
  for (const [row, at] of rows) row.addEventListener("click", () => moveTo(at));
  moveTo(now);
}

for (const slider of document.querySelectorAll(".playback input")) connect(slider.closest(".playback"), slider);

for (const button of document.querySelectorAll(".command button")) {
  button.addEventListener("click", () => {
    getSelection().selectAllChildren(button.previousElementSibling);
    // Where the page may not use the clipboard, the command is left selected.
    navigator.clipboard?.writeText(button.previousElementSibling.textContent).then(
      () => (button.textContent = "Copied"),
      () => {},
    );
  });
}

// A link to a folded list unfolds it.
addEventListener("hashchange", () => document.querySelector("details:target")?.setAttribute("open", ""));
