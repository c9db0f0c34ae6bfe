"""Sequence diagrams apart from any notation, and those of requirements."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from situate.model import scenario as scenario
from situate.model.expression import Expression, Fragment, Implies, Temporal
from situate.model.wording import describe, describe_time

_LIFELINES = re.compile(r"^(?:`[^`]*`|[^`:(])*:\s*")
"""What stands before the message in its step. A name in backticks may hold a colon."""

Tone = Literal["plain", "faint", "failed"]


@dataclass(frozen=True)
class Arrow:
    sender: str
    receiver: str
    label: str
    tone: Tone = "plain"
    time: float | None = None  # in a trace
    way: Literal["whole", "leaving", "lost"] = "whole"  # "leaving" shows the sending, whatever becomes of it


@dataclass(frozen=True)
class Note:
    """Across all lifelines."""

    heading: str
    lines: tuple[str, ...] = ()
    tone: Tone = "plain"
    time: float | None = None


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
    order: tuple[str, ...] = ()  # of lifelines, to match another diagram; the others follow as they are met

    @property
    def lifelines(self) -> list[str]:
        met: list[str] = []
        for row in flatten(self.rows):
            if isinstance(row, Arrow):
                met += [row.sender, row.receiver]
        return [name for name in dict.fromkeys((*self.order, *met)) if name in met]


def flatten(rows: Iterable[Row]) -> Iterator[Row]:
    for row in rows:
        yield row
        if isinstance(row, Frame):
            for _, operand in row.operands:
                yield from flatten(operand)


def requirement_diagram(requirement: scenario.Requirement, reason: str = "") -> Diagram:
    """The steps that a failure's `reason` quotes stand out."""
    title = f"{requirement.name}: {requirement.title}" if requirement.title else requirement.name
    rows: list[Row] = [Note("assuming", (", ".join(requirement.assuming),))] if requirement.assuming else []
    if isinstance(requirement, scenario.Property):
        scope = [_context("for", requirement.scope)] if requirement.scope else []
        return Diagram(title, (*rows, *scope, *_demands(requirement.formula, "failed" if reason else "plain")))
    if requirement.initial != Fragment():
        rows.append(_context("initial", requirement.initial))
    if requirement.trigger:
        lasting = f"while {describe(requirement.trigger_while)}" if requirement.trigger_while else ""
        guard = f"{_time('within', requirement.trigger_within)} {lasting}"
        rows.append(_frame("trigger", guard, requirement.trigger, ""))
    rows.append(_frame("assert", _time("within", requirement.deadline), requirement.assertion, reason))
    return Diagram(title, tuple(rows))


def _demands(formula: Expression, tone: Tone) -> list[Note]:
    match formula:
        case Temporal("always", (Implies(antecedent, consequent),), None):
            return [Note("whenever", (describe(antecedent),)), Note("then", (describe(consequent),), tone)]
        case Temporal("always", (condition,), None):
            return [Note("always", (describe(condition),), tone)]
    return [Note("property", (describe(formula),), tone)]


def message_of(step: scenario.MessageStep) -> str:
    """As it was written, without its lifelines."""
    return _LIFELINES.sub("", step.text)


def _row(step: scenario.Step, reason: str) -> Row:
    tone: Tone = "failed" if f"`{step.text}`" in reason else "plain"
    match step:
        case scenario.MessageStep():
            return Arrow(
                step.sender.name, step.receiver.name, message_of(step), tone, way="leaving" if step.sent else "whole"
            )
        case scenario.Interim() | scenario.Final():
            return _context("interim" if isinstance(step, scenario.Interim) else "final", step.fragment, tone)
        case scenario.Let():
            return Note("let", (f"{step.name} = {describe(step.value)}",))
        case scenario.Alt() | scenario.Par():
            operands = tuple((_guard(branch.guard), _rows(branch.steps, reason)) for branch in step.branches)
            return Frame("alt" if isinstance(step, scenario.Alt) else "par", operands)
        case scenario.Opt():
            return _frame("opt", _guard(step.guard), step.steps, reason)
        case scenario.Neg():
            return _frame("neg", _time("for", step.duration), step.steps, reason)
        case scenario.Hold() if step.until:
            return _frame("hold", f"{describe(step.condition)} until", step.until, reason)
        case scenario.Hold():
            return Note(f"hold {_time('for', step.duration)}".strip(), (describe(step.condition),), tone)
        case scenario.Loop():
            return _frame("loop", " .. ".join(map(str, sorted({step.least, step.most}))), step.steps, reason)
        case scenario.Consider():
            return _frame("consider", ", ".join(step.names), step.steps, reason)


def _rows(steps: Sequence[scenario.Step], reason: str) -> tuple[Row, ...]:
    return tuple(_row(step, reason) for step in steps)


def _frame(operator: str, guard: str, steps: Sequence[scenario.Step], reason: str) -> Frame:
    return Frame(operator, ((guard.strip(), _rows(steps, reason)),))


def _context(heading: str, fragment: Fragment, tone: Tone = "plain") -> Note:
    variables = ["; ".join(f"{one.name}: {one.type}" for one in fragment.variables)] if fragment.variables else []
    return Note(heading, (*variables, *map(describe, fragment.conditions)), tone)


def _guard(condition: Expression | None) -> str:
    return f"[{describe(condition)}]" if condition else ""


def _time(word: str, duration: int | None) -> str:
    return "" if duration is None else f"{word} {describe_time(duration)}"
