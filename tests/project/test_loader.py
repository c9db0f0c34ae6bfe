from random import Random

import pytest

import situate
from situate.project.settings import read_settings
from tests.projects import VACUUM, write_project
from tests.yard import CLASSES, files_in, write_yard


@pytest.mark.parametrize(
    ("toml", "words"),
    [
        ("scenarioes = []", r"situate.toml:3:1: error: model: unknown key 'scenarioes'(?s:.*)did you mean 'scenarios'"),
        ("[simulaton]", r"situate.toml:3:2: (?s:.*)did you mean 'simulation'"),
        ("[sut.a]\npyhton = 'x'", r"situate.toml:4:1: (?s:.*)did you mean 'python'"),
        ("[simulation]\nstep = 'fast'", r"situate.toml:4:1: error: simulation.step: expected a number, not a text"),
        ("[sut.a]\npython = 'a.py:A'\n[sut.b]\npython = 3", "situate.toml:6:1: error: sut.b.python: expected a text"),
        (
            "[[recording.objects]]\nid = 'a'\ntype = 'A'\n" * 2 + "values.x = { feld = 'x' }",
            r"situate.toml:9:14: error: recording.objects.values.x: unknown key 'feld'(?s:.*)did you mean 'field'",
        ),
        ("[[recording.objects]]\nid = 'a'\ntype = 'A'\n[[recording.objects]]\nid = 'b'", "toml:6:.*'type' is missing"),
        ("[recording.objects]", "in double brackets"),
        ("budget = 3", r"it belongs under \[generate\]"),
        ("[generate]\nstrategies = ['minmal']", "did you mean 'minimal'"),
        ("[simulation]\nstep = 0,1", "decimal point"),
        pytest.param("x = " + "[" * 60 + "]" * 60, "limit of 50 levels", id="deep list"),
        pytest.param("x = " + "[" * 10**5, "limit of 50 levels", id="endless list"),
        pytest.param("x = { " + "a." * 10**5 + "a = 1 }", "limit of 50 levels", id="deep key"),
        pytest.param("x = " + "9" * 5000, "too many digits", id="long number"),
        pytest.param("#" * 10**6, "limit of 1 MB", id="large file"),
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


def test_damaged_settings_are_read_or_refused_with_a_message(tmp_path):
    random, file, refused = Random(0), tmp_path / "situate.toml", 0
    samples = [path.read_text(encoding="utf-8") for path in sorted(VACUUM.parent.glob("*/situate.toml"))]
    pieces = [*"[]{}=.,#'\"\n\\ é1", "[[", "true", "nan", "= []", "= {}", "[sut]", "1979-05-27", "\r", "\0"]
    for _ in range(400):
        text = random.choice(samples)
        start = random.randrange(len(text))
        file.write_text(text[:start] + random.choice(pieces) + text[start + random.choice([0, 1, 20]) :], "utf-8")
        try:
            read_settings(file)
        except situate.InputError as error:
            assert error.diagnostics[0].place.file == str(file)
            refused += 1
    assert 100 < refused < 400


def test_a_missing_ontology_is_reported_where_it_is_named(tmp_path):
    (write_project(tmp_path, CLASSES) / "model.ttl").rename(tmp_path / "models.ttl")
    with pytest.raises(situate.InputError, match=r"situate.toml:2:1: (?s:.*)did you mean 'models.ttl'"):
        situate.open_project(tmp_path)


def test_scenario_files_that_the_default_pattern_passes_over_give_a_warning(tmp_path):
    write_project(write_yard(tmp_path) / "other", CLASSES)
    (tmp_path / "more").mkdir()
    (tmp_path / "more" / "safety.scn").write_text("")
    found = [one.place.file for one in situate.open_project(tmp_path).warnings if "not read" in one.message]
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
