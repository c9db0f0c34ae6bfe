// On a failure's card, one slider moves the objects, the cursor of the plots, and the line between past and future.

import { copy } from "./dom.js";
import { SAME_TIME } from "./run.js";

const LONGEST_PLAY = 20; // seconds; a longer stretch plays faster than it happened

function connect(playback, slider) {
  const [button, clock] = [slider.previousElementSibling, slider.nextElementSibling];
  const [start, end] = [Number(slider.min), Number(slider.max)];
  const data = (key) =>
    [...playback.querySelectorAll(`[data-${key}]`)].map((one) => [one, JSON.parse(one.dataset[key])]);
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
      for (const [index, one] of group.firstChild.childNodes.entries())
        one.style.display = index === look ? "" : "none";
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

export function connectCards() {
  for (const slider of document.querySelectorAll(".playback input")) connect(slider.closest(".playback"), slider);
  for (const button of document.querySelectorAll(".command button")) {
    button.addEventListener("click", () => copy(button.previousElementSibling, button));
  }
}
