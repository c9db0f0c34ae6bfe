"""A saved bag gets its run's verdicts, and only a whole one can pass."""

import pytest
from msgspec.structs import replace

import situate
from situate.project.loader import open_project
from tests.benches import project_with

WAIVED = {"allow_inconclusive": True, "allow_untested": True}
STATUSES = {
    "Plain": 0, "Faulty": 0, "Racing": 1, "Two": 0, "Errand": 0, "Excused": 0, "Crashing": 3, "Missed": 3, "Loaded": 0,
}  # fmt: skip


def verdicts(trace):
    """All but what the file and its folder add."""
    return replace(trace, path="", sha256="", names=(), label="", warnings=())


@pytest.mark.parametrize(("test", "status"), STATUSES.items())
def test_a_bag_gets_just_the_verdicts_of_its_run(campaign, test, status):
    results = campaign.judged(campaign.bag(test))
    assert verdicts(results.traces[0]) == verdicts(campaign.runs[test])
    assert results.status(**WAIVED) == status


def test_those_runs_are_of_the_kinds_that_their_names_say(campaign):
    runs = campaign.runs
    assert runs["Excused"].requirements["Slow"].excused_by == "Apart"
    assert runs["Two"].requirements["Beeps"].passed == 2
    assert runs["Errand"].duration < 5
    assert "status 7" in runs["Crashing"].error
    assert runs["Missed"].departures


def test_a_bag_that_a_tool_has_compressed_anew_or_split_is_still_whole(campaign, rewritten, tmp_path):
    bag = campaign.bag("Plain")
    assert verdicts(campaign.judged(rewritten(bag)).traces[0]) == verdicts(campaign.runs["Plain"])
    (tmp_path / "split").mkdir()
    for number, is_late in enumerate((False, True)):
        piece = rewritten(bag, edit=lambda _, time, data, late=is_late: data if (time > 0.45) == late else None)
        piece.rename(tmp_path / f"split/run_{number}.mcap")
    assert verdicts(campaign.judged(tmp_path / "split").traces[0]) == verdicts(campaign.runs["Plain"])


@pytest.mark.parametrize(
    ("is_lost", "told"),
    [
        (lambda topic, time: time > 0.75, "lacks its last message"),
        (lambda topic, time: 0.55 < time < 0.75, "messages on /clock, and the run had"),
        (lambda topic, time: topic == "/situate/contents", "lacks its last message"),
        (lambda topic, time: topic == "/scan", "it has 0 messages on /scan"),
        (lambda topic, time: topic == "/situate/trace" and time == 0.8, "messages on /situate/trace"),
    ],
)
def test_a_bag_that_lacks_messages_never_passes_and_keeps_its_violations(campaign, rewritten, is_lost, told):
    def edit(topic, time, data):
        return None if is_lost(topic, time) else data

    results = campaign.judged(rewritten(campaign.bag("Plain"), edit=edit))
    assert told in results.traces[0].error
    assert results.status(**WAIVED) == 3
    assert not any(standing.satisfied for standing in results.requirements.values())
    assert campaign.judged(rewritten(campaign.bag("Racing"), edit=edit)).status() == 1


def test_a_file_that_breaks_off_anywhere_never_passes(campaign, tmp_path):
    content, cut = campaign.bag("Plain").read_bytes(), tmp_path / "cut.mcap"
    outcomes = set()
    for length in [*range(0, len(content), len(content) // 12), len(content) - 1]:
        cut.write_bytes(content[:length])
        try:
            outcomes.add(campaign.judged(cut).status(**WAIVED))
        except situate.InputError:
            outcomes.add(2)
    assert outcomes == {2, 3}


def test_a_bag_without_the_start_of_its_trace_is_refused_also_where_a_mapping_would_read_it(
    campaign, rewritten, tmp_path
):
    mapping = '[[recording.objects]]\ntopic = "/odom"\nid = "cart"\ntype = "Cart"\n'
    mapped = project_with(
        tmp_path / "mapped", scn="property Slow for { c: Cart }: always c.speed < 9 m/s", toml=mapping
    )
    for is_kept in (lambda topic, time: topic == "/odom"), (lambda topic, time: time > 0):
        bag = rewritten(campaign.bag("Plain"), edit=lambda *said, kept=is_kept: said[2] if kept(*said[:2]) else None)
        with pytest.raises(situate.InputError, match="is of a simulated run, but has lost the start"):
            situate.evaluate_traces(open_project(mapped), bag)


def test_an_edited_or_merged_bag_does_not_pass(campaign, rewritten):
    racing = campaign.bag("Racing")
    with pytest.raises(situate.InputError, match="a message on /situate/trace has been changed"):
        campaign.judged(rewritten(racing, edit=lambda topic, time, data: data.replace(b'"speed":1.', b'"speed":0.')))
    with pytest.raises(situate.InputError, match="more than one simulated run"):
        campaign.judged(rewritten(campaign.bag("Plain"), racing))
    renamed = rewritten(campaign.bag("Plain"), edit=lambda topic, time, data: data.replace(b"base_link", b"base_lunk"))
    assert "has been changed" in campaign.judged(renamed).traces[0].error
