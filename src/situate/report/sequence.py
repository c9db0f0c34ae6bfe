"""Sequence diagrams, of requirements and of what really happened, apart from any notation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from situate.model import scenario as s
from situate.model.expression import Expression, Fragment
from situate.model.specification import Specification
from situate.model.trace import Message
from situate.model.wording import describe, describe_time


@dataclass(frozen=True)
class Arrow:
    sender: str
    receiver: str
    label: str
    marked: bool = False


@dataclass(frozen=True)
class Note:
    """Across all lifelines."""

    heading: str
    lines: tuple[str, ...]


@dataclass(frozen=True)
class Frame:
    """A combined fragment: its operator, and each operand's guard and rows."""

    operator: str
    operands: tuple[tuple[str, tuple[Row, ...]], ...]


Row = Arrow | Note | Frame


@dataclass(frozen=True)
class Diagram:
    title: str
    rows: tuple[Row, ...]

    @property
    def lifelines(self) -> list[str]:
        arrows = (row for row in flatten(self.rows) if isinstance(row, Arrow))
        return list(dict.fromkeys(end for arrow in arrows for end in (arrow.sender, arrow.receiver))) or ["SUT"]


def flatten(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        yield row
        if isinstance(row, Frame):
            yield from flatten(inner for _, operand in row.operands for inner in operand)


def requirement_diagram(requirement: s.Requirement) -> Diagram:
    title = f"{requirement.name}: {requirement.title}" if requirement.title else requirement.name
    if isinstance(requirement, s.Property):
        scope = [_context("for", requirement.scope)] if requirement.scope else []
        return Diagram(title, (*scope, Note("property", (describe(requirement.formula),))))
    rows: list[Row] = [_context("initial", requirement.initial)] if requirement.initial != Fragment() else []
    if requirement.trigger:
        lasting = f"while {describe(requirement.trigger_while)}" if requirement.trigger_while else ""
        rows.append(_frame("trigger", f"{_time('within', requirement.trigger_within)} {lasting}", requirement.trigger))
    return Diagram(title, (*rows, _frame("assert", _time("within", requirement.deadline), requirement.assertion)))


def trace_diagram(specification: Specification, title: str, messages: Sequence[Message], mark: float | None) -> Diagram:
    """The messages at the time `mark` stand out."""
    rows = []
    for message in messages:
        signal = specification.signals.get(message.name)
        ends = ("SUT", "Environment") if signal and signal.kind == "action" else ("Environment", "SUT")
        label = f"{message.t:.15g} s  {message.name}({', '.join(map(str, message.args.values()))})"
        marked = mark is not None and abs(message.t - mark) < 1e-6
        rows.append(Arrow(message.sender or ends[0], message.receiver or ends[1], label, marked))
    return Diagram(title, tuple(rows) or (Note("no messages", ()),))


def _row(step: s.Step) -> Row:
    match step:
        case s.MessageStep():
            return Arrow(
                step.sender.name,
                step.receiver.name,
                step.text[step.text.index(":", step.text.index("->")) + 1 :].strip(),
            )
        case s.Interim() | s.Final():
            return _context("interim" if isinstance(step, s.Interim) else "final", step.fragment)
        case s.Let():
            return Note("let", (f"{step.name} = {describe(step.value)}",))
        case s.Alt() | s.Par():
            operands = tuple((_guard(branch.guard), tuple(map(_row, branch.steps))) for branch in step.branches)
            return Frame("alt" if isinstance(step, s.Alt) else "par", operands)
        case s.Opt():
            return _frame("opt", _guard(step.guard), step.steps)
        case s.Neg():
            return _frame("neg", _time("for", step.duration), step.steps)
        case s.Hold() if step.until:
            return _frame("hold", f"{describe(step.condition)} until", step.until)
        case s.Hold():
            return Note(f"hold {_time('for', step.duration)}".strip(), (describe(step.condition),))
        case s.Loop():
            return _frame("loop", " .. ".join(map(str, sorted({step.least, step.most}))), step.steps)
        case s.Consider():
            return _frame("consider", ", ".join(step.names), step.steps)


def _frame(operator: str, guard: str, steps: Sequence[s.Step]) -> Frame:
    return Frame(operator, ((guard.strip(), tuple(map(_row, steps))),))


def _context(heading: str, fragment: Fragment) -> Note:
    variables = ["; ".join(f"{one.name}: {one.type}" for one in fragment.variables)] if fragment.variables else []
    return Note(heading, (*variables, *map(describe, fragment.conditions)))


def _guard(condition: Expression | None) -> str:
    return f"[{describe(condition)}]" if condition else ""


def _time(word: str, duration: int | None) -> str:
    return "" if duration is None else f"{word} {describe_time(duration)}"
