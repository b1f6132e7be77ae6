"""A model reads later rows as its training rows were written, or stops."""

import io
import json
import warnings
from datetime import date, timedelta
from functools import cache

import msgspec
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

import paclearn
from paclearn.cli import main
from paclearn.errors import DataWarning, InputError
from paclearn.estimators import Scorecard
from paclearn.features.base import Number
from paclearn.features.encoder import Encoder
from paclearn.tables import read, read_batches

RNG = np.random.default_rng(0)
DRAWS = RNG.permutation(200) / 200


def csv(*cells):
    rows = [f'"{cell}",{place}' for place, cell in enumerate(cells)]
    return io.StringIO("\n".join(["x,n", *rows]) + "\n")


@cache
def encoder_of(*training):
    return Encoder.fit(read(csv(*training)).select(["x"]))


def later(training, *cells):
    """The values of some cells, read as a model of other cells would."""
    table = encoder_of(*training).read(read(csv(*cells)))
    if table.kind("x") == "category":
        codes, levels = table.categories("x")
        return [levels[code] if code >= 0 else None for code in codes]
    if table.kind("x") == "date":
        return [str(np.datetime64(int(day), "D")) for day in table.days("x")]
    return table.numbers("x").tolist()


def model_of(cells, **options):
    return paclearn.learn({"x": cells, "y": np.where(DRAWS > 0.5, "high", "low")}, "y", **options)


def workbook(rows, form=None):
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet, style = book.add_worksheet(), book.add_format({"num_format": form or "General"})
        for place, row in enumerate(rows):
            sheet.write(place, 0, row[0], style)
            sheet.write_row(place, 1, row[1:])
    return io.BytesIO(file.getvalue())


def days(first, count, step, form="%Y-%m-%d"):
    return [(first + timedelta(step * n)).strftime(form) for n in range(count)]


ISO = days(date(2021, 1, 1), 60, 11)
BRITISH = days(date(2021, 1, 1), 60, 11, "%d/%m/%Y")
GERMAN = ["1.318", "5.473,5", "8.884"]


@pytest.mark.parametrize(
    ("training", "cells", "values"),
    [
        (["70 kg", "81.5 kg"], ["75kg", "80 KG", "2 kilos", "66"], [75, 80, 2, 66]),
        (["$5", "$70"], ["USD 6", "8 USD", "$1.2K", "7"], [6, 8, 1200, 7]),
        (["335万", "90万"], ["1.2亿", "400"], [12000, 400]),
        (["2h 5m", "45m"], ["3h", "90 seconds", "1 hr 30 min"], [180, 1.5, 90]),
        (["0.12", "0.4"], ["7%"], [0.07]),
        (["12", "40"], ["7%", "£9"], [7, 9]),
        (["12%", "40%"], ["18.5", "0.3"], [18.5, 0.3]),
        (GERMAN, ["4.500", "7.250"], [4500, 7250]),
        (["2,060", "5,88"], ["1,250"], [1.25]),
        (["2.06", "5.88"], ["1,250", "2,5"], [1.25, 2.5]),
        (["1318", "5473"], ["4.500", "7,250"], [4500, 7250]),
        (["0", "1"], ["TRUE", "no"], [1, 0]),
        (["(2019)", "(1987)", "(2004)"], ["(2021)", "1999"], [2021, 1999]),
        (["(40)", "120", "(75)"], ["(2019)", "(2020)", "(2021)"], [-2019, -2020, -2021]),
        (ISO, ["22-02-28", "21-07-12"], ["2022-02-28", "2021-07-12"]),
        (ISO, ["28/02/22", "13/02/22"], ["2022-02-28", "2022-02-13"]),
        (ISO, ["44562"], ["2022-01-01"]),
        (BRITISH, ["01/09/2021", "21/02/22"], ["2021-09-01", "2022-02-21"]),
        (days(date(1930, 1, 1), 60, 365), ["25/03/45", "14/07/88"], ["1945-03-25", "1988-07-14"]),
        (["yes", "no"], ["Yes", "N", "TRUE", "0", "maybe"], ["yes", "no", "yes", "no", "maybe"]),
        (["TRUE", "FALSE"], ["1", "0.0"], ["true", "false"]),
        (["01234", "90210"], ["1234"], ["01234"]),
        (["New York", "F", "M", ""], ["NEW_YORK", "false", "N/A"], ["New York", "false", None]),
        (["ab", "AB"], ["ab", "Ab"], ["ab", "Ab"]),
    ],
)
def test_later_cells_are_read_as_in_training(training, cells, values):
    assert later(training, *cells) == values


