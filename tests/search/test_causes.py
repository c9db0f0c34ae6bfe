"""A shrunk failure's cause names what matters and no more, so that it groups the failures of one fault."""

import pytest

import situate
from situate.campaign.executor import Executor
from situate.campaign.failures import KEPT_OF_A_KIND, FailureCounter
from situate.model.verdict import TraceResult
from situate.report.search_wording import shrinkage_lines, shrinkage_summary
from situate.search.shrinking.causes import Cause
from situate.search.shrinking.reducing import remove_chunks
from tests.projects import write_project
from tests.yard import files_in

ONTOLOGY = """
:Cart a owl:Class . :Worker a owl:Class ; owl:disjointUnionOf ( :Fitter :Welder ) .
:Fitter a owl:Class ; rdfs:subClassOf :Worker . :Welder a owl:Class ; rdfs:subClassOf :Worker .
:charge a owl:DatatypeProperty ; rdfs:domain :Cart ; rdfs:range xsd:nonNegativeInteger .
:lit a owl:DatatypeProperty ; rdfs:domain :Cart ; rdfs:range xsd:boolean .
"""
MODEL = """
subject Cart; shape Cart: disc(0.2 m); shape Worker: disc(0.2 m)
message ping(); message seen(); message sparks(); message weak(); message east(); message boom()
action pong()
perceive seen() when { w: Worker }
perceive sparks() when { w: Welder }
perceive weak() when { c: Cart; c.charge < 20 }
perceive east() when { c: Cart; c.x > 1 m }
base { cart: Cart }
property Answers: always (occurs ping() implies eventually [0 s, 0.5 s] occurs pong())
"""
CART = """
class Cart:
    def __init__(self):
        self.last = {}

    def step(self, observation):
        t, actions = observation["t"], []
        since = lambda name: t - self.last.get(name, -99)
        for message in observation["messages"]:
            if message["name"] == "boom" and (%(crashes)s):
                raise KeyError(t)
            if message["name"] == "ping" and not (%(misses)s):
                actions.append({"name": "pong"})
            self.last[message["name"]] = t
        return {"actions": actions}
"""
STANDING = "cart at (0 m, 0 m, 0 deg); cart.charge == 50"


def write_cart(folder, tests, misses="False", crashes="False"):
    settings = '[generate]\nstrategies = ["written"]\n[sut.default]\npython = "cart.py:Cart"\n'
    write_project(folder, ONTOLOGY, MODEL + tests, settings)
    (folder / "cart.py").write_text(CART % {"misses": misses, "crashes": crashes})
    return folder


def shrunk(folder, tests, jobs=1, **faults):
    return situate.shrink_failures(write_cart(folder, tests, **faults), out=folder / "out", jobs=jobs)


def status_with(folder, tests, **faults):
    """Of these tests alone."""
    write_cart(folder, tests, **faults)
    results = situate.run_project(folder, out=folder / "again", shrink=False, jobs=1)
    return results.status(allow_untested=True)


TWO_IN_ONE = f"""test Both for 3 s {{ {STANDING}; w: Welder; w at (0 m, 2 m)
  at 0.5 s: appear w; at 0.7 s: send ping(); at 2 s: send ping(); at 2.2 s: send ping() }}
"""
TWO_FAULTS = "0 < since('seen') < 0.35 or 0 < since('ping') < 0.35"


@pytest.mark.slow
def test_two_faults_in_one_test_get_a_cause_each_which_a_test_with_another_worker_shares(tmp_path):
    other = f"test Other for 1 s {{ {STANDING}; w: Fitter; w at (0 m, 2 m); at 0.1 s: send ping() }}"
    result = shrunk(tmp_path, TWO_IN_ONE + other, misses=TWO_FAULTS)
    assert sorted(case.cause for case in result.cases) == ["ping, then ping", "ping; Worker present"]
    assert list(shrinkage_lines(result, tmp_path))[-1].startswith("Shrunk 1 of 1 kind of failure")
    assert "cause of Answers: ping, then ping" in shrinkage_summary(result, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("test", "misses", "cause"),
    [
        ("cart at (0 m, 0 m); cart.charge == 12", "since('weak') < 9", "ping; Cart.charge is low"),
        pytest.param(
            "cart at (3 m, 0 m); cart.charge == 50",
            "since('east') < 9",
            "ping; where Cart starts",
            marks=pytest.mark.long,
        ),
        pytest.param(
            f"{STANDING}; w: Welder; w at (0 m, 2 m)",
            "since('sparks') < 9",
            "ping; Welder present",
            marks=pytest.mark.long,
        ),
        pytest.param(f"{STANDING}; at 14 s: send ping()", "t > 12", "a long wait, then ping", marks=pytest.mark.long),
    ],
)
def test_a_cause_names_the_value_place_class_or_wait_that_matters(tmp_path, test, misses, cause):
    result = shrunk(tmp_path, f"test T for 15 s {{ {test}; at 1 s: send ping() }}", misses=misses)
    assert [case.cause for case in result.cases] == [cause]


