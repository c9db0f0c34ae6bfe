"""Whether a name in a trace is likely to be a misspelling of a known one.

A likely misspelling keeps a requirement from passing, so the test is strict (`diagnostic.nearest` is generous, as it
only makes hints). Slips of the hand are scattered, while names that are meant to differ do so in one spot: in a number
(`motor2`), a letter that stands alone (`doorB`), or a short word or syllable (`gripperOff`, `decelerate`, `unlock`).
"""

import re
import unicodedata
from collections.abc import Iterable

_NAMESPACE = re.compile(r".*[/.:#]")
_LONE_LETTER = re.compile(r"(?<=[a-z\d])[A-Z](?![a-z])|(?<=[_\- ])[A-Za-z](?![a-z])")
"""A word of one letter behind another word: `doorB`, `accel_x`."""

_SHORTEST_WITH_SWAP = 3
_SHORTEST_WITH_SLIP = 4
_SHORTEST_WITH_TWO_SLIPS = 9


def folded(name: str) -> str:
    """Without namespace, case, separators and leading zeros: `/robot/Spray_01` is `spray1`."""
    local = _NAMESPACE.sub("", unicodedata.normalize("NFKC", name).strip().rstrip("/"))
    letters = "".join(character for character in local.casefold() if character.isalnum())
    return re.sub(r"(?<!\d)0+(?=\d)", "", letters) or name


def meant_by(written: str, known: Iterable[str]) -> list[str]:
    """The known names that it may stand for."""
    names = list(known)
    same = [name for name in names if folded(name) == folded(written)]
    return same or [name for name in names if _is_typo(written, name)]


def attributes_meant_by(written: str, known: Iterable[str]) -> list[str]:
    """Like `meant_by`, but another first letter makes another word: `weight` is not `height`, nor `reading` `heading`.

    Every object has the built-in attributes, so such neighbours are common. And an attribute that a source always
    misspells has no value, which is missing data in any case.
    """
    plain = folded(written)
    return [name for name in meant_by(written, known) if folded(name) == plain or folded(name)[1:] != plain[1:]]


def _is_typo(written: str, name: str) -> bool:
    if _are_numbered_apart(written, name):
        return False
    longest = max(len(folded(written)), len(folded(name)))
    one, other = _differing_parts(folded(written), folded(name))
    if len(one) == 2 and one == other[::-1]:
        return longest >= _SHORTEST_WITH_SWAP
    widest = max(len(one), len(other))
    if widest == 1:
        return longest >= _SHORTEST_WITH_SLIP
    is_one_spot = widest == 2
    return not is_one_spot and longest >= _SHORTEST_WITH_TWO_SLIPS and _within_slips(one, other, 2)


def _are_numbered_apart(one: str, other: str) -> bool:
    """Whether both have a number, or both a letter that stands alone, and these differ."""
    numbers = [re.findall(r"\d+", folded(name)) for name in (one, other)]
    letters = ["".join(_LONE_LETTER.findall(name)).casefold() for name in (one, other)]
    return any(first and second and first != second for first, second in (numbers, letters))


def _differing_parts(one: str, other: str) -> tuple[str, str]:
    """What is left of each between the start and the end that they share."""
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    while one and other and one[-1] == other[-1]:
        one, other = one[:-1], other[:-1]
    return one, other


def _within_slips(one: str, other: str, slips: int) -> bool:
    """A slip drops, adds or changes a letter, or swaps two neighbours."""
    one, other = _differing_parts(one, other)
    if one == other or not slips:
        return one == other
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    if one[:2] == other[1::-1]:
        rests.append((one[2:], other[2:]))
    return any(_within_slips(*rest, slips - 1) for rest in rests)
