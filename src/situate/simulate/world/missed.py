"""Finds the events of a run that came late, never, or to no effect. Such a run has not tested what its test says."""

from situate.model import event as e
from situate.model.trace import Missed, Played
from situate.simulate.adapter import SetupError
from situate.simulate.origin import name_of
from situate.simulate.walking.walker import PATIENCE
from situate.simulate.world.events import EventPlayer, EventState

LAST_CALL = 2_000_000
"""An event that is due this many microseconds before the test's end must have found room by then."""


def missed_events(player: EventPlayer, until: int, *, is_required: bool, is_done: bool = False) -> tuple[Missed, ...]:
    """At the first step at or after the test's end. An event that only waits for a missed one is not listed itself.

    With `is_done`, the missions have ended the test. Raises if an event that the test needs has long found no room,
    which is the scene's fault.
    """
    missed = []
    for state in player.states:
        if state.event.maybe:
            continue
        name = name_of(state.index, state.event)
        if is_required and _is_stuck(state, player.recorder.now):
            raise SetupError(f"{name} found no room")
        fault = _flaw(player, state, until)
        if not fault and _is_owed(player, state):
            end = f"{player.recorder.t:g} s, when the mission was done" if is_done else f"{player.recorder.t:g} s"
            fault = f"had not happened by {end}: {_hindrance(player, state)}"
        if fault:
            missed.append(Missed(state.index, f"{name} {fault}", is_required))
    return tuple(missed)


def played_events(player: EventPlayer) -> tuple[Played, ...]:
    """At the run's end: when each event happened, or why it has not. Those marked `maybe` are among them."""
    played = []
    for state in (*player.earlier_rounds, *player.states):
        if state.performed is not None:
            due = state.due if state.due is not None and state.due < state.performed else None
            remark = _flaw(player, state, player.recorder.now) or _shortfall(state)
            played.append(Played(state.index, state.performed / 1e6, None if due is None else due / 1e6, remark))
        elif not any(earlier.index == state.index for earlier in player.earlier_rounds):
            remark = f"never happened: {_hindrance(player, state)}"
            if state.event.after is not None and not player.states[state.event.after].has_happened:
                remark = f"never happened: it waited for event {state.event.after + 1}"
            played.append(Played(state.index, None, None if state.due is None else state.due / 1e6, remark))
    return tuple(played)


def _shortfall(state: EventState) -> str:
    """Of an event that was performed on time."""
    if state.is_cut_short:
        return "was cut short by another event"
    if not _is_done(state):
        return "had not arrived when the run ended"
    return "had no effect, as it was so already" if state.is_void else ""


def _is_stuck(state: EventState, now: int) -> bool:
    if state.performed is not None or state.retry is None or state.due is None:
        return False
    return state.due + LAST_CALL <= now


def _flaw(player: EventPlayer, state: EventState, until: int) -> str:
    """How an event that was performed differs from the written one, or the empty text."""
    event, performed, first_tried = state.event, state.performed, state.first_tried
    if performed is None or first_tried is None:
        return ""
    if state.is_steered:
        if isinstance(event, e.Move) and event.speed is not None:
            return f"was not played at {event.speed:g} m/s, as the simulator drives that object"
    elif performed - first_tried >= PATIENCE:
        cause = "its object was absent or still walking" if state.retry is None else "it had found no room"
        return f"came at {performed / 1e6:g} s instead of {first_tried / 1e6:g} s, as {cause}"
    if performed > until:  # the test ends between two steps
        return f"came with the step at {performed / 1e6:g} s, after the test's end at {until / 1e6:g} s"
    if state.walker and state.walker.is_lasting and not state.walker.is_over and state.walker.is_lost():
        return "found no way to go on"
    undone = _undone_too_soon(player, state)
    if undone:
        return f"had no effect, as it came before {name_of(undone.index, undone.event)}"
    return ""


def _undone_too_soon(player: EventPlayer, state: EventState) -> EventState | None:
    """The event that this one was to undo, if that only came afterwards.

    A door that is told to come back before it has gone is gone for good. Had it never gone, there would be no harm.
    """
    if not state.is_void or state.performed is None:
        return None
    for earlier in reversed(player.states[: state.index]):
        if _is_opposite(earlier.event, state.event):
            came_later = earlier.performed is not None and earlier.performed > state.performed
            return earlier if came_later else None
    return None


def _is_opposite(one: e.Event, other: e.Event) -> bool:
    if type(one) is type(other):
        return False
    if isinstance(one, e.Appear | e.Disappear) and isinstance(other, e.Appear | e.Disappear):
        return one.object == other.object
    if isinstance(one, e.Link | e.Unlink) and isinstance(other, e.Link | e.Unlink):
        return (one.source, one.relation, one.target) == (other.source, other.relation, other.target)
    return False


def _is_done(state: EventState) -> bool:
    """A walker counts as arrived a step after it has reached its goal. At the test's end, to be there is enough.

    One that follows or patrols has no goal, and is doing what it should.
    """
    if state.has_happened:
        return True
    walker = state.walker
    return walker is not None and not walker.is_called_off and (walker.is_lasting or walker.is_at_goal())


def _is_owed(player: EventPlayer, state: EventState) -> bool:
    """Whether the event should have happened, with no other event to blame that it has not."""
    if _is_done(state) or state.is_cut_short:
        return False
    if state.event.after is None:
        return True
    before = player.states[state.event.after]
    if before.is_cut_short:  # which is no fault of that walk's, so this event is the first to be missed
        return not before.event.maybe
    return _is_done(before)


def _hindrance(player: EventPlayer, state: EventState) -> str:
    before = None if state.event.after is None else player.states[state.event.after]
    if before and before.is_cut_short:
        return "the walk before it was cut short"
    if state.performed is not None or (state.is_steered and state.first_tried is not None):
        return "it had not arrived"
    if state.retry is not None:
        return "it found no room"
    if state.first_tried is not None:
        return "its object was absent or still walking"
    was_next = before is None or before.has_happened
    if was_next and state.due is None and state.earliest <= player.recorder.now:
        return "its condition never held"
    return "it was not yet due"
