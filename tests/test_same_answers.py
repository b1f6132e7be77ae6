"""However rows reach a model or an export of it, each gets the same answer, or there is a stop."""

import csv
import io
import os
import sqlite3
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from databases import duck, fill, select, sqlite

import paclearn
from paclearn.pipeline.cards.reading import read_card
from paclearn.pipeline.predict import predicted_batches
from paclearn.report.exports import export
from paclearn.tables import read

TABLES = int(os.environ.get("PACLEARN_TABLES", "6"))
SPELLINGS = (str, str.upper, str.lower, " {} ".format)


def _day(x):
    return date(2023, 1, 1) + timedelta(int(700 * x))


def _moment(x):
    return datetime(2024, 3, 1) + timedelta(days=int(1e5 * x) % 40, minutes=int(1439 * x))


def _european(value):
    return f"{value:,}".translate(str.maketrans(",.", ".,"))


def _zoned(moment):
    return moment.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=-7.5))).isoformat()


def _pick(*levels):
    return lambda x: levels[int(x * len(levels))]


# A value that rises with a number from 0 to 1, and how a file writes it.
KINDS = {
    "european": (lambda x: int(1.5e6 * x), _european),
    "comma": (lambda x: round(9 * x, 3), _european),
    "count": (lambda x: int(9 * x), str),
    "weight": (lambda x: int(50 + 60 * x), "{} kg".format),
    "ratio": (lambda x: round(3 * x, 3), str),
    "price": (lambda x: round(4000 * x - 500, 2), "${:,.2f}".format),
    "share": (lambda x: int(100 * x), "{}%".format),
    "grouped": (lambda x: int(9000 * x), "{:,}".format),
    "coded": (lambda x: -9999 if x < 0.2 else int(90 * x), str),
    "opened": (_day, str),
    "british": (_day, "{:%d/%m/%Y}".format),
    "american": (_day, "{:%m/%d/%y}".format),
    "moment": (_moment, _zoned),
    "clock": (lambda x: time(int(24 * x), int(1440 * x) % 60), "{0.hour}:{0:%M}".format),
    "flag": (lambda x: x > 0.5, {True: "Yes", False: "No"}.get),
    "town": (_pick("New York", "Köln", "st_ives", "None", "上海"), str),
    "zip": (_pick("01234", "02139", "10001", "94110"), str),
}


def draw(rng, kinds, n):
    """Rows as values and as text, and the sum of what lies behind them."""
    hidden = rng.random((len(kinds), n))
    values = {
        f"{kind} \n{place}": [
            None if rng.random() < 0.06 else KINDS[kind][0](x) for x in own.tolist()
        ]
        for place, (kind, own) in enumerate(zip(kinds, hidden, strict=True))
    }
    texts = {
        name: ["" if value is None else KINDS[kind][1](value) for value in values[name]]
        for name, kind in zip(values, kinds, strict=True)
    }
    return values, texts, hidden.mean(axis=0)


def saved(path, columns, separator, rows=slice(None)):
    with path.open("w", newline="", encoding="utf-8") as file:
        cells = list(zip(*columns.values(), strict=True))[rows]
        csv.writer(file, delimiter=separator).writerows([columns, *cells])
    return path


def workbook(path, columns):
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        forms = {date: "yyyy-mm-dd", datetime: "yyyy-mm-dd hh:mm", time: "hh:mm"}
        forms = {kind: book.add_format({"num_format": form}) for kind, form in forms.items()}
        for column, (name, cells) in enumerate(columns.items()):
            for row, cell in enumerate([name, *cells]):
                sheet.write(row, column, cell, forms.get(type(cell)))
    return path


def piped(model, path):
    class Trickle(io.RawIOBase):
        lines = iter(path.read_bytes().splitlines(keepends=True))

        def readable(self):
            return True

        def readinto(self, buffer):
            line = next(self.lines, b"")
            buffer[: len(line)] = line
            return len(line)

    batches = predicted_batches(model, io.BufferedReader(Trickle()))
    return [answer for batch in batches for answer in batch.frame["prediction"]]


def as_card(model, rows, path):
    path.write_text(export(model, "card").code, "utf-8")
    return read_card(path, read(rows))[0]


def in_database(connect, model, frame):
    with connect() as database:
        fill(database, frame.cast({pl.Time: pl.String, pl.Datetime: pl.String}))
        return select(database, export(model, "sql").code)


@pytest.mark.parametrize("seed", range(TABLES))
def test_every_way_gives_the_same_answers(seed, tmp_path):
    rng = np.random.default_rng(seed)
    kinds = [list(KINDS)[(3 * seed + place) % len(KINDS)] for place in range(3)]
    separator = ";" if {"european", "comma"} & set(kinds) else ","
    _, texts, hidden = draw(rng, kinds, 500)
    target = [hidden > 0.5, np.digitize(hidden, [0.4, 0.6]), (900 * hidden).astype(int)][
        seed % 7 % 3
    ]
    use = [" ".join(name.split()) for name in texts]
    training = saved(tmp_path / "old.csv", {**texts, "y": target.tolist()}, separator)
    model = paclearn.learn(training, "y", use=use, repeats="genuine")

    values, texts, _ = draw(rng, kinds, 16)
    for name, kind in zip(texts, kinds, strict=True):
        if kind in {"town", "flag"}:
            texts[name] = [rng.choice(SPELLINGS)(text) for text in texts[name]]
    path, typed = saved(tmp_path / "new.csv", texts, separator), pl.DataFrame(values)
    typed.write_parquet(tmp_path / "new.parquet")
    space = {}
    exec(export(model, "python").code, space)
    right = model.predict(path).tolist()
    assert len(set(right)) > 1
    if model.task == "regression":  # Exponentials and logs differ in their last digits.
        right = [pytest.approx(answer, rel=1e-9) for answer in right]

    sure = {
        "a frame": lambda: model.predict(typed),
        "Parquet": lambda: model.predict(tmp_path / "new.parquet"),
        "typed cells": lambda: model.predict(workbook(tmp_path / "typed.xlsx", values)),
        "its card": lambda: as_card(model, training, tmp_path / "card.csv").predict(path),
        "Python": lambda: map(space["predict"], typed.to_dicts()),
        "SQLite": lambda: in_database(sqlite, model, typed),
        "DuckDB": lambda: in_database(duck, model, typed),
    }
    for way, answers in sure.items():
        assert list(answers()) == right, way
    may_stop = {
        "a pipe": lambda: piped(model, path),
        "text cells": lambda: model.predict(workbook(tmp_path / "text.xlsx", texts)),
        "pandas": lambda: model.predict(pd.DataFrame(texts)),
        "SQLite on text": lambda: in_database(sqlite, model, pl.DataFrame(texts)),
        "DuckDB on text": lambda: in_database(duck, model, pl.DataFrame(texts)),
    }
    for way, answers in may_stop.items():
        with suppress(
            paclearn.InputError,
            sqlite3.OperationalError,
            duckdb.DataError,
            duckdb.InvalidInputException,
        ):
            assert list(answers()) == right, way
    for row, answer in enumerate(right):
        alone = saved(tmp_path / "one.csv", texts, separator, slice(row, row + 1))
        with suppress(paclearn.InputError):
            assert model.predict(alone).tolist() == [answer], f"row {row} alone"
        with suppress(paclearn.InputError):
            assert model.predict(typed[row]).tolist() == [answer], f"typed row {row} alone"
        with suppress(ValueError):
            assert space["predict"]({name: texts[name][row] for name in texts}) == answer, row
