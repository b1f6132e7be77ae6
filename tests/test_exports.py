"""SQL in three databases, plain Python and the calculator give exactly the answers of predict."""

import sqlite3
from datetime import UTC, date, datetime, timedelta, timezone
from functools import cache

import duckdb
import numpy as np
import polars as pl
import pytest
from browsers import phone, visit
from cases.text import CASES as TEXT_CASES
from databases import duck, fill, postgres_cluster, select, sqlite

import paclearn
from paclearn.cli import main
from paclearn.features.dates import Date, Month, Weekday
from paclearn.report.exports import export
from paclearn.report.sql import DATABASES
from paclearn.tables import read

NASTY = ["'; DROP TABLE t; --", '</script>"x"', "$x$\\", "\x1b[2J", "line\nbreak", "自有", "=1+1"]
COLUMN = 'a "b"\n\'; DROP TABLE t; -- {x} `</script>'


def rows(n, seed, unseen=False, dated=True):
    rng = np.random.default_rng(seed)
    amount, count, code = (
        rng.lognormal(0, 1, n).round(1),
        rng.integers(-8, 24, n),
        rng.integers(7, size=n),
    )
    day, flag = rng.integers(-900, 900, n), rng.random(n) < 0.5
    when = pl.Series([date(2000, 1, 1) + timedelta(int(offset)) for offset in day])
    signal = np.minimum(amount, 2) + code % 2 + flag + (count & 4) / 3
    late = [day > 100, (when.dt.weekday() > 5).to_numpy(), (when.dt.month() > 8).to_numpy()]
    signal = signal + (sum(late) if dated else 1)
    frame = pl.DataFrame(
        {
            "amount": amount,
            "count": count,
            COLUMN: np.array(NASTY)[code],
            "when": when,
            "flag": flag,
        }
    )
    if unseen:
        frame = frame.with_columns(
            pl.col(COLUMN).replace({NASTY[0]: "new", NASTY[1]: f" {NASTY[1]} "})
        )
    frame = frame.select(pl.when(pl.Series(rng.random(n) > 0.08)).then(cells) for cells in frame)
    return frame, signal


def targets(signal):
    return {
        "two": np.where(signal > 3.8, "it's", "no"),
        "three": np.digitize(signal, [3.2, 4.4]),
        "number": signal,
        "price": np.exp(signal).round(1),
    }


MODELS = {
    "card": ("two", {}),
    "scaled": ("two", {"scale": "600:50:20", "positive": "no"}),
    "referring": ("two", {"abstain": True, "max_error": 0.1}),
    "referring classes": ("three", {"abstain": True, "max_error": 0.12}),
    "pocket": ("two", {"learner": "pocket"}),
    "bits": ("two", {"learner": "linear", "transform": "bits"}),
    "products": ("two", {"learner": "linear", "transform": "poly2"}),
    "image": ("two", {"learner": "linear", "transform": "image:1x2"}),
    "cut": ("two", {"positive": "it's", "max_fpr": 0.1}),
    "classes": ("three", {}),
    "rules": ("three", {"learner": "rules"}),
    "amount": ("number", {}),
    "price": ("price", {}),
}
NEW = rows(80, 1, unseen=True)[0]
ERRORS = "plain number|like 2024-01-31|convert|invalid input|must be in|out of range"


@cache
def learnt(name):
    # Dates make long SQL, which DuckDB is slow to plan.
    dated = name in {"card", "pocket", "price"}
    (frame, signal), (target, options) = rows(700, 0, dated=dated), MODELS[name]
    if name.startswith("referring"):  # Noise leaves rows that are too close to call.
        signal = signal + np.random.default_rng(0).normal(0, 0.5, len(signal))
    dates = {"use" if dated else "ignore": "when"}
    return paclearn.learn(frame, targets(signal)[target], **dates, **options)


def expected(model, frame):
    """Each output that exports give. Libraries differ in the last bit of an exponential."""
    outputs = {name: values.tolist() for name, values in model.outputs(frame).items()}
    for name in outputs.keys() - {"doubts"}:
        if name == "probability" or model.hypothesis.kind == "multiplying":
            outputs[name] = pytest.approx(outputs[name], rel=1e-12)
    return {
        name: outputs[name] for name in outputs if name not in {"doubts", "disputed", "referred"}
    }


