"""What pairs of verdicts amount to, and the test of the failure rates."""

from itertools import product
from pathlib import Path

import pytest

from situate.compare.changes import changes_of
from situate.compare.parting import parting_of
from situate.compare.rates import holm, rates_of, sign_test
from situate.compare.sides import Pair, Pairing, Side, SideRun
from situate.model.trace import Appeared, Changed, End, Header, Message
from situate.model.verdict import Judgement, TraceResult
from situate.store.folder import OutputFolder
from situate.store.layout import RunId
from situate.store.results import Results, Standing

JUDGEMENTS = {
    "v": Judgement(verdict="violated"),
    "s": Judgement(verdict="satisfied"),
    "i": Judgement(verdict="inconclusive"),
    "u": Judgement(verdict="untriggered"),
    "e": Judgement(verdict="satisfied", excused_by="Calm"),
    "f": Judgement(verdict="satisfied", foregone=True),
    "b": Judgement(verdict="satisfied"),  # in a run that broke off
}


def pairing_of(tests, **of_new):
    """For each test its pairs, as in "sv ss": the old verdict and the new one in each of two runs."""

    def run(test, number, letter):
        result = TraceResult(requirements={"R": JUDGEMENTS[letter]})
        return SideRun(RunId("sut", test, str(number)), result, ("scene", number), "broke" if letter == "b" else "")

    def side(**more):
        return Side(OutputFolder(Path()), Results(requirements={"R": Standing(verdict="satisfied")}, **more))

    pairs = []
    for test, text in tests.items():
        pairs += [Pair(run(test, n, old), run(test, n, new)) for n, (old, new) in enumerate(text.split(), 1)]
    return Pairing(side(), side(**of_new), pairs, [], [])


def found(pairs, **of_new):
    return " ".join(change.cause or change.kind for change in changes_of(pairing_of({"t": pairs}, **of_new)))


@pytest.mark.parametrize(
    ("expected", "cases"),
    [
        ("", ["ss", "uu", "us", "is", "ee", "ff", "es"]),
        ("newly_failing", ["sv", "uv", "iv", "ev", "ss sv", "vs sv", "vv sv"]),
        ("mended", ["vs", "vs ss", "vs uu"]),
        ("still_failing", ["vv", "vs vv"]),
        ("untested", ["vu", "su", "ve", "vf", "se", "sf", "iu", "eu", "vs vu"]),
        ("inconclusive", ["vi", "si", "ii", "ui", "vs si"]),
        ("unfinished", ["vb", "sb", "bs", "vs sb"]),
        ("newly_failing unfinished", ["bv"]),
    ],
)
def test_what_the_verdicts_of_a_test_amount_to(expected, cases):
    assert {pairs: found(pairs) for pairs in cases} == dict.fromkeys(cases, expected)


def test_neither_a_parked_robot_nor_another_model_mends_anything():
    assert found("vs", unmoved=("R",)) == found("ss", unmoved=("R",)) == "untested"
    assert found("vs", model="looser") == "model"
    assert found("sv", model="stricter") == "newly_failing"


def test_the_sign_test_is_the_share_of_all_splits_that_are_as_uneven():
    for worse, better in product(range(6), repeat=2):
        splits = [abs(sum(signs)) for signs in product((1, -1), repeat=worse + better)]
        assert sign_test(worse, better) == sum(split >= abs(worse - better) for split in splits) / len(splits)
    assert sign_test(1200, 1200) == 1
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_repeats_timed_tests_and_undecided_runs_are_no_evidence():
    def overall(tests):
        rate = rates_of(pairing_of(tests))[0]
        return rate.worse, rate.better, rate.p, rate.is_beyond_chance

    assert overall({f"t{n}": "sv" for n in range(6)}) == (6, 0, 2 / 64, True)
    assert overall({"t": "sv " * 50}) == (1, 0, 1, False)
    assert overall({"t": "ss"} | {f"timed-{n:010}": "sv" for n in range(9)}) == (0, 0, 1, False)
    assert overall({"a": "vs", "b": "vu", "c": "vb", "d": "vi", "e": "vs sv"}) == (0, 1, 1, False)


def test_runs_part_at_the_first_difference_that_matters():
    def trace(*records, end=9):
        start = Appeared(0, "cart", "Cart", {"x": 0, "y": 0, "heading": 3.14, "lit": True})
        return [Header(version=1, driven=("cart",)), start, *records, End(end)]

    def parting(*records, end=9):
        found = parting_of(trace(Message(1, "a"), Message(1, "b")), trace(*records, end=end))
        return found and (found.t, found.why)

    alike = Message(1, "b"), Message(1, "a"), Changed(2, "cart", {"x": 0.04, "heading": -3.14, "lit": True})
    assert parting(*alike) is None
    assert parting(alike[0]) == (1, "only the old run has “a()”")
    assert parting(*alike, Changed(3, "cart", {"lit": False})) == (3, "only the new run has “cart.lit becomes false”")
    assert parting(*alike, Changed(3, "cart", {"heading": 3})) == (3, "cart faces another way")
    assert parting(*alike, Changed(4, "cart", {"y": 0.04}))[0] == 4
    assert parting(*alike, end=5) == (5, "the new run ends, and the other goes on")
