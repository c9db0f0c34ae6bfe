import pytest

from situate.base.diagnostic import InputError
from situate.commands.protocol import explore_net
from situate.protocol.generator import generate
from situate.protocol.reader import read_net
from situate.protocol.settings import STEP_LIMIT
from situate.protocol.system import System
from tests.manual import blocks


@pytest.fixture
def explore(tmp_path):
    def explored(text, **options):
        (tmp_path / "a.net").write_text(text, encoding="utf-8")
        return explore_net(tmp_path / "a.net", **options)

    return explored


COUNTERS = """
parameter size = 2
module Counter(top) {
  shared Fuel
  place Zähler: 0 .. top = 0
  transition Up { take Zähler(n), Fuel; put Zähler(n + 1) }
  state Full { read Zähler(top) }
}
place Tank = 100
use counter[i: 1 .. size] = Counter(top = 2 * i, Fuel = Tank)
state Both via counter[2].Full { read counter[1].Zähler(1) }
state Dry { no Tank }
"""


def test_modules_are_instantiated_with_their_parameters(explore):
    assert explore(COUNTERS).states == str(3 * 5)
    assert explore(COUNTERS, parameters={"size": 3}).states == str(3 * 5 * 7)


def test_a_path_passes_its_waypoints_and_an_unreachable_target_is_proved_so(explore):
    path = explore(COUNTERS, to=["Both", "counter[1].Full"]).path
    assert len(path) == 6 and path[-1] == "counter[1].Up(n = 1)"
    assert explore(COUNTERS, to=["counter[1].Full", "Both"]).reachable is False
    assert explore(COUNTERS, to=["Dry"]).reachable is False


@pytest.mark.parametrize(
    ("text", "states"),
    [
        ("place P = 7\ntransition T { take 2 of P }", 4),
        ("place P\ntransition T { no 3 of P; put P }", 4),
        ("place P: 0 .. 9 = all\ntransition T { take P(n); when n % 3 == 0 and not n / 3 == 1 }", 8),
        (
            "colour C = {\n red,\n blue\n}\nplace P: C = 2 of red, blue\ntransition T { take P(c); when c < blue }",
            3,
        ),
        ("place P: (a: 0 .. 2, b: Boolean) = (all, true)\ntransition T { take P(r); when r.b; put P(r.a, false) }", 8),
        ("place P: (a: 0 .. 1, b: (c: 0 .. 1, d: 0 .. 1)) = all\ntransition T { take P(_, (1, _)) }", 16),
        ("place Go = 1\nplace P: 1 .. 5\ntransition T { take Go; choose n: 0 .. 9; put P(max(n, 4)) }", 3),
        ("place P: { a, b } = a\ntransition T { take P(x); put P(if x == a then b else a) }", 2),
        ("place P: { a, b } = a\ntransition T { take P(x); when (if x == a then b else a) > x }", 2),
        ("place P: 0 .. 2 = all\ntransition T { take P(n); when 2 / n == 1 }", 2),
        ("place P, Q: 0 .. 1 = 0\ntransition T { take P(n); no Q(_); put P(1 - n) }\ntransition U { take Q(0) }", 3),
    ],
)
def test_the_notation_means_what_the_manual_says(explore, text, states):
    assert explore(text).states == str(states)


DOUBLING = {
    "fields": "colour C0 = 0 .. 1" + "".join(f"; colour C{n + 1} = (a: C{n}, b: C{n})" for n in range(40)),
    "waypoints": "state S0 { }" + "".join(f"; state S{n + 1} via S{n}, S{n} {{ }}" for n in range(40)),
    "modules": "use m = M40; module M0 { }"
    + "".join(f"; module M{n + 1} {{ use a = M{n}; use b = M{n} }}" for n in range(40)),
}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("transition T { take Mode(idel) }", "unknown name 'idel'.*did you mean 'idle'"),
        ("transition T { take Mod(idle) }", "unknown place 'Mod'.*did you mean 'Mode'"),
        ("transition T { take Mode }", "say which token"),
        ("transition T { take Mode(m); when m == 1 }", "expected one of {idle, busy}, not a number"),
        ("transition T { put Mode(m) }", "unknown name 'm'"),
        ("transition T { take Mode(m); when m = idle }", ".*compare with '=='"),
        ("place P: 0 .. 3 = 4", "this is not a number in 0 .. 3"),
        ("place P: 3 .. 0", "the range 3 .. 0 is empty"),
        ("place P = 1 / 0", "this divides by zero"),
        ("place P: 0 .. 99999999999 = all", "this colour set has more than the limit"),
        (
            "place P: 0 .. 99999999999; transition T { take P(_) }",
            "the net has more than the limit of 3,000,000 bindings",
        ),
        ("parameter a = 99999999999; parameter b = a * a", "this number is beyond the limit"),
        (DOUBLING["fields"], "this has more than the limit of 200 fields"),
        (DOUBLING["waypoints"], "the way to this state has more than the limit"),
        (DOUBLING["modules"], "the net has more than the limit of 5,000 modules"),
        (
            f"module M {{ place {'P' * 3000} }}; use m[i: 1 .. 4000] = M",
            "the net has more than the limit of 10,000,000",
        ),
        ("place P: 0 .. 1 = 0; transition T { read P(n); no P(1 / n) }", "'T' divides by zero"),
        ("place Mode", "the place or module 'Mode' is declared twice"),
        ("module M { use m = M }; use m = M", "the module 'M' contains itself"),
        ("module M { input In }; use m = M", "there is no place 'In' for the port"),
        ("module M(n) { }; use m = M", "M needs its parameter 'n'"),
        ("module M { input Mode; transition T { put Mode(idle) } }; use m = M", "'Mode' is an input"),
        ("module M { input Mode: Boolean }; use m = M", "the place 'Mode' and the port 'Mode' have different"),
        ("stressful S { take Mode(idle) }", "a state changes nothing"),
        ("test nobody", "unknown module or transition 'nobody'"),
    ],
    ids=lambda text: text[:40],
)
def test_a_fault_is_reported_at_its_place(explore, text, message):
    with pytest.raises(InputError, match=rf"(?s)a\.net:2:\d+: error: {message}"):
        explore(f"place Mode: {{ idle, busy }} = idle\n{text}")


def test_the_manuals_net_yields_all_six_kinds_of_sequence(tmp_path):
    (tmp_path / "doors.net").write_text(
        next(text for _, text in blocks("docs/how-to/protocols.md") if "module Lock" in text)
    )
    tests, _ = generate(System(read_net(tmp_path / "doors.net")), STEP_LIMIT)
    assert len({test.kind for test in tests}) == 6