def function(model, **options):
    space = {}
    exec(export(model, "python", **options).code, space)
    return space


@pytest.fixture(scope="module")
def cluster():
    with postgres_cluster() as connection:
        yield connection


@pytest.fixture(params=["sqlite", "duckdb", "postgres"])
def database(request):
    """A connection, and the dialects that must run in it."""
    if request.param == "postgres":
        yield request.getfixturevalue("cluster"), ["postgres"]
    else:
        with {"sqlite": sqlite, "duckdb": duck}[request.param]() as connection:
            yield connection, [None, request.param]


@pytest.mark.parametrize("name", MODELS)
def test_python_agrees_with_predict(name):
    model, space = learnt(name), function(learnt(name))
    right = expected(model, NEW)
    answers = model.predict(NEW).tolist()
    assert len(set(answers)) > 1
    for source in (NEW, NEW.cast(pl.String).fill_null("")):
        found = [space["outputs"](row) for row in source.iter_rows(named=True)]
        assert {key: [row[key] for row in found] for key in right} == right
    row = NEW.row(0, named=True)
    first = space["outputs"](row)
    assert space["predict"](row) == first["prediction"]
    assert (None in answers) == name.startswith("referring")
    if name == "price":
        assert model.hypothesis.multiplies
        assert space["predict"](row, interval=True) == (first["lower"], first["upper"])
        assert function(model, output="upper")["predict"](row) == first["upper"]


@pytest.mark.parametrize("name", MODELS)
def test_sql_agrees_with_predict(name, database):
    (connection, dialects), model = database, learnt(name)
    right = expected(model, NEW)
    fill(connection, NEW)
    slow = name.startswith("referring") or (name == "price" and "duckdb" in dialects)
    for output, answers in list(right.items())[: 1 if slow else None]:
        query = export(model, "sql", output=output, dialect=dialects[0]).code
        assert select(connection, query) == answers, output
    if name in {"pocket", "classes"}:
        fill(connection, NEW.cast(pl.String).fill_null(""))
        query = export(model, "sql", dialect=dialects[-1]).code
        assert select(connection, query) == right["prediction"]


def test_the_calculator_agrees_with_predict(tmp_path):
    enter = """([rows, names]) => rows.map(row => {
      const fields = document.querySelectorAll(".fields input, .fields select");
      fields.forEach((field, at) => {
        const cell = row[names[at]];
        if (!field.options) return field.value = cell;
        const place = ["", ...levels[at]].indexOf(cell.trim());
        field.selectedIndex = place < 0 ? field.length - 1 : place;
      });
      fields[0].dispatchEvent(new Event("input", {bubbles: true}));
      return Object.fromEntries(
        [...document.querySelectorAll("output")].map(one => [one.id, one.dataset.value]));
    })"""
    cells = NEW.cast(pl.String).fill_null("").to_dicts()
    with phone() as tab:
        for name in MODELS:
            model = learnt(name)
            visit(tab, tmp_path / f"{name}.html", export(model, "html").code)
            found = tab.evaluate(enter, [cells, model.hypothesis.columns])
            for output, answers in expected(model, NEW).items():
                numeric = output != "band" and (output, MODELS[name][0]) != ("prediction", "two")
                shown = [row[output] or None for row in found]
                shown = [float(one) if one and numeric else one for one in shown]
                assert shown == answers, (name, output)

        visit(tab, tmp_path / "typed.html", export(learnt("pocket"), "html").code)
        assert tab.locator("script").count() == 1
        assert NASTY[1] in tab.locator("option").all_inner_texts()
        tab.get_by_label("amount").fill("1.5")
        points = tab.inner_text("#points")
        tab.get_by_label("amount").fill("1,5")
        assert tab.inner_text("#points") == points
        for unclear in ("1,500", "12 kg", "1e999"):
            tab.get_by_label("amount").fill(unclear)
            assert tab.inner_text("#prediction") == ""
            assert "amount must be a plain number" in tab.inner_text("#problem")


def simple(name, cells, truth, **options):
    return paclearn.learn(pl.DataFrame({name: cells}), truth, repeats="genuine", **options)


