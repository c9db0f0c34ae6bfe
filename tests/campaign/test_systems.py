"""What is found before anything runs, and what the runs of several systems are tied to."""

import pytest

import situate
from situate.base.diagnostic import InputError
from situate.campaign.fingerprint import Fingerprint
from situate.campaign.scenes import ScenePipeline
from situate.campaign.sources import lists_its_files
from situate.campaign.systems import config_of
from situate.project.loader import open_project
from tests.benches import PYTHON, controller, project_with, rows

OLD = PYTHON + 'files = []\n[sut.v1]\npython = "old/controller.py:Controller"\n'
MEET = "base { cart: Cart }\ntest Meet { other: Cart; drive other by v1 }"


def with_old_system(folder, scn=MEET, toml=OLD):
    (folder / "old").mkdir(exist_ok=True)
    (folder / "old/controller.py").write_text(controller())
    return project_with(folder, scn=scn, toml=toml)


@pytest.mark.parametrize(
    ("scn", "complaint"),
    [
        (MEET.replace("v1", "v2"), r"model.scn:14:\d+: error: other is to be driven by \[sut.v2\]"),
        ("test T { at 1 s: drop sensor lidr }", r"model.scn:13:\d+: error: .*sensor 'lidr'"),
        ("tolerate { freeze command sped }", r"model.scn:13:\d+: error: .*command 'sped'"),
        ("test T { at 1 s: disturb command turn by 1 m }", "'turn' is in rad/s, and cannot be disturbed by m"),
    ],
)
def test_an_unknown_system_sensor_or_command_is_an_error_with_its_place(tmp_path, scn, complaint):
    with pytest.raises(InputError, match=complaint):
        ScenePipeline(with_old_system(tmp_path, scn)).setup(None)


def test_a_further_system_is_checked_like_the_first(tmp_path):
    project = with_old_system(tmp_path)
    (tmp_path / "old/controller.py").write_text("def (")
    with pytest.raises(InputError, match=r"old/controller\.py:1"):
        ScenePipeline(project).setup(None)


class _Trial:
    def inputs(self, config):
        return b""


def key_of(folder):
    return Fingerprint(config_of(open_project(folder))).inputs(_Trial())


@pytest.mark.parametrize(("scn", "counts"), [(MEET, True), ("", False)])
def test_another_system_counts_for_a_run_only_if_a_test_names_it(tmp_path, scn, counts):
    project, before = with_old_system(tmp_path, scn), key_of(tmp_path)
    (tmp_path / "old/controller.py").write_text(controller("return {'command': {}}"))
    assert (key_of(tmp_path) != before) == counts
    assert lists_its_files(config_of(project)) != counts


def test_the_map_and_the_hook_count_for_a_run_but_not_where_they_are_named(tmp_path):
    (tmp_path / "hooks").mkdir()
    (tmp_path / "hooks/house.py").write_text("class House: pass")
    (tmp_path / "floor.yaml").write_text(
        "image: floor.pgm\nresolution: 1\norigin: [0, 0, 0]\nnegate: 0\noccupied_thresh: 0.65\nfree_thresh: 0.2"
    )
    (tmp_path / "floor.pgm").write_bytes(b"P5 2 1 255 \xff\xff")
    scn = 'site "floor.yaml"\nbehaviour Drain for { c: Cart } { after 1 s: change c.charge to 1 % }'
    toml = PYTHON + '[simulation]\nworld = "hooks/house.py:House"'
    project_with(tmp_path, scn=scn, toml=toml)
    keys = [key_of(tmp_path)]
    project_with(tmp_path, scn=f"\n\n{scn}", toml=toml)
    assert key_of(tmp_path) == keys[0]
    for name, content in ("floor.pgm", b"P5 2 1 255 \xff\x00"), ("hooks/house.py", b"class House: ..."):
        (tmp_path / name).write_bytes(content)
        keys.append(key_of(tmp_path))
    assert len(set(keys)) == 3


TWO_MISSIONS = """
action arrived()
base { hall: Hall; cart: Cart; hall at (0 m, 0 m, 0 deg); cart at (0 m, 0 m, 0 deg) }
mission Fetch for 9 s { at 0.1 s: send go()\n done when occurs arrived() }
scenario Arrives { trigger { P -> SUT: go() }\n assert within 2 s { SUT -> P: arrived() } }
scenario Signals { trigger { SUT -> P: arrived() }\n assert within 1 s { SUT -> P: beep() } }
test Meet expect Signals { Fetch; other: Cart; other at (0 m, 2 m, 0 deg); drive other by v1 on Fetch }
"""


@pytest.mark.slow
def test_an_arrival_that_ends_the_test_is_judged_and_the_test_can_be_kept(tmp_path):
    """The old system arrives last, and never signals."""
    project = with_old_system(tmp_path, TWO_MISSIONS, OLD + 'files = []\n[generate]\nstrategies = ["written"]')
    arrives = "return {'actions': [{'name': name} for name in %s if t == %s]}"
    (tmp_path / "controller.py").write_text(controller(arrives % (["arrived", "beep"], 0.5)))
    (tmp_path / "old/controller.py").write_text(controller(arrives % (["arrived"], 0.8)))
    out = tmp_path / "out"
    situate.generate_tests(project, out=out)
    situate.concretise_tests(project, out=out)
    (run,) = situate.simulate_tests(project, out=out, jobs=1).runs
    wanted = {"until": 0.8, "driven": ["cart", "other"], "missions": ["Fetch", "Fetch"], "expect": ["Signals"]}
    assert wanted.items() <= rows((out / run.path).read_bytes())[0].items()
    verdicts = {name: one.verdict for name, one in situate.write_report(project, out=out).requirements.items()}
    assert verdicts == {"Arrives": "satisfied", "Signals": "violated"}
    assert situate.simulate_tests(project, out=out, jobs=1).runs[0].reused

    situate.keep_test(project, "Meet", out=out)
    ((kept, _),) = open_project(tmp_path).kept.values()
    assert kept.test.drivers == kept.scene.drivers != () and kept.test.assignments == kept.scene.assignments != ()
