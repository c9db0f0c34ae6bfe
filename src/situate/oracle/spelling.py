"""Whether a name in a trace is likely to be a misspelling of a known one.

A likely misspelling keeps a requirement from passing, so the test is strict: `restart` is not `start`, `unlock` is not
`lock`, and `motor2` is not `motor1`. (`diagnostic.nearest` is generous, as it only makes hints.)
"""

import re
import unicodedata
from collections.abc import Iterable

_NAMESPACE = re.compile(r".*[/.:#]")
_SHORTEST_WITH_TYPO = 4
_SHORTEST_WITH_TWO = 9


def folded(name: str) -> str:
    """Without namespace, case, separators and leading zeros: `/robot/Spray_01` is `spray1`."""
    local = _NAMESPACE.sub("", unicodedata.normalize("NFKC", name).strip().rstrip("/"))
    letters = "".join(character for character in local.casefold() if character.isalnum())
    return re.sub(r"(?<!\d)0+(?=\d)", "", letters) or name


def meant_by(written: str, known: Iterable[str]) -> list[str]:
    """The known names that it may stand for."""
    plain = folded(written)
    names = {name: folded(name) for name in known}
    same = [name for name, other in names.items() if other == plain]
    return same or [name for name, other in names.items() if _is_typo(plain, other)]


def _is_typo(one: str, other: str) -> bool:
    longest = max(len(one), len(other))
    if longest < _SHORTEST_WITH_TYPO or abs(len(one) - len(other)) > 1:
        return False
    numbers = re.findall(r"\d+", one), re.findall(r"\d+", other)
    if all(numbers) and numbers[0] != numbers[1]:
        return False
    return _within_slips(one, other, 2 if longest >= _SHORTEST_WITH_TWO else 1)


def _within_slips(one: str, other: str, slips: int) -> bool:
    """A slip drops, adds or changes a letter, or swaps two neighbours."""
    while one and other and one[0] == other[0]:
        one, other = one[1:], other[1:]
    if one == other or not slips:
        return one == other
    rests = [(one[1:], other), (one, other[1:]), (one[1:], other[1:])]
    if one[:2] == other[1::-1]:
        rests.append((one[2:], other[2:]))
    return any(_within_slips(*rest, slips - 1) for rest in rests)
