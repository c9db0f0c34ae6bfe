import ast
import re
from pathlib import Path

import pytest

import situate
from situate.store import layout

SOURCE = Path(situate.__file__).parent
NAMES = [value for name, value in vars(layout).items() if name.isupper() and isinstance(value, str)]
FILES = [name for name in (*NAMES, *layout.SUMMARIES.values()) if "." in name]
FOLDERS = [layout.TESTS, layout.RUNS, layout.SEARCHES, layout.JOURNAL, layout.EXPLANATIONS, layout.PICTURES, "kept"]
SPELT = re.compile(
    "|".join([*(rf"(?<![\w.]){re.escape(name)}(?![\w.])" for name in FILES), r"\bscene(-|\*|\.json)(?![a-z])"])
    + rf"|(?<![\w-])({'|'.join(FOLDERS)})/"
)
ELSEWHERE = {
    ("simulate/command/external.py", "scene.json"),  # in the scratch folder of a simulator's command
    ("simulate/settings.py", "trace.jsonl"),  # what that command leaves there
}


def spelt_paths(source):
    """The texts that name a file or a folder of the store, in code. Docstrings and help texts may."""
    tree = ast.parse(source)
    prose = {id(node.value) for node in ast.walk(tree) if isinstance(node, ast.Expr | ast.keyword) and _is_prose(node)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and id(node) not in prose:
            if SPELT.search(node.value):
                yield node.value
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.Div):
            yield from (name for name in FOLDERS if getattr(node.right, "value", None) == name)
        elif isinstance(node, ast.Call) and getattr(node.func, "id", "") == "Path":
            yield from (one.value for one in node.args if getattr(one, "value", None) in FOLDERS)


def _is_prose(node):
    return isinstance(node, ast.Expr) or node.arg == "help"


@pytest.mark.parametrize(
    "line", ['out / "tests"', 'f"runs/{sut}"', 'Path(out, "search")', 'open("junit.xml")', 'f"scene-{n}.json"']
)
def test_a_spelt_path_is_noticed(line):
    assert list(spelt_paths(f"path = {line}"))


def test_no_module_outside_the_store_spells_a_path_of_the_output_folder():
    found = set()
    for file in SOURCE.rglob("*"):
        name = file.relative_to(SOURCE).as_posix()
        if file.suffix == ".py" and not name.startswith("store/"):
            found.update((name, text) for text in spelt_paths(file.read_text(encoding="utf-8")))
        elif file.suffix == ".j2" and name.startswith("report/"):
            found.update((name, match[0]) for match in SPELT.finditer(file.read_text(encoding="utf-8")))
    assert found == ELSEWHERE
