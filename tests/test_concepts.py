"""Thresholds, intervals, conjunctions and rules, and the transforms."""

from itertools import combinations, product

import numpy as np
import polars as pl
import pytest

import paclearn
from paclearn.features.encoder import Encoder, Inputs
from paclearn.features.transforms import Bit, Image, Product
from paclearn.learners.auto import AutoLearner, telling_bits
from paclearn.learners.concepts import (
    ConjunctionLearner,
    IntervalLearner,
    RulesLearner,
    ThresholdLearner,
)
from paclearn.points.concept import Concept, ConceptRule
from paclearn.points.conditions import Between
from paclearn.tables import Labels, Table, read

XOR = {"a": [0, 0, 1, 1], "b": [0, 1, 0, 1], "y": [0, 1, 1, 0]}
MASKED = {"x": [197, 109, 213, 84, 128, 30, 72, 133, 3], "y": [1] * 4 + [0] * 5}


def inputs_of(columns):
    table = Table.from_columns(columns)
    return Inputs(table, Encoder.fit(table, use=table.names))


def fit(learner, columns, y, costs=None):
    y = np.asarray(y, dtype=np.int32)
    labels = Labels(y, tuple(range(max(y.max() + 1, 2))), costs)
    return learner.fit(inputs_of(columns), labels, np.random.default_rng(0)).hypothesis


def mistakes(hypothesis, columns, y):
    return int(np.count_nonzero(hypothesis.decide(Table.from_columns(columns)) != y))


def ranges(values, two_sided):
    """Every range of whole numbers from 0 to 5, as the values that it holds."""
    spans = [(low, high) for low, high in combinations(range(7), 2)]
    return [
        (low <= values) & (values < high)
        for low, high in spans
        if two_sided or not low or high == 6
    ]


@pytest.mark.parametrize("labels", [["yes", "yes", "no", "no"], ["no", "no", "yes", "yes"]])
@pytest.mark.parametrize("learner", ["auto", "threshold", "interval", "conjunction", "rules"])
def test_four_rows_are_fitted_either_way_round(learner, labels):
    model = paclearn.learn({"x": [1, 2, 8, 9], "y": labels}, learner=learner)
    assert model.predict({"x": [1, 2, 8, 9]}).tolist() == labels
    assert (model.training.rows, model.training.mistakes) == (4, 0)


@pytest.mark.parametrize("extra", [[], [None]])
def test_a_clean_threshold_sits_at_the_leftmost_positive(extra):
    rows = {"x": [1, 2, 8, 9, *extra], "y": [0, 0, 1, 1] + [1] * len(extra)}
    outputs = paclearn.learn(rows, learner="threshold").outputs({"x": [2, 2.1, 7.9, 8]})
    assert outputs["prediction"].tolist() == [0, 0, 0, 1]
    assert outputs["disputed"].tolist() == [False, True, True, False]


@pytest.mark.parametrize("names", [("neg", "pos"), ("out", "in")])
@pytest.mark.parametrize("learner", ["auto", "interval"])
def test_the_interval_case(learner, names, tmp_path):
    rows = {"x": [6, 46, 197, 209, 228, 67, 138, 156, 173], "y": [names[0]] * 5 + [names[1]] * 4}
    paclearn.learn(rows, learner=learner).save(tmp_path / "model.json")
    model = paclearn.load(tmp_path / "model.json")
    outputs = model.outputs({"x": [111, 23, 55]})
    assert model.hypothesis.kind == "interval"
    assert outputs["prediction"].tolist()[:2] == [names[1], names[0]]
    assert outputs["disputed"].tolist() == [False, False, True]


@pytest.mark.parametrize("learner", ["auto", "conjunction"])
def test_the_bits_case(learner):
    assert paclearn.learn(MASKED, learner="interval").training.mistakes > 0
    model = paclearn.learn(MASKED, learner=learner, transform="bits")
    assert "when the bit worth 64 of x is on and the bit worth 4 of x is on, else" in model.text
    assert model.predict({"x": [68, 200]}).tolist() == [1, 0]


