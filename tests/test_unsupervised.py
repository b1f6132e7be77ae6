"""Anomalies, clusters and densities."""

import io
import json

import numpy as np
import polars as pl
import pytest
from cases.shapes import houses, posts
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

import paclearn
from paclearn.cli import main
from paclearn.features.base import Category, Number
from paclearn.features.scaling import Scaling
from paclearn.tables import read
from paclearn.verbs.regions.kmeans import kmeans, silhouette


def test_scaling_comes_from_the_training_rows_alone():
    table = read({"x": [1.0, 3.0, None, 1002.0], "c": ["a", "b", "a", "z"]})
    scaling = Scaling.fit([Number("x"), Category("c", ("a", "b", "z"))], table.take(np.arange(2)))
    expected = [[-1, 0.5, -0.5, 0], [1, -0.5, 0.5, 0], [0, 0.5, -0.5, 0], [1000, -0.5, -0.5, 1]]
    assert scaling.points(table) == pytest.approx(np.array(expected))


def test_anomalies_name_the_odd_columns():
    model = paclearn.anomalies(houses(1000, 0), all_normal=True)
    rows = {
        "area": [70.0, 70.0, 70.0, 70.0],
        "garden": [140.0, 140.0, 140.0, 1e300],
        "district": ["town", "town", "moon", "town"],
        # 600 is a usual price, but not for this area.
        "price": [210.0, 600.0, 210.0, 210.0],
    }
    outputs = model.outputs(rows, explain=True)
    assert outputs["prediction"].tolist() == [False, True, True, True]
    assert [odd.split("; ")[0] for odd in outputs["odd_columns"]] == [
        "",
        "price",
        "district",
        "garden",
    ]
    assert outputs["reasons"][1].startswith("price is 600.0 (expected about 2")
    assert model.certificate.loss == "false-alarm rate"


def test_slips_among_the_training_rows_are_flagged():
    rows = houses(1000, 0)
    rows = rows.with_columns(rows["area"].scatter(range(0, 1000, 100), 1e6))
    model = paclearn.anomalies(rows)
    assert model.predict(rows)[::100].all()
    assert model.predict(houses(1, 0).with_columns(area=400.0)).all()
    assert model.certificate.loss == "share flagged"


def test_only_normal_rows_shape_a_labelled_detector():
    model, new = (
        paclearn.anomalies(houses(1000, 0), target="district", normal="TOWN"),
        houses(200, 1),
    )
    assert model.predict(new.filter(district="country").drop("district")).all()
    assert model.certificate.units < 350
    assert "district = town" in model.certificate.statement


def test_dates_read_as_dates():
    days = np.datetime64("2024-01-01") + np.random.default_rng(0).integers(0, 300, 400)
    rows = houses(400, 0).select("area", day=pl.Series(days))
    model = paclearn.anomalies(rows, use="day")
    assert "day is 2024-0" in model.text
    reasons = model.outputs({"area": [70.0], "day": ["1999-06-03"]}, explain=True)["reasons"]
    assert reasons[0].startswith("day is 1999-06-03 (expected about 2024-")


def test_clusters_find_and_describe_the_groups():
    model, new = paclearn.clusters(houses(500, 0)), houses(200, 1)
    assert (model.predict(new) == np.where(new["district"] == "town", 1, 2)).all()
    assert "district is country in 100%" in model.text
    assert "area" in model.outputs(new, explain=True)["reasons"][0]


def test_columns_with_one_range_keep_their_units():
    answers = np.random.default_rng(0).integers(1, 6, (200, 8))
    assert "own units" in paclearn.clusters(answers, k=2).text
    assert "standard deviations" in paclearn.clusters(answers, k=2, scale="spread").text


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ({}, "flour"),
        ({"topics": (("足球", "比赛", "教练"), ("面粉", "黄油", "烤箱")), "gap": ""}, "面粉"),
    ],
)
def test_texts_are_grouped_by_their_words(options, word):
    model = paclearn.clusters(posts(200, 0, **options), k=2, repeats="genuine")
    new = posts(100, 1, **options)
    assert len(set(zip(model.predict(new), new["topic"], strict=True))) == 2
    assert word in model.text
    assert not model.outputs({"post": ["unheard of", None]}, explain=True)["near"].any()


