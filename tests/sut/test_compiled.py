"""Code that a worker has compiled for its forks."""

import importlib
import sys

from situate.sut.compiled import compile_ahead, compiled


def test_a_module_that_was_compiled_ahead_is_not_run_then_and_an_edit_still_counts(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "broken.py").write_text("def (")
    (file := tmp_path / "ahead.py").write_text("VALUE = 1")
    compile_ahead(tmp_path, ["ahead.py", "broken.py", "gone.py", "map.yaml"])
    assert "ahead" not in sys.modules

    misses = compiled.cache_info().misses
    assert importlib.import_module("ahead").VALUE == 1 and compiled.cache_info().misses == misses
    del sys.modules["ahead"]
    file.write_text("VALUE = 2")
    assert importlib.import_module("ahead").VALUE == 2
    del sys.modules["ahead"]
