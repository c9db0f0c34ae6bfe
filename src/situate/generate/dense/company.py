"""Writes the tests in which one object is all that disturbs the robot: for long, or while a sensor is at fault.

Whatever else comes near a robot with a mission leaves again within seconds, so as to leave it time for its job. That
would hide the faults that set in after a while, such as a watchdog that gives a slow job up.
"""

import math
from dataclasses import replace

from msgspec.structs import replace as changed

from situate.generate.dense.missions import has_driven, has_ended, longest_travel, orders_elsewhere, spare_time
from situate.generate.dense.switches import Board
from situate.generate.dense.tolerated import RECOVERY
from situate.generate.draft import Draft
from situate.generate.missions.pace import RESTART
from situate.generate.missions.staging import Stager
from situate.model.event import Appear, Disappear, Event, Fault, Follow
from situate.model.wording import describe_effect

LONGEST = 40.0
"""Seconds of company."""
OBSTACLES = 3
"""How often one comes with a fault, since the robot may be too slow to come near it at first."""
RETURNS = 3
"""How often an escort sets out. An assumption may make it leave, as one that nobody stays in a door."""


def escorted(stager: Stager, draft: Draft, board: Board) -> Draft | None:
    """The companion follows the robot on its job."""
    companion, test = _companion(board), draft.test
    types = {item.id: item.type for item in test.objects}
    if companion is None or not stager.agency.walks_of(types[companion]):
        return None
    robot, pace = test.subjects[0], stager.pace
    seconds = min(LONGEST, spare_time(stager, robots=1))
    gap = pace.clearance(types[companion])
    events, came = list(test.events), len(test.events)
    events.append(Appear(companion, when=has_driven(robot, pace.length), maybe=True))
    events.append(Follow(companion, robot, gap, after=came, maybe=True))
    for turn in range(1, RETURNS):
        events.append(Appear(companion, after=came, delay=round(turn * seconds / RETURNS, 1), maybe=True))
        events.append(Follow(companion, robot, gap, after=len(events) - 1, maybe=True))
    events.append(Disappear(companion, after=came, delay=round(seconds, 1), maybe=True))
    return _longer(draft, events, seconds, f"Company: {companion} follows the robot on its job.")


def hindered(stager: Stager, draft: Draft, board: Board) -> Draft | None:
    """The companion steps into the robot's way again and again, for as long as the deadline allows."""
    companion, test, pace = _companion(board), draft.test, stager.pace
    if companion is None:
        return None
    seconds = min(2 * LONGEST, spare_time(stager, robots=1))
    events, came = list(test.events), len(test.events)
    events.append(Appear(companion, when=has_driven(test.subjects[0], pace.length), maybe=True))
    for turn in range(1, max(math.floor(seconds / pace.stay), 2)):
        # Each hangs on the first, so that a wait for room does not draw the whole out.
        events.append(Disappear(companion, after=came, delay=round(turn * pace.stay, 1), maybe=True))
        events.append(Appear(companion, after=len(events) - 1, maybe=True))
        events.append(Disappear(companion, after=len(events) - 1, delay=pace.stay, maybe=True))
    return _longer(draft, events, seconds, f"Company: {companion} steps into the robot's way again and again.")


def stood_by(stager: Stager, draft: Draft, board: Board) -> Draft | None:
    """The companion comes when the robot has ended its job, and is still there when it sets off on the next."""
    companion, test = _companion(board), draft.test
    orders = orders_elsewhere(stager, test)
    if companion is None or not orders or len(test.subjects) > 1:
        return None
    ended = has_ended(stager.agency.specification.missions[test.assignments[0].mission])
    came, stay = len(test.events), stager.pace.hold_up
    events = (
        *test.events,
        Appear(companion, when=ended, maybe=True),
        changed(orders[0], after=came, delay=LONGEST, maybe=True),
        Disappear(companion, after=came, delay=LONGEST + stay, maybe=True),
    )
    why = f"Company: {companion} stands by the idle robot, until after its next order."
    until = float(math.ceil(2 * longest_travel(stager) + LONGEST + stay))
    assignments = (changed(test.assignments[0], done=None),)
    return replace(draft, test=changed(test, events=events, assignments=assignments, until=until, why=why))


def with_fault(stager: Stager, draft: Draft, board: Board, fault: Fault) -> Draft | None:
    """An obstacle comes right before the robot just as the fault begins, so that no earlier reading shows it."""
    obstacle, test, pace = _companion(board), draft.test, stager.pace
    if obstacle is None:
        return None
    period = max((fault.duration or 0.0) + RECOVERY, pace.hold_up)
    rounds = max(min(OBSTACLES, int(min(spare_time(stager, robots=1), LONGEST) / period)), 1)
    events, came = list(test.events), None
    for _ in range(rounds):
        when, delay = (has_driven(test.subjects[0], pace.near), 0.0) if came is None else (None, period)
        events.append(Appear(obstacle, after=came, when=when, delay=delay, maybe=True))
        came = len(events) - 1
        events.append(changed(fault, after=came, maybe=True))
        events.append(Disappear(obstacle, after=came, delay=pace.hold_up - RESTART, maybe=True))
    why = f"As {obstacle} comes into the way: `{describe_effect(fault)}`."
    return _longer(draft, events, rounds * period, why)


def _longer(draft: Draft, events: list[Event], seconds: float, why: str) -> Draft:
    until = float(math.ceil((draft.test.until or 0.0) + seconds))
    return replace(draft, test=changed(draft.test, events=tuple(events), until=until, why=why))


def _companion(board: Board) -> str | None:
    return next((one.on.object for one in board.switches if isinstance(one.on, Appear) and not one.needs), None)
