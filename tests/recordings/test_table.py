import gzip

import pytest

from situate.base.diagnostic import InputError
from situate.oracle.judge import judge
from situate.recordings import table
from tests.projects import specification
from tests.recordings.samples import TURTLE, VOCABULARY, read, recording

LONG = """\
t,id,type,x,speed,docked
0,r1,Robot,1.25,0.5,true
0,h1,Human,4,0,
0.5,r1,Robot,1.5,0.75,false
0.5,h1,Human,3,1.5,
2,r1,Robot,1234.5,0,false
"""
RECORDS = [
    (0, "r1", "Robot", {"x": 1.25, "speed": 0.5, "docked": True}),
    (0, "h1", "Human", {"x": 4, "speed": 0}),
    (0.5, "r1", {"x": 1.5, "speed": 0.75, "docked": False}),
    (0.5, "h1", {"x": 3, "speed": 1.5}),
    (0.500001, "h1", "gone"),
    (2, "r1", {"x": 1234.5, "speed": 0, "docked": False}),
    (2, "end"),
]
HEADER, *ROWS = LONG.splitlines(keepends=True)
GERMAN = LONG.replace(",", ";").replace(".", ",")
ROBOT = '[[recording.objects]]\nid = "r1"\ntype = "Robot"\n'


def written(tmp_path, text, encoding="utf-8"):
    (tmp_path / "run.csv").write_bytes(text.encode(encoding))
    return tmp_path / "run.csv"


def timed(*times):
    spelt = dict(zip(("0", "0.5", "2"), times, strict=True))
    return HEADER + "".join(f"{spelt[row.partition(',')[0]]},{row.partition(',')[2]}" for row in ROWS)


