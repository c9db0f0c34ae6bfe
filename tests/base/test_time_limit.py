import pytest

from situate.base.diagnostic import InputError
from situate.base.time_limit import seconds_of


@pytest.mark.parametrize(
    ("length", "seconds"), [("90s", 90), ("10min", 600), ("10 min", 600), (" 1.5h ", 5400), (".5 h", 1800), (7, 7)]
)
def test_a_length_of_time_is_read_in_seconds(length, seconds):
    assert seconds_of(length) == seconds


@pytest.mark.parametrize("length", ["", "10", "10m", "ten min", "1h30min", "-5s", "1e3s", "1,5h", "inf s"])
def test_anything_else_is_refused_with_an_example(length):
    with pytest.raises(InputError, match=r"no length of time(.|\n)*90s, 10min"):
        seconds_of(length)


@pytest.mark.parametrize("length", ["0s", "721h", -1, float("nan"), float("inf")])
def test_a_length_past_the_limits_is_refused(length):
    with pytest.raises(InputError, match="more than 0 s and at most 720 h"):
        seconds_of(length)
