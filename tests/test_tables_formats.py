"""Other formats, objects in memory and the examples."""

import io
import json
import pickle
import sys
import zipfile
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import xlsxwriter

import paclearn
from paclearn.errors import InputError
from paclearn.tables import Labels, parquet, read, read_batches

COLUMNS = {
    "zip": ["01234", "90210", "02139"],
    "share": [1 / 3, None, 1e-12],
    "count": [1, 2, 3],
    "day": [date(2024, 2, 13), date(2023, 1, 2), None],
    "member": [True, False, True],
    "home": ["own flat", None, "Zürich"],
}
FRAME = pl.DataFrame(COLUMNS)
RECORDS = FRAME.to_dicts()
CSV = FRAME.write_csv()


def workbook(path):
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as book:
        book.add_worksheet("Cover").write(0, 0, "Made for the committee")
        sheet = book.add_worksheet("Loans")
        sheet.write(0, 0, "Loans of the year")
        for index, row in enumerate([FRAME.columns, *FRAME.rows()]):
            sheet.write_row(index + 2, 0, row)


def partitions(path):
    path.mkdir()
    FRAME[:2].write_parquet(path / "part-2.parquet")
    FRAME[2:].write_parquet(path / "part-10.parquet")


ARFF = """% A comment
@RELATION loans
@attribute zip string
@attribute share real
@attribute count integer
@attribute day date "yyyy-MM-dd"
@attribute member {true,false}
@attribute 'home' {'own flat',Zürich}
@data
01234,0.3333333333333333,1,2024-02-13,true,'own flat'
90210,?,2,2023-01-02,false,?
02139,1e-12,3,?,true,Zürich
"""
WRITERS = {
    "parquet": FRAME.write_parquet,
    "partitions": partitions,
    "keyed partitions": lambda path: FRAME.write_parquet(path, partition_by="count"),
    "xlsx": workbook,
    "jsonl": FRAME.write_ndjson,
    "json": lambda path: path.write_text(json.dumps(RECORDS, default=str, indent=1)),
    "arff": lambda path: path.write_bytes(ARFF.encode()),
}
OBJECTS = {
    "polars": lambda: FRAME,
    "lazy": FRAME.lazy,
    "categorical": lambda: FRAME.cast({"home": pl.Categorical}),
    "pandas": lambda: pd.DataFrame(COLUMNS),
    "nullable pandas": lambda: pd.DataFrame(COLUMNS).convert_dtypes().astype({"home": "category"}),
    "zoned pandas": lambda: pd.DataFrame(
        COLUMNS | {"day": pd.to_datetime(COLUMNS["day"], utc=True)}
    ),
    "mapping": lambda: COLUMNS,
    "records": lambda: RECORDS,
    "pickled": lambda: pickle.loads(pickle.dumps(read(io.StringIO(CSV)))),
}


@pytest.mark.parametrize("form", WRITERS)
def test_each_format_gives_the_same_table(tmp_path, form):
    WRITERS[form](path := tmp_path / "data [1]")
    assert read(path).digest() == read(io.StringIO(CSV)).digest()
    assert sum(map(len, read_batches(path))) == 3


@pytest.mark.parametrize("form", OBJECTS)
def test_each_object_gives_the_same_table(form):
    assert read(OBJECTS[form]()).digest() == read(io.StringIO(CSV)).digest()


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.encode("utf-16"))))
    assert read("-").digest() == read(FRAME).digest()


@pytest.mark.parametrize(
    "convert", [list, np.array, np.float32, np.asfortranarray, scipy.sparse.csr_array]
)
def test_arrays(convert):
    table = read(convert([[1, 0], [0, 2], [3, 0]]))
    assert {name: table.numbers(name).tolist() for name in table.names} == {
        "x1": [1, 0, 3],
        "x2": [0, 2, 0],
    }


