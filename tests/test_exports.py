"""SQL in two databases, and plain Python, give exactly the answers of predict."""

import sqlite3
from contextlib import closing
from datetime import date, timedelta

import duckdb
import numpy as np
import polars as pl
import pytest
from cases.text import CASES as TEXT_CASES

import paclearn
from paclearn.cli import main
from paclearn.report.exports import export

NASTY = ["'; DROP TABLE t; --", '<script>"x"', "$x$\\", "\x1b[2J", "line\nbreak", "自有", "=1+1"]
COLUMN = 'a "b"\n\'; DROP TABLE t; -- {x}'


def rows(n, seed, unseen=False):
    rng = np.random.default_rng(seed)
    amount, count, code = (
        rng.lognormal(0, 1, n).round(1),
        rng.integers(-8, 24, n),
        rng.integers(7, size=n),
    )
    day, flag = rng.integers(-900, 900, n), rng.random(n) < 0.5
    when = pl.Series([date(2000, 1, 1) + timedelta(int(offset)) for offset in day])
    signal = np.minimum(amount, 2) + code % 2 + flag + (count & 4) / 3 + (day > 100) * 1.0
    signal = signal + (when.dt.weekday() > 5).to_numpy() + (when.dt.month() > 8).to_numpy()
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
    }


def assert_exports_agree(model, frame):
    expected = model.predict(frame).tolist()
    space = {}
    exec(export(model, "python").code, space)
    as_text = frame.cast(pl.String).fill_null("")
    for source in (frame, as_text):
        assert [space["predict"](row) for row in source.iter_rows(named=True)] == expected
    query = f"SELECT {export(model, 'sql').code} FROM t"
    types = {pl.Float64: "DOUBLE", pl.Int64: "BIGINT", pl.Boolean: "BOOLEAN"}
    for source in (frame.cast({pl.Date: pl.String}), as_text):
        columns = ", ".join(
            '"{}" {}'.format(name.replace('"', '""'), types.get(kind, "TEXT"))
            for name, kind in source.schema.items()
        )
        for connect in (sqlite3.connect, duckdb.connect):
            with closing(connect(":memory:")) as database:
                database.execute(f"CREATE TABLE t ({columns})")
                places = ", ".join([f"({', '.join('?' * source.width)})"] * len(source))
                cells = [cell for row in source.rows() for cell in row]
                database.execute(f"INSERT INTO t VALUES {places}", cells)
                assert [answer for (answer,) in database.execute(query).fetchall()] == expected
    return space["predict"]


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("two", {}),
        ("two", {"learner": "pocket"}),
        ("two", {"learner": "linear", "transform": "bits"}),
        ("two", {"learner": "linear", "transform": "poly2"}),
        ("two", {"learner": "linear", "transform": "image:1x2"}),
        ("two", {"positive": "it's", "max_fpr": 0.1}),
        ("three", {}),
        ("three", {"learner": "rules"}),
        ("number", {}),
    ],
)
def test_exports_agree_with_predict(target, options):
    frame, signal = rows(700, 0)
    model = paclearn.learn(frame, targets(signal)[target], use="when", **options)
    new = rows(150, 1, unseen=True)[0]
    assert len(set(model.predict(new))) > 1
    predict = assert_exports_agree(model, new)
    if target == "number":
        outputs = model.outputs(new)
        ends = [predict(row, interval=True) for row in new.iter_rows(named=True)]
        assert ends == list(zip(outputs["lower"], outputs["upper"], strict=True))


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
