import json
import re
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

import paclearn
from paclearn.errors import InputError
from paclearn.estimators import Scorecard
from paclearn.features.base import Category, Number
from paclearn.features.encoder import Encoder, Inputs
from paclearn.learners.scorecard import ScorecardLearner
from paclearn.points.blocks import blocks_of
from paclearn.points.conditions import Among, Between, Blank
from paclearn.points.terms import Conjunction, Sum
from paclearn.tables import Labels, read


def inputs_of(columns):
    table = read(pl.DataFrame(columns, nan_to_null=True))
    return Inputs(table, Encoder.fit(table, use=table.names))


def labels_of(y):
    return Labels.of(read(pl.DataFrame({"y": y})), "y")


def learn(columns, y, max_terms=None):
    inputs, y = inputs_of(columns), y if isinstance(y, Labels) else labels_of(y)
    fit = ScorecardLearner(max_terms).fit(inputs, y, np.random.default_rng(0))
    return fit, fit.hypothesis.predict(inputs.table)["prediction"]


def lines(fit):
    return sorted(str(term) for total in fit.hypothesis.sums for term in total.terms)


def loans(n, seed):
    rng = np.random.default_rng(seed)
    income = rng.lognormal(10, 1, n).round(-1)
    debt, age = rng.uniform(0, 60, n).round(1), rng.integers(18, 80, n)
    home = rng.choice(["own", "rent", "with family", "rock and roll", "not", ""], n)
    unstated = rng.random(n) < 0.1
    odds = (
        np.minimum(income, 30_000) / 5000
        - debt / 10
        + 6 * np.isin(home, ["own", "not"]) * (age > 40)
        + 2 * (abs(age - 50) < 10)
        + 5 * unstated * (debt < 30)
        - 2 * np.isin(home, ["rent", "rock and roll"])
    )
    columns = {"income": np.where(unstated, np.nan, income), "debt %": debt, "age": age}
    return {**columns, "home": home}, odds + rng.logistic(size=n)


WORD = r'"(?:[^"\\]|\\.)*"|[^\s,]+'


def unquoted(word):
    return json.loads(word) if word.startswith('"') else word


def holds_by_hand(words, cell):
    if words.endswith((", or blank", " (or blank)")):
        return cell is None or holds_by_hand(re.sub(r",? \(?or blank\)?$", "", words), cell)
    if words in {"blank", "not blank"}:
        return (cell is None) == (words == "blank")
    if ends := [Fraction(end) for end in re.findall(r"-?\d[\d.]*", words)]:
        low = -np.inf if words.startswith("below") else ends[0]
        high = np.inf if words.endswith("more") else ends[-1]
        return (
            cell is not None and low <= cell and (cell < high if "below" in words else cell <= high)
        )
    words = re.findall(WORD, words)
    named = [unquoted(word) for word in words if word not in {"or", "nor", "not", "neither"}]
    return (cell in named) != (words[0] in {"not", "neither"})


def counts_by_hand(name, block, row, footnote):
    """How many times a row earns each line of a block."""
    if name == "to start":
        return [1]
    if name in {"both", "all of"}:
        parts = re.split(r" and (?!roll)", block[0])
        tests = (part.split(" is ", 1) for part in parts)
        return [all(holds_by_hand(words, row[unquoted(column)]) for column, words in tests)]
    cell, counts = row[unquoted(name)], []
    if cell is None and (filled := re.search(rf"(\S+)\sin\s+{name}", footnote)):
        cell = Fraction(filled[1])
    for words in block:
        if slope := re.match(r"for each (\S+) between (\S+) and (\S+)", words):
            per, low, high = map(Fraction, slope.groups())
            counts.append(0 if cell is None else (min(max(cell, low), high) - low) / per)
        else:
            counts.append(
                not any(counts) if words.endswith("anything else") else holds_by_hand(words, cell)
            )
    return counts


def printed_blocks(text, sums):
    blocks = []
    table = text.split("\n\n")[1].splitlines()[1:]
    left = len(re.match(r".*?  +", table[1])[0])
    for line in table:
        name, words = line[:left].strip(), line[left:]
        if name:
            blocks.append((name, [], []))
        elif words.startswith("  "):
            blocks[-1][1][-1] += words[1:]
            continue
        words, *figures = re.split(r"  +", words)
        blocks[-1][1].append(words)
        blocks[-1][2].append(list(map(int, figures[:sums])))
    return blocks


