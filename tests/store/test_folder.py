import pytest

from situate.base.diagnostic import InputError
from situate.store.documents import read_json
from situate.store.files import Files
from situate.store.folder import OutputFolder
from situate.store.layout import LEDGER


def test_our_own_files_are_replaced_by_a_later_command(tmp_path):
    Files(tmp_path).write("a/b.json", b"old")
    assert Files(tmp_path).write("a/b.json", b"new").read_bytes() == b"new"


@pytest.mark.parametrize("edited", [False, True])
def test_a_users_file_is_neither_overwritten_nor_deleted(tmp_path, edited):
    if edited:
        Files(tmp_path).write("report.html", b"ours")
    (tmp_path / "report.html").write_bytes(b"theirs")
    with pytest.raises(InputError, match="did not write this file"):
        Files(tmp_path).write("report.html", b"new")
    Files(tmp_path).remove(["report.html"])
    assert (tmp_path / "report.html").read_bytes() == b"theirs"


def test_clearing_leaves_what_is_kept_and_what_is_not_ours(tmp_path):
    folder = Files(tmp_path)
    for name in "tests/a/x", "tests/b/x", "tests/c/x":
        folder.write(name, b"ours")
    (tmp_path / "tests/b/notes").write_text("theirs")
    folder.clear("tests", keep={"tests/c/x"})
    assert folder.matching("tests/**/*") == ["tests/b", "tests/b/notes", "tests/c", "tests/c/x"]


def test_a_tidy_ledger_shows_neither_the_order_of_the_work_nor_what_is_gone(tmp_path):
    one, other = Files(tmp_path / "one"), Files(tmp_path / "other")
    for folder, names in (one, "ab"), (other, "cba"):
        with folder.lock():
            for name in names:
                folder.write(name, b"ours")
            folder.remove(["c"])
    assert (one.path / LEDGER).read_bytes() == (other.path / LEDGER).read_bytes()
    other.write("c", b"ours")
    assert all(map(Files(other.path).is_ours, "abc"))


def test_a_folder_with_only_a_users_notes_is_no_test(tmp_path):
    folder = Files(tmp_path)
    for name in "tests/a/context.json", "tests/b/scene-1.json", "tests/c/notes.txt":
        folder.write(name, b"")
    assert OutputFolder(tmp_path).suite.ids() == ["a", "b"]


@pytest.mark.parametrize(
    ("text", "place"), [('{"ä": 1,\n "b": x}', ":2:7:"), ('{"a": 1,\n "b":\n', ":2:6:"), ("", ":1:1:")]
)
def test_malformed_json_is_reported_with_its_place(tmp_path, text, place):
    (tmp_path / "a.json").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=f"a.json{place}"):
        read_json(tmp_path / "a.json", dict)
