"""Text files as people save them: each gives the clean file's table, or names the line."""

import bz2
import gzip
import lzma
import os

import numpy as np
import pytest

from paclearn.errors import InputError
from paclearn.tables import Labels, limits, read, read_batches, sources

HEADER = "city,income,rate,age,repaid"
ROWS = [
    "Zürich,1200.5,2.5,31,yes",
    "New York,900,-1.25,45,no",
    "Köln,,0.5,52,yes",
    "Zürich,15300.25,3,28,no",
    "New York,4100,7.5,39,yes",
    "Köln,2750,1,60,no",
]


def text(*lines):
    return "\n".join(lines) + "\n"


CLEAN = text(HEADER, *ROWS)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


def rows_of(table):
    return list(zip(*(table.texts(name) for name in table.names), strict=True))


SAME = {
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "line of spaces": text(HEADER, *ROWS[:2], "   ", *ROWS[2:]),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "trailing separators on rows": HEADER + "\n" + text(*ROWS).replace("\n", ",\n"),
    "trailing separator on the header": text(HEADER + ",", *ROWS),
    "one trailing separator": text(HEADER, ROWS[0] + ",", *ROWS[1:]),
    "sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces after separators": CLEAN.replace(",", ", ").replace("yes", '"yes"'),
    "all quoted": text(*('"' + line.replace(",", '","') + '"' for line in [HEADER, *ROWS])),
    "column order": text(*(",".join(line.split(",")[::-1]) for line in [HEADER, *ROWS])),
    "header case": text(HEADER.upper().replace(",", " ,"), *ROWS),
    "separate accents": CLEAN.replace("ü", "u\u0308"),
    "utf-8 mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode()),
    "bzip2": bz2.compress(CLEAN.encode()),
    "quick bzip2": bz2.compress(CLEAN.encode(), 1),
    "xz": lzma.compress(CLEAN.encode()),
}
SKIPPING = {
    "title": text("Loans of 2023", "", HEADER, *ROWS),
    "padded title": text("Loans,,,,", ",,,,", HEADER, *ROWS),
    "export details": text("Exported,2024-01-31", "By,the branch", "", HEADER, *ROWS),
    "group names": text("Place,Money,,Person,", HEADER, *ROWS),
    "repeated group names": text("Place,Money,Money,Person,Person", HEADER, *ROWS),
    "units": text(HEADER, ",EUR,%,years,", *ROWS),
    "totals": text(HEADER, *ROWS, "Total,24250.75,13.25,255,", ""),
    "header again": text(HEADER, *ROWS[:3], HEADER, *ROWS[3:]),
    "empty row": text(HEADER, *ROWS[:3], ",,,,", *ROWS[3:]),
}


@pytest.mark.parametrize("way", [*SAME, *SKIPPING])
def test_each_way_of_saving_gives_the_clean_table(saved, way):
    table = read(saved((SAME | SKIPPING)[way]))
    assert table.digest() == read(saved(CLEAN, "clean.csv")).digest()
    np.testing.assert_equal(table.numbers("income"), [1200.5, 900, np.nan, 15300.25, 4100, 2750])
    noted = ["Skipped"] if way in SKIPPING else ["Read"] if way == "cp1252" else []
    assert [note.split()[0] for note in table.notes] == noted