def test_the_density_is_near_the_truth_in_the_columns_units():
    law = multivariate_normal([500, -3], [[10_000, 8], [8, 0.01]], seed=0)
    model, new = paclearn.density(law.rvs(2000)), law.rvs(500)
    assert model.hypothesis.size == 1
    assert np.abs(model.outputs(new)["log_density"] - law.logpdf(new)).mean() < 0.1
    blank = model.outputs({"x1": [None, 500.0], "x2": [-3.0, -3.0]})
    assert np.isnan(blank["prediction"][0])
    assert blank["inside"].tolist() == [False, True]


def test_the_region_of_one_column_is_given_as_ranges():
    model = paclearn.density(houses(1000, 0), column="area")
    words = model.text.splitlines()[1].rstrip(".").split()
    ends = [float(word) for word in words if word[0].isdigit()]
    assert ends == pytest.approx([44, 96, 174, 226], abs=5)


def test_repeated_values_make_no_spikes():
    dice = np.random.default_rng(0).integers(1, 7, 2000)
    densities = paclearn.density({"die": dice}, repeats="genuine").predict({"die": [2, 3, 4, 5]})
    assert densities == pytest.approx(1 / 6, rel=0.3)


@pytest.mark.parametrize("verb", ["anomalies", "clusters", "density"])
def test_annotate_writes_the_given_rows_with_their_results(verb, tmp_path, monkeypatch, capfd):
    rows = houses(200, 0).rename({"price": "prediction"})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(rows.write_csv().encode())))
    copy, saved = tmp_path / "copy.csv", tmp_path / "model.json"
    assert main([verb, "-", "--annotate", str(copy), "--out", str(saved), "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["task"] == verb
    written = pl.read_csv(copy)
    assert written[:, :4].equals(rows)
    assert written["prediction_"].to_list() == pytest.approx(
        paclearn.load(saved).predict(rows).tolist()
    )
    assert main([verb, str(copy), "--annotate", str(copy)]) == 2
    assert "--annotate" in capfd.readouterr().err


@pytest.mark.parametrize(
    ("verb", "options", "message"),
    [
        ("anomalies", {"target": "district"}, "needs normal"),
        ("anomalies", {"target": "district", "normal": "twn"}, 'Did you mean "town"'),
        ("anomalies", {"normal": "town", "all_normal": True}, "without labels"),
        ("clusters", {"k": 90}, "needs that many training rows"),
        ("clusters", {"text": "district"}, "No word is in 3"),
        ("clusters", {"text": "district", "scale": "none"}, "scale is for numbers"),
        ("density", {"column": "district"}, "columns of numbers"),
        ("density", {"column": "area", "ignore": "area"}, "Drop one"),
        ("density", {"components": 90}, "needs 90 training rows"),
    ],
)
def test_bad_options_are_refused(verb, options, message):
    with pytest.raises(paclearn.InputError, match=message):
        getattr(paclearn, verb)(houses(100, 0), **options)


@pytest.mark.parametrize("verb", ["anomalies", "clusters", "density"])
@pytest.mark.parametrize(
    "rows",
    [
        houses(4, 0),
        houses(60, 0).with_columns(same=1.5, twice=2 * pl.col("area"), none=pl.lit(None, float)),
        houses(60, 0).select(pl.col("area") * 1e200, pl.col("price") * 1e-200),
    ],
    ids=["tiny", "degenerate", "extreme"],
)
def test_awkward_tables_give_a_model_that_handles_no_rows(verb, rows):
    model = getattr(paclearn, verb)(rows)
    assert "nan" not in str(model)
    assert len(model.predict(rows)) == len(rows)
    assert len(model.outputs(rows[:0], explain=verb != "density")["prediction"]) == 0


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_k_means_and_its_silhouette_match_scikit_learn(form):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(300, 4)) + 2 * rng.normal(size=(6, 4))[rng.integers(6, size=300)]
    centres, groups = kmeans(form(points), 6, 10, rng)
    peer = KMeans(6, n_init=10, random_state=0).fit(points)
    assert np.square(points - centres[groups]).sum() == pytest.approx(peer.inertia_, rel=0.002)
    groups[0] = 6  # A point that is alone in its group counts as 0.
    found = silhouette(cdist(points, points), groups[:, None] == np.arange(7))
    assert found == pytest.approx(silhouette_score(points, groups))


def test_rows_of_few_kinds_give_as_many_groups():
    rows = {"x": [0.1, 0.7, 5.3] * 40, "y": [3.3, 0.2, 1.9] * 40}
    model = paclearn.clusters(rows, k=7, repeats="genuine")
    assert model.hypothesis.size == len(set(model.predict(rows))) == 3
