"""Sorts the kinds of failure onto the report's cards.

A kind has a card of its own, but for those of a net's checks. There, one flaw shows with many malformed inputs, and
under whichever check the turn happens to count for. So kinds with one symptom share a card, which lists them.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from situate.campaign.failures import CRASH, FailureKind, failure_kinds
from situate.model.verdict import Failure, TraceResult
from situate.protocol.conformance import CHECKS
from situate.protocol.symptoms import symptom_and_detail
from situate.search.shrinking.shrunk import Shrunk, shrunk_from


@dataclass(frozen=True)
class Card:
    kinds: tuple[FailureKind, ...]  # the first is the one that is drawn

    @property
    def requirements(self) -> list[str]:
        return list(dict.fromkeys(kind.requirement for kind in self.kinds))

    @property
    def cases(self) -> list[tuple[str, TraceResult, Failure]]:
        """Each with its requirement."""
        return [(kind.requirement, *case) for kind in self.kinds for case in kind.cases]

    @property
    def is_crash(self) -> bool:
        return self.kinds[0].requirement == CRASH

    @property
    def symptom(self) -> str:
        """Empty but for a net's checks."""
        return _symptom_of(self.kinds[0])


def cards_of(traces: Iterable[TraceResult], shrunk: Sequence[Shrunk] = ()) -> list[Card]:
    """The commonest come first, and crashes last. A crash has a card only if there is a shrunk case to show."""
    cards = []
    by_symptom: dict[str, list[FailureKind]] = defaultdict(list)
    for kind in failure_kinds(traces, with_crashes=True):
        if kind.requirement == CRASH and not shrunk_from(kind, shrunk):
            continue
        if symptom := _symptom_of(kind):
            by_symptom[symptom].append(kind)
        else:
            cards.append(Card((kind,)))
    for kinds in by_symptom.values():
        # If valid inputs alone show the flaw, the card must not blame an invalid one.
        kinds.sort(key=lambda kind: list(CHECKS).index(kind.requirement))
        cards.append(Card(tuple(kinds)))
    return sorted(cards, key=lambda card: (card.is_crash, -len(card.cases), card.requirements[0]))


def detail_of(kind: FailureKind) -> str:
    """What tells it from the other kinds of its card and check."""
    return symptom_and_detail(kind.cases[0][1].kind)[1]


def _symptom_of(kind: FailureKind) -> str:
    return symptom_and_detail(kind.cases[0][1].kind)[0] if kind.requirement in CHECKS else ""
