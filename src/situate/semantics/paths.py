"""Unfolds the trigger and the assert part of a scenario into paths of a few primitive steps.

`alt`, `opt` and `loop` multiply out into one path for each way through them. `hold` and `consider` become a `Watch`,
as `neg` does. So the oracle and the generator know only messages, conditions, watches and `par`, and a part is met just
if one of its paths is. The number of paths is exponential in the choices, and therefore limited.

A name that is declared inside a block is local to that block. It gets primes where the scenario uses it elsewhere too,
so that in one path a name means one thing.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice, product
from typing import Literal

from situate.base.diagnostic import InputError
from situate.model import expression as e
from situate.model import scenario as s
from situate.model.expression import Expression, Fragment, Variable
from situate.model.scenario import Final, Interim, Let, MessageStep, Scenario, Written
from situate.model.wording import describe_time

MAX_PATHS = 1000
MAX_LENGTH = 1000
MAX_STEPS = 100_000
"""Of one part of a scenario: its paths, the steps of one path, and those written out while unfolding all."""


@dataclass(frozen=True, kw_only=True)
class Guard(Written):
    """The path is taken only if the condition holds at the cursor."""

    condition: Expression


@dataclass(frozen=True, kw_only=True)
class Watch(Written):
    """A `neg`: it spoils its path if one of `paths` completes in time. With a duration it is a step of its own."""

    paths: tuple[Path, ...]
    duration: int | None = None
    origin: Literal["neg", "hold", "until", "consider"] = "neg"
    lasting: bool = False  # watches until the window closes, whatever steps follow
    lenient: bool = False  # never spoils at the very position of the next step


@dataclass(frozen=True, kw_only=True)
class Together(Written):
    """A `par`: each branch is matched on its own from the cursor, and the step completes with the last of them."""

    branches: tuple[Path, ...]


@dataclass(frozen=True, kw_only=True)
class Forget(Written):
    """The scope of these names ends: later variables need not differ from them."""

    names: tuple[str, ...]


CoreStep = MessageStep | Interim | Final | Guard | Let | Watch
PathStep = CoreStep | Together | Forget


@dataclass(frozen=True)
class Path:
    steps: tuple[PathStep, ...] = ()
    taken: tuple[str, ...] = ()  # the branches of `alt`, `opt`, `neg` and `loop`, by names that are unique in the part
    endless: bool = False  # what a `hold … until` waits for never comes, so no step but `final` follows

    @property
    def sequence(self) -> tuple[CoreStep, ...]:
        """The steps in one order that matches the path: the branches of a `par` one after the other."""
        found: list[CoreStep] = []
        for step in self.steps:
            if isinstance(step, Together):
                for branch in step.branches:
                    found += branch.sequence
            elif not isinstance(step, Forget):
                found.append(step)
        return tuple(found)


def trigger_paths(scenario: Scenario) -> tuple[Path, ...]:
    """Each path opens with a message or an interim. A scenario with no trigger has the one empty path."""
    if not scenario.trigger:
        return (Path(),)
    paths = _Unfolder(scenario).row(scenario.trigger, {}, local=False)
    first = scenario.trigger[0]
    openings = chain.from_iterable(_opened(_finite(path, "a trigger", first)) for path in paths)
    opened = tuple(islice(openings, MAX_PATHS + 1))
    if len(opened) > MAX_PATHS:
        raise InputError.at(first.place, f"the trigger can open in more than the limit of {MAX_PATHS} ways")
    return opened


def assert_paths(scenario: Scenario) -> tuple[Path, ...]:
    paths = _Unfolder(scenario).row(scenario.assertion, {}, local=False, weak=True)
    if any(map(_demands_nothing, paths)):
        place = scenario.assertion[0].place if scenario.assertion else scenario.place
        hint = "add a step that is always demanded, or give the `opt` a guard: `opt [condition] { … }`"
        raise InputError.at(place, "the assert part has an empty path, so it could never fail", hint)
    return tuple(paths)


def _demands_nothing(path: Path) -> bool:
    return all(isinstance(step, Let) for step in path.sequence)


def trigger_variables(scenario: Scenario) -> tuple[Variable, ...]:
    """What the trigger adds to the variables of `initial` to make an activation's binding."""
    return tuple(chain.from_iterable(map(declared, scenario.trigger)))


def declared(step: s.Step | PathStep) -> tuple[Variable, ...]:
    """The object variables that the step itself declares."""
    if isinstance(step, Interim | Final):
        return step.fragment.variables
    return step.variables if isinstance(step, MessageStep) else ()


def remembered(step: s.Step | PathStep) -> tuple[str, ...]:
    """The names of the values that the step itself remembers."""
    if isinstance(step, MessageStep):
        return tuple(name for _, name in step.captures)
    return (step.name,) if isinstance(step, Let) else ()