@pytest.mark.parametrize(
    "options", [{}, {"learner": "rules"}, {"learner": "pla", "transform": "poly2"}]
)
def test_xor(options):
    assert paclearn.learn(XOR, **options).predict(XOR).tolist() == XOR["y"]


def test_blanks_and_whole_numbers_read_well():
    blanks = {"income": [None, None, 10, 90], "y": ["bad", "bad", "good", "good"]}
    assert "bad when income is blank" in paclearn.learn(blanks).text
    model = paclearn.learn({"children": [0, 1, 2, 3], "y": [0, 0, 1, 1]})
    assert "children is 2 or more" in model.text
    assert model.predict({"children": [1.5]}).tolist() == [0]


def test_a_counting_input_is_not_lost_silently():
    rows = {"x": range(1, 13), "z": [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8], "y": [0] * 6 + [1] * 6}
    assert any("--use x" in note for note in paclearn.learn(rows).notes)
    assert "x is 7 or more" in paclearn.learn(rows, use="x").text


def test_the_homework_stump(public_data):
    train, test = (public_data / "ntu" / f"hw2_{part}.dat" for part in ("train", "test"))
    model = paclearn.learn(train, test=test, learner="threshold")
    assert "x10 = 1 when x4 is below 1.6175" in model.text
    assert (model.training.mistakes, model.certificate.evidence.mistakes) == (25, 355)


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("learner", [ThresholdLearner(), IntervalLearner(), ConjunctionLearner(2)])
def test_the_cost_of_mistakes_is_the_least_possible(learner, seed):
    rng = np.random.default_rng(seed)
    columns, y = {name: rng.integers(0, 6, 25) for name in "abc"}, rng.integers(0, 2, 25)
    costs = (1.0, 1.0 + seed % 3)
    two_sided = isinstance(learner, IntervalLearner)
    regions = [one for values in columns.values() for one in ranges(values, two_sided)]
    if isinstance(learner, ConjunctionLearner):
        regions = [first & second for first, second in product(regions, regions)]
    prices = np.array(costs)[y]
    least = min(prices[(region == side) != y].sum() for region in regions for side in (0, 1))
    decided = fit(learner, columns, y, costs).decide(Table.from_columns(columns))
    assert prices[decided != y].sum() == least


@pytest.mark.parametrize("seed", range(15))
@pytest.mark.parametrize("learner", [ThresholdLearner(), IntervalLearner(), ConjunctionLearner()])
def test_disputed_inputs_are_those_on_which_consistent_rules_disagree(learner, seed):
    rng = np.random.default_rng(seed)
    grid = dict(zip("ab", np.indices((6, 6)).reshape(2, -1), strict=True))
    each = [ranges(values, not isinstance(learner, ThresholdLearner)) for values in grid.values()]
    regions = each[0] + each[1]
    if isinstance(learner, ConjunctionLearner):
        regions = [first & second for first, second in product(*each)]
    concepts = np.array(regions + [~region for region in regions])
    rows = rng.choice(36, 3 + seed % 6, replace=False)
    y = rng.choice(concepts[np.ptp(1 * concepts[:, rows], axis=1) > 0])[rows]
    consistent = concepts[(concepts[:, rows] == y).all(axis=1)]
    found = fit(learner, {name: values[rows] for name, values in grid.items()}, y)
    outputs = found.predict(Table.from_columns(grid))
    assert np.array_equal(outputs["prediction"][rows], y)
    assert np.array_equal(outputs["disputed"], np.ptp(1 * consistent, axis=0) > 0)


@pytest.mark.parametrize("learner", ["threshold", "interval", "conjunction", "rules"])
@pytest.mark.parametrize("light", [0, 0.05])
def test_weights_decide_whose_rule_is_learnt(learner, light):
    x, first = np.random.default_rng(0).normal(size=800), np.arange(800) < 600
    rows = {"x": x, "w": np.where(first, light, 1.5), "y": (x > 0) == first}
    model = paclearn.learn(rows, learner=learner, weight="w")
    assert model.predict({"x": [-1, 1]}).tolist() == [True, False]


