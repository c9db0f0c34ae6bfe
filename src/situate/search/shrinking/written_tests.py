"""Turns shrunk cases into tests that a user can paste into a .scn file, and tries each before it is offered."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from situate.base.diagnostic import InputError
from situate.campaign.failures import CRASH
from situate.coverage.triggers import needs_robots_doing, triggers_of
from situate.generate.plan import written_plan
from situate.generate.suite import Suite, SuiteOptions
from situate.model.context import AbstractTest
from situate.model.event import Send, Walking
from situate.model.scene import Scene
from situate.model.specification import Specification
from situate.model.trace import Appeared, Record
from situate.model.verdict import Failure
from situate.project.loader import specifications_with
from situate.search.evaluator import Candidate, Evaluator
from situate.search.shrinking.causes import NO_DISTURBANCE
from situate.search.shrinking.reducing import failure_in
from situate.search.shrinking.retiming import is_timed
from situate.search.shrinking.scene_text import Heading, Pose, text_of
from situate.search.space import first_scene
from situate.simulate.job import until_of

_decode = msgspec.json.Decoder(Record).decode_lines
_NAME = re.compile(r"^test (`[^`]*`|\S+)", re.MULTILINE)

UNCONFIRMED = "# As written here, this test has not shown the failure. Its scene file does: use 'situate keep'.\n"


class ShrunkScene(NamedTuple):
    scene: Scene
    trace: bytes  # of a run of it
    missed: tuple[int, ...]  # the events that came late or never in that run
    requirement: str
    failure: Failure
    cause: str


def written_tests(evaluator: Evaluator, cases: Sequence[ShrunkScene], beside: Iterable[str] = ()) -> list[str]:
    """For each case, the first form of its text that fails as the case does. If none does, the text says so.

    Their names differ from those in the earlier texts that they will stand `beside`.
    """
    specification, taken = evaluator.config.specification, set(evaluator.config.specification.tests)
    taken.update(name.strip("`") for text in beside for name in _NAME.findall(text))
    forms: list[list[str]] = []
    names = []
    for case in cases:
        name = next(name for name in _names_for(case.requirement) if name not in taken)
        taken.add(name)
        names.append(name)
        seconds = until_of(evaluator.config, case.scene)
        title = title_of(case.requirement, case.cause)
        expect = case.requirement if _must_be_triggered(specification, case.requirement) else None
        heading = Heading(name=name, title=title, expect=expect, seconds=seconds)
        scene = _with_needed_maybes(case, seconds)
        pinned = text_of(specification, scene, heading, _appearances(case.trace))
        by_conditions = text_of(specification, scene, heading, None)
        forms.append(list(dict.fromkeys((pinned, by_conditions))))

    every_form = [text for texts in forms for text in texts]
    models = dict(zip(every_form, specifications_with(evaluator.workspace.project, every_form), strict=True))
    confirmed: dict[int, str] = {}
    for form in range(max(map(len, forms))):  # the cases' runs of one form share the workers
        tries = {}
        for index, texts in enumerate(forms):
            if index not in confirmed and form < len(texts):
                tries[index] = _candidate_of(evaluator, models[texts[form]], names[index])
        playable = {index: candidate for index, candidate in tries.items() if candidate}
        for index, score in zip(playable, evaluator.again(list(playable.values())), strict=True):
            if failure_in(score, cases[index].requirement, cases[index].failure):
                confirmed[index] = forms[index][form]
    return [confirmed.get(index, UNCONFIRMED + texts[0]) for index, texts in enumerate(forms)]


def title_of(requirement: str, cause: str) -> str:
    """A written test spells out its mission's objects and events, so it must not claim to have no disturbance."""
    title = "A crash" if requirement == CRASH else f"A failure of {requirement}"
    return title if cause == NO_DISTURBANCE else f"{title}: {cause}"


def _must_be_triggered(specification: Specification, name: str) -> bool:
    """Where only the robot's own doing triggers the requirement, a mended system need not."""
    if name == CRASH:
        return False
    triggers = triggers_of(specification.requirements[name])
    return not triggers or not all(needs_robots_doing(specification, trigger) for trigger in triggers)


def _with_needed_maybes(case: ShrunkScene, until: float) -> Scene:
    """A written test that misses an event cannot pass, and a shrunk one often ends before its walker has arrived."""
    events = []
    for index, event in enumerate(case.scene.events):
        takes_its_time = isinstance(event, Walking) or not is_timed(event)
        # A run that has crashed does not show what would have been missed.
        if index in case.missed or (case.requirement == CRASH and takes_its_time):
            event = replace(event, maybe=True)
        elif isinstance(event, Send) and is_timed(event) and event.at + event.delay <= until:
            event = replace(event, maybe=False)
        events.append(event)
    return replace(case.scene, events=tuple(events))


def _names_for(requirement: str) -> Iterator[str]:
    name = "Crashes" if requirement == CRASH else f"Fails{requirement}"
    yield name
    for number in count(2):
        yield f"{name}_{number}"


def _appearances(trace: bytes) -> dict[str, Pose]:
    """Where each object first was. One that appears is placed anew if the robot has moved meanwhile."""
    poses: dict[str, Pose] = {}
    for record in _decode(trace):
        if isinstance(record, Appeared) and {"x", "y", "heading"} <= record.values.keys():
            x, y, heading = (float(record.values[name] or 0.0) for name in ("x", "y", "heading"))
            poses.setdefault(record.id, (x, y, heading))
    return poses


def _candidate_of(evaluator: Evaluator, model: Specification | None, name: str) -> Candidate | None:
    """Takes the test the way that `situate run` would."""
    if model is None:
        return None
    seed = evaluator.workspace.seed
    suite = Suite(model, SuiteOptions(seed=seed, duration=evaluator.config.simulation.duration))
    test = suite.probe(written_plan(model, model.tests[name]))
    if not isinstance(test, AbstractTest):
        return None
    try:
        candidate = Candidate(first_scene(model, suite.add(replace(test, names=(name,))), seed))
        evaluator.trial_of(candidate)
    except InputError:  # it cannot be placed, or the target cannot express it
        return None
    return candidate