def test_mixed_objects():
    table = read(np.array([[1, "a"], [2.5, np.nan], [None, pd.NA]], dtype=object))
    np.testing.assert_equal(table.numbers("x1"), [1, 2.5, np.nan])
    assert table.texts("x2").to_list() == ["a", None, None]
    assert len(read({"age": 30, "home": "own"})) == 1


@pytest.mark.parametrize(
    "data",
    [None, 5, np.zeros((2, 2, 2)), [[1, 2], [3]], {"a": [1], "b": [1, 2]}, np.ones(2) * 1j, "a\0"],
)
def test_what_is_not_a_table(data):
    with pytest.raises(InputError):
        read(data)


def test_an_infinity_is_named():
    with pytest.raises(InputError, match='row 2: "inf" in column x1'):
        read(np.array([1, np.inf])).numbers("x1")


def test_a_workbook_says_which_sheet_and_which_row(tmp_path):
    workbook(path := tmp_path / "a.xlsx")
    table = read(path)
    assert table.notes[0] == "Read sheet Loans of a.xlsx, and not Cover."
    assert table.place(0) == "line 4"


def test_an_error_cell_is_noted(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["x", 1, 2])
        sheet.write_column(0, 1, ["y", 3])
        sheet.write_formula(2, 1, "=1/0", value="#DIV/0!")
    assert "#DIV/0! in B3" in read(path).notes[0]


def test_json_lines_of_mixed_and_nested_values():
    lines = '{"a": 1, "b": {"c": "x"}}\n\n{"a": "2,5", "d": NaN}\n{"a": 12345678901234567890}\n'
    table = read(io.StringIO(lines))
    assert table.names == ("a", "b.c", "d")
    assert table.texts("a").to_list() == ["1", "2,5", "12345678901234567890"]
    assert table.texts("b.c").to_list() == ["x", None, None]


def test_libsvm():
    table = read(io.StringIO("+1 1:0.5 3:2\n# A comment\n-1 2:1\n-1\n"))
    assert table.names == ("x1", "x2", "x3", "label")
    assert table.numbers("x3").tolist() == [2, 0, 0]
    assert table.numbers("x9").tolist() == [0, 0, 0]
    assert Labels.of(table, "label").names == ("-1", "+1")


def test_parquet_in_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_CELLS", 16)
    pl.DataFrame({"x": [1, 2, 3, np.inf, 5]}, strict=False).write_parquet(tmp_path / "a")
    batches = list(read_batches(tmp_path / "a"))
    assert list(map(len, batches)) == [2, 2, 1]
    with pytest.raises(InputError, match="row 4"):
        batches[1].numbers("x")


def test_examples_match_scikit_learn():
    from sklearn import datasets

    for name, bunch in {
        "breast-cancer": datasets.load_breast_cancer(),
        "digits": datasets.load_digits(),
        "diabetes": datasets.load_diabetes(scaled=False),
    }.items():
        table = read(f"example:{name}")
        inputs = np.column_stack([table.numbers(column) for column in table.names[:-1]])
        np.testing.assert_equal(inputs, bunch.data)
        labels = bunch.target_names[bunch.target] if "cancer" in name else bunch.target
        assert table.cells(table.names[-1]).to_list() == labels.tolist()


def test_the_loans_say_that_they_are_generated():
    table = read("example:loans")
    assert (len(table), Labels.of(table, "repaid").names) == (4000, ("no", "yes"))
    assert "generated" in table.notes[0]
    with pytest.raises(InputError, match='Did you mean "loans"'):
        read("example:loan")


def test_arff_keeps_its_declarations():
    table = read(
        io.StringIO(
            "@relation r\n@attribute day date \"yy-MM-dd\"\n@attribute 'a code' {1,2,10}\n"
            "@attribute note string\n@data\n22-02-03, 10, 'it\\'s, so'\n{0 23-01-01, 2 '?'}\n"
        )
    )
    assert table.days("day").tolist() == [19026, 19358]
    assert (table.kind("a code"), table.texts("a code").to_list()) == ("category", ["10", "1"])
    assert table.texts("note").to_list() == ["it's, so", "?"]
    with pytest.raises(InputError, match=r"line 4 .* of a\."):
        read(io.StringIO("@relation r\n@attribute a {1,2}\n@data\n3\n"))


