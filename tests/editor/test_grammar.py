import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from situate.language.parser import parser_of
from situate.language.syntax_errors import keywords
from tests.manual import ROOT, blocks

EXTENSION = ROOT / "grammars/vscode"
GRAMMAR = EXTENSION / "scenario.tmLanguage.json"
KEYWORD = ("keyword.control", "storage.type", "constant.language")
ODD = """const Maß = 1.5e3 km/h  # "no text
test `a # b` "say \\"hi\\" # now" { test: Küche; test.next > 2 m/r.speed; to: Door; at 1 s .. 2 s: halt `to` }
"""


def all_keywords():
    parser = parser_of("scenario")
    return set(keywords(parser, [terminal.name for terminal in parser.terminals]))


def test_its_keywords_are_those_of_the_parser():
    listed = set()
    for rule in json.loads(GRAMMAR.read_text(encoding="utf-8"))["patterns"]:
        if (rule.get("name") or rule["captures"]["1"]["name"]).startswith(KEYWORD):
            listed.update(re.search(r"\((?:\?:)?([a-z]+(?:\|[a-z]+)+)\)", rule["match"])[1].split("|"))
    assert listed == all_keywords()


def test_the_extension_has_its_files_and_its_lock_names_no_registry():
    manifest = json.loads((EXTENSION / "package.json").read_bytes())
    (language,), (grammar,) = manifest["contributes"]["languages"], manifest["contributes"]["grammars"]
    assert all((EXTENSION / name).is_file() for name in (manifest["main"], language["configuration"], grammar["path"]))
    assert '"resolved"' not in (EXTENSION / "package-lock.json").read_text(encoding="utf-8")


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("npm"), reason="needs Node.js")
def test_a_textmate_engine_colours_each_token_as_the_parser_reads_it(tmp_path):
    texts = [ODD, *(file.read_text(encoding="utf-8") for file in sorted(ROOT.glob("scenarios/*/*.scn")))]
    texts += [text for language, text in blocks("docs/reference/language.md") if language == "scn"]
    engine = shutil.copytree(Path(__file__).parent / "textmate", tmp_path / "engine")
    subprocess.run(["npm", "install", "--no-audit", "--no-fund", "--ignore-scripts"], cwd=engine, check=True)
    command = ["node", "scopes.js", GRAMMAR]
    done = subprocess.run(command, cwd=engine, input=json.dumps(texts), stdout=subprocess.PIPE, text=True, check=True)
    expected = {"NAME": ("variable", "entity"), "NUMBER": "constant.numeric", "STRING": "string"}
    words, wrong, seen = all_keywords(), [], set()
    for text, scopes in zip(texts, json.loads(done.stdout), strict=True):
        for token in parser_of("scenario").parse_interactive(text).iter_parse():
            wanted = expected.get(token.type) or (KEYWORD if token in words else "")
            first, last = scopes[token.start_pos], scopes[token.end_pos - 1]
            has_unit = token.type == "NUMBER" and not token[-1].isdigit()
            if not first.startswith(wanted) or (has_unit and not last.startswith("support.type.unit")):
                wrong.append((str(token), first, text.split("\n")[token.line - 1]))
            seen.add(str(token))
        for comment in re.finditer(r"^\s*(#)", text, re.MULTILINE):
            assert scopes[comment.start(1)].startswith("comment")
    assert wrong == []
    assert len(seen & words) > 60
