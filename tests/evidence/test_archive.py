"""A file that is no sound bundle is refused, and nothing of it gets out of its folder."""

import gzip
import stat
import warnings
import zipfile
from random import Random

import pytest

import situate
from situate.evidence import archive
from situate.evidence.archive import Manifest, unpack, write_archive

MANIFEST = "manifest.json", '{"project": "model", "places": {}}'


def zipped(path, *entries, method=zipfile.ZIP_DEFLATED):
    with warnings.catch_warnings(action="ignore"), zipfile.ZipFile(path, "w", method) as file:
        for name, content in entries:
            file.writestr(name, content)
    return path


def link(name):
    entry = zipfile.ZipInfo(name)
    entry.external_attr = stat.S_IFLNK << 16
    return entry


@pytest.mark.parametrize(
    ("entries", "refusal"),
    [
        ([MANIFEST, ("../escaped", "")], "could lead out"),
        ([MANIFEST, ("{folder}/escaped", "")], "could lead out"),
        ([MANIFEST, ("out\\..\\..\\escaped", "")], "could lead out"),
        ([MANIFEST, ("C:escaped", "")], "could lead out"),
        ([("manifest.json", '{"project": "..", "places": {}}')], "could lead out"),
        ([("manifest.json", '{"project": "model", "places": {"/a": "/b"}}')], "could lead out"),
        ([MANIFEST, (link("out"), "..")], "is a link"),
        ([MANIFEST, ("a", "1"), ("a", "2")], "has 'a' twice"),
        ([MANIFEST, ("a", ""), ("a/b", "")], "cannot unpack"),
        ([("a", "")], "this is no bundle"),
        ([("manifest.json", "[")], "manifest.json: "),
        ([("manifest.json", '{"version": 2}')], "newer situate"),
    ],
)
def test_an_unsound_zip_file_is_refused(tmp_path, entries, refusal):
    named = [(name.format(folder=tmp_path) if isinstance(name, str) else name, text) for name, text in entries]
    (tmp_path / "root").mkdir()
    with pytest.raises(situate.InputError, match=refusal):
        unpack(zipped(tmp_path / "bad.zip", *named), tmp_path / "root")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bad.zip", "root"]


def test_what_expands_too_far_is_refused_and_is_never_written(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "FREE_SIZE", 1000)
    zeros = tmp_path / "zeros"
    zeros.write_bytes(bytes(1_000_000))
    for entry, method, refusal in (
        (("a", zeros.read_bytes()), zipfile.ZIP_DEFLATED, "the bundle expands to more than the limit"),
        (("a.gz", gzip.compress(zeros.read_bytes())), zipfile.ZIP_STORED, "a.gz expands to more than the limit"),
        (("a", ""), zipfile.ZIP_BZIP2, "a method other than deflate"),
    ):
        with pytest.raises(situate.InputError, match=refusal):
            situate.verify_bundle(zipped(tmp_path / "bomb.zip", MANIFEST, entry, method=method))
    write_archive(tmp_path / "own.zip", Manifest(project="model", places={}), {"zeros": zeros})
    (tmp_path / "root").mkdir()
    assert unpack(tmp_path / "own.zip", tmp_path / "root")[1] == ["zeros"]


def test_damage_anywhere_is_an_error_or_leaves_the_content_as_it_was(tmp_path):
    sound, random = zipped(tmp_path / "sound.zip", MANIFEST, ("a", "text " * 20)).read_bytes(), Random(0)
    refused = 0
    for number in range(150):
        content, root = bytearray(sound), tmp_path / str(number)
        content[random.randrange(len(content))] = random.randrange(256)
        (tmp_path / "damaged.zip").write_bytes(content if number % 10 else content[: random.randrange(len(content))])
        root.mkdir()
        try:
            _, names = unpack(tmp_path / "damaged.zip", root)
        except situate.InputError:
            refused += 1
        else:
            assert all((root / name).read_text() == "text " * 20 for name in names)
    assert refused > 50