@pytest.mark.parametrize("name", ["home", "1", "收入", "a */ b", "it's `x`"])
@pytest.mark.parametrize("cells", [["own", "rent"], [1.5, 2.5]])
def test_sqlite_does_not_take_a_missing_column_for_a_string(name, cells):
    model = simple(name, cells * 50, [0, 1] * 50)
    for dialect in (None, "sqlite"):
        query = export(model, "sql", dialect=dialect).code
        with sqlite() as connection:
            fill(connection, pl.DataFrame({name: cells}))
            assert select(connection, query) == [0, 1]
            fill(connection, pl.DataFrame({"other": cells}))
            with pytest.raises(sqlite3.OperationalError, match=r"no such column|plain number"):
                select(connection, query)


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("amount", "12 kg"),
        ("amount", "1,5"),
        ("amount", "much"),
        ("when", "31/01/2024"),
        ("when", "2024-13-45"),
        ("when", "2024-02-31"),
        ("when", "2023-02-29"),
        ("when", "2024-04-31T10:00"),
        ("when", "2024-01-1x"),
        ("when", "2024-01-31 25:00"),
        ("when", "2024-01-31 10:60"),
    ],
)
def test_a_cell_that_an_export_cannot_read_is_a_stop(database, column, cell):
    (connection, dialects), model = database, learnt("pocket")
    row = NEW[:1].with_columns(pl.lit(cell).alias(column))
    fill(connection, row)
    with pytest.raises(Exception, match=ERRORS):
        select(connection, export(model, "sql", dialect=dialects[0]).code)
    with pytest.raises(ValueError, match=ERRORS):
        function(model)["predict"](row.row(0, named=True))


def test_sql_never_takes_a_known_category_for_anything_else(database):
    connection, dialects = database
    towns = ["New York", "Köln", "Москва", "ハコダテ", "Straße", "Oslo", "Rome", "Bath", "York"]
    model = simple("town", towns * 30, ([1] * 5 + [0] * 4) * 30)
    query = export(model, "sql", dialect=dialects[0]).code
    new = ["Zürich", "Омск", "東京", "Newark", "Wörk  Town", "Große Straße", "Tom’s", "ＸＹ", "😀"]
    fill(connection, frame := pl.DataFrame({"town": [*towns, *map(str.upper, towns), *new, None]}))
    assert select(connection, query) == model.predict(frame).tolist()
    spaced = ["New\u3000York", "New    York", "Köln\r\n", "_Bath"]
    for cell in ["Ｎｅｗ Ｙｏｒｋ", "ﾊｺﾀﾞﾃ", "𝐎slo", *spaced]:
        fill(connection, frame := pl.DataFrame({"town": [cell]}))
        assert model.outputs(frame)["doubts"].tolist() == [""]
        with pytest.raises(Exception, match="town must be written as in training"):
            select(connection, query)


def test_sql_never_misreads_mixed_case_beyond_ascii(database):
    connection, dialects = database
    model = simple("town", ["Москва", "Oslo", "Rome", "Bath"] * 30, [1, 0, 0, 0] * 30)
    query = export(model, "sql", dialect=dialects[0]).code
    for cell in ["мОсква", "МОСКва"]:
        fill(connection, frame := pl.DataFrame({"town": [cell]}))
        try:
            answers = select(connection, query)
        except Exception as error:
            answers = [1] if "town must be written as in training" in str(error) else error
        assert answers == model.predict(frame).tolist() == [1]


@pytest.mark.parametrize("kind", ["DECIMAL(9, 3)", "REAL", "DOUBLE PRECISION"])
def test_codes_and_cuts_in_any_numeric_type(database, kind):
    connection, dialects = database
    codes = simple("x", ["10", "1", "2.5", "other"] * 30, [1, 0, 1, 0] * 30)
    cut = simple("x", [0.6, 0.7] * 50, [0, 1] * 50, learner="threshold")
    for model, cells in ((codes, ["10", "1", "2.5", "100"]), (cut, ["0.7", "0.6"])):
        fill(connection, frame := pl.DataFrame({"x": cells}), {"x": kind})
        answers = select(connection, export(model, "sql", dialect=dialects[0]).code)
        assert answers == model.predict(frame).tolist() == [1, 0, 1, 0][: len(cells)]


