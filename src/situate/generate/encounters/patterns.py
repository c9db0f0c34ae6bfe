"""The patterns in which parties come: for each party in turn, the aim for which it is timed.

A driver's fault about a party shows only while that party is its one reason to hold back. So each party is timed
against the subject as those before it leave it: either they leave it room and only draw its attention, or it has given
way to them and is setting off again.
"""

from typing import NamedTuple

from situate.generate.encounters.timing import Aim

LEADING: tuple[Aim, ...] = "ahead of it", "ahead and slowing"
IN_THE_WINDOW: tuple[Aim, ...] = "just behind another", "as it sets off"
"""Such a party is of no use unless the subject must give way to it."""
LEAVING_ROOM: tuple[Aim, ...] = "far off", "not in its way", "room to go first", "room to go behind"
"""Such parties alone are not worth a test."""


class Pattern(NamedTuple):
    aims: tuple[Aim, ...]
    is_on_disturbed: bool = False  # it adds to a run with parties, which shows just when the subject sets off again


PATTERNS = (
    Pattern(("ahead of it", "at once", "as it sets off")),
    Pattern(("far off", "at once")),
    Pattern(("ahead and slowing",)),
    Pattern(("room to go behind", "just behind another", "as it sets off")),
    Pattern(("too late to go first", "as it sets off", "in company")),
    Pattern(("ahead of it", "too soon to go behind")),
    Pattern(("far off", "not in its way", "too late to go first")),
    Pattern(("at once", "in company")),
    Pattern(("ahead and slowing",)),
    Pattern(("too late to go first",), is_on_disturbed=True),
    Pattern(("not in its way", "just behind another")),
    Pattern(("room to go behind", "at once")),
    Pattern(("ahead of it", "at once")),
    Pattern(("at once", "just behind another")),
    Pattern(("far off", "at once")),
    Pattern(("too late to go first",), is_on_disturbed=True),
    Pattern(("room to go first", "too soon to go behind")),
    Pattern(("ahead and slowing", "not in its way")),
    Pattern(("not in its way", "in company")),
    Pattern(("at once", "as it sets off", "as it sets off")),
    Pattern(("too soon to go behind", "just behind another")),
    Pattern(("ahead of it", "room to go first")),
    Pattern(("not in its way", "just behind another")),
    Pattern(("ahead of it",)),
    Pattern(("too late to go first", "in company"), is_on_disturbed=True),
)
"""They take turns in this order. One that stands twice is used twice as often."""
