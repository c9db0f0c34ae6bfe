"""Plays a few lines of a written test in MuJoCo, and keeps what each controller was shown."""

import json
from types import SimpleNamespace

from msgspec.structs import replace

from tests.benches import PYTHON, SCN, TURTLE, rows, scene_of, thing
from tests.projects import specification

WORDS = "action pass_by()\naction arrived()\n"
LOGGING = "with open(os.path.join(os.path.dirname(__file__), 'seen.jsonl'), 'a') as log:\n" + (
    "    log.write(__import__('json').dumps(observation) + '\\n')\n"
)


def scene_for(lines, scn="", until=1.0, seed=1):
    """A hall with `cart`, and with `other` if the lines name it."""
    has_other = "other" in lines
    text = f"base {{ cart: Cart }}\n{scn}\ntest T {{ {'other: Cart' if has_other else ''}\n{lines}\n}}"
    test = specification(TURTLE, SCN + WORDS + text).tests["T"]
    others = [thing("Cart", 0, 2, id="other")] if has_other else []
    roles = {"drivers": test.drivers, "assignments": test.assignments, "expect": test.expect}
    return replace(scene_of(*others, until=until, events=test.events, **roles), run_seed=seed)


def played(play, folder, lines, body="return {}", scn="", toml=PYTHON, **more):
    (folder / "seen.jsonl").write_text("")
    trace, summary = play(
        scene_for(lines, scn, **more), LOGGING + body, f"{WORDS}base {{ cart: Cart }}\n{scn}", toml=toml
    )
    observations = [json.loads(line) for line in (folder / "seen.jsonl").read_text().splitlines()]
    seen = {id: [one for one in observations if one["id"] == id] for id in ("cart", "other")}
    return SimpleNamespace(trace=trace, summary=summary, cart=seen["cart"], other=seen["other"])


def arrivals(observations):
    """The time and name of each message."""
    return [(one["t"], message["name"]) for one in observations for message in one["messages"]]


def changes(trace, attribute, id="cart"):
    return [
        (row["t"], row["values"][attribute])
        for row in rows(trace, "change", id=id)
        if attribute in row.get("values", {})
    ]