SAVED = {
    "plain": LONG,
    "semicolons and decimal commas": GERMAN.replace("true", "WAHR").replace("false", "FALSCH"),
    "thousands": GERMAN.replace("1234,5", "1.234,5"),
    "tabs": LONG.replace(",", "\t"),
    "byte order mark and line ends": "\ufeff" + LONG.replace("\n", "\r\n"),
    "letter case": HEADER.upper() + "".join(ROWS).replace("Robot", "ROBOT").replace("true", "TRUE"),
    "blank rows": LONG.replace("\n", "\n,,,,,\n\n"),
    "title": "sep=,\nField run 7\nTime,12:00\n\n" + LONG,
    "grouped by object": HEADER + "".join(ROWS[::2]) + HEADER + "".join(ROWS[1::2]),
    "quotes and spaces": "\n".join(", ".join(f'"{cell} "' for cell in row.split(",")) for row in LONG.split()),
    "empty first column": "," + LONG.replace("\n", "\n,"),
    "class in the first row only": LONG.replace("5,r1,Robot", "5,r1,"),
    "ISO": timed("2024-02-29T23:59:59Z", "2024-02-29T23:59:59.5Z", "2024-03-01T01:00:01+01:00"),
    "days first": timed("29.02.2024 23:59:59", "29.02.2024 23:59:59.5", "01.03.2024 00:00:01"),
    "a row of units": HEADER + "[ms],,,m,m/s,-\n" + timed("0", "500", "2000").removeprefix(HEADER),
    "times of day": timed("9:59:59", "09:59:59.500", "10:00:01"),
    "units": timed("0", "500", "2000").replace("t,", "Time [ms],", 1).replace("0.75", "2.7 km/h"),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving_gives_the_same_records(tmp_path, form):
    assert read(written(tmp_path, SAVED[form])) == RECORDS


def test_a_gzipped_table_is_read(tmp_path):
    (tmp_path / "run.csv.gz").write_bytes(gzip.compress(LONG.encode()))
    assert read(tmp_path / "run.csv.gz") == RECORDS


@pytest.mark.parametrize(
    ("text", "encoding", "complaint", "option", "x"),
    [
        ("t;id;type;x\n0;r;Robot;1.234\n", "utf-8", "1.234 or 1234", 'decimal = ","', 1234),
        ('t,id,type,x\n0,r,Robot,"1,234"\n', "utf-8", "1.234 or 1234", 'decimal = ","', 1.234),
        ("t;id;type;x\n0,5;r;Robot;1.234\n", "utf-8", "1.234 or 1234", 'decimal = "."', 1.234),
        ("t,id,type,x\n01/02/2024 10:00,r,Robot,1\n", "utf-8", "not a time", 'time_format = "%d/%m/%Y %H:%M"', 1),
        ("t,id,type,x\n0,Küche,Robot,1\n", "cp1252", "not UTF-8", 'encoding = "cp1252"', 1),
        ("t,id,type,x\n0,r,Robot,1\n", "utf-16", "not UTF-8", 'encoding = "utf-16"', 1),
        ("t,id,type,x\n1700000000000,r,Robot,1\n", "utf-8", "too large", 'columns.t = {field = "t", unit = "ms"}', 1),
    ],
)
def test_what_is_ambiguous_takes_an_option(tmp_path, text, encoding, complaint, option, x):
    path = written(tmp_path, text, encoding)
    with pytest.raises(InputError, match=complaint):
        read(path)
    assert read(path, f"[recording.csv]\n{option}")[0][3] == {"x": x}


def test_other_numbers_of_the_file_show_the_decimal_mark(tmp_path):
    assert read(written(tmp_path, "t;id;type;x\n0;r;Robot;1,234\n1;r;Robot;0,5\n"))[0][3] == {"x": 1.234}


@pytest.mark.parametrize(
    ("text", "line", "complaint"),
    [
        (LONG.replace("0.75", "fast"), 4, "'speed' is a number, not 'fast'"),
        (LONG.replace("0.75", "0,75"), 4, "more cells than the header"),
        (LONG.replace("0.75", "3 kg"), 4, "cannot be given in kg"),
        (LONG.replace("0.75", '"0.75'), 4, "quotation mark"),
        (LONG.replace("Human", "Humen"), 3, "did you mean 'Human'"),
        (LONG.replace("0.5,h1", "0.5,"), 5, "no id"),
        (LONG.replace("0.5,h1", ",h1"), 5, "no time"),
        (LONG.replace("0.5,r1", "0,r1"), 4, "line 2 gives 'r1' another 'x'"),
        (LONG + "Total,,,1244,2.75\n", 7, "'Total' is not a time"),
        (LONG.replace("t,", "when,", 1), 1, "no column 't'"),
        (LONG.replace("docked", "Speed (km/h)"), 1, "mean the same"),
        (timed("2024-01-01T00:00:00Z", "2024-01-01T00:00:01", "2024-01-01T00:00:02"), 4, "no time zone"),
        (timed("23:59:59", "23:59:59.5", "00:00:01"), 0, "past midnight"),
        (timed("45352.41", "45352.42", "45352.5"), 0, "a spreadsheet's days"),
        ("t,id,type\n0,h0,Human\n" + LONG, 3, "more cells than the header"),
        (HEADER, 1, "no rows"),
        ("\n", 0, "empty"),
        ("t,r9.x\n0,1\n", 1, "the class of 'r9' is not known"),
        ("t,x\n0,1\n", 1, "which object"),
        ("t,id,type,mode\n0,r,Robot,idel\n", 2, "did you mean 'idle'"),
        ("t,message\n0,drive\n", 2, "no column for the parameter 'v'"),
    ],
    ids=lambda value: "" if "\n" in str(value) else None,
)
def test_damage_is_an_error_with_its_line(tmp_path, text, line, complaint):
    with pytest.raises(InputError, match=complaint) as caught:
        read(written(tmp_path, text))
    assert caught.value.diagnostics[0].place.line == line


@pytest.mark.parametrize("cell", ["", "NaN", "#N/A", "#DIV/0!", "-inf", "1e999"])
def test_a_cell_with_no_value_is_missing_data(tmp_path, cell):
    assert read(written(tmp_path, f"t,id,type,x\n0,r,Robot,1\n1,r,Robot,{cell}\n"))[1] == (1, "r", {"x": None})


def test_values_of_every_type_reach_the_unit_of_the_trace(tmp_path):
    text = "t,id,type,speed (m/s),Heading (deg),battery,mode,age\n"
    text += "0,r,Robot,-1,90,80%,None,\n0,c,Cart,10\n0,h,Human,,,,,8.0"
    robot, cart, human, _ = read(written(tmp_path, text))
    assert robot[3] == {"speed": 1, "heading": 1.570796327, "battery": 80, "mode": "none"}
    assert cart[3] == {"speed": 36} and repr(human[3]) == "{'age': 8}"


def test_an_empty_cell_may_keep_its_value_until_that_is_stale(tmp_path):
    path = written(tmp_path, "t,id,type,x,y\n0,r,Robot,1,1\n1,r,Robot,2,\n2,r,Robot,3,\n")
    assert read(path, '[recording]\nmax_age = 1\ncsv.empty = "unchanged"')[1:] == [
        (1, "r", {"x": 2}),
        (1.000001, "r", {"y": None}),
        (2, "r", {"x": 3}),
        (2, "end"),
    ]


def test_columns_with_other_titles_are_mapped(tmp_path):
    toml = """[recording.csv.columns]
        t = "Zeit"
        id = "track"
        type = { field = "class", map = { 1 = "Human", "*" = "Crate" } }
        x = { field = "east", unit = "cm" }
        length = { value = 0.5 }"""
    path = written(tmp_path, "Zeit,track,class,east,x\n0,7,1,150,9\n0,8,4,0,9\n")
    assert read(path, toml)[:2] == [
        (0, "7", "Human", {"x": 1.5, "length": 0.5}),
        (0, "8", "Crate", {"x": 0, "length": 0.5}),
    ]
    assert [found.message for found in recording(path, toml).warnings] == ["the column 'x' is ignored"]
    with pytest.raises(InputError, match="no column 'eats'"):
        read(path, toml.replace("east", "eats"))


def test_the_wide_form_gives_the_records_of_the_long_one(tmp_path):
    text = "t,r1.x,R1.Speed,r1_docked,h1.type,h1.x,h1.speed\n"
    text += "0,1.25,0.5,1,Human,4,0\n0.5,1.5,0.75,0,,3,1.5\n2,1234.5,0,0,,,"
    assert read(written(tmp_path, text), ROBOT) == RECORDS


def test_a_declared_object_whose_cells_run_out_has_missing_data_unless_it_is_transient(tmp_path):
    path, toml = written(tmp_path, "t,v\n0,1\n1,\n"), ROBOT + 'values.speed = "v"\n'
    assert read(path, toml)[1] == (1, "r1", {"speed": None})
    assert read(path, toml + "transient = true")[1] == (1, "r1", "gone")
    with pytest.raises(InputError, match="all columns of 'r1' are empty"):
        read(written(tmp_path, "t,v\n0,\n"), toml + "transient = true")
    with pytest.raises(InputError, match="no column for 'r1'"):
        read(path, ROBOT)


def test_rows_may_hold_messages_and_links(tmp_path):
    text = """t,id,type,x,follows,message,who,v (km/h)
        0,r,Robot,0,h
        0,h,Human,1
        1,r,,,,Seen,h
        1,,,,,drive,,36
        2,r,Robot,0
        2,h,Human,1"""
    assert read(written(tmp_path, text))[2:] == [
        (0, "r", "+follows", "h"),
        (1, "r", {}),
        (1, "seen", {"who": "h"}),
        (1, "drive", {"v": 10}),
        (2, "r", {"x": 0}),
        (2, "h", {"x": 1}),
        (2, "r", "-follows", "h"),
        (2, "end"),
    ]
    with pytest.raises(InputError, match="'nobody', which is never present"):
        read(written(tmp_path, text.replace("0,h\n", "0,nobody\n")))


def test_newest_first_keeps_the_order_of_an_instant(tmp_path):
    path = written(tmp_path, "t,message,v\n1,stop\n1,drive,1\n0,stop\n")
    assert [record[:2] for record in read(path)] == [(0, "stop"), (1, "drive"), (1, "stop"), (1, "end")]


def verdict(path, formula):
    scn = f"property P: {formula}"
    return judge(specification(TURTLE, VOCABULARY + scn), recording(path, scn=scn).records()).requirements["P"].verdict


def test_a_ban_on_a_message_passes_only_if_the_table_could_hold_it(tmp_path):
    assert verdict(written(tmp_path, LONG), "always not occurs stop()") == "inconclusive"
    assert verdict(written(tmp_path, "t,message,v\n0,drive,1\n"), "always not occurs stop()") == "satisfied"


def test_a_ban_on_a_link_passes_only_if_the_table_could_hold_it(tmp_path):
    ban = "always not exists { r: Robot; h: Human; r follows h }"
    assert verdict(written(tmp_path, "t,id,type\n0,r,Robot\n0,h,Human\n"), ban) == "inconclusive"
    assert verdict(written(tmp_path, "t,id,type,follows\n0,r,Robot,\n0,h,Human,\n"), ban) == "satisfied"


def test_an_object_that_leaves_adds_no_instant_but_does_not_outstay_a_pause(tmp_path):
    rows = "t,id,type,x\n0,r,Robot,0\n1,r,Robot,1\n1,h,Human,0\n{},r,Robot,2\n"
    moves_on = "always (exists { r: Robot; r.x == 1 m } implies next exists { r: Robot; r.x == 2 m })"
    assert verdict(written(tmp_path, rows.format(2)), moves_on) == "satisfied"
    assert (1.000001, "h", "gone") in read(written(tmp_path, rows.format(60)))


def test_only_rows_out_of_order_count_toward_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(table, "SORT_LIMIT", 4)
    assert read(written(tmp_path, LONG)) == RECORDS
    with pytest.raises(InputError, match="more than 4 rows must be in order"):
        read(written(tmp_path, SAVED["grouped by object"]))


def test_long_whole_numbers_stay_exact(tmp_path):
    assert read(written(tmp_path, "t,id,type,age\n0,h,Human,9007199254740993\n"))[0][3] == {"age": 9007199254740993}


def test_a_header_past_the_limit_of_columns_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"csv:1: error: .* limit of 20,000 columns"):
        read(written(tmp_path, "t,id,type" + ",a" * 20_000 + "\n0,r,Robot\n"))


