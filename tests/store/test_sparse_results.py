import msgspec
from msgspec.structs import replace

from situate.model.verdict import Judgement, TraceResult
from situate.store.documents import as_json
from situate.store.folder import OutputFolder
from situate.store.results import Results, Standing
from situate.store.sparse_results import SPELT_OUT, sparse


def results_of(count):
    """Each requirement has a run that triggers it alone, and one more is violated in all."""
    names = [f"R{number}" for number in range(count - 1)]
    untriggered = {name: Judgement(verdict="untriggered", tags=(name,)) for name in names}
    traces = [
        TraceResult(
            path=name,
            requirements=untriggered | {name: Judgement(verdict="satisfied"), "Bad": Judgement(verdict="violated")},
            covered=(f"{name} is triggered", *(f"{other} is not violated" for other in names if other != name)),
        )
        for name in names
    ]
    standings = dict.fromkeys([*names, "Bad"], Standing(verdict="satisfied"))
    return Results(requirements=standings, traces=(*traces, TraceResult(path="crashed", error="it crashed")))


def comparable(results):
    return [(replace(trace, covered=sorted(trace.covered)), list(trace.requirements)) for trace in results.traces]


def test_stored_results_come_back_whole(tmp_path):
    results, folder = results_of(SPELT_OUT + 1), OutputFolder(tmp_path)
    with folder.lock():
        folder.write_results(results, b"")
    assert comparable(folder.results()) == comparable(results)
    assert replace(folder.results(), traces=()) == replace(results, traces=())
    stored = msgspec.json.decode((tmp_path / "results.json").read_bytes())
    assert list(stored["traces"][0]["requirements"]) == ["R0", "Bad"]


def test_results_that_were_stored_in_full_open_as_they_are(tmp_path):
    results = results_of(SPELT_OUT + 1)
    (tmp_path / "results.json").write_bytes(as_json(results))
    assert OutputFolder(tmp_path).read_results() == results


def test_the_results_of_few_requirements_are_spelt_out():
    assert sparse(results_of(SPELT_OUT)) == results_of(SPELT_OUT)


def test_the_file_grows_in_step_with_the_requirements():
    assert len(as_json(sparse(results_of(160)))) < 4.2 * len(as_json(sparse(results_of(40))))
