"""Judges one property. Each binding is visited only at the instants that can change what it owes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from situate.model import expression as e
from situate.model.expression import Expression, Fragment, Temporal
from situate.model.scenario import Property
from situate.model.wording import describe, describe_time
from situate.model.world import Entity
from situate.oracle.agenda import Agenda
from situate.oracle.changes import Binding, Changes, Table, is_fixed_without, reads_of
from situate.oracle.formula import PAST, Compiler, contains, looks_ahead
from situate.oracle.future import Future
from situate.oracle.observer import Listeners, Monitor, Observer
from situate.oracle.past import Past, past_operator
from situate.oracle.point import Operator, Point
from situate.oracle.replay import NEVER, Replay
from situate.oracle.residual import BARELY, NO, YES, Open, Value, bounds, combine, open_leaves, parts_of
from situate.oracle.silence import longest_silence
from situate.oracle.tally import Tally, readings


def dissect(formula: Expression) -> tuple[Temporal | None, Expression | None, Expression]:
    """The outermost `always`, the antecedent of the implication right below it, and what is demanded."""
    if not (isinstance(formula, Temporal) and formula.operator == "always"):
        return None, None, formula
    (body,) = formula.operands
    return (formula, body.left, body.right) if isinstance(body, e.Implies) else (formula, None, body)


class _Plan:
    """A property's compiled form."""

    def __init__(self, requirement: Property, margins: bool) -> None:
        self.scope = requirement.scope or Fragment()
        self.names = names = tuple(variable.name for variable in self.scope.variables)
        self.always, antecedent, self.demanded = dissect(requirement.formula)
        self.pasts: list[Past] = []
        self.carries = False  # whether the past remembers values that are still open
        compiler = Compiler(self._past, margins=margins)
        self.excuse = antecedent and compiler.compile(antecedent, names, False, lazy=False)
        self.demand = compiler.compile(self.demanded, names, True)
        pasts = [node for node in e.walk(requirement.formula) if isinstance(node, Temporal) and node.operator in PAST]
        self.frozen = [all(is_fixed_without(node, name) for node in pasts) for name in names]  # while it is absent
        self.reads = reads_of((requirement.formula,), names)
        # An antecedent that speaks of the context alone goes on holding through a silence.
        self.standing = antecedent is not None and not contains(antecedent, Temporal, e.Occurs)
        plain = Temporal("always", (self.demanded,)) if self.standing else requirement.formula
        self.longest_silence = longest_silence(plain)
        self.addressed: dict[str, list[list[str]]] = {}  # for each `occurs`: the parameters that name a variable
        nodes = list(e.walk(requirement.formula))
        hidden = {one.name for node in nodes if isinstance(node, e.Exists | e.Count) for one in node.fragment.variables}
        for node in (node for node in nodes if isinstance(node, e.Occurs)):
            slots = [one.parameter for one in node.arguments if one.object in names and one.object not in hidden]
            self.addressed.setdefault(node.name, []).append(slots)

    def _past(self, node: Temporal, every: bool, operands: list[Operator]) -> Operator:
        self.carries |= looks_ahead(node)
        self.pasts.append(past_operator(node, every, operands, numbers=not looks_ahead(node)))
        return self.pasts[-1]


_plan = lru_cache(maxsize=1024)(_Plan)


class _Debt:
    """What one instant demanded and the trace has not yet settled. With no value, it only wakes its binding."""

    __slots__ = ("alive", "origin", "run", "value")

    def __init__(self, run: _Run, value: Open | None = None, origin: int = 0) -> None:
        self.run, self.value, self.origin, self.alive = run, value, origin, True


class _Run(Point):
    """One binding's way through the trace."""

    def __init__(self, replay: Replay, binding: Binding) -> None:
        super().__init__(replay.world, binding)
        self.inside = False  # the `for` fragment holds
        self.start, self.stop = NEVER, -NEVER  # of the time in which instants make demands
        self.debts: dict[_Debt, None] = {}
        self.eager: dict[object, _Debt] = {}  # those that see every visit, by what makes two of them one
        self.waiting: dict[Future, dict[_Debt, None]] = {}  # the others, by the operators that can decide them
        self.excused: Value = YES  # the antecedent has never held
        self.demanding = False  # the antecedent held at the last visit
        self.asked = False  # some point lay in the scope and in the window
        self.failed_at = NEVER