@pytest.mark.parametrize(
    ("training", "cells", "message"),
    [
        (["70 kg", "81 kg"], ["176 lb"], "in lb, .* in kg"),
        (["12 months", "60 months"], ["5 years"], "in years, .* in months"),
        (["€5", "€70"], ["£6"], "in £, .* in €"),
        (["998 CC", "1248 CC"], ["1.2 L"], "in L, .* in CC"),
        (["70", "81"], ["176 lb"], "in lb, .* no unit"),
        (["80 Mbps", "950 Mbps"], ["12 MBps"], "in MBps, .* in Mbps"),
        (["80 Mb", "950 Mb"], ["12 MB"], "in MB, .* in Mb"),
        (["3 MW", "40 MW"], ["12 mW"], "in mW, .* in MW"),
        (["12%", "40%"], ["0.185", "0.3"], "percentage or a fraction"),
        (["2.06", "5.88"], ["1,250"], "decimal mark"),
        (GERMAN, ["4.500", "7.25"], "decimal mark"),
        (ISO, ["22-02-21"], "another year"),
        (ISO, ["01/09/2021"], "day or the month"),
        (BRITISH, ["01/09/2021", "12/25/2021"], "day or the month"),
    ],
)
def test_what_may_mean_something_else_stops(training, cells, message):
    with pytest.raises(InputError, match=message):
        later(training, *cells)


def test_a_file_from_another_locale_is_read_or_stopped():
    encoder = encoder_of("8000.5", "85000")
    assert encoder.read(read(io.StringIO("x;z\n39.025;10,5\n"))).numbers("x").tolist() == [39025]
    for text in ("x;z\n39.025;10\n", "x\tz\n39.025\t10,5\n"):
        with pytest.raises(InputError, match="decimal mark"):
            encoder.read(read(io.StringIO(text))).numbers("x")
    assert (
        encoder_of("2,060", "5,88").read(read(io.StringIO('x,z\n"1,250",0.5\n'))).numbers("x")
        == 1.25
    )


@pytest.mark.parametrize(
    ("name", "cells", "numbers"),
    [
        ("released", ["(2019)", "(1987)", "2004", "(2004)"], [2019, 1987, 2004, 2004]),
        ("review_count", ["(12)", "(1234)", "(7)"], [12, 1234, 7]),
        ("count_change", ["(12)", "5", "(7)", "(1)"], [-12, 5, -7, -1]),
        ("profit", ["(120)", "(2019)", "(45)"], [-120, -2019, -45]),
        ("profit", ["(2019)"], [-2019]),
    ],
)
def test_brackets_are_a_minus_unless_they_hold_years_or_counts(name, cells, numbers):
    table = read({name: cells})
    assert table.numbers(name).tolist() == numbers
    assert any("brackets" in note for note in Encoder.fit(table).notes) == (min(numbers) > 0)


def test_another_column_does_not_turn_a_date():
    encoder = Encoder.fit(read({"x": BRITISH}))
    table = encoder.read(read(io.StringIO("x,exported\n01/09/2021,12/25/2023\n")))
    assert table.days("x")[0] == (date(2021, 9, 1) - date(1970, 1, 1)).days


def test_a_percentage_is_the_same_in_text_and_in_a_spreadsheet():
    labels = np.where(DRAWS > 0.5, "high", "low").tolist()
    text = {"x": [f"{100 * draw:.1f}%" for draw in DRAWS], "y": labels}
    sheet = workbook([("x", "y"), *zip(DRAWS, labels, strict=True)], "0.0%").getvalue()
    for training in (text, io.BytesIO(sheet)):
        model = paclearn.learn(training, "y")
        answers = model.predict(text)
        assert (answers == labels).mean() > 0.95
        assert model.predict(io.BytesIO(sheet)).tolist() == answers.tolist()
    with pytest.raises(InputError, match="percentage or a fraction"):
        model.predict({"x": [18.5]})


def test_a_spreadsheet_shows_its_currency():
    model = model_of([f"${1000 * draw:.2f}" for draw in DRAWS])
    assert model.predict(workbook([("x",), (900.125,)], '"$"#,##0.00')).tolist() == ["high"]
    with pytest.raises(InputError, match=r"in €, .* in \$"):
        model.predict(workbook([("x",), (900,)], "#,##0.00 [$€-407]"))


