import pytest

from situate.base.diagnostic import InputError
from situate.store.folder import LEDGER, OutputFolder, read_json


def test_our_own_files_are_replaced_by_a_later_command(tmp_path):
    OutputFolder(tmp_path).write("a/b.json", b"old")
    assert OutputFolder(tmp_path).write("a/b.json", b"new").read_bytes() == b"new"


@pytest.mark.parametrize("edited", [False, True])
def test_a_users_file_is_neither_overwritten_nor_deleted(tmp_path, edited):
    if edited:
        OutputFolder(tmp_path).write("report.html", b"ours")
    (tmp_path / "report.html").write_bytes(b"theirs")
    with pytest.raises(InputError, match="did not write this file"):
        OutputFolder(tmp_path).write("report.html", b"new")
    OutputFolder(tmp_path).prune("")
    assert (tmp_path / "report.html").read_bytes() == b"theirs"


def test_pruning_leaves_what_is_kept_and_what_is_not_ours(tmp_path):
    folder = OutputFolder(tmp_path)
    for name in "tests/a/x", "tests/b/x", "tests/c/x":
        folder.write(name, b"ours")
    (tmp_path / "tests/b/notes").write_text("theirs")
    folder.prune("tests/", keep={"tests/c/x"})
    assert list(folder.names("tests/**/*")) == ["tests/b", "tests/b/notes", "tests/c", "tests/c/x"]


def test_a_tidy_ledger_shows_neither_the_order_of_the_work_nor_what_is_gone(tmp_path):
    one, other = OutputFolder(tmp_path / "one"), OutputFolder(tmp_path / "other")
    for folder, names in (one, "ab"), (other, "cba"):
        for name in names:
            folder.write(name, b"ours")
        folder.prune("c")
        OutputFolder(folder.path).tidy()
    assert (one.path / LEDGER).read_bytes() == (other.path / LEDGER).read_bytes()
    other.write("c", b"ours")
    assert all(map(OutputFolder(other.path).is_ours, "abc"))


def test_a_folder_with_only_a_users_notes_is_no_test(tmp_path):
    folder = OutputFolder(tmp_path)
    for name in "tests/a/context.json", "tests/b/scene-1.json", "tests/c/notes.txt":
        folder.write(name, b"")
    assert folder.tests() == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "place"), [('{"ä": 1,\n "b": x}', ":2:7:"), ('{"a": 1,\n "b":\n', ":2:6:"), ("", ":1:1:")]
)
def test_malformed_json_is_reported_with_its_place(tmp_path, text, place):
    (tmp_path / "a.json").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"a.json{place}"):
        read_json(tmp_path / "a.json", dict)
