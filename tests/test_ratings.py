"""Ratings: the kernel, the certificate, and recommending."""

import json

import numpy as np
import polars as pl
import pytest
from cases.structure import rating_population

import paclearn
from paclearn.cli import main
from paclearn.tables import read
from paclearn.verbs.ratings import kernels

POPULATION = rating_population()
SOME = POPULATION.sample(1800, shuffle=True, seed=0)


def test_the_kernel_agrees_with_plain_gradient_steps():
    rng = np.random.default_rng(0)
    borders, items, order = np.array([0, 3, 5]), np.array([0, 2, 1, 2, 0]), np.array([1, 0])
    ratings, fame, rarity = (rng.random(n, dtype=np.float32) for n in (5, 3, 3))
    shapes = (1, 2, 3, (2, 4), (3, 4), (2, 4), (3, 4))
    arrays = [rng.random(shape, dtype=np.float32) / 2 for shape in shapes]
    trend, offsets, item_offsets, own, hints, tastes, traits = slow = [a.copy() for a in arrays]
    pace = 0.05
    kernels.factor_pass(order, borders, items, ratings, fame, rarity, pace, *arrays)
    for user in order:
        rows = range(borders[user], borders[user + 1])
        hinted, pull = hints[items[rows]].sum(axis=0) / len(rows) ** 0.5, 0
        for item, rating in zip(items[rows], ratings[rows], strict=True):
            taste, trait = own[user] + hinted, traits[item].copy()
            error = rating - offsets[user] - item_offsets[item] - trend[0] * fame[item]
            error -= taste @ trait
            trend += pace * kernels.TREND_PACE * error * fame[item]
            offsets[user] += pace * (error - kernels.OFFSET_PENALTY * offsets[user] / len(rows))
            shrink = kernels.OFFSET_PENALTY * item_offsets[item] * rarity[item]
            item_offsets[item] += pace * (error - shrink)
            traits[item] += pace * (error * taste - kernels.PENALTY * trait)
            own[user] += pace * (error * trait - kernels.PENALTY * own[user])
            pull += error * trait / len(rows) ** 0.5
        step = pull - kernels.HINT_PENALTY * hints[items[rows]]
        hints[items[rows]] += pace * kernels.HINT_PACE * step
        tastes[user] = own[user] + hinted
    for found, wanted in zip(arrays, slow, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_the_certificate_holds_for_new_ratings():
    population, truth = read(POPULATION), POPULATION["stars"].to_numpy()
    bounds, errors = [], []
    for seed in range(60):
        rows = POPULATION.sample(2000, with_replacement=True, seed=seed)
        model = paclearn.ratings(rows, range=(1, 5), repeats="genuine")
        bounds.append(model.certificate.bound)
        errors.append(np.sqrt(np.mean((model.predict(population) - truth) ** 2)))
    assert np.sum(np.array(bounds) < errors) <= 6
    assert np.mean(bounds) < np.mean(errors) + 0.15 < truth.std() - 0.2


def test_a_scale_that_the_data_picked_is_paid_for():
    picked, given = (paclearn.ratings(SOME, range=ends).certificate for ends in (None, (0, 5)))
    assert picked.range == given.range == (0, 5)
    assert (picked.delta, given.delta) == pytest.approx((0.01, 0.05))


def test_held_out_ratings_change_no_prediction():
    train, test = SOME[:1500], SOME[1500:]
    flipped = test.with_columns(stars=6 - pl.col("stars"))
    first, second = (paclearn.ratings(train, test=rows) for rows in (test, flipped))
    assert np.array_equal(first.predict(POPULATION), second.predict(POPULATION))
    assert first.certificate.bound < 1 < second.certificate.bound


def test_top_items_are_unseen_suit_the_user_and_have_titles(tmp_path, capsys):
    titles = {"book": range(50), "title": [f"Book {book}" for book in range(50)]}
    model = paclearn.ratings(SOME, titles=titles)
    assert '--user "reader" --item "book" --target "stars"' in " ".join(model.notes)
    for reader in range(10):
        unseen = {*range(50)} - {*SOME.filter(reader=reader)["book"]}
        assert {*model.hypothesis.top(reader, 50)["item"].cast(int)} == unseen
    model.save(saved := tmp_path / "ratings.json")
    assert main(["ratings", "top", str(saved), "7", "--count", "3", "--json"]) == 0
    best = json.loads(capsys.readouterr().out)["items"]
    assert [(int(one["item"]) % 2, one["title"]) for one in best] == [
        (1, f"Book {one['item']}") for one in best
    ]
    assert best == model.hypothesis.top(7.0, 3).to_dicts()


def test_new_users_and_items_get_an_ordinary_rating():
    model = paclearn.ratings(SOME)
    outputs = model.outputs({"reader": ["1", "Zoe", "1", None], "book": ["1", "1", "x", "x"]})
    assert outputs["new"].tolist() == ["neither", "user", "item", "user and item"]
    assert np.all(np.abs(outputs["prediction"][1:] - 3) < 0.8)
    assert len(model.hypothesis.top("Zoe")) == 10


def test_the_units_of_the_ratings_do_not_matter():
    small = paclearn.ratings(SOME[::2], test=SOME[1::2]).predict(SOME)
    scaled = SOME.with_columns(pl.col("stars") * 20)
    large = paclearn.ratings(scaled[::2], test=scaled[1::2]).predict(SOME)
    np.testing.assert_allclose(large / 20, small, atol=0.01)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (SOME, {"range": (1, 4)}, "outside range"),
        (SOME, {"range": (5, 1)}, "lowest and the highest"),
        (SOME.with_columns(pl.col("stars") * 1000), {}, "range.*LOW"),
        (SOME.with_columns(stars=pl.lit("good")), {}, "does not hold numbers"),
        (SOME.with_columns(pl.col("reader").replace(3, None)), {}, "reader is blank"),
        (SOME, {"user": "book", "item": "book"}, "different columns"),
        (pl.concat([SOME] * 40), {}, "copied"),
    ],
)
def test_bad_ratings_are_refused(rows, options, message):
    with pytest.raises(paclearn.InputError, match=message):
        paclearn.ratings(rows, **options)


def test_movielens(public_data):
    assert paclearn.ratings(public_data / "movielens" / "ratings.csv").certificate.bound < 0.865
