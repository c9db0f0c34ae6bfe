"""Announces a failure as soon as it is certain, for somebody who watches a trace as it comes.

The ledger settles demands in batches, which may be much later. A binding can fail only when one of its atoms turns
true or false, or when a window runs out. So it is looked at after each turn. That look also plays the present forward,
as if nothing changed any more, and sets a timer for the failure that this would bring.

A look costs as much as the binding's history. Each instant earns a fixed allowance for looks, and a look that it cannot
pay waits. That keeps the cost linear even where a condition flickers inside a long window.
"""

from collections.abc import Callable
from dataclasses import dataclass

from situate.oracle.agenda import Agenda
from situate.oracle.replay import Replay
from situate.oracle.temporal.clues import Breach
from situate.oracle.temporal.ledger import BindingAccount
from situate.oracle.temporal.signals import tick_of, time_of

_ALLOWANCE, _SAVINGS = 200, 500_000
"""In segments of signals: what an instant earns, and the most that can be saved up."""
_LOOK = 40
"""What a look costs besides its segments."""

Look = Callable[[BindingAccount, int], tuple[Breach | None, int]]
"""If the trace stayed as it is up to a tick: the first demand that has failed by then, and what finding that cost."""


@dataclass(slots=True)
class _Timer:
    account: BindingAccount
    alive: bool = True


class Alarm:
    def __init__(
        self,
        replay: Replay,
        reach: int,
        look: Look,
        record_failure: Callable[[BindingAccount, Breach], None],
        *,
        is_urgent: bool,
    ) -> None:
        """`reach` is the length of all the formula's windows together, in ticks. If it `is_urgent`, no look waits."""
        self._is_urgent = is_urgent
        self._replay, self._reach, self._look, self._record_failure = replay, reach, look, record_failure
        self._suspects: dict[BindingAccount, None] = {}
        self._timers: dict[BindingAccount, _Timer] = {}
        self._agenda = Agenda[_Timer](replay)
        self._savings = _SAVINGS

    def instant(self, time: int, suspects: list[BindingAccount]) -> None:
        """The looks wait until time moves on, as only that closes a window."""
        self._savings = min(_SAVINGS, self._savings + _ALLOWANCE)
        self._suspects.update(dict.fromkeys(suspects))
        if self._suspects:
            self._replay.due = min(self._replay.due, time)

    def row(self, last: int, count: int, suspects: list[BindingAccount]) -> None:
        """In place of `instant` for so many up to this time. The looks wait until that has passed."""
        self._savings = min(_SAVINGS, self._savings + count * _ALLOWANCE)
        for account in suspects:
            self._agenda.add(last, _Timer(account))

    def elapse(self, time: int) -> int:
        while self._agenda.due < time:
            for timer in self._agenda.pop():
                self._suspects[timer.account] = None
        while self._suspects and (self._is_urgent or self._savings > 0):
            account = next(iter(self._suspects))
            del self._suspects[account]
            self._examine(account, tick_of(time - 1))
        return time if self._suspects else self._agenda.due

    def _examine(self, account: BindingAccount, last: int) -> None:
        if account in self._timers:
            self._timers.pop(account).alive = False
        if account.has_failed or not account.is_open:
            return
        opens = account.window.first if account.window else last
        breach = self._paid_look(account, max(last, opens) + self._reach + 1)
        due = None
        # The first demand to fail need not be the first whose failure is clear.
        while breach and breach.clear_by > last and (due is None or breach.clear_by < due):
            due = breach.clear_by
            breach = self._paid_look(account, due - 1)
        if breach:
            certain = self._paid_look(account, last)
            if certain:
                self._record_failure(account, certain)
                return
            due = last + 1
        if due is not None:
            self._timers[account] = _Timer(account)
            self._agenda.add(time_of(due + 1), self._timers[account])

    def _paid_look(self, account: BindingAccount, last: int) -> Breach | None:
        breach, cost = self._look(account, last)
        self._savings -= _LOOK + cost
        return breach