def waits(step: PathStep) -> bool:
    """Whether the step has a position of its own, and so ends the watch of the `neg`s before it."""
    return step.duration is not None if isinstance(step, Watch) else isinstance(step, MessageStep | Interim | Together)


def all_steps(paths: Iterable[Path]) -> Iterator[CoreStep]:
    """Every step of the paths, those inside `neg` too."""
    for path in paths:
        for step in path.sequence:
            yield step
            if isinstance(step, Watch):
                yield from all_steps(step.paths)


def _names(step: s.Step | PathStep) -> tuple[str, ...]:
    return (*(variable.name for variable in declared(step)), *remembered(step))


def _tail(path: Path) -> int:
    """The index after the path's last step that waits."""
    return max((index + 1 for index, step in enumerate(path.steps) if waits(step)), default=0)


def _finite(path: Path, what: str, block: Written) -> Path:
    """A path that has to complete, as those of a trigger and of a `neg` do."""
    tail = _tail(path)
    steps = tuple(step for index, step in enumerate(path.steps) if index < tail or not _considers(step))
    for step in Path(steps).sequence:
        if isinstance(step, Final):
            raise InputError.at(step.place, f"`final` cannot stand in {what}", "use `interim`")
        if isinstance(step, Watch) and (step.lasting or any(step is last for last in steps[tail:])):
            message = f"a path of {what} cannot end in `{step.origin}`: it would never complete"
            raise InputError.at(step.place, message, "say for how long, with `for 2 s`, or put a step after it")
    if not tail:
        raise InputError.at(block.place, f"{what} has an empty path", "add a step that is not optional")
    return replace(path, steps=steps)


def _considers(step: PathStep) -> bool:
    return isinstance(step, Watch) and step.origin == "consider"


def without_opening_consider(path: Path) -> Path:
    """For a path that may begin at any time, as a ban does: what comes before its first step cannot spoil it."""
    steps = path.steps
    while _considers(steps[0]):
        steps = steps[1:]
    return replace(path, steps=steps)


def _opened(path: Path) -> Iterator[Path]:
    """The trigger path in forms that open with a message or an interim."""
    first, *rest = path.steps
    if isinstance(first, MessageStep | Interim):
        yield path
    elif _considers(first):
        yield from _opened(replace(path, steps=tuple(rest)))
    elif isinstance(first, Watch) and first.origin == "hold":  # it starts when its condition comes to hold
        (broken,) = first.paths[0].steps
        assert isinstance(broken, Interim)
        condition = Fragment((), (e.negate(broken.fragment.conditions[0]),))
        yield replace(path, steps=(Interim(fragment=condition, text=first.text, place=first.place), *path.steps))
    elif isinstance(first, Together):  # any of its branches may begin it
        for index, branch in enumerate(first.branches):
            for opened in _opened(branch):
                others = (*first.branches[:index], Path(opened.steps[1:]), *first.branches[index + 1 :])
                names = _names(opened.steps[0])
                local = [Forget(names=names)] if names else []
                yield replace(path, steps=(opened.steps[0], replace(first, branches=others), *local, *rest))
    else:
        what = {Watch: "`neg`", Let: "`let`"}.get(type(first), "a guard")
        hint = "open it with a message or an `interim`; a condition at the start belongs in `initial`"
        raise InputError.at(first.place, f"a trigger cannot open with {what}", hint)


def _during(watch: Watch, path: Path) -> Path:
    """The path with `watch` before each step that waits."""
    steps: list[PathStep] = []
    for index, step in enumerate(path.steps):
        if waits(step):
            steps.append(replace(watch, lenient=index + 1 == _tail(path)))
        steps.append(step)
    return replace(path, steps=tuple(steps))


def _renamed(node: Expression, names: Mapping[str, str]) -> Expression:
    def values(part: Expression) -> Expression:
        if isinstance(part, e.Remembered):
            return e.Remembered(names.get(part.name, part.name))
        return e.map_children(part, values)

    return values(e.rename(node, names)) if any(old != new for old, new in names.items()) else node


