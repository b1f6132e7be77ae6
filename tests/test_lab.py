"""Each experiment's measurements agree with its theory."""

import json

import numpy as np
import pytest
from PIL import Image

from paclearn import InputError
from paclearn.cli import main
from paclearn.lab import run


def test_marbles():
    _, measured, exact, bound = np.array(run("hoeffding").tables[0].rows).T
    assert measured == pytest.approx(exact, abs=0.006)
    assert (exact < bound).all()
    assert bound[-1] == pytest.approx(2 * np.exp(-5))


@pytest.mark.parametrize("options", [{}, {"rows": 200, "hypotheses": 40}])
def test_coins(options):
    luck, defences = run("coins", **options).tables
    for _, exact, measured in (*luck.rows, *defences.rows):
        assert measured == pytest.approx(exact, abs=0.015)
    if not options:
        assert [round(row[1], 5) for row in luck.rows] == [0.99145, 0.03764, 0.5]
    assert [row[1] <= 0.05 for row in defences.rows] == [False, True, True]


def test_no_free_lunch():
    rows = {name: errors for name, _, *errors in run("no-free-lunch", rows=4).tables[0].rows}
    assert [alike for alike, _ in rows.values()] == pytest.approx([0.5] * len(rows), abs=1e-12)
    assert rows["pocket"][1] < 0.4 < 0.6 < rows["the opposite of pocket"][1]


def test_the_threshold_learner_meets_its_bound():
    (table,) = run("threshold").tables
    _, theory, *continuous, die = np.array(table.rows).T
    for measured in continuous:
        assert measured == pytest.approx(theory, abs=0.012)
    assert (die < theory).all()
    assert "12 of the samples, --learner threshold made this very cut 12 times" in table.caption


def test_the_plan_is_tight_for_a_threshold_and_loose_for_a_plane():
    planned, needed = run("pac", learner="threshold").tables[1].rows[0]
    assert (planned, needed) == (29, pytest.approx(29, rel=0.2))
    planned, needed = run("pac", learner="pla", trials=40).tables[1].rows[0]
    assert needed < planned / 3


def test_occam():
    lines, training, true, bound, broken = np.array(run("occam").tables[0].rows).T
    assert (np.diff(training) <= 0).all()
    assert lines[true.argmin()] == lines[bound.argmin()] == 8
    assert true.min() == pytest.approx(0.15)
    assert broken.sum() <= 10


def test_pla_keeps_novikoffs_promise_and_the_pocket_wins():
    halting, race = run("pla").tables
    _, fewest, mean, most, bound = halting.rows[0]
    assert fewest < mean < most <= bound
    assert race.rows[1][2] < race.rows[0][2]


def test_pla_is_animated_on_a_users_own_columns(tmp_path, capfd):
    (tmp_path / "own.csv").write_text("$x^$,<b>,y\n0,0,a\n0,1,b\n1,0,b\n1,1,b\n")
    line = ["lab", "pla", "--data", str(tmp_path / "own.csv"), "--trials", "5", "--json"]
    assert main([*line, "--out", str(tmp_path / "own.gif")]) == 0
    updates = json.loads(capfd.readouterr().out)["tables"][0]["rows"][0][0]
    with Image.open(tmp_path / "own.gif") as picture:
        assert picture.n_frames == updates > 1


@pytest.mark.parametrize("name", ["hoeffding", "coins", "threshold", "pac", "occam", "pla"])
def test_figures_are_drawn(name, tmp_path):
    run(name, trials=20).save(tmp_path / "figure.svg")
    assert (tmp_path / "figure.svg").read_text("utf-8").count("</text>") > 8


def test_what_does_not_apply_is_refused(tmp_path):
    with pytest.raises(InputError, match="noise does not apply"):
        run("coins", noise=0.1)
    with pytest.raises(InputError, match="End its name in"):
        run("coins", trials=5).save(tmp_path / "figure.txt")
