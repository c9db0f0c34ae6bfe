"""The tables that situate brings along are those of its grammars."""

import shutil

import lark
import pytest

from situate.language import parse_tables, parser
from situate.language.parse_tables import built_parser, loaded_parser
from tests.projects import VACUUM

pytestmark = pytest.mark.skipif(lark.__version__ != "1.3.1", reason="the tables are of another version of Lark")


@pytest.mark.parametrize(("grammar", "suffix"), [("scenario", "scn"), ("net", "net")])
def test_a_loaded_parser_gives_the_trees_and_errors_of_a_built_one(grammar, suffix, monkeypatch):
    loaded = loaded_parser(grammar)
    assert loaded, "run: python -m situate.language.parse_tables"
    text = max((file.read_text("utf-8") for file in VACUUM.parent.glob(f"*/*.{suffix}")), key=len)
    faulty = text.replace("{", "(", 1).replace(" }", " ? }", 2)

    def parsed_by(one):
        monkeypatch.setattr(parser, "parser_of", lambda grammar: one)
        return one.parse(text), parser.parse_declarations(faulty, "file", grammar).errors

    tree, errors = parsed_by(loaded)
    assert errors and (tree, errors) == parsed_by(built_parser(grammar))


def test_the_tables_of_an_edited_grammar_are_not_used(tmp_path, monkeypatch):
    monkeypatch.setattr(parse_tables, "_FOLDER", shutil.copytree(parse_tables._FOLDER, tmp_path / "grammars"))
    assert loaded_parser("net")
    with (tmp_path / "grammars/lexical.lark").open("a") as file:
        file.write('MORE: "more"\n')
    assert loaded_parser("net") is None
