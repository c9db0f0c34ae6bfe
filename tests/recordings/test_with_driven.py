import io
import json
import sys
from pathlib import Path

import pytest

from situate.base.diagnostic import InputError
from situate.campaign.judging import judge_traces
from situate.recordings import with_driven
from tests.recordings.samples import _project, judged

STOPS = "subject Robot\nscenario P { trigger { Env -> SUT: seen(_) }; assert within 1 s { SUT -> Env: stop() } }\n"
DRIVES = "base { robot: Robot }\ntest T { other: Robot; drive other }"


def table(folder, receiver, sender):
    """The second robot comes late."""
    rows = ["t,id,type,message,who,from,to", "0,r,Robot,,,,", "0,h,Human,,,,", "1,q,Robot,,,,"]
    rows += [f"2,,,seen,h,,{receiver}", f"2.5,,,stop,,{sender},", "9,r,,,,,", "9,q,,,,,", "9,h,,,,,"]
    (folder / "run.csv").write_text("\n".join(rows) + "\n")
    return folder / "run.csv"


@pytest.mark.parametrize(
    ("receiver", "sender", "alone", "with_drive"),
    [
        ("q", "q", "satisfied", "satisfied"),
        ("q", "r", "violated", "violated"),
        ("q", "", "inconclusive", "inconclusive"),
        ("", "r", "satisfied", "violated"),
        ("", "", "satisfied", "inconclusive"),
    ],
)
def test_the_driven_robots_follow_from_the_messages_and_the_project(tmp_path, receiver, sender, alone, with_drive):
    path = table(tmp_path, receiver, sender)
    verdict, warnings = judged(path, "", STOPS)
    assert (verdict, judged(path, "", STOPS + DRIVES)[0]) == (alone, with_drive)
    assert ("only one counts as driven" in warnings) == (alone == "satisfied")


def test_the_settings_go_before_that(tmp_path):
    path = table(tmp_path, "", "r")
    assert judged(path, '[recording]\ndriven = ["r", "q"]', STOPS) == ("violated", "")
    assert judged(path, '[recording]\ndriven = ["r"]', STOPS + DRIVES) == ("satisfied", "")


def piped(monkeypatch, *more):
    records = [{"t": 0, "kind": "appear", "id": id, "type": "Robot"} for id in "rq"]
    records += [
        {"t": 1, "kind": "message", "name": "seen", "args": {"who": "h"}, "to": "q"},
        {"t": 3, "kind": "message", "name": "seen", "args": {"who": "h"}, "to": "q"},
        {"t": 3.5, "kind": "message", "name": "stop", "from": "r"},
        *more,
        {"t": 9, "kind": "end"},
    ]
    text = "".join(json.dumps(record) + "\n" for record in records)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(text.encode()))))
    told = []
    (result,) = judge_traces(_project("", STOPS), [Path("-")], on_failure=lambda *failure: told.append(failure[2]))
    return result.requirements["P"], told


def test_a_pipe_is_judged_for_each_robot_too_and_tells_each_failure_once(monkeypatch):
    one, told = piped(monkeypatch)
    assert (one.passed, one.failed, [failure.triggered for failure in told]) == (0, 2, [1, 3])
    with pytest.raises(InputError, match=r"<stdin>:6.*has not appeared"):
        piped(monkeypatch, {"t": 4, "kind": "disappear", "id": "nobody"})


def test_a_robot_that_shows_too_late_in_a_pipe_is_an_error(monkeypatch):
    monkeypatch.setattr(with_driven, "KEPT_LIMIT", 3)
    with pytest.raises(InputError, match="a further driven robot"):
        piped(monkeypatch)