def test_a_model_that_stored_no_style_reads_as_it_did():
    encoder = Encoder((Number("x"),))
    assert encoder.read(read(csv("12%", "7%"))).numbers("x").tolist() == [12, 7]
    assert encoder.read(read(csv("70 kg"))).numbers("x").tolist() == [70]
    assert encoder.read(read(workbook([("x",), (0.07,)], "0%"))).numbers("x").tolist() == [0.07]
    assert encoder.read(read({"x": np.float32([0.7])})).numbers("x")[0] == float(np.float32(0.7))


def test_typed_cells_are_not_guessed_at_again():
    rows = [("x", "size"), (1.001, "1,5"), (2.125, "2,5")]
    german = encoder_of(*GERMAN)
    mixed = io.StringIO('{"x": 1.001}\n{"x": 2.125}\n{"x": "n/a"}\n')
    for data in (
        workbook(rows),
        workbook([*rows, ("3,5", "1")]),
        mixed,
        {"x": [1.001, 2.125, "?"]},
    ):
        table = read(data)
        assert table.numbers("x")[:2].tolist() == [1.001, 2.125]
        assert german.read(table).numbers("x")[:2].tolist() == [1.001, 2.125]
    assert read({"x": np.float32([0.7, 1e-7])}).numbers("x").tolist() == [0.7, 1e-7]


@pytest.mark.parametrize(
    "cells",
    [pd.Series([1, 10, 2], dtype="category"), pl.Series(["1", "10", "2"], dtype=pl.Categorical)],
)
def test_declared_categories_stay_categories(cells):
    assert read({"x": cells}).kind("x") == "category"


def test_mostly_unknown_categories_stop_every_way_in(tmp_path, capsys):
    cells = np.where(DRAWS > 0.5, "north", "south")
    labels = np.where(DRAWS > 0.5, "high", "low")
    frame = pl.DataFrame({"x": cells, "n": DRAWS[::-1], "y": labels})
    other = frame.with_columns(pl.col("x").str.slice(0, 2), pl.col("n") + 1e-4)
    model = paclearn.learn(frame, "y")
    model.save(tmp_path / "model.json")
    other.write_csv(tmp_path / "other.csv")
    card = Scorecard().fit(frame.drop("y"), labels)
    for call in (
        lambda: model.predict(other),
        lambda: model.predict_proba(other),
        lambda: paclearn.certify(other, model=model),
        lambda: paclearn.learn(frame, "y", test=other),
        lambda: card.predict(other.drop("y")),
    ):
        with pytest.raises(InputError, match="200 of 200 cells of x hold categories"):
            call()
    assert main(["predict", str(tmp_path / "model.json"), str(tmp_path / "other.csv")]) == 2
    assert "does not know" in capsys.readouterr().err
    with pytest.warns(DataWarning, match="19 cells of x held a category"):
        model.predict(other[:19])
    capitals = other.with_columns(x=frame["x"].str.to_uppercase())
    assert card.predict(capitals.drop("y")).tolist() == labels.tolist()
    assert paclearn.certify(capitals, model=model).certificate.bound < 0.05
    assert paclearn.learn(frame, "y", test=capitals).certificate.bound < 0.05


def test_other_units_stop_every_way_in(tmp_path):
    labels = np.where(DRAWS > 0.5, "high", "low")
    kg, lb = (
        {"x": [f"{100 * d:.1f} {unit}" for d in DRAWS + 1], "y": labels} for unit in ("kg", "lb")
    )
    lb["x"] = [cell.replace(" ", "1 ") for cell in lb["x"]]
    model, state = paclearn.learn(kg, "y"), tmp_path / "state.json"
    streamed = paclearn.stream(kg, target="y", state=state)
    for call in (
        lambda: paclearn.certify(lb, model=model),
        lambda: paclearn.learn(kg, "y", test=lb),
        lambda: paclearn.stream(lb, state=state),
        lambda: streamed.model.predict(lb),
        lambda: paclearn.learn({"n": DRAWS, "x": kg["x"]}, "x", test={"n": DRAWS, "x": lb["x"]}),
    ):
        with pytest.raises(InputError, match=r"in lb, .* in kg"):
            call()


