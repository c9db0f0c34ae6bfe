"""When a property makes demands of which bindings."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product, zip_longest

from situate.oracle.changes import Binding, BindingTable, Changes
from situate.oracle.observer import Listeners
from situate.oracle.replay import Replay
from situate.oracle.tally import Tally
from situate.oracle.temporal.bindings import ScopeBindings
from situate.oracle.temporal.history import TRACK_WEIGHT, History, Objects
from situate.oracle.temporal.ledger import BindingAccount, Span
from situate.oracle.temporal.plan import Mention, PropertyPlan
from situate.oracle.temporal.signals import FAR, tick_of
from situate.semantics.world import Entity


class Demands:
    def __init__(
        self, replay: Replay, plan: PropertyPlan, history: History, tally: Tally, listeners: Listeners
    ) -> None:
        self._replay, self._plan, self._history, self._listeners = replay, plan, history, listeners
        self._scope = ScopeBindings(replay, plan, tally)
        self.accounts: dict[Binding, BindingAccount] = {}  # each binding counts once, also if its objects come back
        self.open = BindingTable[BindingAccount]()  # those that have demands to settle
        self._at_risk = BindingTable[BindingAccount]()  # those of them that can fail before the trace ends

    def objects(self, account: BindingAccount) -> Objects:
        return dict(zip(self._plan.names, account.binding, strict=True))

    def update(self, time: int, changes: Changes) -> list[BindingAccount]:
        """Returns the accounts that the instant has given a new span."""
        entered = []
        if changes.entities or changes.links or changes.first or changes.recording:
            self._scope.update(tick_of(time), changes, self._history.snapshot.unshown)
            for binding in self._scope.lost:
                self._leave(self.accounts[binding], tick_of(time))
            entered = [self._enter(binding, time) for binding in self._scope.gained]
        if self._history.snapshot.absentees:
            entered += self._enter_absentees(tick_of(time))
        return entered

    @property
    def tells_of_entries(self) -> bool:
        return bool(self._listeners.observers) and not self._plan.excuse

    def take_turns(self, turns: dict[Binding, list[int]]) -> None:
        """In place of `update` for many instants: at these ticks, each binding comes into the scope or leaves it."""
        for binding, ticks in sorted(turns.items(), key=lambda item: item[1][0]):
            account = self._account(binding)
            if self._scope.holds(binding):
                self._leave(account, ticks[0])
                ticks = ticks[1:]
            if ticks:
                opens, closes, is_certain = account.window = account.window or self._window(binding, ticks[0])
                stays = zip_longest(ticks[::2], ticks[1::2], fillvalue=FAR + 1)
                spans = [Span(max(came, opens), min(left - 1, closes), is_certain) for came, left in stays]
                self._demand(account, spans)

    def _account(self, binding: Binding) -> BindingAccount:
        if binding not in self.accounts:
            self.accounts[binding] = BindingAccount(binding)
        return self.accounts[binding]

    def _enter(self, binding: Binding, time: int) -> BindingAccount:
        account, always, tick = self._account(binding), self._plan.always, tick_of(time)
        if not self._plan.excuse and (always or not account.window) and time <= self._replay.until:
            self._listeners.tell(0, time, time)
        if not account.window:
            account.window = self._window(binding, tick)
        self._demand(account, [account.window._replace(first=max(tick, account.window.first))])
        return account

    def _window(self, binding: Binding, tick: int) -> Span:
        """For a binding whose `for` fragment holds for the first time."""
        always = self._plan.always
        if always and not always.interval:
            return Span(tick, FAR)
        soonest, latest = always.interval if always and always.interval else (0, 0)
        # Where data was missing, the fragment may have held earlier, and the window with it.
        is_certain = not self._scope.may_have_held_before(binding, tick)
        return Span(tick + tick_of(soonest), tick + tick_of(latest), is_certain)

    def _demand(self, account: BindingAccount, spans: list[Span]) -> None:
        spans = [span for span in spans if span.first <= span.last]
        if not spans:
            return
        account.spans += spans
        self._history.size += TRACK_WEIGHT * len(spans)
        if account.binding not in self.open.rows:
            self.open.add(account.binding, account)
            self._history.follow(self.objects(account))
        if self._history.turned is not None:
            self._at_risk.add(account.binding, account)

    def _leave(self, account: BindingAccount, tick: int) -> None:
        if account.spans and account.spans[-1].last >= tick:
            span = account.spans.pop()
            if span.first < tick:
                account.spans.append(span._replace(last=tick - 1))

    def _enter_absentees(self, tick: int) -> list[BindingAccount]:
        """A banned message about an absent object makes a demand of that object's bindings, for this instant."""
        plan, entered = self._plan, []
        for binding in dict.fromkeys(self._with_absentees()):
            least, most = self._history.snapshot.bounds(plan.outside, binding)
            if least > 0:
                continue
            account = self._account(binding)
            window = account.window or self._window(binding, tick)
            if window.first <= tick <= window.last:
                # A formula that is judged once is meant for the instant at which its objects are there.
                is_certain = most < 0 and window.is_certain and plan.always is not None
                self._demand(account, [Span(tick, tick, is_certain)])
                entered.append(account)
        return entered

    def _with_absentees(self) -> Iterator[Binding]:
        world, plan = self._replay.world, self._plan
        absentees = self._history.snapshot.absentees
        for message in world.messages:
            # An absent object stands only for a variable for which this very message names it.
            named: list[tuple[Mention, Entity]] = []
            for mention in plan.mentions.get(message.name, ()):
                id = message.args.get(mention.parameter)
                if id is not None and world.entity(id) in absentees:
                    named.append((mention, world.entity(id)))
            for mention, entity in named:
                if not mention.is_banned:
                    continue
                candidates = []
                for variable in plan.variables:
                    absent = [one for other, one in named if other.variable == variable.name]
                    candidates.append([*world.instances(variable.type), *absent])
                candidates[plan.names.index(mention.variable)] = [entity]
                yield from (found for found in product(*candidates) if len(set(found)) == len(found))

    def at_risk(self) -> list[BindingAccount]:
        return list(self._at_risk.rows.values())

    def concerned_by_turns(self) -> list[BindingAccount]:
        """The accounts at risk for which an atom has turned true or false since the last call."""
        turned, names, at_risk = self._history.turned or [], self._plan.names, self._at_risk
        bindings: list[Binding] = []
        entities: list[Entity] = []
        concerns_all = self._plan.counts_records
        for atom, key in turned:
            own = tuple(entity for name, entity in zip(atom.variables, key, strict=True) if name in names)
            if not own:
                concerns_all = True
            elif len(own) < len(names):
                entities.append(own[-1])
            elif own in at_risk.rows:
                bindings.append(own)
        turned.clear()
        bindings += at_risk.with_any(None if concerns_all else entities)
        concerned = []
        for binding in dict.fromkeys(bindings):
            if self._is_out_of_reach(at_risk.rows[binding]):
                at_risk.remove(binding)
            else:
                concerned.append(at_risk.rows[binding])
        return concerned

    def _is_out_of_reach(self, account: BindingAccount) -> bool:
        """Whether all its windows have closed, so that what happens now cannot fail it."""
        if self._plan.can_fail_endlessly or self._plan.counts_records:
            return False
        return not account.spans or account.spans[-1].last + self._plan.reach < self._history.now

    def drop(self, settled: int) -> None:
        """The demands up to this tick have been booked."""
        for account in list(self.open.rows.values()):
            account.drop_spans(settled)
            if not account.is_open:
                self.open.remove(account.binding)
                self._retire(account)
            if account.binding in self._at_risk.rows and not self._is_at_risk(account):
                self._at_risk.remove(account.binding)

    def _retire(self, account: BindingAccount) -> None:
        """Keeps as little as will do if its objects come back."""
        account.shed(self._history.snapshot.enough)
        always = self._plan.always
        if self._plan.is_witness and always and not always.interval and not (account.results or account.has_failed):
            del self.accounts[account.binding]  # a witness counts no bindings, and this one has no window to remember

    def _is_at_risk(self, account: BindingAccount) -> bool:
        if account.has_failed:
            return False
        if account.spans:
            return True
        if not (account.is_open and self._plan.can_fail_endlessly):
            return False
        # All its demands are settled, but they fail in some way in which the operators with no interval may turn out.
        for question, corners in account.results.items():
            if question.optimistic and any(corner.breach for corner in corners):
                return True
        return False

    def is_closed(self, account: BindingAccount, last: int, complete: bool) -> bool:
        """Whether the trace, which has ended, has shown all the time in which the binding's demands count."""
        always, until = self._plan.always, tick_of(self._replay.until)
        if not always:
            return True
        closes = account.window.last if account.window else FAR
        limit = min(closes, until)
        return last > limit or (complete and (last >= limit or closes == FAR))
