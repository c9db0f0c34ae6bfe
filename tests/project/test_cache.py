"""A project that is opened through the cache is the one that is opened without it, whatever has happened in between."""

import ast
import os
import re
import shutil
from pathlib import Path

import msgspec
import pytest

import situate
from situate.base import cache_folder, installation
from situate.base.cache_folder import CacheFolder
from situate.base.diagnostic import InputError
from situate.base.references import moved_into
from situate.generate import findings
from situate.language import analysis
from situate.model import expression as e
from situate.model.event import Drop
from situate.model.packing import Unpackable, pack, unpack
from situate.ontology import loader
from situate.project import cache as model_cache
from situate.project.loader import open_project
from tests.floor_plans import two_rooms, write_map, write_site
from tests.projects import PREFIXES, VACUUM, write_project
from tests.towns import town_project
from tests.yard import write_yard


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SITUATE_CACHE", str(tmp_path / ".cache"))
    monkeypatch.setattr(model_cache, "installation_digest", model_cache._installation)  # saves reading the source
    return tmp_path / ".cache"


@pytest.fixture
def work(monkeypatch):
    """The names of the costly functions, as they are called."""
    calls = []

    def count(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *arguments: calls.append(name) or function(*arguments))

    count(loader, "load_ontology")
    count(analysis, "load_specification")
    count(findings, "findings")
    return calls


def opened(folder):
    try:
        project = open_project(folder)
    except InputError as error:
        return str(error)
    return repr(project.specification), project.warnings, project.files, project.digest


