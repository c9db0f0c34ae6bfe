"""`falsify` and `explain` with ranges, behaviours, missions, further robots, assumptions and `expect`."""

import csv

import pytest

import situate
from situate.report.search_wording import explanation_sentences
from situate.search.range_columns import range_columns
from tests.projects import specification, write_project

CLASSES = """
:Cart a owl:Class .
:charge a owl:DatatypeProperty , owl:FunctionalProperty ; rdfs:domain :Cart ; rdfs:range xsd:double .
"""
MODEL = """
subject Cart
shape Cart: disc(0.3 m)
message order(load: kg)
message release()
action accept()
base for 1 s { cart: Cart; cart at (0 m, 0 m, 0 deg); cart.charge == 50 }
"""
ANSWERS = "property Answers{}: always (occurs order(_) implies eventually [0 s, 0.3 s] occurs accept())\n"
CART = """
class Cart:
    '''It is deaf to a load of 61 to 66 kg, as a further robot or as any.'''

    def __init__(self, only_other=0):
        self.only_other = only_other

    def step(self, observation):
        is_sound = self.only_other and observation["id"] == "cart"
        loads = [message["args"]["load"] for message in observation["messages"] if message["name"] == "order"]
        return {"actions": [{"name": "accept"} for load in loads if is_sound or not 61 < load < 66]}
"""
ORDER = "at 0.2 s: send order(0 kg .. 100 kg)"


def falsify(folder, model, assuming="", parameters="", **options):
    settings = f'[generate]\nstrategies = []\n[sut.default]\npython = "cart.py:Cart"\nparameters = {{ {parameters} }}\n'
    write_project(folder, CLASSES, MODEL + ANSWERS.format(assuming) + model, settings)
    (folder / "cart.py").write_text(CART)
    return situate.falsify_tests(folder, **{"out": folder / "out", "budget": 80, "failures": 1, "jobs": 1} | options)


def failing_values(folder, title):
    with (folder / "out/search/falsify/runs.csv").open(encoding="utf-8") as file:
        return [float(row[title]) for row in csv.DictReader(file) if row["violated.Answers"] == "1"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "owner"),
    [
        (f"test Load {{ {ORDER} }}", "`at 0.2 s"),
        ("behaviour Clerk { after 0.6 s: send order(0 kg .. 100 kg) }\ntest Load {}", "Clerk's `at 0.6 s"),
    ],
)
def test_a_failure_in_a_narrow_part_of_a_range_is_found_and_explained_in_its_words(tmp_path, model, owner):
    result = falsify(tmp_path, model, failures=2)
    title = f"the 0 kg .. 100 kg in {owner}: send order(0 kg .. 100 kg)`"
    assert result.status() == 1 and list(result.failures[0].violated) == ["Answers"]
    assert all(61 < load < 66 for load in failing_values(tmp_path, title)) and failing_values(tmp_path, title)
    explanation = situate.explain_outcome(tmp_path / "out/search/falsify", outcome="Answers")
    assert next(explanation_sentences(explanation)).startswith(f"Where {title} is in a narrow band (6")


@pytest.mark.slow
def test_the_failure_of_a_further_robot_on_a_mission_is_found(tmp_path):
    model = """
    mission Haul for 2 s { at 0.2 s: send order(55 kg .. 70 kg); done when occurs accept() }
    test Both { Haul; other: Cart; other at (3 m, 0 m, 0 deg); other.charge == 50; drive other on Haul }
    """
    (failure,) = falsify(tmp_path, model, parameters="only_other = 1").failures
    situate.write_report(tmp_path, out=tmp_path / "out/search/falsify")
    assert list(failure.violated) == ["Answers"]
    assert '"robot":"other"' in (tmp_path / "out/search/falsify/results.json").read_text().replace(" ", "")


def test_a_failure_that_a_broken_assumption_excuses_is_not_reported_and_meets_no_expectation(tmp_path):
    model = """
    assume Quiet: always not occurs release()
    test Rude expect Answers { at 0.1 s: send release(); at 0.2 s: send order(62 kg .. 65 kg) }
    """
    result = falsify(tmp_path, model, assuming=" assuming Quiet", budget=3)
    assert not result.failures and result.unmet == {"Rude": ("Answers",)} and result.status(allow_untested=True) == 3


def test_a_search_does_not_pass_if_another_test_triggered_what_one_expects(tmp_path):
    result = falsify(tmp_path, "test Light expect Answers { at 0.2 s: send order(1 kg) }\ntest Idle expect Answers {}")
    assert (result.untested, result.unmet, result.status()) == ((), {"Idle": ("Answers",)}, 3)


def test_each_range_has_a_column_of_its_own_in_the_unit_that_was_written():
    row = "at 1 s .. 2 s: drop 10 % .. 30 % of order for 1 s .. 2 s\nwhen cart.speed > 1 km/h .. 5 km/h: send release()"
    model = specification(CLASSES, f"{MODEL}test T {{\n{row}\n}}")
    columns = range_columns(model, model.tests["T"].events)
    middles = {name: column.value(0.5) for name, column in columns.items()}
    assert middles == {"events.0.at": 1.5, "events.0.share": 20, "events.0.duration": 1.5, "events.1.range1": 3}
    assert len({column.title for column in columns.values()}) == 4