_Visits = dict[_Run, list[_Debt]]
"""The bindings to visit, each with the debts that are due."""


class PropertyMonitor(Monitor):
    def __init__(
        self,
        replay: Replay,
        requirement: Property,
        tally: Tally,
        observers: Sequence[Observer] = (),
        *,
        witness: bool = False,
    ) -> None:
        """With `witness`, the property is the negation of a witness, and fails when that is seen."""
        self._replay, self._tally, self._witness = replay, tally, witness
        self._plan = plan = _plan(requirement, not witness)
        self._listeners = Listeners(requirement.name, observers)
        self._scope = replay.bindings(plan.scope)
        self._runs = Table[_Run]()
        self._restless: _Visits = {}
        self._agenda = Agenda[_Debt](replay)
        self._latest = NEVER  # instant; it is kept only where a silence matters
        self._silence: tuple[int, int] | None = None  # the first that was too long
        self.attentive = True
        # The past of a binding reaches back to before its objects were known: ghosts stand in for them until then.
        self._ghosts = [Entity(f"\0{name}") for name in plan.names] if plan.pasts else []
        self._known: set[tuple[int, Entity]] = set()
        if plan.pasts:
            run = self._runs.add(tuple(self._ghosts), _Run(replay, tuple(self._ghosts)))
            run.pasts = {past: past.new_memory() for past in plan.pasts}

    def instant(self, time: int, changes: Changes) -> None:
        if self._plan.longest_silence < NEVER:
            self._hear(time)
        runs = self._runs.rows
        visits, self._restless = self._restless, {}
        told = self._told(visits) if self._plan.addressed else ()
        for entity in changes.population if self._ghosts else ():
            self._introduce(entity, visits)
        if changes.entities or changes.links or changes.first:
            self._scope.update(changes)
            for binding in self._scope.lost:
                runs[binding].inside = False
            for binding in self._scope.gained:
                visits.setdefault(self._enter(binding, time), [])
            for binding in self._runs.with_any(self._plan.reads.touched(changes)):
                visits.setdefault(runs[binding], [])
        for binding in self._runs.with_any(told) if self._plan.addressed else ():
            visits.setdefault(runs[binding], [])
            self._restless[runs[binding]] = []
        if self._agenda.due == time:
            for debt in self._agenda.pop():
                visits.setdefault(debt.run, []).append(debt)
        for run, due in visits.items():
            self._visit(run, time, True, due)
        for run in visits:
            if not (run.inside or run.debts or type(run.excused) is Open):
                self._rest(run)
        self.attentive = bool(self._restless or self._plan.addressed) or self._agenda.due < NEVER

    def elapse(self, time: int) -> int:
        while (now := self._agenda.due) < time:
            visits: _Visits = {}
            for debt in self._agenda.pop():
                visits.setdefault(debt.run, []).append(debt)
            for run, due in visits.items():
                self._visit(run, now, False, due)
        return self._agenda.due

    def finish(self, last: int, complete: bool) -> None:
        for run in self._runs.rows.values():
            if run.start == NEVER:
                continue
            run.time, undecided = last, False
            for debt in run.debts:
                low, high = bounds(run.ended(debt.value or YES, complete))
                self._note(run, low if low > 0 else high, debt.origin)
                undecided |= low < 0
            limit = min(run.stop, self._replay.until)
            closed = not self._plan.always or last > limit or (complete and (last >= limit or run.stop == NEVER))
            held = run.asked or not closed
            if self._plan.excuse:
                held = bounds(run.ended(run.excused, complete))[1] < 0
            if run.failed_at == NEVER and (held or undecided):
                self._tally.open += undecided or not closed
                self._tally.passed += closed and not undecided
        self._hear(last)
        if self._silence and self._tally.passed and self._tally.sound and not self._witness:
            name, (start, stop) = self._tally.requirement.name, map(describe_time, self._silence)
            text = f"{name} asks for messages at every instant, and the trace has no instant between {start} and {stop}"
            hint = "to notice a silence, write: occurs m() implies eventually [1 ms, …] occurs m()"
            self._replay.warn(("silence", name), text, hint)

    def _hear(self, time: int) -> None:
        """Notes a silence that ends at this time, if a binding was under a demand throughout."""
        start, self._latest = self._latest, time
        if not self._silence and min(time, self._replay.until) - start > self._plan.longest_silence:
            plan = self._plan
            runs = (run for run in self._runs.rows.values() if run.inside and (start < run.stop or not plan.always))
            if any(run.demanding or not plan.standing for run in runs):
                self._silence = start, time

    # Which bindings to visit

    def _told(self, visits: _Visits) -> list[Entity] | None:
        """The objects that this instant's messages concern. None: any."""
        world, told, everyone = self._replay.world, [], False
        for message in world.messages:
            for slots in self._plan.addressed.get(message.name, ()):
                ids = [message.args[slot] for slot in slots if slot in message.args]
                for entity in [world.entity(id) for id in ids] if self._ghosts else ():
                    self._introduce(entity, visits)
                told += [world.entities[id] for id in ids[:1] if id in world.entities]
                everyone |= not slots
        return None if everyone else told

    def _introduce(self, entity: Entity, visits: _Visits) -> None:
        """The object's bindings take over from those of its ghosts."""
        for binding in self._runs.wake(entity):
            visits.setdefault(self._runs.rows[binding], [])
            if not self._plan.frozen[at := binding.index(entity)]:
                self._inherit(self._runs.rows[binding], at)
        for at, variable in enumerate(self._plan.scope.variables):
            if (at, entity) not in self._known and (variable.type in entity.classes or not entity.type):
                self._known.add((at, entity))
                for ghostly in self._runs.with_any([self._ghosts[at]]):
                    if entity not in ghostly:
                        binding = (*ghostly[:at], entity, *ghostly[at + 1 :])
                        visits[run := self._runs.add(binding, _Run(self._replay, binding))] = []
                        self._inherit(run, at)

    def _ghostly(self, run: _Run, at: int) -> _Run:
        return self._runs.rows[(*run.binding[:at], self._ghosts[at], *run.binding[at + 1 :])]

    def _inherit(self, run: _Run, at: int) -> None:
        run.pasts = {past: memory.copy() for past, memory in self._ghostly(run, at).pasts.items()}

    def _rest(self, run: _Run) -> None:
        """A binding that owes nothing needs no visits if its past stands still, or is that of a ghost."""
        if not self._plan.pasts:
            self._runs.rest(run.binding, None)
        elif not (self._plan.carries or any(entity in self._ghosts for entity in run.binding)):
            for at in (at for at, entity in enumerate(run.binding) if not entity.present):
                ghost = self._ghostly(run, at).pasts
                alike = (memory.state() == ghost[past].state() for past, memory in run.pasts.items())
                if run not in self._restless if self._plan.frozen[at] else all(alike):
                    self._runs.rest(run.binding, run.binding[at])
                    self._restless.pop(run, None)
                    return

    def _enter(self, binding: Binding, time: int) -> _Run:
        run = self._runs.add(binding, self._runs.rows.get(binding) or _Run(self._replay, binding))
        run.inside, always = True, self._plan.always
        if time <= self._replay.until:
            if not self._plan.excuse and (always or run.start == NEVER):
                self._listeners.tell(0, time, time)
            if run.start == NEVER:
                start, stop = (always.interval or (0, NEVER - time)) if always else (0, 0)
                run.start, run.stop = time + start, time + stop
                if start:
                    self._agenda.add(run.start, _Debt(run))
        run.demanding = False
        return run

    # One binding at one point

    def _visit(self, run: _Run, time: int, is_instant: bool, due: list[_Debt]) -> None:
        plan, opens = self._plan, is_instant or (time == run.start and run.time != time)
        run.time, run.is_instant, run.restless, run.values = time, is_instant, False, {}
        run.enough = margin if (margin := self._tally.margin) > BARELY else BARELY
        if plan.pasts:
            self._remember(run)
        if type(run.excused) is Open:
            self._excuse(run, run.advanced(run.excused))
        if run.debts:
            self._settle(run, due)
        elif run.samples:
            run.samples = {}
        if opens and run.inside and run.start <= time <= run.stop and time <= self._replay.until:
            run.asked = True
            value = plan.excuse.at(run) if plan.excuse else NO
            if plan.excuse and (run.demanding or not isinstance(value, float) or value < 0):
                self._antecedent(run, value)
            if value != YES:
                demand = plan.demand.at(run)
                self._owe(run, demand if value == NO else combine(False, (value, demand)), time)
            run.restless |= not is_instant
        if run.samples and run.debts:
            self._wake_for(run, [value for samples in run.samples.values() for _, value in samples.tail])
        if run.restless:
            self._restless.setdefault(run, [])

    def _remember(self, run: _Run) -> None:
        for past in self._plan.pasts:
            memory = run.pasts[past]
            if self._plan.carries:
                memory.change(run.advanced)
            if run.is_instant:
                past.update(run, memory)
        if self._plan.carries:
            run.restless = True
            self._wake_for(run, [value for memory in run.pasts.values() for value in memory.values()])

    def _wake_for(self, run: _Run, values: list[Value]) -> None:
        due = min((value.core.due for value in values if isinstance(value, Open)), default=NEVER)
        if due < NEVER:
            self._agenda.add(due, _Debt(run))

    def _antecedent(self, run: _Run, excuse: Value) -> None:
        was, run.demanding = run.demanding, bounds(excuse)[1] < 0
        if run.demanding and not was:
            self._listeners.tell(0, run.time, run.time)
        self._excuse(run, NO if run.demanding else combine(True, (run.excused, excuse)))

    def _excuse(self, run: _Run, excused: Value) -> None:
        if type(run.excused) is Open and bounds(excused)[1] < 0 and not run.demanding:
            self._listeners.tell(0, run.time, run.time)
        run.excused = NO if bounds(excused)[1] < 0 else excused
        self._wake_for(run, [run.excused])

    def _settle(self, run: _Run, due: list[_Debt]) -> None:
        due = [*due, *run.eager.values()]
        for operator, samples in list(run.samples.items()):
            if operator.sample(run, samples):
                due += run.waiting.get(operator, ())
        run.eager, taken = {}, []
        for debt in due:
            if debt.alive and debt.value:
                debt.alive = False
                del run.debts[debt]
                for waiting in run.waiting.values():
                    waiting.pop(debt, None)
                taken.append((debt.origin, run.advanced(debt.value)))
        for origin, rest in sorted(taken, key=lambda pair: pair[0]):
            self._owe(run, rest, origin)

    def _owe(self, run: _Run, value: Value, origin: int) -> None:
        if isinstance(value, float):
            self._note(run, value, origin)
            return
        self._note(run, value.high, origin)
        for part in parts_of(value, True):
            if isinstance(part, float) or part.low >= max(self._tally.margin, BARELY):
                continue
            if not part.core.lazy:
                key = part.core, part.low > 0, part.high < 0
                if same := run.eager.get(key):
                    assert same.value
                    same.origin = min(same.origin, origin)
                    same.value = Open(min(part.low, same.value.low), min(part.high, same.value.high), part.core)
                    continue
            debt = _Debt(run, part, origin)
            run.debts[debt] = None
            if part.core.due < NEVER:
                self._agenda.add(part.core.due, debt)
            if not part.core.lazy:
                run.eager[key] = debt
            for leaf in open_leaves(part) if part.core.lazy else ():
                if leaf.start is None:
                    run.waiting.setdefault(leaf.operator, {})[debt] = None

    def _note(self, run: _Run, margin: float, origin: int) -> None:
        """What was demanded at `origin` has this margin at most."""
        if margin < self._tally.margin:
            self._tally.margin = margin
        if margin < 0 and origin < run.failed_at:
            first, run.failed_at = run.failed_at == NEVER, origin
            if first:
                self._tally.fail(origin, self._plan.names, run.binding, lambda: self._reason(run))
            else:
                self._tally.backdate(origin, run.binding, lambda: self._reason(run))

    def _reason(self, run: _Run) -> str:
        demanded, names = self._plan.demanded, self._plan.names
        text = f"`{describe(demanded)}` did not hold at {describe_time(run.failed_at)}"
        text += f", as was clear by {describe_time(run.time)}" * (run.time != run.failed_at)
        return text + readings(run.world, demanded, dict(zip(names, run.binding, strict=True)))