def test_nothing_is_settled_without_a_rival_rules_column():
    model = paclearn.learn({"a": [1, 2, 8, 9], "b": [5, 6, 0, 1], "y": [0, 0, 1, 1]})
    assert model.outputs({"a": [9, 9], "b": [0, 6]})["disputed"].tolist() == [False, True]
    assert model.outputs({"a": [9]})["disputed"].tolist() == [True]


def test_a_conjunction_of_categories_and_blanks():
    rng = np.random.default_rng(0)
    colour, size = rng.choice(["red", "green", "blue", "grey"], 200), rng.normal(size=200)
    size[rng.random(200) < 0.4] = np.nan
    columns = {"colour": colour, "size": size, "noise": rng.normal(size=200)}
    found = fit(ConjunctionLearner(), columns, np.isin(colour, ["red", "blue"]) & np.isnan(size))
    assert "1 when colour is blue or red and size is blank," in found.describe("y")


@pytest.mark.parametrize("classes", [2, 4])
def test_halving_points_follow_the_first_rule_that_holds(classes):
    rng = np.random.default_rng(classes)
    inputs = inputs_of({"x": rng.random(300)})
    spans = [Between(inputs.encoder.features[0], low, low + 0.05) for low in rng.random(50)]
    rules = [ConceptRule((span,), int(rng.integers(classes))) for span in spans]
    concept = Concept.of("rules", tuple(range(classes)), rules, 1)
    expected = np.select([span.holds(inputs.table) for span in spans], [r.answer for r in rules], 1)
    assert np.array_equal(concept.decide(inputs.table), expected)
    assert (concept.rules, concept.otherwise) == (rules, 1)


def test_rules_recover_a_list_and_ignore_noise():
    rng = np.random.default_rng(0)
    columns = {name: rng.integers(0, 10, 600) for name in "abc"}
    a, b, c = columns.values()
    y = np.select([a >= 8, (b < 5) & (c >= 3), a < 2], [0, 1, 2], 0)
    assert mistakes(fit(RulesLearner(), columns, y), columns, y) == 0
    found = fit(RulesLearner(), columns, np.where(rng.random(600) < 0.1, (y + 1) % 3, y))
    assert found.size <= 6
    assert mistakes(found, columns, y) <= 6
    assert fit(RulesLearner(1), columns, y).size == 1


def test_a_moved_cut_is_printed_as_points():
    concept = fit(ThresholdLearner(), {"x": [1, 2, 8, 9]}, [0, 0, 1, 1]).with_cut(1)
    assert "more than 1" in concept.describe("y")
    assert list(concept.predict(Table.from_columns({"x": [9]}))) == ["prediction"]


@pytest.mark.parametrize("learner", ["auto", "threshold", "interval", "conjunction", "rules"])
@pytest.mark.parametrize("x", [[None] * 6, [7] * 6, ["a"] * 6])
def test_a_useless_column_gives_one_answer(learner, x):
    model = paclearn.learn({"x": x, "y": [0, 1, 1, 0, 1, 1]}, learner=learner, repeats="genuine")
    assert (model.hypothesis.size, model.training.mistakes) == (0, 2)


@pytest.mark.parametrize(
    "learner", [ThresholdLearner(), IntervalLearner(), ConjunctionLearner(), RulesLearner()]
)
def test_extreme_numbers(learner):
    columns, y = {"x": [-1.7e308, 1.0, np.nextafter(1, 2), 1.7e308]}, np.array([0, 0, 1, 1])
    assert mistakes(fit(learner, columns, y), columns, y) == 0


