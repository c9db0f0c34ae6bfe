"""The benchmark's slips still fit the examples' controllers. A failure names no slip, as some are held out."""

import tomllib

import pytest

from tests.benchmarks.slips.catalogue import EXAMPLES, SCENARIOS, drawn_to_hold_out, read_slips, sources_with


def fits(slip, example):
    folder = SCENARIOS / example
    settings = tomllib.loads((folder / "situate.toml").read_text(encoding="utf-8"))
    try:
        for name, source in sources_with(slip, folder, settings["sut"]["default"]["python"]).items():
            compile(source, name, "exec")
    except (ValueError, SyntaxError):
        return False
    return True


@pytest.mark.parametrize("example", EXAMPLES)
def test_every_slip_applies_to_its_controller(example):
    unfit = [name for name, slip in read_slips(example).items() if not fits(slip, example)]
    unfit += ["one held out" for slip in read_slips(example, held_out=True).values() if not fits(slip, example)]
    assert unfit == []


@pytest.mark.parametrize("example", EXAMPLES)
def test_the_held_out_slips_are_those_of_the_draw(example):
    held_out = read_slips(example, held_out=True)
    is_as_drawn = drawn_to_hold_out(example, read_slips(example) | held_out) == set(held_out)
    assert is_as_drawn
