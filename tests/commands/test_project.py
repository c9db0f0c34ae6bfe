import pytest

import situate
from tests.projects import write_project
from tests.yard import CLASSES, files_in, write_yard


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ("scenarioes = []", r"situate.toml:3:1: error: model: unknown key 'scenarioes'(?s:.*)did you mean 'scenarios'"),
        ("[simulaton]", r"situate.toml:3:2: (?s:.*)did you mean 'simulation'"),
        ("[sut.a]\npyhton = 'x'", r"situate.toml:4:1: (?s:.*)did you mean 'python'"),
        ("[simulation]\nstep = 'fast'", r"situate.toml:4:1: error: simulation.step: Expected `float`"),
        ("[simulation", r"situate.toml:3: error"),
        ("x = y\n", r"situate.toml:3:5: error"),
        ("scenarios = ['missing/*.scn']", r"situate.toml:3:1: error: model.scenarios: no file matches 'missing/"),
        ("scenarios = ['modl.scn']", "did you mean 'model.scn'"),
        ('scenarios = ["sub\\a.scn"]', "write a path with '/'"),
        ("scenarios =\xa0[]", "non-breaking space"),
    ],
)
def test_a_fault_in_the_settings_has_its_place(tmp_path, toml, words):
    with pytest.raises(situate.InputError, match=words):
        situate.open_project(write_project(tmp_path, CLASSES, toml=toml))


def test_a_missing_ontology_is_reported_where_it_is_named(tmp_path):
    (write_project(tmp_path, CLASSES) / "model.ttl").rename(tmp_path / "models.ttl")
    with pytest.raises(situate.InputError, match=r"situate.toml:2:1: (?s:.*)did you mean 'models.ttl'"):
        situate.open_project(tmp_path)


def test_check_warns_of_scenario_files_that_the_default_pattern_passes_over(tmp_path):
    write_project(write_yard(tmp_path) / "other", CLASSES)
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "safety.scn").write_text("")
    found = [one.place.file for one in situate.check_project(tmp_path).warnings if "not read" in one.message]
    assert found == [str(tmp_path / "more" / "safety.scn")]


def test_a_folder_with_brackets_and_spaces_in_its_name_works(tmp_path):
    assert situate.check_project(write_yard(tmp_path / "my [1] Küche")).counts["requirements"] == 1


def test_check_reports_a_contradiction(tmp_path):
    with pytest.raises(situate.InputError, match="TwoCarts"):
        situate.check_project(write_yard(tmp_path, "hard constraint TwoCarts: count { c: Cart } >= 2"))


def test_check_warns_of_a_requirement_that_cannot_trigger(tmp_path):
    twins = "scenario Twins { initial { a: Cart; b: Cart }; assert within 1 s { final { a.speed > 0 } } }"
    assert any("Twins" in str(one) for one in situate.check_project(write_yard(tmp_path, twins)).warnings)


def test_init_copies_an_example_and_overwrites_nothing(tmp_path):
    started = situate.init_project(tmp_path, example="vacuum")
    assert set(started.files) == files_in(tmp_path).keys()
    assert situate.open_project(tmp_path).specification.requirements
    (tmp_path / "situate.toml").unlink()
    (tmp_path / "world.scn").write_text("mine")
    before = files_in(tmp_path)
    with pytest.raises(situate.InputError, match="in the way"):
        situate.init_project(tmp_path, example="vacuum")
    assert files_in(tmp_path) == before
    with pytest.raises(situate.InputError, match="did you mean 'vacuum'"):
        situate.init_project(tmp_path / "other", example="vaccum")


@pytest.mark.parametrize("stage", [situate.generate_tests, situate.simulate_tests])
def test_the_stages_for_scenes_refuse_a_project_with_a_net(tmp_path, stage):
    situate.init_project(tmp_path, example="fleet")
    with pytest.raises(situate.InputError, match="situate protocol"):
        stage(tmp_path, out=tmp_path / "out")
