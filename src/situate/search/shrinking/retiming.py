"""Makes the timing of a scene plainer and shorter."""

from collections.abc import Collection, Iterator, Mapping
from itertools import pairwise

from msgspec.structs import replace

from situate.model.event import Event, Walking, late_objects
from situate.model.scene import Scene
from situate.search.reductions import without_events, without_objects

SHORT_PAUSE = 1.0
"""Seconds to which an idle stretch is cut."""


def is_timed(event: Event) -> bool:
    """Whether it waits for the clock alone."""
    return event.after is None and event.when is None


def by_the_clock(scene: Scene, own: Collection[int]) -> Scene:
    """Each of these events whose time is certain gets that as its `at`, and no longer follows another."""
    events = list(scene.events)
    for index, event in enumerate(events):
        if index not in own or event.when is not None:
            continue
        start = event.at
        if event.after is not None:
            before = events[event.after]
            if not is_timed(before) or isinstance(before, Walking):
                continue
            start = max(start, before.at + before.delay)
        events[index] = replace(event, at=round(start + event.delay, 6), after=None, delay=0.0)
    return replace(scene, events=tuple(events))


def as_played(scene: Scene, waiting: Collection[int], times: Mapping[int, float]) -> Scene:
    """The `waiting` events come by the clock, at their `times` in a run.

    One that never came goes, with all that follows it. So does an object that then never appears.
    """
    events, gone = list(scene.events), set[int]()
    for index, event in enumerate(events):
        if event.after in gone or (index in waiting and index not in times):
            gone.add(index)
        elif index in waiting:
            events[index] = replace(event, at=times[index], after=None, when=None, delay=0.0)
    played = without_events(replace(scene, events=tuple(events)), gone)
    return without_objects(played, late_objects(scene.events) - late_objects(played.events))


def pauses(scene: Scene, own: Collection[int]) -> list[tuple[float, float]]:
    """The idle stretches before these events' times, by start and end. The longest comes first."""
    given = [event.at for index, event in enumerate(scene.events) if index not in own]
    start = max(given, default=0.0)
    times = sorted({scene.events[index].at for index in own if scene.events[index].at > start})
    idle = [(begin, end) for begin, end in pairwise([start, *times]) if end - begin > SHORT_PAUSE + 1e-6]
    return sorted(idle, key=lambda pause: pause[0] - pause[1])


def started_at_once(scene: Scene, own: Collection[int]) -> Scene:
    """These events earlier, by as much as brings the first to 0 s. What appears then may as well be there already."""
    saved = min((scene.events[index].at for index in own if scene.events[index].after is None), default=0.0)
    events = list(scene.events)
    for index in own:
        events[index] = replace(events[index], at=max(0.0, round(events[index].at - saved, 6)))
    return replace(scene, events=tuple(events))


def with_shorter(scene: Scene, pause: tuple[float, float], until: float) -> Iterator[Scene]:
    """The scene with the pause cut short, and then with half of it. `until` is when the test ends now."""
    begin, end = pause
    for length in dict.fromkeys((SHORT_PAUSE, max(SHORT_PAUSE, round((end - begin) / 2)))):
        saved = end - begin - length
        if saved >= SHORT_PAUSE / 2:
            events = (replace(one, at=round(one.at - saved, 6)) if one.at >= end else one for one in scene.events)
            yield replace(scene, events=tuple(events), until=round(max(until - saved, begin + length), 6))