class _Unfolder:
    """For one part of a scenario. Throughout, `names` maps each name as it is written to the one that it gets."""

    def __init__(self, scenario: Scenario) -> None:
        self._used = {variable.name for variable in scenario.initial.variables}
        for step in (*scenario.trigger, *scenario.assertion):
            self._used.update(_names(step))
        self._labels: dict[str, list[Written]] = {}  # the blocks that each label would fit
        self._written = 0  # steps so far

    def row(
        self, steps: Iterable[s.Step], outer: Mapping[str, str], *, local: bool = True, weak: bool = False
    ) -> list[Path]:
        """With `weak`, a path may last until the window closes."""
        names = dict(outer)
        own: list[str] = []  # the names that this block declares, which are forgotten at its end
        paths = [Path()]
        for step in steps:
            before = dict(names)
            if local:
                for name in _names(step):
                    names[name] = self._fresh(name)
                    own.append(names[name])
            paths = self._then(paths, self._step(step, before, names, weak), step)
        return [replace(path, steps=(*path.steps, Forget(names=tuple(own)))) for path in paths] if own else paths

    def _fresh(self, name: str) -> str:
        while name in self._used:
            name += "'"
        self._used.add(name)
        return name

    def _then(self, firsts: list[Path], seconds: list[Path], step: Written) -> list[Path]:
        """Each of the first paths, followed by each of the second."""
        self._allow(sum(1 if first.endless else len(seconds) for first in firsts), 0, step)
        joined = []
        for first in firsts:
            if len(first.steps) >= MAX_LENGTH:
                message = f"a path has more than the limit of {MAX_LENGTH} steps"
                raise InputError.at(step.place, message, "split the scenario, or repeat less often")
            last = next((one for one in reversed(first.steps) if not isinstance(one, Forget)), None)
            if isinstance(last, Final) and any(path.steps for path in seconds):
                raise InputError.at(step.place, "no step can follow `final`", "make `final` the last, or use `interim`")
            if first.endless and not isinstance(step, Final):
                joined.append(first)
                continue
            for second in seconds:
                taken = tuple(dict.fromkeys(first.taken + second.taken))
                joined.append(Path(first.steps + second.steps, taken, first.endless or second.endless))
        self._allow(len(joined), len(joined) + sum(len(path.steps) for path in seconds), step)
        return joined

    def _allow(self, paths: int, steps: int, step: Written) -> None:
        """Checks the limits before or as so many paths are made, and so many more steps written out."""
        self._written += steps
        if paths > MAX_PATHS or self._written > MAX_STEPS:
            message = f"this part unfolds into more than the limit of {MAX_PATHS} paths or {MAX_STEPS} steps"
            raise InputError.at(step.place, message, "split the scenario, or use fewer `alt`, `opt` and `loop`")

    def _step(self, step: s.Step, before: Mapping[str, str], names: Mapping[str, str], weak: bool) -> list[Path]:
        variables = tuple(Variable(names.get(one.name, one.name), one.type) for one in declared(step))
        match step:
            case MessageStep():
                return [Path((replace(_message(step, names), variables=variables),))]
            case Interim() | Final():
                conditions = tuple(_renamed(condition, names) for condition in step.fragment.conditions)
                return [Path((replace(step, fragment=Fragment(variables, conditions)),))]
            case Let():
                value = _renamed(step.value, before)
                return [Path((replace(step, name=names.get(step.name, step.name), value=value),))]
            case s.Alt():
                return self._choice(step, step.branches, names, weak)
            case s.Opt():
                branches = s.Branch(steps=step.steps, guard=step.guard), s.Branch(steps=())
                return self._choice(step, branches, names, weak)
            case s.Neg():
                paths = tuple(_finite(path, "`neg`", step) for path in self.row(step.steps, names))
                lasting = "" if step.duration is None else f" for {describe_time(step.duration)}"
                text = self._label(step, f"neg{lasting} {_opening(step.steps)}")
                watch = Watch(paths=paths, duration=step.duration, text=text, place=step.place)
                return [Path((watch,), (f"{text} kept",))]
            case s.Hold():
                return self._hold(step, names, weak)
            case s.Par():
                return self._par(step, names, weak)
            case s.Loop():
                return self._loop(step, names, weak)
            case s.Consider():
                anyone = s.Lifeline(name="")
                others = (MessageStep(name=name, sender=anyone, receiver=anyone, text=name) for name in step.names)
                paths = tuple(Path((other,)) for other in others)
                watch = Watch(paths=paths, origin="consider", text=step.text, place=step.place)
                return [_closed_by(watch, _during(watch, path)) for path in self.row(step.steps, names, weak=weak)]

    def _label(self, block: Written, text: str) -> str:
        """The text, with a number where an earlier block has the same. A loop unfolds one block several times."""
        alike = self._labels.setdefault(text, [])
        if not any(other is block for other in alike):
            alike.append(block)
        number = next(number for number, other in enumerate(alike, 1) if other is block)
        return text if number == 1 else f"{text} ({number})"

    def _choice(
        self, block: s.Alt | s.Opt, branches: tuple[s.Branch, ...], names: Mapping[str, str], weak: bool
    ) -> list[Path]:
        if all(branch.guard is not None for branch in branches):  # where no guard holds, the block is skipped
            branches += (s.Branch(steps=()),)
        paths = []
        refused: list[Expression] = []  # a branch is taken only if no earlier guard holds
        for index, branch in enumerate(branches):
            own = [] if branch.guard is None else [_renamed(branch.guard, names)]
            guards = [Guard(condition=one, text=block.text, place=block.place) for one in (*refused, *own)]
            refused += map(e.negate, own)
            if isinstance(block, s.Opt):
                text = f"opt {_opening(block.steps)} {'skipped' if index else 'taken'}"
            else:
                text = f"alt {_opening(branches[0].steps)}"
                if index:
                    text += f" else {_opening(branch.steps)}"
            label = self._label(branch if branch.steps and isinstance(block, s.Alt) else block, text)
            paths += self._then([Path(tuple(guards), (label,))], self.row(branch.steps, names, weak=weak), block)
            self._allow(len(paths), 0, block)
        return paths

    def _hold(self, hold: s.Hold, names: Mapping[str, str], weak: bool) -> list[Path]:
        broken = Interim(fragment=Fragment((), (e.negate(_renamed(hold.condition, names)),)), place=hold.place)
        watch = Watch(paths=(Path((broken,)),), origin="hold", text=hold.text, place=hold.place)
        if not hold.until:
            return [Path((replace(watch, duration=hold.duration, lasting=hold.duration is None),))]
        ends = tuple(_finite(path, "`until`", hold) for path in self.row(hold.until, names))
        paths = [_during(watch, end) for end in ends]
        if weak:  # it is also met if the condition holds throughout, and what it waits for never comes
            never_ends = replace(watch, paths=ends, origin="until", lasting=True)
            paths.append(Path((replace(watch, lasting=True), never_ends), endless=True))
        return paths

    def _par(self, par: s.Par, names: Mapping[str, str], weak: bool) -> list[Path]:
        choices, count = [], 1
        for branch in par.branches:
            choices.append([_branch(path, weak) for path in self.row(branch.steps, names, weak=weak)])
            count *= len(choices[-1])
            self._allow(count, count, par)
        paths = []
        for chosen in product(*choices):
            branches = tuple(path for path in chosen if path.steps)
            steps = (Together(branches=branches, text=par.text, place=par.place),) if branches else ()
            taken = tuple(chain.from_iterable(path.taken for path in chosen))
            paths.append(Path(steps, taken, any(path.endless for path in chosen)))
        return paths

    def _loop(self, loop: s.Loop, names: Mapping[str, str], weak: bool) -> list[Path]:
        paths: list[Path] = []
        rounds = [Path()]  # the ways through `count` rounds
        for count in range(loop.most + 1):
            if count:
                rounds = self._then(rounds, self.row(loop.steps, names, weak=weak), loop)
            if count >= loop.least:
                label = self._label(loop, f"loop {_opening(loop.steps)} {count} times")
                taken = (label,) if loop.least < loop.most else ()  # a fixed number of rounds is no branch
                paths += (replace(path, taken=path.taken + taken) for path in rounds)
                self._allow(len(paths), 0, loop)
        return paths


