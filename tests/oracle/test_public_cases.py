"""The worked cases of the language's contract, and R2U2's verdicts for its test formulas."""

import csv
import json
import re
from pathlib import Path

import pytest

from situate.campaign.judging import judge_traces
from situate.model.trace import Appeared, Changed, Disappeared, End
from situate.oracle.judge import judge
from situate.project.loader import open_project
from tests.projects import specification


def test_every_worked_case_gives_its_counts(shared):
    folder = shared / "cases" / "oracle"
    rows = list(csv.DictReader((folder / "expected.tsv").read_text().splitlines(), delimiter="\t"))
    results = judge_traces(open_project(folder), [folder / "traces" / f"{row['trace']}.jsonl" for row in rows])
    assert len(rows) >= 37
    for row, result in zip(rows, results, strict=True):
        one = result.requirements[row["requirement"]]
        assert {**row, **{key: str(getattr(one, key)) for key in ("verdict", "passed", "failed", "open")}} == row


SIGNALS = """
:Signals a owl:Class . :Row a owl:Class .
:a0 a owl:DatatypeProperty ; rdfs:domain :Signals ; rdfs:range xsd:boolean .
:a1 a owl:DatatypeProperty ; rdfs:domain :Signals ; rdfs:range xsd:boolean .
"""
WORDS = {"G": "always", "F": "eventually", "U": "until", "H": "historically", "O": "once", "S": "since"}


def translated(formula):
    formula = re.sub(r"(\w+) <-> (\w+)", r"(\1 -> \2) && (\2 -> \1)", formula)
    formula = re.sub(r"(\w)\[(?:(\d+),)?(\d+)\]", lambda m: f" {WORDS[m[1]]} [{m[2] or 0} s, {m[3]} s] ", formula)
    for sign, word in ("!", " not "), ("&&", "and"), ("||", "or"), ("->", "implies"):
        formula = formula.replace(sign, word)
    return re.sub(r"a\d", r"s.\g<0>", formula)


def reach(formula):
    """No formula of the corpus nests one window in another."""
    return max(map(int, re.findall(r"[GFU]\[(?:\d+,)?(\d+)\]", formula)), default=0)


def expected(log):
    """A line gives a formula's verdict for the rows since its last line."""
    verdicts = {}
    for number, row, verdict in re.findall(r"(\d+):(\d+),([TF])", log):
        own = verdicts.setdefault(int(number), [])
        own += [verdict == "T"] * (int(row) + 1 - len(own))
    return verdicts


def records(rows, judged):
    """One row a second. The object `row` marks the instant at which the formula is judged, and has its own binding."""
    yield Appeared(0, "s", "Signals")
    for time, (a0, a1) in enumerate(rows):
        yield Changed(time, "s", {"a0": a0, "a1": a1})
        yield from [Appeared(time, f"{time}", "Row")] * (time in judged)
        yield from [Disappeared(time, f"{time - 1}")] * (time - 1 in judged)
    yield End(len(rows) - 1)


def judged_row_by_row(formula, rows, judged):
    """The rows at which the formula is violated, and how many are open."""
    property = f"property P for {{ s: Signals; row: Row }}: {translated(formula)} and true"
    one = judge(specification(SIGNALS, property), records(rows, judged)).requirements["P"]
    assert one.passed + one.failed + one.open == len(judged)
    return sorted(int(failure.binding["row"]) for failure in one.failures), one.open


def met_for_free(formula, wanted):
    """The first rows, at which R2U2 takes `historically` to hold of the time before the trace. We leave them open."""
    lookback = max(map(int, re.findall(r"H\[(?:\d+,)?(\d+)\]", formula)), default=0)
    return sum(wanted[:lookback])


def compare_with_r2u2(shared, long):
    """Returns how many verdicts agree, how many we leave open, and the rows whose window runs past the trace."""
    folder, agreeing, undecided, left_out = shared / "corpus" / "ltl", 0, 0, {}
    for entry in map(json.loads, (folder / "r2u2" / "index.jsonl").read_text().splitlines()):
        # The values of event.c2po do not hold between its rows, as ours do.
        if "event" in entry["spec"] or ("long" in entry["spec"]) != long:
            continue
        formulas = re.split("[FP]TSPEC", (folder / entry["spec"]).read_text())[1].split(";")[:-1]
        lines = (folder / entry["trace"]).read_text().split("\n")[1:]
        rows = [[value.strip() == "1" for value in line.split(",")] for line in lines if line.strip()]
        for number, wanted in expected((folder / entry["expected"]).read_text()).items():
            formula = formulas[number].strip()
            judged = range(min(len(wanted), len(rows) - reach(formula)))
            false_rows = [row for row in judged if not wanted[row]]
            free = met_for_free(formula, wanted)
            assert judged_row_by_row(formula, rows, judged) == (false_rows, free), (entry["spec"], formula)
            agreeing += len(judged) - free
            undecided += free
            if len(wanted) > len(judged):
                left_out[f"{Path(entry['spec']).stem} {number}"] = (len(judged), len(wanted) - 1)
    return agreeing, undecided, left_out


def test_r2u2s_verdicts_are_reproduced_row_by_row(shared):
    left_out = {"ft_subset 3": (37, 38), "ft_subset 6": (29, 30), "ft_subset 9": (29, 30), "test0006 0": (21, 22)}
    left_out |= {"test0010 0": (29, 30), "test0031 0": (29, 29), "test0034 0": (21, 25), "test0037 0": (31, 35)}
    left_out |= {"test0039 0": (31, 31), "test0040 0": (31, 32)}
    assert compare_with_r2u2(shared, long=False) == (752, 8, left_out)


@pytest.mark.slow
@pytest.mark.long
def test_r2u2s_verdicts_on_its_long_trace_are_reproduced_row_by_row(shared):
    left_out = {"ft_long_trace 0": (9997, 9998), "ft_long_trace 2": (9998, 9998), "ft_long_trace 3": (9993, 9995)}
    left_out |= {f"pt_long_trace {number}": (10000, last) for number, last in enumerate([10001, 10001, 10001, 10006])}
    assert compare_with_r2u2(shared, long=True) == (79979, 5, left_out)