@pytest.mark.parametrize(("edges", "seed"), [([1], 0), ([1], 1), ([-1, 3], 2)])
def test_the_printed_text_gives_every_total(edges, seed):
    columns, odds = loans(1500, seed)
    points = learn(columns, np.array(["no", "yes", "sure"])[np.digitize(odds, edges)])[0].hypothesis
    new = pl.DataFrame(loans(400, 9)[0], nan_to_null=True).with_columns(
        pl.col("home").replace({"with family": "a boat", "": None}),
        pl.when(pl.col("age") % 7 > 0).then("debt %"),
    )
    rows = [
        {key: Fraction(str(cell)) if isinstance(cell, float) else cell for key, cell in row.items()}
        for row in new.to_dicts()
    ]
    text = re.sub(r"(?<=\d),(?=\d{3})", "", points.describe("y"))
    assert all(words in text for words in ("for each", "both", "blank"))
    text, _, footnote = text.partition("\nA blank reads as ")
    blocks = printed_blocks(text, len(points.sums))
    totals = [
        sum(
            np.dot(counts_by_hand(name, words, row, footnote), figures)
            for name, words, figures in blocks
        )
        for row in rows
    ]
    assert np.array(totals, float).squeeze() == pytest.approx(points.scores(read(new)))


def test_blanks_get_a_visible_line():
    y = ["bad", "bad", "good", "good"]
    fit, predicted = learn({"income": [None, None, 10, 90]}, y)
    assert lines(fit) == ["income is blank"]
    assert list(predicted) == y


def test_a_count_is_cut_at_a_whole_number():
    fit, predicted = learn({"children": [0, 1, 2, 3] * 5}, [0, 0, 1, 1] * 5)
    assert lines(fit) == ["children is 0 or 1"]
    assert list(predicted) == [0, 0, 1, 1] * 5
    assert fit.hypothesis.decide(read({"children": [1.5]})) == [0]


@pytest.mark.parametrize("scale", [1e-300, 1e-10, 1, 1e12, 1e300])
def test_the_units_do_not_matter(scale):
    x = np.random.default_rng(0).normal(size=(2, 300))
    y = x[0] + x[1] > 0.5
    assert np.mean(learn({"a": x[0] * scale, "b": 1e6 + x[1]}, y)[1] == y) > 0.98


def test_cuts_are_exact_and_round_though_bins_are_coarse():
    a, b = np.random.default_rng(0).random((2, 6000))
    y = (a >= 0.37) & (b < 0.81)
    fit, predicted = learn({"a": a, "b": b}, y)
    (line,) = (line.replace(" (or blank)", "") for line in lines(fit))
    assert re.fullmatch(r"a is 0\.37 or more and b is below 0\.8(1|09\d)", line)
    assert np.array_equal(predicted, y)


def test_exact_rules_are_recovered():
    board = np.random.default_rng(0).choice(list("xob"), (9, 1200), p=[0.5, 0.3, 0.2])
    rules = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (0, 4, 8), (2, 4, 6)]
    y = np.any([(board[list(rule)] == "x").all(axis=0) for rule in rules], axis=0)
    fit, _ = learn({f"c{at}": cells for at, cells in enumerate(board)}, y)
    assert lines(fit) == sorted(" and ".join(f"c{at} is x" for at in rule) for rule in rules)


def test_a_rare_level_among_many_is_found():
    codes = np.arange(3000) % 150
    fit, _ = learn({"shop": [f"s{code:03}" for code in codes]}, np.isin(codes, [130, 140]))
    assert lines(fit) == ["shop is s130 or s140"]


@pytest.mark.parametrize(
    "x", [[1.0], [2.0] * 9, [np.nan] * 9, ["a"] * 9, [-1.7e308, 1.7e308, 0.0], [5e-324, 0.0] * 9]
)
@pytest.mark.parametrize("classes", [2, 3])
def test_one_class_is_always_predicted(x, classes):
    y = Labels(np.ones(len(x), np.int32), ("a", "b", "c")[:classes])
    fit, predicted = learn({"x": x}, y)
    assert (fit.hypothesis.size, set(predicted)) == (0, {"b"})


def test_no_features_give_the_commoner_class():
    inputs = Inputs(read({"x": range(9)}), Encoder())
    fit = ScorecardLearner().fit(inputs, labels_of([1, 1, 0] * 3), np.random.default_rng(0))
    assert list(fit.hypothesis.decide(inputs.table)) == [1] * 9


def test_noise_gets_few_terms():
    rng = np.random.default_rng(0)
    fit, _ = learn({f"x{j}": rng.normal(size=600) for j in range(10)}, rng.random(600) < 0.3)
    assert fit.hypothesis.size <= 1
    assert 150 < fit.cv_mistakes < 220


