// A run's own page, which lies over the report, so that the reader comes back to the same place there.

import { address } from "./address.js";
import { badge, button, byId, commandBox, fill, joined, make, quoting } from "./dom.js";
import { edition, replayOf } from "./folder.js";
import { siteGround } from "./ground.js";
import { Player } from "./player.js";
import { verdictsOf } from "./rows.js";
import { Run } from "./run.js";

const ADDRESS_DELAY = 200; // milliseconds: a browser allows only so many changes of the address

export class RunPage {
  /** `chosen` gives the rows that the report's filters leave, and `leave` goes back there. */
  constructor(list, chosen, leave) {
    Object.assign(this, { list, chosen, leave });
    this.dialog = byId("run");
    this.reportTitle = document.title;
    this.parameters = null; // while it is open
    this.dialog.addEventListener("cancel", (event) => {
      if (event.cancelable) event.preventDefault();
      leave();
    });
    addEventListener("keydown", (event) => {
      if (this.player?.transport.takeKey(event)) event.preventDefault();
    });
  }

  get isOpen() {
    return this.parameters !== null;
  }

  /** The run `id`, and `with` it perhaps another. */
  async open(parameters) {
    this.stop();
    this.parameters = parameters;
    const keys = [parameters.id, ...(parameters.with ? [parameters.with] : [])];
    const known = [...this.list.runs, ...this.list.cases];
    const rows = keys.map((key) => known.find((row) => row.key && row.key === key));
    this.isUnknown = rows.includes(undefined);
    this.body = make("div", { className: "run-body" });
    fill(this.dialog, this.navigation(rows[0]), this.isUnknown ? null : this.heading(rows), this.body);
    if (!this.dialog.open) this.dialog.showModal();
    this.dialog.focus();
    if (this.isUnknown) return this.tell(`This page lists no run “${keys[rows.indexOf(undefined)] ?? ""}”.`, !edition);
    document.title = `situate: ${rows.map((row) => row.label).join(" and ")}`;
    this.tell("Reading the trace…");
    const [ground, ...replays] = await Promise.all([siteGround(), ...rows.map(replayOf)]);
    if (this.parameters === parameters) this.play(rows, replays, ground);
  }

  /** For a campaign's page, whose list has grown. */
  retry() {
    if (this.isOpen && this.isUnknown) this.open(this.parameters);
  }

  close() {
    this.stop();
    this.parameters = null;
    this.dialog.close();
    fill(this.dialog);
    document.title = this.reportTitle;
  }

  stop() {
    clearTimeout(this.timer);
    this.player?.transport.pause();
    this.player = null;
  }

  tell(text, offersView = false) {
    const offer = offersView && [
      make("p", {}, "This shows every run of the folder:"),
      commandBox(this.dialog.dataset.command),
    ];
    fill(this.body, make("div", { className: "card problem", role: "status" }, make("p", {}, quoting(text)), offer));
  }

  play(rows, replays, ground) {
    if (replays.includes(null)) return this.tell("To stay small, this file does not hold this run's replay.", true);
    const problem = replays.find((replay) => replay.problem)?.problem;
    if (problem) return this.tell(`There is no replay. ${problem}`);
    const notes = replays.flatMap((replay) => replay.notes).map((note) => make("li", {}, quoting(note)));
    const about = make(
      "section",
      { className: "about" },
      notes.length > 0 && [make("h2", {}, "Notes"), make("ul", { className: "plain" }, notes)],
      replays[0].command && [make("h2", {}, "To reproduce it"), commandBox(replays[0].command)],
    );
    if (replays.some((replay) => replay.frames.length === 0)) {
      this.tell("The trace has no instant to show.");
      return this.body.firstChild.append(about);
    }
    const runs = replays.map((replay, index) => new Run(replay, rows[index].label));
    this.player = new Player({ runs, ground, requirements: this.list.requirements, onRest: () => {} });
    this.player.element.querySelector(".side").append(about);
    fill(this.body, this.player.element);
    this.player.begin(this.parameters);
    this.player.onRest = (player) => this.remember(player);
  }

  /** The address follows the cursor, so that a link leads to this very instant. */
  remember({ time, requirement }) {
    clearTimeout(this.timer);
    const there = address("run", { ...this.parameters, requirement, t: Number(time.toFixed(6)) });
    this.timer = setTimeout(() => history.replaceState(history.state, "", there), ADDRESS_DELAY);
  }

  navigation(row) {
    const rows = this.chosen().filter(({ key }) => key);
    const at = rows.indexOf(row);
    const { requirement } = this.parameters;
    const link = (other, text) => other && make("a", { href: address("run", { id: other.key, requirement }) }, text);
    const place = make("span", { className: "dim" }, `${at + 1} of ${rows.length}`);
    return make(
      "nav",
      { ariaLabel: "Runs" },
      button("← Report", this.leave, { className: "link", title: "Esc" }),
      row && this.twins(row),
      at >= 0 &&
        make("span", { className: "pager" }, link(rows[at - 1], "Previous"), place, link(rows[at + 1], "Next")),
    );
  }

  /** Other runs of the same test can be shown in the same picture. */
  twins(row) {
    const others = this.list.runs.filter((other) => other !== row && other.key && row.test && other.test === row.test);
    const options = others.map(({ key, label }) =>
      make("option", { value: key, selected: key === this.parameters.with }, label),
    );
    const onchange = (event) => {
      location.hash = address("run", { id: row.key, with: event.target.value });
    };
    const select = make("select", { onchange }, make("option", { value: "" }, "no other run"), options);
    return others.length > 0 && make("label", {}, "Together with ", select);
  }

  heading(rows) {
    const titles = rows.map((row, index) => {
      const letter = rows.length > 1 && make("span", { className: index ? "second" : "first" }, index ? "B: " : "A: ");
      return make(
        "span",
        {},
        letter,
        row.label,
        " ",
        this.outcomeOf(row),
        row.is_field && [" ", badge("untriggered", row.source)],
      );
    });
    const errors = rows.map((row) => row.error && make("pre", { className: "error" }, row.error));
    const why = rows[0].why && make("p", { className: "dim", tabIndex: 0 }, quoting(rows[0].why));
    return make("header", {}, make("h1", { id: "run-title" }, joined(titles, " ")), why, errors);
  }

  outcomeOf(row) {
    const named = (letter) => this.list.requirements.filter((_, column) => verdictsOf(row)[column] === letter);
    const names = (letter) => named(letter).map(({ name }) => name);
    if (names("v").length > 0) return badge("violated", `violates ${names("v").join(", ")}`);
    if (row.error) return badge("inconclusive", "does not pass");
    if (names("i").length > 0) return badge("inconclusive", `inconclusive: ${names("i").join(", ")}`);
    return names("s").length > 0 ? badge("satisfied", "nothing violated") : badge("untriggered", "nothing triggered");
  }
}