def test_chinese_in_gbk(saved):
    content = text("城市,收入,还款", "北京,12,是", "上海,15,否")
    assert rows_of(read(saved(content.encode("gbk")))) == [
        ("北京", "12", "是"),
        ("上海", "15", "否"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_comes_late(saved, encoding):
    content = "city,n\n" + "Bern,1\n" * 40_000 + "Genève,2\n"
    assert read(saved(content.encode(encoding))).texts("city")[-1] == "Genève"


def test_encoding_can_be_named(saved):
    path = saved("город,n\nМосква,1\n".encode("cp1251"))
    assert rows_of(read(path, "cp1251")) == [("Москва", "1")]
    for wrong in ("utf-8", "klingon", "zip"):
        with pytest.raises(InputError, match="encoding"):
            read(path, wrong)


@pytest.mark.parametrize(
    ("content", "names", "height"),
    [
        (" 0.5  1.5\t-1\n 2.5 3.5\t1\n", ("x1", "x2", "x3"), 2),
        ("0.5 1.5\t-1\n2.5 3.5\t1\n", ("x1", "x2", "x3"), 2),
        ("a b y\n1 2 yes\n3 4 no\n", ("a", "b", "y"), 2),
        ("# made by a script\n1 2\n3 4\n", ("x1", "x2"), 2),
        ("b,30.8,+\na,?,-\nb,24.5,+\n", ("x1", "x2", "x3"), 3),
        ("?,,+\na,7,-\nb,24.5,+\na,1,-\n", ("x1", "x2", "x3"), 4),
        ("1,5;2,5\n3,5;4,5\n", ("x1", "x2"), 2),
        ("x,s,p\nx,y,e\nb,s,e\nx,y,p\n", ("x1", "x2", "x3"), 4),
        ("ham\tSee you, then\nspam\tWin a prize\nham\tOn my way\n", ("x1", "x2"), 3),
        ("5.1,3.5,setosa\n", ("x1", "x2", "x3"), 1),
        ("0,1,2\n0.5,1.5,1\n2.5,3.5,0\n", ("0", "1", "2"), 2),
        (",a,y\n0,1.5,yes\n1,2.5,no\n", ("Unnamed: 0", "a", "y"), 2),
        (",y\n0,yes\n1,no\n", ("Unnamed: 0", "y"), 2),
        ("name,2021,2022,2023\nA,5,6,7\nB,8,9,1\n", ("name", "2021", "2022", "2023"), 2),
        ("a,a,y\n1,2,3\n", ("a", "a_2", "y"), 1),
        ("colour,size\nred,big\nblue,big\n", ("colour", "size"), 2),
        (
            "text,spam\nwin a prize today now,spam\nsee you at the station,ham\n",
            ("text", "spam"),
            2,
        ),
        ("text\nHello, you\nWell, no\nFine, thanks\n", ("text",), 3),
        ("message text\nsee you at 5\ncall me\n", ("message text",), 2),
        ("x\n12,5\n13,5\n14,5\n", ("x",), 3),
        ("1,2,3\n4,5,6\n7,8,9\n", ("x1", "x2", "x3"), 3),
        ("1.5,oops,2,1\n2.5,1,3,0\n3.5,2,4,1\n", ("x1", "x2", "x3", "x4"), 3),
        ("Win a big prize now\nSee you soon, then\nCall me\n", ("x1",), 3),
        ("a|b\n---|---\n1|x\n2|y\n", ("a", "b"), 2),
        ("^a$,*\nb,c\n", ("^a$ ", "* "), 1),
        ("1\n2\n3\n", ("x1",), 3),
        ("x^2,y\n1,2\n", ("x^2", "y"), 1),
        ("a,b\n", ("a", "b"), 0),
    ],
)
def test_header_and_separator(saved, content, names, height):
    table = read(saved(content))
    assert (table.names, len(table)) == (names, height)


@pytest.mark.parametrize("separator", ",\t")
def test_stray_quotes_lose_no_row(saved, separator):
    items = ["'tis", '5" nail', "#1 seller", '"Best" of all', "dogs'", '3" screw', '"open']
    lines = (f"{item}{separator}{index}" for index, item in enumerate(items))
    assert read(saved(text(f"item{separator}n", *lines))).texts("item").to_list() == items


def test_quotes_that_span_rows(saved):
    table = read(saved('text\ty\n"one\t1\ntwo"\t0\n'))
    assert rows_of(table) == [('"one', "1"), ('two"', "0")]
    table = read(saved('text,y\n"one,1\ntwo",0\nthree,1\n'))
    assert rows_of(table) == [("one,1\ntwo", "0"), ("three", "1")]
    assert "line 2" in table.notes[0]


@pytest.mark.parametrize("row", ["Bern,1,2,3", "Bern,1,2,3,4,yes", "Bern,1,2,3,,", "Source: us"])
@pytest.mark.parametrize("place", [0, 3, 6])
def test_a_ragged_row_is_named(saved, row, place):
    with pytest.raises(InputError, match=f"data.csv, line {place + 2} has"):
        read(saved(text(HEADER, *ROWS[:place], row, *ROWS[place:])))


def test_a_stray_word_is_named_by_its_line(saved):
    lines = ["Report", "", "note,n", '"two\nlines",1', "a,2", "b,3", "c,four", "d,5"]
    with pytest.raises(InputError, match='line 8: "four" in column n is not a number'):
        read(saved(text(*lines))).numbers("n")


def test_a_company_called_total_is_a_row(saved):
    assert len(read(saved("firm,sales,paid\nShell,5,yes\nTotal,7,no\n"))) == 2
    assert len(read(saved("firm,sales\nShell,5\nTotal,7\nEni,2\n"))) == 3


def test_late_surprises_in_a_large_file(saved, monkeypatch):
    monkeypatch.setattr(sources, "CHUNK_BYTES", 2**20)
    rows = ["1000000,2000000,3000000,4000000,+1"] * 40_000
    table = read(saved(text("a,b,c,d,y", *rows, "2.6,01234,NA,oops,-1")))
    assert (table.numbers("a")[-1], table.texts("b")[-1]) == (2.6, "01234")
    assert np.isnan(table.numbers("c")[-1])
    assert table.cells("c")[-1] == "NA"
    assert Labels.of(table, "y").names == ("-1", "+1")
    with pytest.raises(InputError, match='line 40,002: "oops"'):
        table.numbers("d")


@pytest.mark.parametrize("size", [3, 64])
def test_batches_agree_with_reading_whole(saved, monkeypatch, size):
    rows = [f'"a\r\n{index}";1.{index:03};01/02/24' for index in range(210)]
    content = text("note;n;day", *rows, "é;2,5;02/13/24", "Total;3,5;").encode("utf-16")
    path = saved(content)
    whole = read(path)
    monkeypatch.setattr(sources, "CHUNK_BYTES", size * 16 + 1)
    batches = list(read_batches(path))
    assert len(batches) > 2
    assert (whole.numbers("n")[1], whole.days("day")[0]) == (1001, 19724)
    assert [row for batch in batches for row in rows_of(batch)] == rows_of(whole)
    assert np.concatenate([b.numbers("n") for b in batches]).tolist() == whole.numbers("n").tolist()
    assert np.concatenate([b.days("day") for b in batches]).tolist() == whole.days("day").tolist()
    assert sum((batch.notes for batch in batches), ()) == whole.notes


@pytest.mark.parametrize(
    ("first", "second"), [(b"x,y\n1,a\n", b'2,"b\nc"\n'), (b'{"x": 1}\n', b'{"x": 2}\n')]
)
def test_rows_come_from_a_pipe_as_they_arrive(first, second):
    out, into = os.pipe()
    with os.fdopen(out, "rb") as source, os.fdopen(into, "wb", buffering=0) as sink:
        batches = read_batches(source)
        sink.write(first + second[:5])
        assert next(batches).numbers("x").tolist() == [1]
        sink.write(second[5:])
        assert next(batches).numbers("x").tolist() == [2]
        sink.close()
        assert not list(batches)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b" \n\n", "is empty"),
        (bytes(range(256)) * 4, "is not text"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (b"PAR1\x15 and then nothing", "as Parquet"),
        (b"PK\x03\x04 and then nothing", "as a workbook"),
        (b'{"a": 1}\n{"a": \n', "line 2 is not a JSON object"),
        (b"a," * limits.MAX_COLUMNS + b"a\n", "limit is 100,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unusable_files(saved, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(content))


def test_limits_on_size(saved, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROW_BYTES", 2**20)
    monkeypatch.setattr(limits, "FREE_EXPANSION_BYTES", 2**20)
    monkeypatch.setattr(sources, "CHUNK_BYTES", 2**19)
    with pytest.raises(InputError, match="line 3: the row is longer"):
        read(saved('a,b\n1,2\n3,"' + "4,5\n" * 2**19))
    with pytest.raises(InputError, match="unpacks to over 300 times"):
        read(saved(gzip.compress(b"a" * 1000 + b"\n" * 2**22)))


def test_a_missing_file_gets_the_nearest_name(saved):
    with pytest.raises(InputError, match=r'no file .*date\.csv\. Did you mean "data\.csv"'):
        read(saved(CLEAN).with_name("date.csv"))


def test_public_files_keep_every_row(public_data):
    heights = {"ntu/hw2_train.dat": 100, "ntu/hw1_15_train.dat": 400, "sms-spam.csv": 5574}
    assert {name: len(read(public_data / name)) for name in heights} == heights