def _opening(steps: tuple[s.Step, ...]) -> str:
    """A block in short, for a label."""
    if not steps:
        return "{ }"
    more = " …" if len(steps) > 1 else ""
    return f"{{ {steps[0].text}{more} }}"


def _message(step: MessageStep, names: Mapping[str, str]) -> MessageStep:
    occurs = _renamed(e.Occurs(step.name, step.arguments), names)
    assert isinstance(occurs, e.Occurs)
    sender, receiver = (
        replace(end, name=names.get(end.name, end.name)) if end.is_variable else end
        for end in (step.sender, step.receiver)
    )
    captures = tuple((parameter, names.get(name, name)) for parameter, name in step.captures)
    where = step.where and _renamed(step.where, names)
    return replace(step, arguments=occurs.arguments, sender=sender, receiver=receiver, captures=captures, where=where)


def _closed_by(watch: Watch, path: Path) -> Path:
    """The path with `watch` at its end, though before `final`."""
    index = next((index for index, step in enumerate(path.steps) if isinstance(step, Final)), len(path.steps))
    return replace(path, steps=(*path.steps[:index], watch, *path.steps[index:]))


def _branch(path: Path, weak: bool) -> Path:
    """A branch of `par`. A `neg` with no step after it there watches until the window closes."""
    steps = list(path.steps[: _tail(path)])
    for step in path.steps[len(steps) :]:
        if isinstance(step, Final):
            raise InputError.at(step.place, "`final` cannot stand in `par`", "put it after the `par`")
        if weak or not _considers(step):
            steps.append(replace(step, lasting=True) if isinstance(step, Watch) else step)
    return replace(path, steps=tuple(steps))
