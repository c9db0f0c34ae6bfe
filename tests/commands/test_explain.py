import csv
import json
from random import Random
from xml.etree import ElementTree

import pytest

import situate
from situate.report.search_wording import explanation_sentences
from tests.yard import situate as command
from tests.yard import write_yard


def table(tmp_path, rows):
    with (path := tmp_path / "runs.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return path


def drawn(outcome, count=300, seed=0, **more):
    random = Random(seed)
    rows = [
        {name: random.random() for name in "abcdef"} | {k: f(random) for k, f in more.items()} for _ in range(count)
    ]
    return [row | {"danger": outcome(row, random)} for row in rows]


def explain(tmp_path, content, **options):
    if isinstance(content, str):
        (path := tmp_path / "runs.csv").write_text(content, encoding="utf-8")
    else:
        path = table(tmp_path, content)
    return situate.explain_outcome(path, **{"outcome": "danger", "out": tmp_path / "out"} | options)


@pytest.mark.parametrize(
    ("outcome", "label"),
    [
        (lambda row, random: row["d"] + random.gauss(0, 0.3), "very large"),
        (lambda row, random: row["d"] < 0.1 or random.random() < 0.05, "very small"),
        (lambda row, random: "fail" if 0.42 < row["d"] < 0.58 else "pass", "medium"),
        (lambda row, random: 10 ** (6 * row["d"] + random.random()), "very large"),
        (lambda row, random: "inf" if row["d"] > 0.75 else random.random(), "very large"),
    ],
)
def test_a_planted_factor_comes_first_even_beside_one_that_holds_most_rows(tmp_path, outcome, label):
    result = explain(tmp_path, drawn(outcome, flag=lambda random: int(random.random() < 0.97)))
    first, second = result.factors[:2]
    assert (first.column, first.label) == ("d", label) and first.score > result.chance >= second.score


def test_an_outcome_of_pure_chance_is_put_down_to_nothing(tmp_path):
    results = [explain(tmp_path, drawn(lambda _, random: random.random() < 0.1, seed=seed)) for seed in range(20)]
    assert sum(result.factors[0].score > result.chance for result in results) <= 2


def test_weights_that_spread_over_decades_are_split_by_their_logarithms(tmp_path):
    rows = drawn(lambda row, _: row["w"] < 0.01, w=lambda random: 10 ** random.uniform(-3, 2))
    first = explain(tmp_path, rows).factors[0]
    assert (first.column, first.label) == ("w", "very small") and first.span[1] < 0.02


def test_the_command_explains_in_two_steps_and_keeps_names_as_text(tmp_path):
    rows = [{"<b>w": row["d"], "braking": 9 * row["danger"], **row} for row in drawn(lambda row, _: row["d"] ** 2)]
    options = "--outcome", "Danger", "--effect", "brak*", "--ignore", "d"
    words = command("explain", table(tmp_path, rows), *options, cwd=tmp_path).stdout
    assert words.startswith("Where <b>w is large to very large") and "With a higher danger, braking is" in words
    assert "<b>w: very large" in "".join(
        ElementTree.parse(tmp_path / "out/explanations/runs-danger.svg").getroot().itertext()
    )
    first = json.loads(command("explain", tmp_path / "runs.csv", *options, "--json", cwd=tmp_path).stdout)["factors"][0]
    assert (first["column"], first["label"]) == ("<b>w", "very large") and 0.7 < first["score"] <= 1


def test_words_are_ranked_with_the_numbers_and_a_low_outcome_can_be_the_bad_one(tmp_path):
    rows = drawn(
        lambda row, _: row["a"] - (row["sky"] == "rain"), sky=lambda random: random.choice(["sun", "fog", "rain"])
    )
    result = explain(tmp_path, rows, lowest=True)
    assert [(one.column, one.label) for one in result.factors[:2]] == [("sky", "rain"), ("a", "very small")]


def test_both_factors_of_a_joint_cause_come_first_also_where_one_is_a_broad_middle(tmp_path):
    result = explain(tmp_path, drawn(lambda row, _: 0.2 < row["b"] < 0.8 and row["e"] > 0.6))
    found = {one.column: one.labels for one in result.factors if one.score > result.chance}
    assert found == {"b": ("small", "medium", "large"), "e": ("large", "very large")}


@pytest.mark.parametrize("words", [False, True])
def test_two_columns_that_matter_only_by_differing_are_found_as_a_pair(tmp_path, words):
    sky = (lambda random: random.choice(["sun", "fog"])) if words else (lambda random: random.random())
    rows = drawn(lambda row, _: (row["b"] > 0.5) != (row["sky"] == "fog" if words else row["sky"] > 0.5), sky=sky)
    result = explain(tmp_path, rows)
    first, second, third = result.factors[:3]
    assert (first.column, first.partner.column, second.column) == ("b", "sky", "sky")
    assert first.lead == 1 and third.partner is None
    where, *_, sure = explanation_sentences(result)
    assert "but not both" in where and "b with sky matters most" in sure


def test_a_narrow_band_is_found_with_its_ends_among_other_failures(tmp_path):
    rows = drawn(lambda row, random: 0.59 < row["c"] < 0.62 or random.random() < 0.05, count=500)
    result = explain(tmp_path, rows)
    first = result.factors[0]
    assert first.column == "c" and first.span == pytest.approx((0.59, 0.62), abs=0.01)
    assert "c is in a narrow band" in next(explanation_sentences(result))


def test_near_misses_count_beside_collisions_and_a_rare_disaster_still_shows(tmp_path):
    result = explain(tmp_path, drawn(lambda row, random: row["d"] + 100 * (random.random() < 0.3), count=150))
    assert result.factors[0].column == "d" and result.factors[0].lead > 0.9
    result = explain(tmp_path, drawn(lambda row, _: row["d"] + 100 * (row["a"] > 0.96)))
    assert {one.column for one in result.factors[:2] if one.score > 2 * result.chance} == {"a", "d"}


def test_it_says_when_the_rows_are_too_few_to_tell_and_more_rows_settle_it(tmp_path):
    def outcome(row, random):
        return row["a"] + 0.85 * row["b"] + random.gauss(0, 0.2)

    few, many = (explain(tmp_path, drawn(outcome, count=count)) for count in (60, 3000))
    assert "too few to tell" in " ".join(explanation_sentences(few))
    assert sum(one.lead for one in few.factors) == pytest.approx(1, abs=0.03)
    assert "a matters most" in " ".join(explanation_sentences(many))


def test_a_column_gains_nothing_by_happening_to_coincide_with_a_strong_one(tmp_path):
    results = [explain(tmp_path, drawn(lambda row, _: row["d"], count=100, seed=seed)) for seed in range(5)]
    assert max(result.factors[1].score for result in results) < 0.17  # each plain correlation is above 0.18


def test_a_copy_of_a_column_shares_its_lead(tmp_path):
    result = explain(tmp_path, [row | {"copy": row["d"]} for row in drawn(lambda row, _: row["d"])])
    assert [one.lead for one in result.factors[:3]] == [0.5, 0.5, 0]


def test_every_column_is_ranked_or_said_to_be_left_out(tmp_path):
    more = {"test": lambda random: f"t{random.randrange(99)}", "error": lambda random: random.random()}
    rows = drawn(lambda row, _: row["error"], **more, fixed=lambda _: 1)
    rows = [row | {"mood": "glum" if row["danger"] > 0.5 else "glad"} for row in rows]
    result = explain(tmp_path, rows, effects=["mood"], ignore=["a"])
    assert result.factors[0].column == "error" and result.effects[0].label == "glum"
    assert set(result.left_out) == {"test", "fixed", "a"} and len(result.factors) == 6
    assert [warning.rpartition(": ")[2] for warning in result.warnings] == ["'test'", "'fixed'"]
    assert len(explain(tmp_path, rows, ignore=["test"]).warnings) == 1


def test_a_spreadsheets_file_gives_what_the_clean_one_does(tmp_path):
    clean = explain(tmp_path, "w,load,danger\n-0.5,10,0\n1.5,30,0\n2.5,,1\n1200.5,20,1\n")
    saved = "\ufeffDanger, by run\n\nw;load;danger\n-0,5;10 %;FALSE\n1,5;30 %;FALSE\n;;\n2,5;#N/A;TRUE\n"
    saved += "1.200,5;20 %;TRUE\n"
    assert explain(tmp_path, saved).factors == clean.factors != ()


def test_a_date_is_no_number_with_a_unit(tmp_path):
    result = explain(tmp_path, "day,w,danger\n1 Mar 2024,1 rpm,0\n2 Mar 2024,2 rpm,0\n3 Mar 2024,9 rpm,1\n")
    assert list(result.left_out) == ["day"] and result.factors[0].column == "w"


def test_a_column_in_doubt_can_be_ignored_and_a_run_may_be_called_total(tmp_path):
    result = explain(tmp_path, "run,cost,w,danger\na,$5,1,0\nb,(3),2,0\nc,$4,3,1\ntotal,$1,6,1\n", ignore=["cost"])
    assert result.rows == 4 and [factor.column for factor in result.factors] == ["w"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("w,dangers\n1,0\n", "did you mean 'dangers'"),
        ("w,danger\n1,0\n2,high\n", "csv:3: error: 'danger' is 'high'"),
        ("w,danger\n1,0\n2,0\n", "nothing to explain"),
        ("w,danger\n", "has no values"),
        ("w,w,danger\n1,2,0\n", "two columns"),
        ("w;danger\n1;0\n1.234;1\n", "(?s)csv:3: .*--decimal"),
        ("w,danger\n1,0\n1,1\n1,1\n", "no column but"),
        ("w,danger\n1,0\n(2),1\n", r"(?s)csv:3: .*'\(2\)'.*plain numbers"),
        ("w,danger\n1,0\n2-,1\n", "csv:3: .*'2-'"),
        ("w,danger\n$1,0\n$2,1\n", r"csv:2: .*'\$1'"),
        ("w,danger\n1 m,0\n2 m,0\n30 cm,1\n", "(?s)csv:4: .*'30 cm'.*'1 m'.*one unit"),
        ("run,w,danger\na,1,pass\nb,2,fail\nc,4,fail\nÖsszesen,7,2\n", "(?s)csv:5: .*'7'.*delete the row"),
        ("w,danger\n1,0\n2,1\n4,1\n2.33,0.67\n7,2\n", "csv:5: .*'2.33'"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(situate.InputError, match=message):
        explain(tmp_path, content)


def test_a_campaign_is_explained_and_its_report_shows_the_plot(tmp_path):
    tests = "".join(f"test Empty{n} for {n} s {{ cart.speed == 0 m/s }}\n" for n in (1, 2, 4))
    tests += "objective Way for { c: Cart }: lowest c.x"
    project, out = situate.open_project(write_yard(tmp_path, tests)), tmp_path / "out"
    situate.run_project(project, out=out, sut="silent", shrink=False, jobs=1)
    result = situate.explain_outcome(out, outcome="Horn", project=project)
    scores = {(one.column, one.label): one.score for one in result.factors}
    assert result.outcome == "violated.Horn" and scores["objects.Worker", "very large"] == 1
    assert "error" in result.left_out
    assert result.effects and all(one.column.startswith("feature.") for one in result.effects)
    situate.write_report(project, out=out)
    assert "What goes with a high violated.Horn" in (out / "report.html").read_text(encoding="utf-8")
    assert situate.explain_outcome(out, outcome="Way", project=project).lowest
    trace = next(out.glob("runs/*/*/1/trace.jsonl"))
    for damage in lambda: trace.write_text("junk"), lambda: trace.write_text(""), trace.unlink:
        damage()
        with pytest.raises(situate.InputError, match=r"trace\.jsonl"):
            situate.explain_outcome(out, outcome="Horn", project=project)