FIXED = "t,id,type,x,speed\n0.0,r,Robot,0,0.50\n0.1,r,Robot,0,0.90\n0.2,r,Robot,0,12.50\n"


def test_a_table_that_is_cut_in_its_last_row_is_cut_short(tmp_path):
    whole = read(written(tmp_path, FIXED))
    assert read(written(tmp_path, FIXED.rstrip())) == whole
    for lost in range(2, len("0.2,r,Robot,0,12.50\n")):
        for padding in "", "\0\0\0":
            records = read(written(tmp_path, FIXED[:-lost] + padding))
            assert records == whole[:2] or records[2] == (0.2, "r", {"x": 0, "speed": None})
    opened = recording(written(tmp_path, FIXED[:-9]))
    list(opened.records())
    assert [(found.place.line, "cut short" in found.message) for found in opened.warnings] == [(4, True)]


def test_a_last_cell_of_varying_length_is_cut_if_it_lacks_what_all_others_have(tmp_path):
    text = (
        "t,id,type,x\n" + "".join(f"{k / 10},r,Robot,{k + 0.5 / (k % 3 + 1):.6}\n" for k in range(12)) + "1.2,r,Robot,"
    )
    for cell in "", "-", "-1", "-12", "-12.":
        assert read(written(tmp_path, text + cell))[-1][0] == 1.1
    for cell in "-12.5", "-12\n", "\n":
        assert read(written(tmp_path, text + cell))[-1] == (1.2, "end")


