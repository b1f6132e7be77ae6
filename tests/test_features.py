"""Which features a table gets."""

import numpy as np
import pytest

from paclearn.errors import InputError
from paclearn.features.base import Category, Number
from paclearn.features.dates import Date, Month, Weekday
from paclearn.features.encoder import MAX_LEVELS, Encoder
from paclearn.features.roles import named_like_identifier
from paclearn.points.conditions import Between
from paclearn.stored import from_plain, to_plain
from paclearn.tables import Table, read

DISTINCT = np.random.default_rng(0).permutation(10_000)[:50]


def encoder(name, cells, **options):
    return Encoder.fit(Table.from_columns({name: cells, "zz": np.zeros(len(cells))}), **options)


@pytest.mark.parametrize(
    "name", ["ID", "customer_id", "applicationNo", "phone_number", "Order #", "userid", "学号"]
)
def test_identifiers_by_name(name):
    assert named_like_identifier(name)
    assert encoder(name, DISTINCT).identifiers == (name,)
    assert encoder(name, DISTINCT, use=[name]).features.count(Number(name)) == 1


@pytest.mark.parametrize(
    "name",
    ["number_of_rooms", "week_number", "price_index", "paid", "NO2", "education-num", "year"],
)
def test_quantities_are_not_identifiers(name):
    assert not named_like_identifier(name)
    assert Number(name) in encoder(name, DISTINCT).features


def test_identifiers_by_their_cells():
    assert encoder("x", np.arange(50)).identifiers == ("x",)
    assert encoder("x", [f"k{value}" for value in DISTINCT]).identifiers == ("x",)
    assert encoder("week_number", np.arange(50)).identifiers == ()
    assert encoder("x", [20, 21, 23, 24]).identifiers == ()


@pytest.mark.parametrize("name", ["zip", "Postal Code", "store_id"])
def test_codes_are_categories(name):
    assert encoder(name, [10115, 80331] * 9).features[0] == Category(name, ("10115", "80331"))


def test_only_the_rows_of_the_view_are_used():
    cells = ["a", "b"] * 10 + [f"held out sentence number {n}" for n in range(500)]
    table = Table.from_columns({"x": cells})
    assert Encoder.fit(table).texts == ("x",)
    assert Encoder.fit(table.take(np.arange(20))).features == (Category("x", ("a", "b")),)


def test_the_commonest_levels_are_kept():
    cells = [f"c{n}" for n in range(400)] * 3 + ["z"] * 4
    levels = encoder("x", cells).features[0].levels
    assert (len(levels), levels[-1]) == (MAX_LEVELS, "z")


def test_a_stray_word_stops_with_the_mend():
    with pytest.raises(InputError, match=r'"five" .* ignore="x"'):
        encoder("x", ["1", "2", "3", "4", "five"])


def test_dates_become_features_that_print_as_dates():
    table = Table.from_columns({"day": ["2024-02-13 18:00", "1969-12-28", None]})
    found = from_plain(to_plain(Encoder.fit(table)), Encoder).features
    assert found == (Date("day"), Month("day"), Weekday("day"))
    np.testing.assert_equal(
        [feature.values(table) for feature in found],
        [[19766, -4, np.nan], [2, 12, np.nan], [2, 7, np.nan]],
    )
    date, month, weekday = found
    assert str(Between(date, 19765.5)) == "day is 2024-02-13 or later"
    assert str(Between(date, None, 19766)) == "day is 2024-02-12 or earlier"
    assert str(Between(month, 3, 6, True)) == "the month of day is March to June"
    assert str(Between(weekday, 5.5)) == "the weekday of day is Saturday or Sunday"


def test_public_tables(public_data):
    for path in (public_data / "tables").iterdir():
        found = Encoder.fit(read(path))
        assert found.texts == found.identifiers == ()
    credit = Encoder.fit(read(public_data / "tables" / "credit-approval.csv"))
    assert {Number("A11"), Number("A14")} <= set(credit.features)
    assert Encoder.fit(read(public_data / "sms-spam.csv")).texts == ("text",)
    assert Encoder.fit(read(public_data / "waimai-reviews-zh.csv")).texts == ("text",)
    movies = Encoder.fit(read(public_data / "movielens" / "movies.csv"))
    assert (movies.identifiers, movies.texts) == (("movieId",), ("title",))
