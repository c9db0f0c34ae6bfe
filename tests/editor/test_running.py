import pytest

from situate.editor.running import verdict
from situate.model.verdict import TraceResult
from situate.store.results import Results, Standing


@pytest.mark.parametrize(
    ("standing", "error", "status", "words"),
    [
        (Standing(verdict="satisfied", satisfied=1), None, 0, "passes, and satisfies R"),
        (Standing(verdict="satisfied", satisfied=1), "it crashed", 3, "could not be judged: it crashed"),
        (Standing(verdict="inconclusive", inconclusive=1), None, 3, "could not be judged: R is inconclusive"),
        (Standing(verdict="untriggered", untriggered=1), None, 4, "has tested no requirement"),
        (Standing(verdict="violated", violated=1), "it crashed", 1, "violates R"),
    ],
)
def test_only_a_finished_run_that_satisfies_something_reads_as_a_pass(standing, error, status, words):
    results = Results(requirements={"R": standing}, traces=(TraceResult(error=error),))
    assert verdict(results, results.status(allow_untested=True)) == (status, words)