def test_a_resumed_stream_and_an_audit_match_spellings(tmp_path):
    labels = np.where(DRAWS > 0.5, "high", "low")
    plain = {"x": np.where(DRAWS > 0.5, "yes", "no"), "n": DRAWS[::-1], "y": labels}
    capitals = {**plain, "x": np.char.upper(plain["x"]), "n": RNG.random(200)}
    before = paclearn.stream(plain, target="y", state=tmp_path / "state.json")
    after = paclearn.stream(capitals, state=tmp_path / "state.json")
    assert after.mistakes == before.mistakes
    assert "YES" not in after.model.text
    audit = paclearn.label(capitals, model=paclearn.learn(plain, "y"), answers="y", max_error=0.1)
    assert not audit.certificate.unmet


def test_doubts_name_odd_cells_and_python_is_warned():
    model = model_of(DRAWS * 30)
    with pytest.warns(DataWarning) as caught:
        doubts = model.outputs({"x": [10, -999, None, 1e9]})["doubts"].tolist()
    assert doubts == ["", "x is out of range", "x is blank", "x is out of range"]
    assert [str(one.message)[:12] for one in caught] == ["1 cell of x ", "2 cells of x"]
    assert caught[0].filename == __file__
    with warnings.catch_warnings(action="error"):
        model.predict({"x": DRAWS * 30})
    with pytest.warns(DataWarning, match="the last column; target names another"):
        paclearn.learn({"x": DRAWS, "y": DRAWS > 0.5})


def test_a_style_holds_no_single_value_and_survives_saving(tmp_path):
    model = model_of([f"€{1000 * draw + 12:.0f}" for draw in DRAWS])
    model.save(tmp_path / "model.json")
    (style,) = paclearn.load(tmp_path / "model.json").encoder.styles
    assert (style,) == model.encoder.styles
    assert msgspec.structs.asdict(style).items() >= {"unit": "€", "low": 0, "high": 1200}.items()


@pytest.mark.parametrize("text", ["x,n\n0.9,1\n,\n0.1,2\nTotal,3\n,\n", "x\n0.9\n\n0.1\n0.2\n\n"])
def test_each_input_row_gets_an_answer(text):
    model = paclearn.learn({"n": DRAWS, "y": DRAWS > 0.5}, "y") if "n" in text else model_of(DRAWS)
    text = text.replace("0.9,", "a,").replace("0.1,", "b,")
    assert len(model.predict(io.StringIO(text))) == 4


def test_nested_fields_are_found_in_a_single_line():
    line = json.dumps({"age": 3, "credit": {"late": 2}}).encode() + b"\n"
    assert next(read_batches(io.BytesIO(line))).numbers("credit.late").tolist() == [2]


FORMS = {
    "whole": lambda draw: f"{9000 * draw + 1000:.0f}",
    "point": lambda draw: f"{9 * draw + 1:.3f}",
    "comma": lambda draw: f"{9 * draw + 1:.3f}".replace(".", ","),
    "grouped": lambda draw: f"{9000 * draw + 1000:,.0f}",
    "short comma": lambda draw: f"{9 * draw + 1:.1f}".replace(".", ","),
    "percent": lambda draw: f"{40 * draw:.1f}%",
    "hours": lambda draw: f"{20 * draw:.0f}h {59 * draw:.0f}m",
    "iso": lambda draw: days(date(2021, 1, 1), 2, int(700 * draw))[1],
    "british": lambda draw: days(date(2021, 1, 1), 2, int(700 * draw), "%d/%m/%y")[1],
    "turned": lambda draw: days(date(2021, 1, 1), 2, int(700 * draw), "%y-%m-%d")[1],
}


@given(
    st.sampled_from(sorted(FORMS)),
    st.lists(st.tuples(st.sampled_from(sorted(FORMS)), st.floats(0, 1)), min_size=2, max_size=3),
)
def test_a_cell_means_the_same_alone_and_among_others(form, drawn):
    training = [FORMS[form](draw) for draw in DRAWS[:40]] + ["2,5"] * (form == "comma")
    cells, found = [FORMS[other](draw) for other, draw in drawn], set()
    for batch in (cells[:1], cells[:2], cells[::2], cells):
        try:
            found.add(later(training, *batch)[0])
        except InputError:
            continue
    assert len(found) <= 1


def test_certify_accepts_cells_that_only_the_whole_file_settles():
    rows = (f'"{1000 + 37 * n:,}",{day},{n % 2},{n % 2}' for n, day in enumerate(BRITISH))
    text = "\n".join(["amount,day,y,guess", *rows]).replace('"1,000"', "about 5")
    assert (
        paclearn.certify(io.StringIO(text), target="y", prediction="guess").certificate.bound < 0.05
    )
