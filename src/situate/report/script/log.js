// All that happened, as a list that follows the cursor.

import { keepInSight, make, quoting } from "./dom.js";
import { seconds } from "./words.js";

export class Log {
  constructor(player) {
    this.player = player;
    this.shown = -1; // the index of the last mark that is drawn as past
    this.items = player.marks.map((mark, index) => {
      const way = `${mark.sender ? ` from ${mark.sender}` : ""}${mark.receiver ? ` to ${mark.receiver}` : ""}`;
      return make(
        "li",
        { className: `${mark.kind}${mark.is_amiss ? " amiss" : ""}`, onclick: () => player.goToMark(index) },
        make("time", {}, seconds(mark.t)),
        make(
          "div",
          {},
          player.markText(mark),
          way && make("span", { className: "dim" }, way),
          mark.remark && make("div", { className: "remark" }, quoting(mark.remark)),
        ),
      );
    });
    const properties = { className: "log", tabIndex: 0, ariaLabel: "What happened" };
    this.element = make("ol", properties, this.items.length > 0 ? this.items : make("li", {}, "Nothing but motion."));
  }

  showChoice() {
    const { marks } = this.player;
    for (const [index, item] of this.items.entries()) item.classList.toggle("cause", this.player.isCause(marks[index]));
  }

  show() {
    const last = this.player.lastMark;
    if (last === this.shown) return;
    for (let index = Math.min(last, this.shown) + 1; index <= Math.max(last, this.shown); index++) {
      this.items[index].classList.toggle("past", index <= last);
    }
    this.items[this.shown]?.removeAttribute("aria-current");
    this.items[last]?.setAttribute("aria-current", "true");
    keepInSight(this.element, this.items[Math.max(last, 0)]);
    this.shown = last;
  }
}