def test_noise_beside_strong_columns_gets_few_lines():
    idle = 0
    for seed in range(6):
        x = np.random.default_rng(seed).normal(size=(11, 1000))
        card = shaped({f"x{j}": x[j] for j in range(10)}, x[0] + abs(x[1]) + x[10] / 2 > 1)
        idle += len(set(card.columns) - {"x0", "x1"})
    assert idle <= 10


def test_a_column_that_is_mostly_zero_gets_no_slope_that_turns():
    rng = np.random.default_rng(0)
    loss = rng.uniform(1000, 3000, 8000).round() * (rng.random(8000) < 0.1)
    odds = np.interp(loss, [1000, 1700, 2300, 3000], [-2, 4, -3, 4]) + rng.logistic(size=8000)
    assert "for each" not in shaped({"loss": loss}, odds > 0).describe("y")


def test_costs_move_the_cut():
    columns, odds = loans(1000, 0)
    y = labels_of(odds > 1)
    dear = Labels(y.codes, y.names, costs=(1.0, 10.0))
    missed = [np.sum(~learn(columns, one)[1] & (odds > 1)) for one in (y, dear)]
    assert missed[1] < missed[0] / 3


@pytest.mark.parametrize("edges", [[1], [-2, 0, 3]])
@pytest.mark.parametrize("most", [1, 5])
def test_max_terms_bounds_the_model_and_its_curve(edges, most):
    columns, odds = loans(800, 0)
    fit, _ = learn(columns, np.digitize(odds, edges), most)
    assert 0 < fit.hypothesis.size <= most
    assert [point.terms for point in fit.curve] == list(range(most + 1))
    assert fit.curve[-1].cv_error < fit.curve[0].cv_error


def test_max_terms_must_be_positive():
    with pytest.raises(InputError, match="max_terms"):
        ScorecardLearner(0)


def shaped(columns, y, **form):
    inputs = inputs_of(columns)
    return ScorecardLearner(**form).fit(inputs, labels_of(y), np.random.default_rng(0)).hypothesis


def tangled(n=2500):
    """Twelve columns with wavy effects, and five pairs of them that act together."""
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, (12, n)).round(1)
    odds = np.sin(x[:3]).sum(axis=0) + (x[3:] - 5).sum(axis=0) / 5 + rng.logistic(size=n)
    odds += 2 * ((x[:5] > 5) & (x[5:10] < 4)).sum(axis=0) - 2
    return {f"x{j}": values for j, values in enumerate(x)}, odds > 0


def test_a_default_card_fits_the_page_with_each_column_once():
    card = shaped(*tangled())
    blocks, text = blocks_of(card.sums[0]), card.describe("y").splitlines()
    singles = [block for block in blocks if not block.is_combination]
    assert len({block.part.columns for block in singles}) == len(singles) >= 10
    assert len(blocks) - len(singles) == 3
    assert all(len(block.part.columns) == 2 for block in blocks[len(singles) :])
    assert max(len(block.lines) for block in singles) <= 6
    assert len(text) <= 56
    assert max(map(len, text)) <= 98
    table = inputs_of(tangled()[0]).table
    assert all((block.covers(table).sum(axis=0) == 1).all() for block in singles)


@pytest.mark.parametrize(("most", "fewest", "longest"), [(1, 0, 1), (3, 4, 3)])
def test_max_conditions_forbids_or_frees_combinations(most, fewest, longest):
    blocks = blocks_of(shaped(*tangled(), max_conditions=most).sums[0])
    assert sum(block.is_combination for block in blocks) >= fewest
    assert max(len(block.part.columns) for block in blocks) <= longest


def test_max_columns_counts_combinations_too():
    assert len(shaped(*tangled(), max_columns=4).columns) == 4


def test_rising_and_falling_hold_on_every_row_though_the_rows_disagree():
    columns, y = tangled()
    card = shaped(columns, y, rising=("x0", "x3", "x5"), falling=("x1", "x6"))
    rows = pl.DataFrame(columns).head(200)
    assert {"x0", "x1", "x3"} <= set(card.columns)
    for name, way in {"x0": 1, "x3": 1, "x5": 1, "x1": -1, "x6": -1}.items():
        moved = (rows.with_columns(pl.lit(at).alias(name)) for at in np.arange(-1, 12, 0.5))
        totals = np.array([card.scores(read(frame)) for frame in moved])
        assert (way * np.diff(totals, axis=0) >= -1e-9).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"rising": "agee"}, 'no column "agee"'),
        ({"falling": "home"}, "read as numbers or dates"),
        ({"rising": "y"}, "does not read"),
        ({"rising": "age", "falling": "age"}, "Drop one"),
        ({"rising": "age", "learner": "pocket"}, "does not apply"),
        ({"max_conditions": 4}, "1, 2 or 3"),
    ],
)
def test_an_unsuitable_form_is_refused(options, words):
    columns, odds = loans(200, 0)
    with pytest.raises(InputError, match=words):
        paclearn.learn(pl.DataFrame({**columns, "y": odds > 1}, nan_to_null=True), **options)


