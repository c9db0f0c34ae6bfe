"""Which runs a campaign saves, and the bags of other kinds of project."""

import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from msgspec.structs import replace

import situate
from situate.campaign.systems import config_of
from situate.project.loader import open_project
from tests.benches import PYTHON
from tests.floor_plans import CELL, ORIGIN, in_world, two_rooms, write_site
from tests.projects import VACUUM

WRITTEN = PYTHON + 'files = []\n[generate]\nstrategies = ["written"]\n'
SLOW = "property Slow for {{ c: Cart }}: always c.speed <= {} m/s\n"
DRIVE = "test Drive for 1 s {{ cart: Cart; cart at ({:.2f} m, {:.2f} m, 0 deg) }}\n".format(*in_world(2, 2))


def test_by_default_no_bag_is_saved_of_a_system_that_does_not_speak_ros(tmp_path):
    assert config_of(open_project(write_site(tmp_path))).bags == "none"


@pytest.mark.slow
def test_a_failing_run_has_a_bag_with_the_map_for_as_long_as_it_is_the_tests_run(tmp_path):
    def run(limit, speed):
        body = f"return {{'command': {{'speed': {speed}}}}}"
        write_site(tmp_path, SLOW.format(limit) + DRIVE, WRITTEN + '[simulation]\nbags = "failing"', two_rooms(), body)
        results = situate.run_project(tmp_path, out=tmp_path / "out", jobs=1, shrink=False)
        return results.status(), list(tmp_path.glob("out/runs/*/*/*/run.mcap"))

    assert run(limit=0.6, speed=0.5) == (0, [])
    status, (bag,) = run(limit=0.4, speed=0.5)  # the run is reused, and fails now
    assert status == situate.evaluate_traces(tmp_path, bag).status() == 1
    with bag.open("rb") as file:
        ((*_, grid),) = make_reader(file, decoder_factories=[DecoderFactory()]).iter_decoded_messages(["/map"])
    assert (grid.info.width, grid.info.resolution, grid.info.origin.position.x) == pytest.approx((120, CELL, ORIGIN[0]))
    assert [grid.data[row * 120 + column] for row, column in ((40, 80), (40, 40), (72, 15))] == [100, 0, -1]
    assert run(limit=0.4, speed=0.3) == (0, [])


@pytest.mark.slow
@pytest.mark.long
@pytest.mark.parametrize(
    ("example", "options"),
    [
        ("vacuum", {"sut": "distracted", "strategies": ["combine"], "budget": 8}),
        ("depot", {"budget": 8}),
        ("junctions", {"strategies": ["written"]}),
        ("planner", {"strategies": ["written"]}),
        ("fleet", {"sut": "forgetful"}),
    ],
)
def test_the_bags_of_the_examples_get_their_runs_verdicts(tmp_path, example, options):
    project = open_project(VACUUM.parent / example)
    runs = situate.run_project(project, out=tmp_path, jobs=1, shrink=False, **options).traces
    bags = situate.save_bags(project, out=tmp_path, all_runs=True).bags
    assert [bag.problem for bag in bags] == [""] * len(runs)
    for run, judged in zip(runs, situate.evaluate_traces(project, [bag.path for bag in bags]).traces, strict=True):
        of_the_file = {key: getattr(run, key) for key in ("path", "sha256", "names", "label", "warnings")}
        assert replace(judged, **of_the_file) == run
