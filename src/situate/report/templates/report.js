"use strict";

// The matrix holds one screenful at a time, however many traces there are. The worst come first.
const PAGE = 25;
const VERDICTS = { s: ["✓", "satisfied"], v: ["✕", "violated"], i: ["?", "inconclusive"], u: ["·", "untriggered"] };
const byId = (id) => document.getElementById(id);
const rank = ([, verdicts, , error]) => (verdicts.includes("v") ? 0 : error || verdicts.includes("i") ? 1 : 2);
const traces = JSON.parse(byId("data").textContent).sort((a, b) => rank(a) - rank(b));
let chosen = traces;
let first = 0;

function show(from) {
  first = Math.max(0, from < chosen.length ? from : first);
  const rows = chosen.slice(first, first + PAGE).map(([name, verdicts, why, error]) => {
    const row = document.createElement("tr");
    const add = (tag, properties) => row.append(Object.assign(document.createElement(tag), properties));
    add("th", { textContent: name, scope: "row" });
    for (const letter of verdicts) {
      const [mark, word] = VERDICTS[letter];
      add("td", { textContent: mark, className: `mark ${word}`, title: word, ariaLabel: word });
    }
    add("td", { textContent: error ? `did not finish: ${error}` : why });
    return row;
  });
  byId("rows").replaceChildren(...rows);
  byId("page").textContent = rows.length ? `${first + 1}–${first + rows.length} of ${chosen.length}` : "none";
}

function choose() {
  const [wanted, column, words] = ["show", "column", "search"].map((id) => byId(id).value.toLowerCase());
  chosen = traces.filter(([name, verdicts, why, error]) => {
    const own = column ? verdicts[column] : verdicts;
    return (wanted ? own.includes(wanted) : !column || own !== "u") && `${name} ${why} ${error}`.toLowerCase().includes(words);
  });
  show((first = 0));
}

for (const id of ["show", "column", "search"]) byId(id).addEventListener("input", choose);
byId("previous").addEventListener("click", () => show(first - PAGE));
byId("next").addEventListener("click", () => show(first + PAGE));
show(0);

// A track lists [time, x, y, angle] whenever its object moved, and [time] when it went away.
for (const replay of document.querySelectorAll(".replay")) {
  const [button, slider, clock] = replay.querySelectorAll("button, input, output");
  const tracks = [...replay.querySelectorAll("[data-track]")].map((group) => [group, JSON.parse(group.dataset.track)]);
  let timer = null;

  const draw = () => {
    clock.textContent = slider.ariaValueText = `${slider.valueAsNumber.toFixed(2)} s`;
    for (const [group, keys] of tracks) {
      const [, x, y, angle] = keys.findLast(([time]) => time <= slider.valueAsNumber + 0.025) ?? [];
      group.style.display = x === undefined ? "none" : "";
      if (x === undefined) continue;
      group.setAttribute("transform", `translate(${x} ${y})`);
      group.firstChild.setAttribute("transform", `rotate(${angle})`);
    }
  };
  const advance = () => {
    const before = slider.value;
    slider.stepUp();
    draw();
    if (slider.value === before) toggle();
  };
  const toggle = () => {
    if (!timer && slider.valueAsNumber + 0.05 > Number(slider.max)) slider.value = slider.min;
    timer = timer ? clearInterval(timer) : setInterval(advance, 50);
    button.textContent = timer ? "Pause" : "Play";
  };
  button.addEventListener("click", toggle);
  slider.addEventListener("input", draw);
  draw();
}
