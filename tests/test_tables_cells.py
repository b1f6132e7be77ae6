"""What cells mean: numbers, dates, categories, labels and their hashes."""

import io
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from paclearn.errors import InputError
from paclearn.tables import Labels, Table, label_key, read
from paclearn.tables.labels import BLANK
from paclearn.tables.writing import write_csv


def column(*cells):
    return Table.from_columns({"x": list(cells)})


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["12,5", "1.234,5", "1.234", "7"], [12.5, 1234.5, 1234, 7]),
        (["1,234.5", "1,234", "1,23,456"], [1234.5, 1234, 123456]),
        (["1\xa0234,5", "1'000", "0,125"], [1234.5, 1000, 0.125]),
        (["£900", "-£5", "£ 1,000.50"], [900, -5, 1000.5]),
        (["36 months", "60months", "?"], [36, 60, np.nan]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["１２．５", "−3", "(4.5)", "6-", " +1e3 "], [12.5, -3, -4.5, -6, 1000]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["1", "?", "n/a", "#N/A", "", None, "NaN", " NULL"], [1] + [np.nan] * 7),
        (["01", "06", "00", "12"], [1, 6, 0, 12]),
        (["00202", "00043", "02000", "00000"], [202, 43, 2000, 0]),
    ],
)
def test_numbers(cells, numbers):
    table = column(*cells)
    assert table.kind("x") == "number"
    np.testing.assert_equal(table.numbers("x"), numbers)
    assert table.cells("x").to_list() == cells


@pytest.mark.parametrize(
    ("content", "number"),
    [('x,y\n"1,234",a\n', 1234), ("x;y\n1,234;2,5\n", 1.234), ("x\ty\n1,234\t2.5\n", 1234)],
)
def test_the_file_settles_a_lone_comma(content, number):
    assert read(io.StringIO(content)).numbers("x").tolist() == [number]


def test_a_lone_comma_with_no_other_sign_is_refused():
    with pytest.raises(InputError, match=r'line 2: "1,234" in column x could have a decimal mark'):
        read(io.StringIO("x\ty\n1,234\ta\n")).numbers("x")


@pytest.mark.parametrize("word", ["about 5", "#DIV/0!", "inf", "1e999", "1,2,3", "$5", "5 kg"])
def test_a_stray_word_is_named(word):
    table = column("£1", "£2", word, "£3", "£4")
    assert table.kind("x") == "number"
    with pytest.raises(InputError, match=r"row 3: .* in column x is not a number"):
        table.numbers("x")
    assert table.take(np.array([4, 0])).numbers("x").tolist() == [4, 1]
    assert len(set(table.cell_codes("x"))) == 5


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "90210", "02139"],
        ["0", "1", "2", "3+"] * 9,
        ["NA", "EU", "None"],
        ["+", "-"],
        ["1234567890123456789", "1234567890123456788"],
        ["1.2.10", "1.3.11"],
    ],
)
def test_categories_stay_as_written(cells):
    table = column(*cells)
    codes, levels = table.categories("x")
    assert (table.kind("x"), [levels[code] for code in codes]) == ("category", cells)


def test_categories_match_across_savings():
    written = column("1.0", "TRUE", " RENT ", "e\u0301", "2.50", "")
    assert written.categories("x")[1] == ("1", "2.5", "RENT", "true", "é")
    assert column(1.0, 2.5, np.nan).categories("x")[1] == ("1", "2.5")
    assert column(True, None).categories("x")[1] == ("true",)


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-02-13", "2024/2/13", "13/02/24", "2/13/2024", "13.02.2024", "13-Feb-24"),
        *("13 February 2024", "Feb 13, 2024", "Tue, 13th Feb 2024", "2024年2月13日"),
        *("2024-02-13T00:00:00Z", "2024-02-13 05:30+05:30", "2/13/24 12:00 AM"),
        datetime(2024, 2, 13, tzinfo=UTC),
        datetime(2024, 2, 13).date(),
    ],
)
def test_dates(cell):
    table = column(cell, None)
    assert table.kind("x") == "date"
    np.testing.assert_equal(table.days("x"), [19766, np.nan])