@pytest.mark.slow
@pytest.mark.long
def test_a_detail_with_which_a_failure_has_gone_just_once_is_not_blamed(tmp_path):
    once = "since('weak') > 9 and not os.path.exists('lucky') and not os.mkdir('lucky')"
    misses = f"t > 0.45 and not ({once})".replace("os.", "__import__('os').")
    result = shrunk(
        tmp_path, "test T for 1 s { cart at (0 m, 0 m); cart.charge == 0; at 0.5 s: send ping() }", misses=misses
    )
    assert [case.cause for case in result.cases] == ["ping; only in some runs"]


@pytest.mark.slow
def test_a_crash_is_shrunk_to_a_test_that_crashes_until_the_fault_is_mended(tmp_path):
    events = "at 1 s: send boom(); at 2 s: send ping(); at 3 s: send east(); at 4 s: send boom()"
    crashes = "since('ping') < 9"
    result = shrunk(tmp_path, f"test T for 5 s {{ {STANDING}; {events} }}", crashes=crashes)
    (case,) = result.cases
    assert (result.status(), result.warnings, case.requirement, case.cause) == (3, (), "", "ping, then boom")
    assert case.text.startswith('test Crashes "A crash: ping, then boom" for 1 s {')
    assert [status_with(tmp_path, case.text, crashes=fault) for fault in (crashes, "False")] == [3, 0]


@pytest.mark.slow
@pytest.mark.long
def test_a_violation_is_shrunk_though_its_run_crashes_later(tmp_path):
    test = f"test T for 5 s {{ {STANDING}; at 1 s: send ping(); at 4 s: send boom() }}"
    result = shrunk(tmp_path, test, misses="True", crashes="True")
    assert result.status() == 1
    assert {case.requirement: case.cause for case in result.cases} == {"Answers": "ping", "": "boom"}


@pytest.mark.slow
@pytest.mark.long
def test_a_mended_system_passes_a_written_test_that_ends_before_its_walker_has_arrived(tmp_path):
    test = f"""perceive east() when {{ w: Worker; w.x > 0.5 m }}
    test T for 9 s {{ {STANDING}; w: Fitter; w at (0 m, 2 m); at 0 s: move w to (7 m, 2 m); at 1 s: send ping() }}"""
    (case,) = shrunk(tmp_path, test, misses="since('east') < 9").cases
    assert "move w" in case.text and case.after.seconds < 7
    written = f"{test.splitlines()[0]}\n{case.text}"
    assert [status_with(tmp_path, written, misses=fault) for fault in ("since('east') < 9", "False")] == [1, 0]


@pytest.mark.slow
@pytest.mark.long
def test_further_workers_shorten_the_shrinking_and_change_nothing_in_its_result(tmp_path, monkeypatch):
    run, turns, files = Executor.run, {1: 0, 3: 0}, {}

    def counting(self, trials, *arguments, **options):
        trials = list(trials)
        turns[self.width] += bool(trials)
        return run(self, trials, *arguments, **options)

    monkeypatch.setattr(Executor, "run", counting)
    for jobs in turns:
        shrunk(tmp_path, TWO_IN_ONE, jobs=jobs, misses=TWO_FAULTS)
        files[jobs] = files_in((tmp_path / "out").rename(tmp_path / f"out{jobs}") / "search")
    assert files[1] == files[3] and turns[3] < turns[1]


def test_a_long_cause_does_not_spell_out_an_order_that_is_chance():
    causes = {str(Cause(row, ())) for row in (("a", "b") * 20, ("b", "b", "a") * 13)}
    assert causes == {"a long row of a and b"}


def test_chunks_go_until_only_the_parts_that_matter_are_left():
    left, tried = list(range(200)), []

    def adopt_first(cases):
        for position, case in enumerate(cases):
            tried.append(case)
            if {17, 120, 121} <= set(case):
                left[:] = case
                return position
        return None

    remove_chunks(lambda: list(left), lambda gone: [part for part in left if part not in gone], adopt_first)
    assert left == [17, 120, 121] and len(tried) < 50


def test_exceptions_are_told_apart_by_their_line_and_not_by_the_values_that_they_quote():
    def crash(text, line):
        return TraceResult(error=f"at 2.5 s the controller raised KeyError: {text} (cart.py:{line})")

    news = []
    counter = FailureCounter(news.append)
    for name in "abcdefgh"[:KEPT_OF_A_KIND]:
        counter.add(crash(name, 15))
    assert len(news) == 1 and not counter.wants(crash("z", 15)) and counter.wants(crash("a", 40))
