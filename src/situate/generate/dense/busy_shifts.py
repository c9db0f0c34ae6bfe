"""Writes a busy shift: one job after another, with an interruption every few metres.

Orders, interruptions and faults are three rows of events. None waits for another, so they meet in ever new ways.
An order waits for the end of the job before, and an interruption until the robot has come some way further. So a robot
that is stuck hears nothing more that could excuse it, and no job has more interruptions than its deadline allows for.
"""

import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from random import Random

from msgspec.structs import replace as changed

from situate.coverage.faults import at_its_worst
from situate.generate.dense.fairness import Fairness
from situate.generate.dense.interruptions import Cue, Interrupter, append_interruption
from situate.generate.dense.missions import has_driven, longest_travel, phases_shown
from situate.generate.dense.moments import is_near, waypoints_by_kind
from situate.generate.dense.rota import Rota
from situate.generate.dense.switches import Board, Switch, for_one
from situate.generate.dense.tolerated import FAULTY, TURNS, action_faults, affordable_faults, by_the_clock
from situate.generate.draft import Draft
from situate.generate.missions.pace import SLOWEST
from situate.generate.missions.staging import Stager
from situate.model import expression as e
from situate.model.context import AbstractTest
from situate.model.event import Drop, Event, Fault, Send
from situate.model.expression import Expression

PROGRESS = 0.6
"""The way that an interrupted robot is taken to drive, as a share of a stand-in's in the same time."""
PEER_RESTS = 0.6
"""The share of the shift after which a second robot has ended its last job, if it is slow."""


class BusyShifts:
    def __init__(self, stager: Stager, fairness: Fairness, interrupter: Interrupter, random: Random) -> None:
        self._stager = stager
        self._fairness = fairness
        self._interrupter = interrupter
        self._random = random
        self._turn = 0

    def added(self, draft: Draft, board: Board, walkers: Collection[str], seconds: float) -> Draft | None:
        """The draft of a mission, with the shift's events. None unless its robots can get one order after another."""
        self._turn += 1
        test, events = draft.test, list(draft.test.events)
        rota = Rota(self._stager, self._fairness, self._interrupter, test, events, self._random)
        if not rota.is_possible:
            return None
        if len(test.subjects) > 1:
            rota.add_peers_jobs(PEER_RESTS * seconds)
        robot = test.subjects[0]
        places = list(self._places(robot))
        orders = rota.add_jobs(board, places, seconds)
        faults = list(self._faults(test, orders, seconds))
        events += faults
        is_slowed = any(fault.channel != "signal" for fault in faults)
        moments = [*places, *phases_shown(self._stager.agency, robot), *rota.endings()]
        cues = self._cues(robot, moments, self._time_to_spare(test, is_slowed=is_slowed), seconds)
        self._interrupt(events, board, self._switches(board, test.subjects), cues, robot, walkers)

        why = "A busy shift: one job after another, with an interruption every few metres."
        if len(test.subjects) > 1:
            why += f" For a while {test.subjects[1]} has jobs too, and then it rests."
        assignments = tuple(changed(one, done=None) for one in test.assignments)
        test = changed(test, events=tuple(events), assignments=assignments, until=float(math.ceil(seconds)), why=why)
        return replace(draft, test=test)

    def _faults(self, test: AbstractTest, orders: list[int], seconds: float) -> Iterator[Fault]:
        """Either of actions, or of sensors and commands: `tolerate` says nothing of two at once."""
        agency, has_peer = self._stager.agency, len(test.subjects) > 1
        lost = action_faults(agency, has_peer=has_peer)
        has_time = self._time_to_spare(test, is_slowed=True) >= self._stager.pace.hold_up
        if has_time and not (lost and self._turn % TURNS == 0):
            yield from by_the_clock(affordable_faults(self._stager, len(test.subjects)), seconds, self._random)
        elif lost:
            # Each waits for its action, which a job may not need. Then two begin at once, and most kinds add up.
            adds_up = any(not isinstance(fault, Drop) or fault.share < 1 for fault in lost)
            for order in orders[:1] if adds_up else orders[::2]:  # in the job between, the robot can recover
                fault = at_its_worst(self._random.choice(lost))
                yield changed(fault, after=order, when=e.Occurs(fault.name, sent=True), maybe=True)

    def _time_to_spare(self, test: AbstractTest, *, is_slowed: bool) -> float:
        """The seconds of a job that may go to interruptions, if faults may take their share too."""
        deadline = self._stager.pace.deadline * (1 - FAULTY if is_slowed else 1)
        return deadline - SLOWEST * longest_travel(self._stager) * len(test.subjects)

    def _switches(self, board: Board, robots: tuple[str, ...]) -> list[Switch]:
        """Those that may be on together, as interruptions overlap. The orders look after values with far deadlines.

        None needs another, which an earlier interruption could switch off meanwhile.
        """
        far = {switch.family for switch in board.switches if self._interrupter.is_far(switch)}
        chosen: list[Switch] = []
        for switch in board.switches:
            if switch.family not in far and not switch.needs and board.allows([*chosen, switch]):
                chosen.append(switch)
        if len(robots) == 1:
            return chosen
        enders = [switch.ender for switch in chosen]
        return [for_one(switch, robots[0]) for switch in chosen if switch not in enders]

    def _interrupt(
        self,
        events: list[Event],
        board: Board,
        switches: list[Switch],
        cues: Iterator[Expression],
        robot: str,
        walkers: Collection[str],
    ) -> None:
        """Many messages in one job can excuse a robot that has lost it. So no two interruptions in a row have one."""
        without_messages = [switch for switch in switches if not isinstance(switch.on, Send)]
        after, rest, had_message = None, 0.0, False
        for when in cues:
            interruption = self._interrupter.draw(board, without_messages if had_message else switches, "amid a job")
            had_message = any(isinstance(stroke.switch.on, Send) for stroke in interruption.strokes)
            # To wait for the rest of the one before misses the moment. Only stimuli that must stay apart need that.
            cue = Cue(after, when, rest if board.spacing else 0.0)
            timely = append_interruption(events, interruption, cue, robot, walkers)
            rest += interruption.length
            if timely:
                after, last = timely[-1]
                rest = interruption.length - last.time

    def _cues(self, robot: str, moments: list[Expression], to_spare: float, seconds: float) -> Iterator[Expression]:
        """One for each stretch of the way: at one of two moments in it, or else at its end."""
        pace, random = self._stager.pace, self._random
        most_in_a_job = to_spare / pace.hold_up
        shortest = max(1.5 * pace.near, longest_travel(self._stager) * pace.speed / most_in_a_job)
        begin = 0.0
        while begin < PROGRESS * pace.speed * seconds:
            end = begin + shortest * random.uniform(1, 1.6)
            moment = e.any_of(random.sample(moments, min(len(moments), 2)))
            yield e.Or((e.And((has_driven(robot, begin), moment)), has_driven(robot, end)))
            begin = end

    def _places(self, robot: str) -> Iterator[Expression]:
        """The robot is before a place of one kind, or in one."""
        for ids in waypoints_by_kind(self._stager).values():
            yield is_near(robot, ids, self._stager.pace.near / 2)
            yield is_near(robot, ids, 0.0)
