"""The names in an output folder. They are relative to it, and have `/` on every system.

This module imports nothing of situate, so a package of any row may take a name from here.
"""

import re
from typing import NamedTuple

DEFAULT_FOLDER = "out"
LEDGER, LOCK = ".situate-files", ".situate-lock"

METAMODEL, GOALS, PLAN = "metamodel.ecore", "goals.json", "plan.json"
FURTHER = "further.json"
RESULTS, JUNIT, PAGE = "results.json", "junit.xml", "report.html"
COMPARISON, COMPARISON_PAGE = "compare.json", "compare.html"

TESTS = "tests"
CONTEXT, CONTEXT_XMI, SEQUENCE, RETIRED = "context.json", "context.xmi", "sequence.json", "retired.txt"
METAMODEL_FROM_TEST = f"../../{METAMODEL}"

RUNS = "runs"
TRACE, RECEIPT, LOG, BAG = "trace.jsonl", "run.json", "log.txt", "run.mcap"

SEARCHES, JOURNAL = "search", "journal"
HISTORY, RUN_TABLE = "history.json", "runs.csv"
SUMMARIES = {
    "assess": "assessment.json",
    "falsify": "falsify.json",
    "repair": "repair.json",
    "shrink": "shrunk.json",
    "weights": "weights.json",
}
"""What each search has found, by the name of its command."""

WRITTEN_TESTS = "shrunk.scn"

EXPLANATIONS, PICTURES = "explanations", "pictures"
GALLERY = f"{PICTURES}/index.html"

_SCENE = re.compile(r"scene(?:-(\d+))?\.json")
_RUN = re.compile(rf"{RUNS}/([^/]+)/([^/]+)/([^/]+)/{re.escape(TRACE)}")


def search_folder(search: str) -> str:
    return f"{SEARCHES}/{search}"


def test_folder(test: str) -> str:
    return f"{TESTS}/{test}"


def test_file(test: str, file: str) -> str:
    return f"{test_folder(test)}/{file}"


def scene_file(sample: int | None = None) -> str:
    """A test's only scene has no number."""
    return "scene.json" if sample is None else f"scene-{sample}.json"


def is_scene_file(name: str) -> bool:
    return _SCENE.fullmatch(name) is not None


def sample_of(file: str) -> int | None:
    found = _SCENE.fullmatch(file)
    return int(found[1]) if found and found[1] else None


def is_first_file(name: str | None) -> bool:
    """Whether it is the file of a test's first scene, or of its sequence."""
    return name in (scene_file(), scene_file(1), SEQUENCE)


class RunId(NamedTuple):
    """The runs of a test are numbered through its samples first, so that more repeats leave the earlier numbers."""

    sut: str
    test: str
    name: str  # its number, unless someone else has put the run there

    @classmethod
    def of_trace(cls, path: str) -> "RunId | None":
        """None for a recording."""
        found = _RUN.fullmatch(path)
        return cls(*found.groups()) if found else None

    @property
    def number(self) -> int:
        """From 1. A run whose name is no number has 0."""
        return int(self.name) if self.name.isdecimal() else 0

    @property
    def folder(self) -> str:
        return f"{RUNS}/{self.sut}/{self.test}/{self.name}"

    @property
    def trace(self) -> str:
        return f"{self.folder}/{TRACE}"

    @property
    def bag(self) -> str:
        return f"{self.folder}/{BAG}"
