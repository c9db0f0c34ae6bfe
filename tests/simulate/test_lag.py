"""A run in real time counts only if its lag has decided no verdict."""

from contextlib import nullcontext

import pytest

from situate.model.trace import TRACE_VERSION, Appeared, Changed, End, Header, Message
from situate.simulate.lag import check_lag
from situate.sut.reply import FellBehind
from tests.projects import specification

MODEL = """
message stop()
action halted()
scenario Prompt { trigger { User -> SUT: stop() } assert within 1 s { SUT -> User: halted() } }
"""


def check(answered, lags):
    header = Header(version=TRACE_VERSION, until=2.0)
    records = [header, Message(1.0, "stop"), Message(answered, "halted"), End(4.0)]
    check_lag(specification(":Cart a owl:Class .", MODEL), records, lags)


@pytest.mark.parametrize("lags", [{1_500_000: 0.3}, {1_800_000: 0.3}, {1_100_000: 0.15, 1_700_000: 0.15}])
def test_an_answer_that_only_the_lag_has_made_timely_voids_the_run(lags):
    with pytest.raises(FellBehind, match=r"0\.30 s late in all, which decides the verdict on Prompt"):
        check(1.8, lags)


@pytest.mark.parametrize(
    ("answered", "lags"),
    [(1.8, {1_000_000: 0.4}), (1.8, {1_900_000: 0.4}), (1.5, {1_200_000: 0.4}), (2.2, {1_200_000: 0.4})],
)
def test_a_lag_that_decides_nothing_is_let_pass(answered, lags):
    check(answered, lags)


def check_braking(lags):
    """A cart goes at 1 m/s for 5 s, and then stands 20 cm before a line."""
    model = "property Stays for { c: Cart }: always c.x < 5.2 m"
    start = [Header(version=TRACE_VERSION, driven=("c",)), Appeared(0.0, "c", "Cart", {"x": 0.0, "y": 0.0})]
    way = [Changed(step / 10, "c", {"x": step / 10}) for step in range(1, 51)]
    check_lag(specification(":Cart a owl:Class .", model), [*start, *way, End(8.0)], lags)


def test_a_brake_that_only_the_lag_has_made_short_enough_voids_the_run():
    with pytest.raises(FellBehind, match="decides the verdict on Stays"):
        check_braking({4_500_000: 0.15, 4_800_000: 0.15})


@pytest.mark.parametrize("lags", [{4_800_000: 0.15}, {1_000_000: 0.4}, {6_000_000: 0.4}])
def test_a_lag_that_is_short_or_long_past_or_meets_a_standing_robot_is_let_pass(lags):
    check_braking(lags)


@pytest.mark.parametrize("carrier", ["c", None])
def test_a_load_goes_on_with_its_robot_and_a_missing_place_stays_missing(carrier):
    model = specification(":Cart a owl:Class . :Box a owl:Class .", "property Stays for { b: Box }: always b.x < 6.2 m")
    trace = [Header(version=TRACE_VERSION, driven=("c",)), Appeared(0.0, "c", "Cart", {"x": 0.0, "y": 0.0})]
    trace.append(Appeared(0.0, "b", "Box", {"x": 1.0, "y": 0.0, "attached.to": carrier}))
    for step in range(1, 51):
        trace += [Changed(step / 10, "b", {"x": 1 + step / 10}), Changed(step / 10, "c", {"x": step / 10})]
    trace += [Changed(6.0, "c", {"x": None}), End(8.0)]
    with pytest.raises(FellBehind) if carrier else nullcontext():
        check_lag(model, trace, {4_500_000: 0.3})