@pytest.mark.parametrize("ending", [b'0.3,r,Robot,0,"1', b"0.3,K\xc3"], ids=["in quotes", "in a letter"])
def test_a_cut_within_a_text_is_no_error(tmp_path, ending):
    (tmp_path / "run.csv").write_bytes(FIXED.encode() + ending)
    assert [record[0] for record in read(tmp_path / "run.csv")] == [0, 0.1, 0.2]


def test_a_gzipped_table_that_breaks_off_is_cut_short(tmp_path):
    text = "t,id,type,x\n" + "".join(f"{k / 10},r,Robot,{k}\n" for k in range(5000))
    (tmp_path / "run.csv.gz").write_bytes(gzip.compress(text.encode())[:9000])
    records = read(tmp_path / "run.csv.gz")
    assert 100 < len(records) < 5000 and records[-1] == ((len(records) - 1) / 10, "r", {"x": len(records) - 1})


def at(times, title="t"):
    return f"{title},id,type,x\n" + "".join(f"{t},r,Robot,{row}\n" for row, t in enumerate(times))


@pytest.mark.parametrize(
    ("title", "times"),
    [
        ("timestamp", range(52_000_000, 52_300_000, 100_000)),
        ("timestamp", range(1_700_000_000, 1_700_300_000, 100_000)),
        ("timestamp", range(0, 100, 5)),
        ("time", range(0, 400, 100)),
        ("time", range(81_234, 83_000, 5)),
        ("t", [round(k * 33.3, 1) for k in range(12)]),
        ("t", range(300, -100, -100)),
    ],
)
def test_times_that_may_be_a_logger_s_fractions_of_a_second_need_their_unit(tmp_path, title, times):
    with pytest.raises(InputError, match=f"the unit of '{title}' is in doubt"):
        read(written(tmp_path, at(times, title)))
    assert read(written(tmp_path, at(times, f"{title} (s)")))[-1] == (max(times), "end")


@pytest.mark.parametrize("times", [[0, 10, 20, 30], [0, 3600], range(100), range(1_700_000_000, 1_700_001_200, 60)])
def test_seconds_that_are_in_no_doubt_need_none(tmp_path, times):
    assert read(written(tmp_path, at(times)))[-1] == (max(times), "end")


@pytest.mark.parametrize("times", [[0, 1, 2, 0.5, 1.5], [7, 8, 9, 0, 1]])
def test_a_clock_that_goes_back_is_an_error_unless_the_rows_are_said_to_need_sorting(tmp_path, times):
    path = written(tmp_path, at(times))
    with pytest.raises(InputError, match=r"csv:5: error: the clock goes back"):
        read(path)
    assert [record[0] for record in read(path, "[recording.csv]\nsort = true")][:-1] == sorted(times)


@pytest.mark.parametrize("times", [[0, 1, 3, 2, 4, 5], [3, 0, 5, 1, 4, 2]], ids=["a late row", "shuffled"])
def test_rows_that_are_merely_out_of_order_are_sorted(tmp_path, times):
    assert [record[0] for record in read(written(tmp_path, at(times)))][:-1] == sorted(times)