def test_day_and_month_are_never_guessed():
    assert column("01/02/24 6:00 pm", "13/02/24").days("x")[0] == 19754.75
    assert column("01/02/24", "02/13/24").days("x")[0] == 19724
    for cells in (["01/02/24", "03/04/24"], ["01/02/24", "13/02/24", "02/13/24"]):
        with pytest.raises(InputError, match=r'"01/02/24" .* the day or the month first'):
            column(*cells).days("x")
    with pytest.raises(InputError, match=r'"2023-02-29" .* is not a date'):
        column("2023-02-28", "2023-02-29").days("x")


def test_labels():
    assert Labels.of(column("NA", "None", "NA"), "x").names == ("NA", "None")
    assert Labels.of(column("TRUE", "FALSE"), "x").names == ("FALSE", "TRUE")
    assert Labels.of(column(True, False), "x").names == (False, True)
    assert Labels.of(column("1.0", "0.0"), "x").names == (0.0, 1.0)
    assert Labels.of(column("1", "?", "0"), "x").codes.tolist() == [1, BLANK, 0]
    assert Labels.of(column("?", "+1"), "x", (0, 1)).codes.tolist() == [BLANK, 1]
    assert label_key("E\u0301") == label_key("é")
    assert len({label_key(label) for label in ("12", "1_2", "1e999999999", "sNaN")}) == 4


def test_hashes_never_change():
    pinned = [9860564707913756141, 11790912866348666167, 14997624916852199893, 14351126860892846918]
    assert column("1.0", "yes", "a longer text, of é", None).cell_codes("x").tolist() == pinned
    assert column(1, None).cell_codes("x").tolist() == [pinned[0], pinned[3]]


def test_digest_sees_values_names_and_row_order():
    tables = [column(1, 2), column(2, 1), column(1, 3), Table.from_columns({"y": [1, 2]})]
    assert len({table.digest() for table in tables}) == 4
    assert column("1.0", " 2").digest() == tables[0].digest()


def test_formulas_are_neutralised_and_read_back():
    formulas = ["=1+1", "+cmd|x", "-2+3", "@SUM(A1)", "'=quoted", "＝1"]
    harmless = ["+", "-", "-1.5", "+1", "'tis", "a=b"]
    frame = pl.DataFrame({"=name": formulas + harmless, "n": -1})
    write_csv([frame[:3], frame[3:]], file := io.BytesIO())
    cells = [line.split(",")[0] for line in file.getvalue().decode().splitlines()]
    assert cells == ["'=name", *("'" + cell for cell in formulas), *harmless]
    assert read(io.BytesIO(file.getvalue())).texts("=name").to_list() == formulas + harmless


def test_a_blank_in_a_file_of_one_column_is_still_a_row():
    write_csv([pl.DataFrame({"x": [1, None, 3]})], file := io.BytesIO())
    np.testing.assert_equal(read(io.BytesIO(file.getvalue())).numbers("x"), [1, np.nan, 3])


@pytest.mark.parametrize("last", ["6000,Total,", "Total,,"])
def test_a_row_of_totals_may_have_its_word_anywhere(last):
    table = read(io.StringIO(f"amount,shop,paid\n1000,a,yes\n5000,b,no\n{last}\n"))
    assert len(table) == 2
    assert "totals" in table.notes[0]


def test_a_guessed_encoding_and_a_blank_line_in_one_column_are_noted():
    assert "--encoding" in read(io.BytesIO("café,prix\nthé,2\ncrème,3\n".encode("cp1252"))).notes[0]
    assert "blank line on line 3" in read(io.StringIO("v\n600\n\n2500\n")).notes[0]


def test_a_no_break_space_makes_no_new_category():
    table = read({"city": ["New York", "New\xa0York"]})
    assert table.categories("city")[1] == ("New York",)
    assert len(set(table.cell_codes("city"))) == 1


@pytest.mark.parametrize("last", ["7", "007", "+7", "7.0", "-7", "4000000000", " 7", None])
@pytest.mark.parametrize("rows", [30, 3000])
def test_whole_numbers_are_categories_as_written(last, rows):
    cells = [*(str(row % 12) for row in range(rows)), last]
    codes, levels = column(*cells).spellings("x")
    assert [[*levels, None][code] for code in codes] == [cell and cell.strip() for cell in cells]
    assert list(levels) == sorted(set(levels))


def test_a_number_in_full_width_digits_is_the_same_identifier():
    codes, levels = read({"student": ["12", "１２", "7", "12"]}).categories("student")
    assert (codes.tolist(), levels) == ([0, 0, 1, 0], ("12", "7"))