def test_transforms_are_defined_everywhere():
    table = Table.from_columns({"x": [5, -1, -6, 4.9, None, 1e300], "z": [2, 2, 2, 0, 2, 1e300]})
    np.testing.assert_array_equal(Bit("x", 0).values(table), [1, 1, 0, 0, np.nan, 0])
    np.testing.assert_array_equal(Bit("x", 2).values(table), [1, 1, 0, 1, np.nan, 0])
    np.testing.assert_array_equal(Product("x", "z").values(table), [10, -2, -12, 0, np.nan, np.nan])
    image = Table.from_columns({"a": [1, None], "b": [3, 0], "c": [1, 0], "d": [7, 0]})
    for measure, value in [("ink", 3), ("left-right asymmetry", 4), ("top-bottom asymmetry", 2)]:
        np.testing.assert_array_equal(Image(image.names, 2, measure).values(image), [value, np.nan])


def test_ink_and_symmetry_tell_a_one_from_a_five():
    digits = read("example:digits")
    frame = pl.DataFrame({name: digits.cells(name) for name in digits.names})
    pair = frame.filter(pl.col("digit").is_in([1, 5]))
    model = paclearn.learn(pair, transform="image:8x8", learner="linear")
    assert "the image's ink" in model.text
    assert model.certificate.bound < 0.35


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (XOR, {"transform": "cubic"}, "Choose bits, poly2"),
        (XOR, {"transform": "image:0x2"}, "Choose bits, poly2"),
        (XOR, {"transform": "image:8x8"}, "needs 64 numeric columns"),
        ({"x": [0.5, 1.5], "y": [0, 1]}, {"transform": "bits"}, "whole numbers"),
        ({"x": ["a", "b"], "y": [0, 1]}, {"transform": "poly2"}, "column of numbers"),
        ({"x": [1, 5, 3], "y": list("abc")}, {"learner": "threshold"}, "learner.*rules"),
        (XOR, {"learner": "rules", "max_terms": 51}, "at most 50"),
        (XOR, {"learner": "interval", "max_terms": 2}, "does not apply"),
    ],
)
def test_refusals(rows, options, message):
    with pytest.raises(paclearn.InputError, match=message):
        paclearn.learn(rows, **options)


@pytest.mark.parametrize("learner", ["threshold", "rules", "scorecard"])
def test_a_note_names_unread_text(learner):
    remarks = [f"the parcel came on day {day} of the month" for day in range(6)]
    rows = {"remark": remarks, "x": [5, 1, 7, 2, 9, 3], "y": [1, 0] * 3}
    notes = paclearn.learn(rows, learner=learner).notes
    assert sum("free text" in note and "remark" in note for note in notes) == 1


@pytest.mark.parametrize("noise", [0, 0.05])
@pytest.mark.parametrize(
    "rule",
    [
        lambda x, z: x & 68 == 68,
        lambda x, z: x % 2 == 1,
        lambda x, z: x & 0b100101 == 0b100001,
        lambda x, z: (x & 2 > 0) ^ (x & 16 > 0),
        lambda x, z: (x & 8 > 0) & (z > -0.3),
    ],
)
def test_auto_finds_a_rule_hidden_in_bits(rule, noise):
    rng = np.random.default_rng(0)
    columns, fresh = ({"x": rng.integers(0, 4096, 200), "z": rng.normal(size=200)} for _ in "12")
    found = fit(AutoLearner(), columns, rule(**columns) ^ (rng.random(200) < noise))
    assert "the bit worth" in found.describe("y")
    assert mistakes(found, fresh, rule(**fresh)) <= 10


@pytest.mark.parametrize("n", [60, 300, 5000])
def test_smooth_rules_do_not_look_like_bits(n):
    rng = np.random.default_rng(n)
    x = rng.integers(0, 256, n)
    inputs = inputs_of({"x": x, "other": rng.integers(0, 10**6, n)})
    for y in (x >= 128, (x >= 64) & (x < 192), x > rng.integers(0, 256, n), rng.random(n) < 0.5):
        assert not telling_bits(inputs, Labels(y.astype(np.int32), (0, 1)))
