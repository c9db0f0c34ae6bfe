"""The world's own Python class: what it sees, what it may return, and how it fails."""

import json
import sys
import textwrap

import pytest

from situate.simulate.adapter import SimulationError
from situate.simulate.world import hook
from tests.manual import blocks
from tests.simulate.building import played, put, requests_at

THINGS = (
    put("cart", "Cart", -3),
    put("gate", "Door", open=False, uses=0),
    put("ann", "Guest", 2),
    put("crate", "Crate", 2, 1),
)


@pytest.fixture
def run(play, tmp_path):
    def run(step, lines="", name="lift.py:Lift", until=1.0, **more):
        source = "import json, random\nclass Lift:\n    def step(self, state):\n"
        (tmp_path / "lift.py").write_text(source + textwrap.indent(textwrap.dedent(step), " " * 8))
        return played(tmp_path, lines, *THINGS, toml=f'[simulation]\nworld = "{name}"', until=until, **more)

    yield run
    for name in "lift", "lift_sut":
        sys.modules.pop(name, None)


def test_it_sees_the_state_and_the_actions_that_have_arrived(run, tmp_path):
    step = f"with open({str(tmp_path / 'seen')!r}, 'a') as log: print(json.dumps(state), file=log)"
    run(step, "at 0 s: link ann holds crate\n at 0.3 s: drop request", body=requests_at(0.1, 0.5))
    states = [json.loads(line) for line in (tmp_path / "seen").read_text().splitlines()]
    assert [(one["t"], one["actions"]) for one in states if one["actions"]] == [
        (0.2, [{"name": "request", "args": {"door": "gate"}, "from": "cart", "to": None}])
    ]
    gate = states[0]["objects"]["gate"]
    assert (gate["type"], gate["values"]["open"], gate["values"]["x"]) == ("Door", False, 0)
    assert states[0]["links"] == [{"from": "ann", "relation": "holds", "to": "crate"}]


def test_its_events_are_played_and_a_repeated_move_goes_on(run):
    step = """
        events = [{'kind': 'move', 'id': 'ann', 'to': [3, 0], 'speed': 2}]
        if state['t'] == 0:
            events.append({'kind': 'attach', 'id': 'crate', 'to': 'ann'})
        for action in state['actions']:
            events.append({'kind': 'change', 'id': action['args']['door'], 'values': {'open': True, 'uses': 1}})
            events.append({'kind': 'send', 'name': 'chime', 'args': {'door': 'gate', 'uses': 1}})
        return events
    """
    one = run(step, body=requests_at(0.2))
    assert one.changes("gate", "open") == [(0.3, True)]
    assert (one.track("ann")[0.5], one.end("crate")) == ((3, 0), (3, 1))
    assert [(record.t, record.receiver) for record in one.records if getattr(record, "name", "") == "chime"] == [
        (0.3, "cart")
    ]


def test_to_alter_the_state_that_it_was_shown_changes_nothing(run):
    step = "assert not state['objects']['gate']['values']['open']\nstate['objects']['gate']['values']['open'] = True"
    assert not run(step).changes("gate", "open")


def test_its_change_waits_for_room(run):
    step = (
        "return [{'kind': 'change', 'id': 'gate', 'values': {'open': state['t'] == 0}}] if state['t'] in (0, 2) else []"
    )
    one = run(step, "at 0.1 s: move ann to (0 m, 0 m)\n at 3 s: move ann to (1 m, 0 m)", until=4.5)
    assert one.changes("gate", "open") == [(0, True), (3.3, False)]


def test_its_chance_is_repeatable_and_apart_from_the_controllers(run):
    step = "return [{'kind': 'change', 'id': 'gate', 'values': {'uses': random.randrange(10**6)}}]"
    first, second = run(step), run(step, body="random.random()\nreturn {}")
    assert first.changes("gate", "uses") == second.changes("gate", "uses") and len(first.changes("gate", "uses")) > 9


@pytest.mark.parametrize(
    ("step", "words"),
    [
        ("1 / 0", "raised ZeroDivisionError: division by zero (lift.py:4)"),
        ("raise SystemExit(0)", "raised SystemExit: 0"),
        ("return (", "could not be started: SyntaxError"),
        ("while True: pass", "gave no answer within 0.05 s; it was at lift.py:4"),
        ("return [object()]", "returned what is not JSON"),
        ("return {'kind': 'halt', 'id': 'ann'}", "which is no list of events"),
        ("return [{'kind': 'chang', 'id': 'gate'}]", "did you mean 'change'?"),
        ("return [{'kind': 'halt', 'id': 'an'}]", "named 'an', which is no object of this test; did you mean 'ann'?"),
        ("return [{'kind': 'change', 'id': 'gate', 'values': {'opn': True}}]", "did you mean 'open'?"),
        ("return [{'kind': 'change', 'id': 'gate', 'values': {'open': 1}}]", "which is not of the type boolean"),
        ("return [{'kind': 'change', 'id': 'gate', 'values': {'uses': -1}}]", "which is not at least 0"),
        ("return [{'kind': 'change', 'id': 'ann', 'values': {'x': float('nan')}}]", "NaN and infinity are no values"),
        ("return [{'kind': 'change', 'id': 'cart', 'values': {'lit': True}}]", "cart.lit, which is an output"),
        ("return [{'kind': 'change', 'id': 'cart', 'values': {'x': 0}}]", "would move cart, which is a driven robot"),
        ("return [{'kind': 'send', 'name': 'request', 'args': {'door': 'gate'}}]", "which is no message"),
        ("return [{'kind': 'send', 'name': 'chime', 'args': {'door': 'ann', 'uses': 1}}]", "for one of class Door"),
        ("return [{'kind': 'link', 'from': 'crate', 'relation': 'holds', 'to': 'ann'}]", "for one of class Guest"),
        ("return [{'kind': 'move', 'id': 'ann'}]", "moved ann to no place"),
    ],
)
def test_whatever_goes_wrong_fails_the_run_in_clear_words(run, monkeypatch, step, words):
    if "while" in step:
        monkeypatch.setattr(hook, "STEP_LIMIT", 0.05)
    with pytest.raises(SimulationError, match=r"^at 0 s the world lift\.py:Lift ") as caught:
        run(step)
    assert words in str(caught.value)


def test_a_misspelt_class_gets_a_hint(run):
    with pytest.raises(SimulationError, match=r"lift\.py has no class 'Lyft'; did you mean 'Lift'\?"):
        run("pass", name="lift.py:Lyft")


@pytest.mark.usefixtures("run")
def test_the_airlock_of_the_manual_opens_one_door_at_a_time(tmp_path):
    (source,) = (text for language, text in blocks("docs/explanation/behaviours.md") if language == "python")
    (tmp_path / "lift.py").write_text(source.replace("requestDoor", "request"))
    body = "return {'actions': [{'name': 'request', 'args': {'door': id}} for id in ('gate', 'back') if t == 0]}"
    things = *THINGS, put("back", "Door", 4, open=False)
    one = played(tmp_path, "", *things, toml='[simulation]\nworld = "lift.py:Building"', body=body, until=7)
    assert one.changes("gate", "open") == [(0.1, True), (3.1, False)]
    assert one.changes("back", "open") == [(3.2, True), (6.2, False)]
