from io import BytesIO

import pytest

from situate.base.diagnostic import InputError
from situate.base.text import decode_lines, read_text


def test_a_file_from_a_windows_editor_reads_like_a_plain_one(tmp_path):
    path = tmp_path / "rules.scn"
    path.write_bytes("größe\r\nb\r\n".encode("utf-8-sig"))
    assert read_text(path, 100) == "größe\nb\n"


def test_a_file_in_another_encoding_is_refused_at_its_line(tmp_path):
    path = tmp_path / "rules.scn"
    path.write_bytes("a\ngröße\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"rules\.scn:2: error: the file is not UTF-8"):
        read_text(path, 100)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le"])
def test_lines_lose_their_mark_in_any_encoding(encoding):
    content = "\ufefft,x\r\n0,1\r\n".encode(encoding.removesuffix("-sig"))
    assert list(decode_lines(BytesIO(content), encoding)) == ["t,x\n", "0,1\n"]