def moments():
    """Times near the ends of months and years, in zones on both sides of UTC."""
    days = [(2000, 3, 1), (2023, 3, 1), (2024, 2, 29), (2100, 3, 1), (2025, 1, 1), (1969, 5, 1)]
    return [
        (datetime(*day, tzinfo=UTC) + timedelta(minutes=late)).astimezone(timezone(zone))
        for day in days
        for late in (-1, 0, 29, 1439)
        for zone in (timedelta(hours=hours) for hours in (-9.5, -0.5, 0, 5.75, 13))
    ]


@pytest.mark.parametrize("kind", ["TEXT", "TIMESTAMPTZ"])
def test_sql_reads_times_in_utc(database, kind):
    connection, dialects = database
    frame = pl.DataFrame({"when": [moment.isoformat() for moment in moments()]})
    if not isinstance(connection, sqlite3.Connection):
        connection.execute("SET TimeZone = 'America/St_Johns'")
    fill(connection, frame, {"when": kind})
    writer = DATABASES[dialects[0]](learnt("pocket"))
    for feature in (Date("when"), Month("when"), Weekday("when")):
        assert select(connection, writer.value(feature)) == feature.values(read(frame)).tolist()


def test_sql_names_columns_as_the_file_did(database, tmp_path):
    (connection, dialects), name = database, "net\n income"
    frame = pl.DataFrame({name: np.arange(100) % 50 + 0.5, "y": np.arange(100) % 50 > 20})
    frame.write_csv(tmp_path / "t.csv")
    model = paclearn.learn(tmp_path / "t.csv", repeats="genuine", learner="threshold")
    fill(connection, frame)
    answers = select(connection, export(model, "sql", dialect=dialects[0]).code)
    assert answers == model.predict(frame).tolist()


def test_python_reads_times_in_utc():
    model = learnt("pocket")
    frame = pl.DataFrame({"when": [moment.isoformat() for moment in moments()]})
    frame = frame.join(NEW[:1].drop("when"), how="cross")
    points, outputs = model.hypothesis.scores(read(frame)).tolist(), function(model)["outputs"]
    for row, moment, right in zip(frame.to_dicts(), moments(), points, strict=True):
        assert outputs(row)["points"] == outputs({**row, "when": moment})["points"] == right


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--as", "sql", "--output", "band"], "choose prediction, lower or upper"),
        (["--as", "python", "--dialect", "postgres"], "--dialect is for SQL"),
        (["--as", "html", "--output", "lower"], "--output is for SQL or Python"),
        (["--output", "lower"], "Add --as sql"),
    ],
)
def test_options_that_do_not_fit(arguments, cause, tmp_path, capfd):
    learnt("amount").save(tmp_path / "model.json")
    assert main(["show", str(tmp_path / "model.json"), *arguments]) == 2
    assert cause in capfd.readouterr().err


@pytest.mark.parametrize("pair", [("f", "t"), ("no", "yes"), ("No", "Yes")])
def test_duckdb_may_read_two_categories_as_truth_values(pair, tmp_path):
    flag = np.random.default_rng(0).integers(2, size=100)
    pl.DataFrame({"flag": np.array(pair)[flag], "y": flag}).write_csv(path := tmp_path / "t.csv")
    query = f"SELECT {export(paclearn.learn(path), 'sql').code} FROM '{path}'"
    assert [answer for (answer,) in duckdb.sql(query).fetchall()] == flag.tolist()


def test_show_prints_the_code_as_it_is(tmp_path, capfd):
    frame, signal = rows(400, 0)
    model = paclearn.learn(frame, targets(signal)["two"], learner="pocket", use="when")
    model.save(tmp_path / "model.json")
    for language in ("sql", "python"):
        assert main(["show", str(tmp_path / "model.json"), "--as", language]) == 0
        assert capfd.readouterr().out == export(model, language).code + "\n"


def test_a_text_model_is_refused():
    model, _ = next(iter(TEXT_CASES.values()))()
    with pytest.raises(paclearn.InputError, match="cannot be exported"):
        export(model, "sql")
