import gzip
import hashlib
import json
import tracemalloc

import pytest

from situate.base.diagnostic import InputError
from situate.recordings import jsonl
from tests.recordings.samples import read, recording

TEXT = b"""\
{"t": 0, "kind": "appear", "id": "r", "type": "Robot", "values": {"x": 1.5}}
{"t": 1, "kind": "change", "id": "r", "values": {"x": -2.5e-1, "docked": true, "y": NaN, "mode": "\xc3\xbc"}}
{"t": 2, "kind": "end"}
"""
RECORDS = [(0, "r", "Robot", {"x": 1.5}), (1, "r", {"x": -0.25, "docked": True, "y": None, "mode": "ü"}), (2, "end")]


def written(tmp_path, content, name="trace.jsonl"):
    (tmp_path / name).write_bytes(content)
    return tmp_path / name


def changes(count):
    return b"".join(b'{"t":%d,"kind":"change","id":"r","values":{"x":%d}}\n' % (t, t) for t in range(count))


@pytest.mark.parametrize(
    "content",
    [TEXT, TEXT.rstrip(), b"\xef\xbb\xbf" + TEXT, TEXT.replace(b"\n", b"\r\n"), TEXT.replace(b"\n", b"\n \n")],
)
@pytest.mark.parametrize("name", ["trace.jsonl", "TRACE.JSONL.GZ"])
def test_every_way_of_saving_gives_the_same_records(tmp_path, content, name):
    assert read(written(tmp_path, gzip.compress(content) if "GZ" in name else content, name)) == RECORDS


def test_numbers_that_are_not_finite_are_missing_data(tmp_path):
    values = json.dumps({"x": float("nan"), "y": float("inf"), "speed": float("-inf"), "mode": "NaN"})
    lines = f'{{"t":0,"kind":"change","id":"r","values":{values}}}\n'
    lines += '{"t":0,"kind":"message","name":"drive","args":{"v":1e999}}'
    assert read(written(tmp_path, lines.encode())) == [
        (0, "r", {"x": None, "y": None, "speed": None, "mode": "NaN"}),
        (0, "drive", {"v": None}),
    ]


def test_a_last_line_cut_at_any_byte_is_a_trace_cut_short(tmp_path):
    first, second, _ = TEXT.splitlines(keepends=True)
    for cut in range(1, len(second) - 1):
        opened = recording(written(tmp_path, first + second[:cut] + b"\0" * (cut % 2)))
        assert len(list(opened.records())) == 1
        assert [(found.place.line, "cut short" in found.message) for found in opened.warnings] == [(2, True)]


def test_a_gzip_file_that_breaks_off_is_a_trace_cut_short(tmp_path):
    opened = recording(written(tmp_path, gzip.compress(changes(5000))[:9000], "trace.jsonl.gz"))
    times = [record.t for record in opened.records()]
    assert 100 < len(times) < 5000 and times == list(range(len(times)))
    assert "gzip file breaks off" in opened.warnings[0].message


def test_a_gzip_file_with_a_wrong_checksum_is_an_error(tmp_path):
    with pytest.raises(InputError, match="gzip file is damaged"):
        read(written(tmp_path, gzip.compress(TEXT)[:-8] + bytes(8), "trace.jsonl.gz"))


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        (b'{"t": 1, "kind": "cha\n{"t": 2, "kind": "end"}', "not JSON"),
        (b'{"t": 1,, "kind": "end"}', "not JSON"),
        (b"Segmentation fault", "not JSON"),
        (b'{"t": 1, "kind": "chnage"}', "did you mean 'change'"),
        (b'{"t": 1}', "no 'kind'"),
        (b'{"t": "1", "kind": "end"}', "'t'"),
        (b'{"t": NaN, "kind": "end"}', "'t'"),
        (b'{"t": 1, "kind": "change", "id": "r", "values": {"x": [1]}}', "'x' must be one number"),
        (b'{"t": 1, "kind": "disappear", "id": "\xfc"}', "not UTF-8"),
        (b'{"t": 1, "kind": "change", "id": "r", "value": {"x": 1}}', "a change has no key 'value'"),
        (b'{"t": 1, "kind": "change", "id": "r", "x": 1}', "a change has no key 'x'"),
        (b"[1, 2]", "no JSON object"),
        (b"[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:30] if isinstance(value, bytes) else "",
)
def test_other_damage_is_an_error_with_its_line(tmp_path, line, complaint):
    with pytest.raises(InputError, match=complaint) as caught:
        read(written(tmp_path, b"\n" + changes(3000) + line))
    assert caught.value.diagnostics[0].place.line == 3002


@pytest.mark.parametrize(("content", "complaint"), [(b"\n", "empty"), (TEXT.decode().encode("utf-16"), "not UTF-8")])
def test_a_file_that_is_no_trace_is_refused(tmp_path, content, complaint):
    with pytest.raises(InputError, match=complaint):
        read(written(tmp_path, content))


def test_a_line_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(jsonl, "LINE_LIMIT", 100_000)
    with pytest.raises(InputError, match=r"jsonl:4: error: the line is longer than the limit of 0.1 MB"):
        read(written(tmp_path, TEXT + b" " * 100_001 + b"\n"))


def test_metadata_may_be_nested(tmp_path):
    header = b'{"kind": "header", "version": 1, "rig": ' + b"[" * 500 + b"]" * 500 + b"}\n"
    assert read(written(tmp_path, header + TEXT)) == RECORDS


def test_a_misspelt_key_gets_one_warning(tmp_path):
    opened = recording(written(tmp_path, changes(3).replace(b'"values"', b'"vaules":{},"values"')))
    assert len(list(opened.records())) == 3
    assert [found.hint for found in opened.warnings] == ["did you mean 'values'?"]


def test_the_place_of_a_record_counts_blank_lines(tmp_path):
    opened = recording(written(tmp_path, changes(2000).replace(b":7}}\n", b":7}}\n\n\n")))
    lines = [opened.place(index).line for index, _ in enumerate(opened.records()) if index in (7, 8, 1999)]
    assert lines == [8, 11, 2002]


def test_the_digest_is_that_of_the_file(tmp_path):
    assert recording(written(tmp_path, TEXT)).digest() == hashlib.sha256(TEXT).hexdigest()


def test_memory_does_not_follow_the_length(tmp_path):
    def peak(count):
        opened = recording(written(tmp_path, changes(count)))
        tracemalloc.start()
        assert sum(1 for _ in opened.records()) == count
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    assert peak(50_000) < 1.2 * peak(5_000)


@pytest.mark.parametrize(
    ("name", "complaint"), [("gone.jsonl", "no such file"), ("", "no ROS 2 bag"), ("a.xlsx", ".csv")]
)
def test_a_path_that_no_reader_takes_is_refused(tmp_path, name, complaint):
    (tmp_path / "a.xlsx").touch()
    with pytest.raises(InputError, match=complaint):
        recording(tmp_path / name)


def test_half_a_surrogate_pair_is_refused_before_a_warning_quotes_it(tmp_path):
    with pytest.raises(InputError, match="not UTF-8"):
        read(written(tmp_path, rb'{"t": 0, "kind": "end", "\ud800": 1}' + b"\n"))
