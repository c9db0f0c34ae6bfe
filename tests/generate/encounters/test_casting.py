from random import Random

from msgspec.structs import replace

from situate.generate.encounters.casting import Casting
from situate.generate.encounters.forecast import Forecaster
from situate.generate.encounters.parties import Party
from situate.generate.encounters.staging import Staging
from situate.generate.encounters.timing import Stage
from situate.oracle.judge import judge
from tests.generate.encounters.crossing import (
    SCN,
    TIMES,
    TURTLE,
    body,
    crossing,
    ego,
    records_of,
    scene_of,
    track_of,
    van,
)
from tests.projects import specification

STATED = crossing()
ALONE = Stage(scene_of(ego()), {"ego": track_of(ego())})
VAN = Party(van(), track_of(van()))


def cast(aims, parties=(VAN,), stated=STATED):
    return Casting(Staging(stated), Forecaster(stated), Random(0)).cast(aims, [ALONE], parties)


def violates(scene, *ids, own=None):
    """With these parties alone, and the subject on that track."""
    kept = scene_of(*(one for one in scene.objects if one.id in ("ego", *ids)))
    result = judge(STATED, records_of(kept, own and {"ego": own.way}), witnesses=False)
    return result.requirements["Clear"].verdict == "violated"


def test_a_second_party_is_the_only_reason_to_wait_once_the_subject_has_given_way_to_the_first():
    first, last = cast(["at once", "too late to go first"])
    second = last.stage.scene
    waited = first.timed.giving_way().expected
    assert waited.at(50.0, TIMES) > first.timed.arrival
    assert not violates(second, "van1", own=waited)
    assert violates(second, "van2", own=waited) and not violates(second, "van2")


def test_a_party_that_leaves_room_does_not_hold_the_subject_up_and_its_follower_is_in_the_way():
    first, follower = cast(["room to go behind", "just behind another"])
    assert first.timed.giving_way().held_up is None
    assert 1.2 <= follower.timed.arrival - first.timed.arrival <= 1.6
    assert violates(follower.stage.scene, "van2") and not violates(follower.stage.scene, "van1")


def test_a_pattern_ends_where_the_model_allows_no_further_party():
    assert len(cast(["at once", "too late to go first", "too late to go first"])) == 2


def test_no_party_that_crosses_is_taken_for_one_that_is_not_in_the_way_or_for_a_leader():
    assert cast(["not in its way"]) == cast(["ahead of it"]) == []


def test_the_leader_that_slows_most_starts_a_second_and_a_little_ahead():
    anywhere = "\n".join(line for line in SCN.splitlines() if "v.start" not in line)
    ahead = body("van1", "Van", 60.0, 0.0, speed=10.0, start="near")
    stopping = 10 * TIMES.clip(0, 1) + 2 * (TIMES - 1).clip(0)
    parties = [Party(ahead, track_of(ahead)), Party(replace(ahead, id="slowing"), track_of(ahead, stopping))]
    (leader,) = cast(["ahead and slowing"], parties, specification(TURTLE, anywhere))
    assert leader.party.placed.id == "slowing"
    assert leader.stage.scene.objects[-1].x - 4 == 13
    assert leader.stage.expected.way[-1] < ALONE.own.way[-1]
