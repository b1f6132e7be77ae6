"""The course's applications and homework, each from one command."""

import numpy as np
import polars as pl
import pytest

import paclearn
from paclearn.features.words import common_words, word_counts
from paclearn.lab import run

SPLIT = {"data": "train", "test": "test"}


def messages(n, seed):
    """Spam has more of "win" than of "lunch", which only counts can tell."""
    rng = np.random.default_rng(seed)
    wins = rng.integers(1, 5, n)
    lunches = np.where(rng.random(n) < 0.5, wins - 1, wins + 1)
    filler = [f"word{letter}" for letter in "abcdefghijklmn"]
    texts = [
        " ".join(rng.permutation([*["Win!"] * win, *["lunch"] * lunch, *rng.choice(filler, 6)]))
        for win, lunch in zip(wins, lunches, strict=True)
    ]
    return pl.DataFrame({"text": texts, "y": np.where(wins > lunches, "spam", "ham")})


def test_words_are_counted_and_rare_ones_are_not_kept():
    texts = pl.Series(["Win WIN £25", "win 11 now", "to win, Zed", "to win, Zed", None, "好 ４２"])
    assert common_words(texts) == ("00", "win")
    counts = word_counts(texts, ["win", "£", "好", "00"]).toarray()
    assert counts[[0, 4, 5]].tolist() == [[2, 1, 0, 1], [0, 0, 0, 0], [0, 0, 1, 1]]


@pytest.mark.parametrize("learner", ["pla", "pocket", "linear"])
def test_linear_learners_read_text_as_counts_of_words(learner, tmp_path):
    paclearn.learn(messages(400, 0), "y", learner=learner).save(tmp_path / "model.json")
    model, fresh = paclearn.load(tmp_path / "model.json"), messages(2000, 1)
    assert np.mean(model.predict(fresh) != fresh["y"].to_numpy()) <= model.certificate.bound < 0.1
    words = [line for line in model.text.splitlines() if 'for each "' in line]
    assert '"win"' in words[0]
    assert '"lunch"' in words[-1]
    assert 'text has "win"' in model.outputs({"text": ["win win"]}, explain=True)["reasons"][0]


def test_separable_reads_text_too():
    answer = paclearn.separable(messages(200, 0), "y")
    assert answer.separable
    assert answer.terms[answer.weights[1:].argmax()] == 'for each "win" in text'


def test_the_homework_on_pla(public_data):
    halting, weights, conventions, _ = run(
        "pla", data=public_data / "ntu/hw1_15_train.dat", trials=500
    ).tables
    assert halting.rows[0][0] == 45
    assert halting.rows[0][2] == pytest.approx(40, abs=2)
    assert weights.rows[0] == ["-3", "3.0841436", "-1.583081", "2.391305", "4.5287635"]
    assert [row[1] for row in conventions.rows] == [45, 45, 41, 60, 45]
    assert conventions.rows[0][2] == 135


def test_the_homework_on_the_pocket(public_data):
    files = {key: public_data / f"ntu/hw1_18_{name}.dat" for key, name in SPLIT.items()}
    (race,) = run("pla", **files, trials=400).tables
    for row, known in zip(race.rows, (0.352, 0.1327, None, 0.1161), strict=True):
        assert known is None or row[4] == pytest.approx(known, abs=4 * row[5])


def test_the_homework_on_the_stump(public_data):
    files = {key: public_data / f"ntu/hw2_{name}.dat" for key, name in SPLIT.items()}
    printed = str(paclearn.learn(**files, learner="threshold"))
    assert "training error is 25% (25 of 100), and its test error is 35.5%" in printed


def test_the_updates_are_printed():
    model = paclearn.learn(messages(200, 0), "y", learner="pla", test=messages(200, 1))
    assert f"It made {model.training.updates} updates." in str(model)


def test_the_bin_takes_any_share():
    table = run("hoeffding", orange=0.9, rows=10, epsilon=0.75, trials=10).tables[0]
    assert table.rows[-1][2] == pytest.approx(9.1e-9)