def without_cache(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SITUATE_CACHE", "off")
        return opened(folder)


def edit(path, old, new):
    """It keeps the file's time and size."""
    before, content = path.stat(), path.read_bytes()
    assert len(old) == len(new) and old in content
    path.write_bytes(content.replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def assert_noticed(folder, change, work):
    first = opened(folder)
    work.clear()
    assert opened(folder) == first and work == []
    change()
    assert first != opened(folder) == without_cache(folder)


def write_part(path, name, iri="http://example.org/part"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(PREFIXES.replace("<http://example.org/test> a", f"<{iri}> a") + f":{name} a owl:Class .")


def write_catalog(path, target):
    path.write_text(f'<catalog><uri name="http://example.org/part" uri="{target}"/></catalog>')


def append(path, text):
    path.write_text(path.read_text() + text)


CHANGES = {
    "ontology": lambda folder: edit(folder / "model.ttl", b":Cart", b":Card"),
    "scenario": lambda folder: edit(folder / "model.scn", b"1 m", b"2 m"),
    "import": lambda folder: edit(folder / "far/off/some.ttl", b":Crate", b":Grate"),
    "import gone": lambda folder: (folder / "far/off/some.ttl").unlink(),
    "new scenario": lambda folder: (folder / "more.scn").write_text("subject Cart"),
    "overlooked scenario": lambda folder: (folder / "far/more.scn").write_text(""),
    "renamed scenario": lambda folder: (folder / "model.scn").rename(folder / "other.scn"),
    "setting": lambda folder: append(folder / "situate.toml", '[ontology]\nexclude = ["Crate"]'),
    "nearer import": lambda folder: write_part(folder / "far/some.ttl", "Box"),
    "import of its name": lambda folder: write_part(folder.parent / "part.ttl", "Box"),
    "file that becomes the import": lambda folder: edit(folder / "far/else.ttl", b"/else>", b"/part>"),
    "new catalog": lambda folder: write_catalog(folder / "catalog-v001.xml", "far/else.ttl"),
    "target of a catalog": lambda folder: write_part(folder / ".hidden/later.ttl", "Box"),
    "catalog": lambda folder: write_catalog(folder / "catalog-more.xml", "far/else.ttl"),
    "damaged catalog": lambda folder: (folder / "catalog-more.xml").write_text("<"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_anything_that_was_read_or_looked_for_is_noticed(tmp_path, work, change):
    turtle = "<http://example.org/test> owl:imports <http://example.org/part> . :Cart a owl:Class ."
    folder = write_project(tmp_path / "project", turtle, "shape Cart: disc(1 m)\ncontext C { c: Cart }")
    write_part(folder / "far/off/some.ttl", "Crate")
    write_part(folder / "far/else.ttl", "Barrel", "http://example.org/else")
    write_catalog(folder / "catalog-more.xml", ".hidden/later.ttl")
    assert_noticed(folder, lambda: CHANGES[change](folder), work)


def test_another_ros_workspace_is_noticed(tmp_path, work, monkeypatch):
    folder = write_project(tmp_path / "project", "<http://example.org/test> owl:imports <package://p/part.ttl> .")
    write_part(tmp_path / "one/p/part.ttl", "Crate")
    write_part(tmp_path / "two/p/part.ttl", "Box")
    monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "one"))
    assert_noticed(folder, lambda: monkeypatch.setenv("ROS_PACKAGE_PATH", str(tmp_path / "two")), work)


def test_a_change_of_a_map_is_noticed(tmp_path, work):
    folder = write_site(tmp_path / "project", shades=two_rooms())
    assert_noticed(folder, lambda: write_map(folder, two_rooms()[::-1]), work)
    assert_noticed(folder, lambda: edit(folder / "floor.yaml", b"0.196", b"0.296"), work)


def test_a_change_of_a_road_network_is_noticed(tmp_path, work):
    project = town_project(tmp_path / "project")
    assert_noticed(project.folder, lambda: append(Path(project.specification.site.roads.file), "\n"), work)


def test_check_gives_its_findings_again_without_the_solver_until_the_model_changes(tmp_path, work):
    folder = write_yard(tmp_path / "yard", "scenario Never { initial { a: Cart; b: Cart }; assert { final { } } }")
    first = situate.check_project(folder)
    assert first.warnings and "findings" in work
    work.clear()
    assert situate.check_project(folder) == first and work == []
    edit(folder / "model.scn", b"} == 1", b"} >= 1")
    assert situate.check_project(folder).warnings != first.warnings
    assert work == ["load_specification", "findings"]


def test_an_edit_of_situate_or_a_new_library_makes_another_installation(tmp_path, monkeypatch):
    (tmp_path / "cloned").mkdir()
    (tmp_path / "cloned/parser.py").write_text("LIMIT = 1")
    monkeypatch.syspath_prepend(tmp_path)
    digests = {installation.installation_digest(["cloned"]), installation.installation_digest(["cloned"])}
    edit(tmp_path / "cloned/parser.py", b"1", b"2")
    digests.add(installation.installation_digest(["cloned"]))
    (tmp_path / "lark-9.0.dist-info").mkdir()
    assert len({*digests, installation.installation_digest(["cloned"])}) == 3


def test_another_installation_reads_no_entry_and_one_that_changes_meanwhile_writes_none(
    tmp_path, cache, work, monkeypatch
):
    folder = write_yard(tmp_path / "yard")
    opened(folder)
    entries = set(cache.iterdir())
    monkeypatch.setattr(model_cache, "_installation", lambda code: b"another")
    opened(folder)
    assert work == ["load_ontology", "load_specification"] * 2 and set(cache.iterdir()) == entries


def swap(one, other):
    content = one.read_bytes()
    one.write_bytes(other.read_bytes())
    other.write_bytes(content)


def replace_by_pipe(path):
    path.unlink()
    os.mkfifo(path)


DAMAGES = {
    "emptied": lambda entries: [path.write_bytes(b"") for path in entries],
    "cut": lambda entries: [path.write_bytes(path.read_bytes()[:-9]) for path in entries],
    "altered": lambda entries: [edit(path, b"Worker", b"Walker") for path in entries],
    "swapped": lambda entries: swap(*entries),
    "open to others": lambda entries: [path.chmod(0o666) for path in entries],
    "pipes": lambda entries: list(map(replace_by_pipe, entries)),
    "no folder": lambda entries: (shutil.rmtree(entries[0].parent), entries[0].parent.write_text("")),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_cache_is_not_read_and_changes_nothing(tmp_path, cache, work, damage):
    folder = write_yard(tmp_path / "yard")
    first = opened(folder)
    DAMAGES[damage](list(cache.iterdir()))
    assert opened(folder) == first
    assert work == ["load_ontology", "load_specification"] * 2


def test_the_entries_are_private_and_those_of_another_user_are_not_read(cache, monkeypatch):
    CacheFolder(cache).write(b"key", b"content")
    assert [path.stat().st_mode & 0o777 for path in (cache, *cache.iterdir())] == [0o700, 0o600]
    assert CacheFolder(cache).read(b"key") == b"content"
    monkeypatch.setattr(os, "geteuid", lambda: cache.stat().st_uid + 1)
    assert CacheFolder(cache).read(b"key") is None


def test_neither_a_bundle_nor_a_project_that_holds_the_cache_uses_it(tmp_path, cache, work):
    folder = write_yard(tmp_path / "yard")
    opened(folder)
    with moved_into(tmp_path, {}):
        opened(folder)
    assert work == ["load_ontology", "load_specification"] * 2
    shutil.rmtree(cache)
    opened(write_yard(tmp_path))
    assert not cache.exists()


@pytest.mark.parametrize(("limit", "value"), [("MOST_ENTRIES", 2), ("MOST_BYTES", 300)])
def test_the_entries_that_were_used_last_are_kept_and_so_are_other_files(cache, monkeypatch, limit, value):
    monkeypatch.setattr(cache_folder, limit, value)
    folder = CacheFolder(cache)
    folder.write(b"used", bytes(100))
    folder.write(b"unused", bytes(100))
    (cache / "notes.txt").write_text("mine")
    for path in cache.iterdir():
        os.utime(path, (0, 0))
    folder.read(b"used")
    folder.write(b"new", bytes(100))
    assert [bool(folder.read(key)) for key in (b"used", b"unused", b"new")] == [True, False, True]
    assert (cache / "notes.txt").exists()


def test_a_model_that_cannot_be_packed_opens_all_the_same(tmp_path):
    folder = write_yard(tmp_path / os.fsdecode(b"not UTF-8: \xe9"))
    assert opened(folder) == opened(folder) == without_cache(folder) and open_project(folder)


@pytest.mark.slow
@pytest.mark.parametrize("example", sorted(path.parent.name for path in VACUUM.parent.glob("*/situate.toml")))
def test_each_example_comes_from_the_cache_as_it_went_in(example, work):
    first = open_project(VACUUM.parent / example)
    work.clear()
    second = open_project(VACUUM.parent / example)
    assert work == []
    assert (repr(second.specification), second.warnings) == (repr(first.specification), first.warnings)
    assert pack(second.specification) == pack(first.specification)  # with the fields that `repr` leaves out


def test_packing_keeps_the_types_of_numbers_and_what_is_shared_and_takes_no_other_class():
    values = (1, 1.0, True, -0.0, float("inf"), "1", b"1", None, [1], {(1,): frozenset({2})}, Path("a"))
    assert repr(unpack(pack(values))) == repr(values)
    doubled = e.TRUE
    for _ in range(50):
        doubled = e.And((doubled, doubled))
    left, right = unpack(pack(doubled)).operands
    assert left is right
    with pytest.raises(Unpackable):
        pack(InputError())


def test_a_packed_event_has_the_same_json_and_so_its_test_the_same_id():
    events = [Drop("request", 4.0), Drop("request", 4.0, at=float("0"), share=float("1"))]
    assert msgspec.json.encode(unpack(pack(events))) == msgspec.json.encode(events)


def test_the_readers_of_a_model_call_no_code_that_the_key_leaves_out():
    root = Path(situate.__file__).parent
    files = [root / "store/layout.py"]
    for package in "base", "language", "model", "ontology", "semantics":
        files += (root / package).rglob("*.py")
    imported = set(re.findall(r"from (situate[.\w]*) import", "".join(file.read_text("utf-8") for file in files)))
    assert {".".join(name.split(".")[:2]) for name in imported} <= set(model_cache.READERS_CODE)


@pytest.mark.slow
def test_the_readers_of_a_model_look_outside_only_through_probes():
    """What one of them learnt in another way would be missing from the cache's entry."""
    looking = {"open", "read_text", "read_bytes", "exists", "is_file", "is_dir", "isfile", "isdir", "stat", "resolve"}
    looking |= {"realpath", "glob", "rglob", "iterdir", "listdir", "scandir", "environ", "getenv"}
    found = set()
    for package in "ontology", "language":
        for file in (Path(situate.__file__).parent / package).glob("*.py"):
            text = file.read_text(encoding="utf-8")
            for node in ast.walk(ast.parse(text)) if any(word in text for word in looking) else ():
                is_open = isinstance(node, ast.Name) and node.id == "open"
                if is_open or (isinstance(node, ast.Attribute) and node.attr in looking):
                    found.add(f"{file.stem}: {ast.unparse(node)}")
    probes = {"nearby: home.resolve", "nearby: path.is_file", "nearby: path.open"}
    before_reading = {"ros_map: path.is_file", "ros_map: image.is_file", "road_network: path.exists"}
    of_no_file = {"ros_map: Image.open", "resolver: self.resolve"}
    in_the_key = {  # the grammars are part of the installation's digest
        "parse_tables: (_FOLDER / f'{name}.lark').read_text",
        "parse_tables: _tables_file(grammar).read_bytes",
    }
    assert found == probes | before_reading | of_no_file | in_the_key
