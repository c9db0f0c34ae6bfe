import pytest

from situate.search.assessing.mutants import draw_mutants, own_modules


def names(tmp_path, source, parameters=(), seed=0):
    (file := tmp_path / "c.py").write_text(source)
    mutants = list(draw_mutants(own_modules(file, tmp_path), tmp_path, "C", parameters, seed))
    assert len({mutant.source for mutant in mutants}) == len(mutants)
    return [mutant.name.partition(": ")[2] for mutant in mutants]


@pytest.mark.parametrize(
    ("statement", "changes"),
    [
        ("return a < b", {"a < b -> a >= b", "a < b -> a <= b"}),
        ("return not a or b", {"not a -> a", "not a or b -> not a and b"}),
        ("return min(a, 0.2)", {"min(a, 0.2) -> max(a, 0.2)", "0.2 -> 0.6"}),
        ("a.x += b", {"a.x += b -> a.x -= b", "a.x += b -> pass"}),
        ("return [a] if b else 0", {"[a] -> []", "if b -> if False", "0 -> 1"}),
    ],
)
def test_each_mutant_has_one_change(tmp_path, statement, changes):
    assert set(names(tmp_path, f"class C:\n  def step(a, b):\n    {statement}\n")) == changes


def test_the_seed_decides_the_order_and_not_the_choice(tmp_path):
    source = f"class C:\n  limits = {tuple(range(1, 12))}\n"
    one, other = names(tmp_path, source), names(tmp_path, source, seed=1)
    assert one == names(tmp_path, source) != other and sorted(one) == sorted(other)


def test_what_no_run_reads_and_what_compiles_alike_is_left_out(tmp_path):
    source = """
class C:
    def __init__(self, given=2, own=5):
        self.scale: Range[7] = used()
def used():
    return 11 * 1
class Other:
    speed = 13
if __name__ == "__main__":
    print(17)
"""
    found = names(tmp_path, source, ["given"])
    assert len(found) == 3 and {"5 -> 15", "11 * 1 -> 11 / 1"} < set(found)  # 33 * 1 and 11 * 3 are one


def test_imported_modules_next_to_the_controller_are_mutated_too(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/__init__.py").write_text("from . import limits\n")
    (tmp_path / "parts/limits.py").write_text("TOP = 2\n")
    (tmp_path / "unrelated.py").write_text("TOP = 5\n")
    assert names(tmp_path, "import math, parts\nclass C: pass\n") == ["2 -> 6"]


def test_the_name_shows_a_change_at_the_end_of_a_long_line(tmp_path):
    found = names(tmp_path, f"class C:\n  total = {' + '.join(['distance'] * 9)}\n")
    assert len(set(found)) == 8 and all(" - " in name.partition(" -> ")[2] for name in found)