def test_an_unseen_blank_is_typical_and_slopes_stop_at_the_training_range():
    columns, y = tangled()
    card, rows = shaped(columns, y), pl.DataFrame(columns).head(200)

    def totals(name, value):
        return card.scores(read(rows.with_columns(pl.lit(value, pl.Float64).alias(name))))

    for name in card.columns:
        assert any(np.allclose(totals(name, None), totals(name, at / 10)) for at in range(44, 57))
        assert np.array_equal(totals(name, 1e6), totals(name, 10))
        assert np.array_equal(totals(name, -1e6), totals(name, 0))


def test_names_that_few_rows_hold_are_not_listed_and_flags_read_as_words():
    rng = np.random.default_rng(0)
    smoker, count = rng.integers(2, size=3000), rng.poisson(1, 3000)
    surnames = [f"name{code}" for code in rng.zipf(1.2, 3000) % 700]
    y = 2 * smoker + 2 * (count >= 2) + rng.logistic(size=3000) > 2
    card = shaped({"smoker": smoker, "late": count, "surname": surnames}, y)
    words = {block.name: [line.words for line in block.lines] for block in blocks_of(card.sums[0])}
    assert set(words) == {"smoker", "late"}
    assert sorted(line.split(",")[0] for line in words["smoker"]) == ["no", "yes"]
    assert words["late"][0] == "0 or 1, or blank"


def test_weights_decide_whose_pattern_is_learnt():
    rng = np.random.default_rng(0)
    x, first = rng.normal(size=(800, 1)), np.arange(800) < 600
    y, weights = (x[:, 0] > 0) == first, np.where(first, 0.05, 1.5)
    assert Scorecard().fit(x, y).score(x[first], y[first]) > 0.9
    assert Scorecard().fit(x, y, sample_weight=weights).score(x[~first], y[~first]) > 0.9


def test_a_few_telling_columns_are_found_among_many():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 300))
    card = shaped({f"x{j}": row for j, row in enumerate(x)}, x[7] - x[500] + x[0] / 99 > 0)
    assert {"x7", "x500"} <= set(card.columns)
    assert len(card.columns) <= 4


def test_many_classes_share_their_lines_and_fit_the_width():
    rng = np.random.default_rng(0)
    y = rng.integers(24, size=1200)
    x = rng.normal(size=(24, 3))[y].T * 4 + rng.normal(size=(3, 1200))
    card = shaped(dict(zip("abc", x, strict=True)), [f"class{code}" for code in y])
    assert len({total.terms for total in card.sums}) == 1
    assert max(map(len, card.describe("y").splitlines())) <= 98
    table = inputs_of(dict(zip("abc", x, strict=True))).table
    assert np.array_equal(card.scores(table)[:, 5], card.sums[5].totals(table))
    assert np.mean(card.predict(table)["prediction"] == [f"class{code}" for code in y]) > 0.7


def test_the_blocks_of_any_sum_give_its_totals():
    age, home = Number("age"), "home"
    conditions = [Between(age, 30), Between(age, 20, 50), Among(home, ("own", "rent"))]
    conditions += [Among(home, ("own",), negated=True), Blank(Category(home, ()))]
    terms = [Conjunction((one,)) for one in conditions] + [Conjunction(tuple(conditions[1:3]))]
    total = Sum(0, tuple(terms), (1, 2, 4, 8, 16, 32))
    table = read({"age": [10, 25, 40, 60, None], home: ["own", "rent", "boat", None, "own"]})
    by_lines = sum(
        [line.points for line in block.lines] @ block.covers(table) for block in blocks_of(total)
    )
    assert np.array_equal(by_lines, total.totals(table))


def test_a_few_rows_of_many_classes_still_give_a_card():
    rng = np.random.default_rng(0)
    centres, y = rng.normal(size=(8, 40)), rng.integers(8, size=60)
    X = centres[y] + 0.7 * rng.normal(size=(60, 40))
    assert paclearn.learn(X, y, task="classification").certificate.bound < 0.5
