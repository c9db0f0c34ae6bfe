// The controls and the keys that move a player's cursor.

import { button, make } from "./dom.js";
import { seconds } from "./words.js";

const SPEEDS = [0.1, 0.25, 0.5, 1, 2, 5, 10, 30];

export class Transport {
  constructor(player) {
    this.player = player;
    this.frameRequest = null; // while it plays
    const step = (text, title, keys, action) =>
      button(text, action, { title: `${title} (${keys})`, ariaLabel: title, className: "step" });
    this.toggler = button("Play", () => this.toggle(), { className: "play", title: "Space" });
    this.slider = make("input", { type: "range", ariaLabel: "Time", min: player.start, max: player.end, step: "any" });
    this.slider.addEventListener("input", () => player.goNear(this.slider.valueAsNumber));
    const speeds = SPEEDS.map((speed) => make("option", { value: speed, selected: speed === 1 }, `${speed}×`));
    this.speed = make("select", { ariaLabel: "Speed" }, speeds);
    this.clock = make("output", { className: "clock", ariaLive: "off" });
    this.current = make("div", { className: "current", role: "status" });
    const controls = [
      step("«", "Previous event", "Shift+←", () => player.stepMark(-1)),
      step("‹", "Previous instant", "←", () => player.stepInstant(-1)),
      this.toggler,
      step("›", "Next instant", "→", () => player.stepInstant(1)),
      step("»", "Next event", "Shift+→", () => player.stepMark(1)),
    ];
    this.element = make("div", { className: "transport" }, controls, this.slider, this.clock, this.speed, this.current);
  }

  /** Returns whether the key was one of its own. */
  takeKey({ key, shiftKey, ctrlKey, altKey, metaKey, target }) {
    if (ctrlKey || altKey || metaKey || target.matches("select")) return false;
    const { player } = this;
    const by = { ArrowLeft: -1, ArrowRight: 1 }[key] ?? (target === this.slider && { ArrowDown: -1, ArrowUp: 1 }[key]);
    if (by && shiftKey) player.stepMark(by);
    else if (by) player.stepInstant(by);
    else if (key === "Home") player.goTo(player.start);
    else if (key === "End") player.goTo(player.end);
    else if (key.toLowerCase() === "f") player.chooseNextFinding();
    else if (key === " " && !target.matches("button, summary, [type=checkbox]")) this.toggle();
    else return false;
    return true;
  }

  toggle() {
    if (this.frameRequest !== null) return this.player.goNear(this.player.time);
    if (this.player.time >= this.player.end) this.player.goTo(this.player.start);
    let before = performance.now();
    const advance = () => {
      const now = performance.now();
      const time = this.player.time + (Math.min(now - before, 200) / 1000) * Number(this.speed.value);
      before = now;
      if (time >= this.player.end) return this.player.goTo(time);
      this.frameRequest = requestAnimationFrame(advance);
      this.player.glideTo(time);
    };
    this.frameRequest = requestAnimationFrame(advance);
    this.toggler.textContent = "Pause";
  }

  pause() {
    cancelAnimationFrame(this.frameRequest);
    this.frameRequest = null;
    this.toggler.textContent = "Play";
  }

  show() {
    const { time, marks, mark } = this.player;
    this.slider.value = time;
    this.clock.textContent = this.frameRequest === null ? seconds(time) : `${time.toFixed(2)} s`;
    this.slider.ariaValueText = this.clock.textContent;
    this.current.textContent = mark === null ? "" : this.player.markText(marks[mark]);
  }
}