def sheet_of(cells):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for place, value in cells.items():
            if value is None:
                sheet.write_blank(place, None, book.add_format({"bold": True}))
            else:
                sheet.write(place, value)
    return file.getvalue()


def test_a_cell_far_from_the_table_is_refused_unless_it_is_empty():
    cells = {"A1": "x", "A2": 1, "A3": 2}
    with pytest.raises(InputError, match="1,048,576 rows and 16,384 columns"):
        read(io.BytesIO(sheet_of({**cells, "XFD1048576": "oops"})))
    assert len(read(io.BytesIO(sheet_of({**cells, "XFD1048576": None})))) == 2


def test_an_error_of_a_newer_excel_is_a_blank():
    plain = zipfile.ZipFile(io.BytesIO(sheet_of({"A1": "x", "A2": 1, "A3": 77, "A4": 2})))
    with zipfile.ZipFile(file := io.BytesIO(), "w") as edited:
        for part in plain.namelist():
            edited.writestr(part, plain.read(part).replace(b'"A3"><v>77', b'"A3" t="e"><v>#SPILL!'))
    table = read(io.BytesIO(file.getvalue()))
    assert np.nansum(table.numbers("x")) == 3
    assert "#SPILL! in A3" in table.notes[0]


@pytest.mark.parametrize("value", ["1", "[1]"])
def test_a_new_key_in_each_line_is_refused(value):
    lines = "".join(f'{{"k{n}": {value}}}\n' for n in range(6000))
    with pytest.raises(InputError, match="nearly all of them empty"):
        read(io.StringIO(lines))


@pytest.mark.parametrize(
    "text", ["a,b\n1,2\n%s,3\n4,5\n", "%s,b\n1,2\n", '{"a": 1}\n{"a": "%s"}\n']
)
def test_a_row_that_is_too_long_is_refused_wherever_it_ends(text, monkeypatch):
    monkeypatch.setattr("paclearn.tables.limits.MAX_ROW_BYTES", 320)
    monkeypatch.setattr("paclearn.tables.sources.CHUNK_BYTES", 200)
    with pytest.raises(InputError, match="longer than the limit"):
        read(io.StringIO(text % ("x" * 350)))


@pytest.mark.parametrize("label", ["%s subtotal", "Total %s", "%s小计"])
def test_subtotals_are_no_rows(label):
    rows = ["shop,sales"]
    for shop, sales in {"a": [1, 2, 4], "b": [8, 3, 5]}.items():
        rows += [*(f"{shop},{one}" for one in sales), f"{label % shop},{sum(sales)}"]
    table = read(io.StringIO("\n".join([*rows, "Grand total,23"])))
    assert table.numbers("sales").tolist() == [1, 2, 4, 8, 3, 5]
    assert table.place(3) == "line 6"
    assert len(read(io.StringIO("\n".join(rows).replace(",7", ",9").replace(",16", ",2")))) == 8


def test_one_huge_value_is_named_in_a_target_and_harmless_elsewhere():
    data = {"a": np.append(np.linspace(0, 1, 99), 1e300), "y": np.arange(100) % 7 > 2}
    with pytest.raises(InputError, match=r"row 100: 1e\+300 in a is too large"):
        paclearn.learn(data, "a")
    assert paclearn.learn(data, "y").rows == 100


def test_parquet_batches_end_with_groups_of_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "BATCH_CELLS", 8 * 25)
    pl.DataFrame({"x": range(50), "^x$": 1}).write_parquet(tmp_path / "rows", row_group_size=10)
    batches = [batch.numbers("x").tolist() for batch in read_batches(tmp_path / "rows")]
    assert batches == [[*range(20)], [*range(20, 40)], [*range(40, 50)]]
