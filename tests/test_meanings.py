"""Columns as people mean them: units, times, codes, grades, weights and names."""

import io
from datetime import time
from itertools import permutations

import numpy as np
import pytest
import xlsxwriter

import paclearn
from paclearn.cli import main
from paclearn.errors import InputError
from paclearn.features.base import Category, Number
from paclearn.features.codes import has_no_order, outlying_codes
from paclearn.features.dates import TimeOfDay
from paclearn.features.encoder import Encoder
from paclearn.points.conditions import Between
from paclearn.tables import read
from paclearn.tables.hashing import hash_categories
from paclearn.verbs.stream.columns import StreamColumn

ROWS = 600


def draws(seed):
    return np.random.default_rng(seed).random(ROWS)


@pytest.mark.parametrize(
    ("cells", "numbers", "unit"),
    [
        (["2054 CC", "998 cc", "null CC", "1200 CC"], [2054, 998, np.nan, 1200], "CC"),
        (["58.16 bhp", "126.2 bhp"], [58.16, 126.2], "bhp"),
        (["€1.2M", "€147K", "€0"], [1_200_000, 147_000, 0], "€"),
        (["950", "1.2k", "3M"], [950, 1200, 3_000_000], ""),
        (["335万", "90万", "420万", "88万", "1.2亿"], [335, 90, 420, 88, 12_000], "万"),
        (["Rs. 500", "Rs.1,200.50"], [500, 1200.5], "₹"),
        (["共247次", "共3次"], [247, 3], "次"),
        (["4h 25m", "19h 0m", "45m", "2h"], [265, 1140, 45, 120], "minutes"),
        (["PT1H30M", "1小时5分"], [90, 65], "minutes"),
        (["5'11", "6 ft 2 in"], [71, 74], "inches"),
        (["2 kg", "3 kg", "500 g"], [2, 3, 0.5], "kg"),
        (["6 months", "3 months", "2 years", "0 days"], [6, 3, 24, 0], "months"),
        ([*map(str, range(60, 90)), "90+"], range(60, 91), ""),
        (["4.1/5", "3/5"], [4.1, 3], "/5"),
        (["17:30", "5:15 pm", "12 AM", "06:00:36"], [17.5, 17.25, 0, 6.01], "h:mm"),
        ([time(17, 30), time(6)], [17.5, 6], "h:mm"),
    ],
)
def test_amounts(cells, numbers, unit):
    table = read({"x": cells})
    assert (table.kind("x"), table.style("x").unit) == ("number", unit)
    np.testing.assert_equal(table.numbers("x"), list(numbers))


@pytest.mark.parametrize(
    "cells",
    [
        ["2WD", "4WD"] * 9,
        ["1st", "2nd", "3rd", "4th"] * 3,
        ["12A", "14B", "3C", "7D"],
        ["12 Elmroad", *[""] * 40],
        ["A11", "A12", "A13"],
        ["18-24", "25-34"],
        ["120/80", "135/85", "110/70"],
        ["2室1厅", "3室2厅"],
        [*map(str, range(536_000, 536_900, 3)), "C536379", "C536383", "A563185"],
    ],
)
def test_names_with_digits_stay_categories(cells):
    assert read({"x": cells}).kind("x") == "category"


def test_what_recurs_among_amounts_is_blank_and_is_said():
    cells = [f"{20 * draw:.2f} kmpl" for draw in draws(0)]
    cells[:8] = [*["26.6 km/kg"] * 3, *["Varies"] * 4, "3 rooms, 2 baths"]
    model = paclearn.learn({"x": cells, "y": draws(0) > 0.5}, "y")
    assert " kmpl" in model.text
    notes = " ".join(model.notes)
    assert '"Varies" or "km/kg"' in notes
    assert "as on row 8" in notes
    assert np.isnan(model.read({"x": cells[:8]}).numbers("x")).all()


@pytest.mark.parametrize("form", ["{}", "2023-03-14 {}:59"])
def test_the_time_of_day(form):
    minutes = (draws(1) * 1440).astype(int)
    cells = [form.format(f"{one // 60:02}:{one % 60:02}") for one in minutes]
    model = paclearn.learn({"x": cells, "y": minutes < 360}, "y", learner="threshold")
    assert "before 06:00" in model.text or "06:00 or later" in model.text
    assert model.predict({"x": [form.format(at) for at in ("05:59", "06:00")]}).tolist() == [1, 0]


def test_times_in_words_and_in_a_spreadsheet():
    assert str(Between(TimeOfDay("x"), 9.3, 17)) == "x is from 09:30 until 17:00"
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write_column(0, 0, ["at", 0.25, 0.75], book.add_format({"num_format": "hh:mm"}))
    assert read(io.BytesIO(file.getvalue())).numbers("at").tolist() == [6, 18]


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([-9999, -8888, -8888, *range(300, 850)], (-9999, -8888)),
        ([*range(28), 999, 999, 999], (999,)),
        ([-99, -99, -99, *range(5000)], (-99,)),
        ([*range(100), 99, 99, 99], ()),
        ([*range(0, 990, 10), 999, 999, 999], ()),
        ([-1, 0, 1] * 5, ()),
        ([1, 2, 3, 999], ()),
    ],
)
def test_special_codes_stand_apart(values, codes):
    assert outlying_codes(np.array(values, float)) == codes


def test_a_special_code_is_no_amount_and_one_flag_overrides_it(tmp_path, capsys):
    score = np.where(draws(2) < 0.2, -9999, (300 + 500 * draws(3)).round())
    data = {"score": score, "y": (score > 600) | (score < 0)}
    model = paclearn.learn(data, "y")
    assert model.encoder.features == (Number("score", codes=(-9999,)),)
    assert "-9999" in model.text
    assert model.outputs({"score": [-9999, 310]})["prediction"].tolist() == [True, False]
    assert not model.outputs({"score": [-9999]})["doubts"][0]
    assert paclearn.learn(data, "y", special="none").encoder.features == (Number("score"),)
    assert paclearn.learn(data, "y", special="score=300").encoder.features[0].codes == (300,)
    with pytest.raises(InputError, match="takes a number"):
        paclearn.learn(data, "y", special="often")
    (tmp_path / "d.csv").write_text(
        "".join(f"{a},{b}\n" for a, b in zip(*data.values(), strict=True))
    )
    assert main(["learn", str(tmp_path / "d.csv"), "--special", "-9999"]) == 0
    assert "Read -9999 in x1 as special" in capsys.readouterr().err


def test_a_code_in_the_target_is_no_label():
    pay = np.where(draws(4) < 0.05, -999, 20 + 50 * draws(5))
    model = paclearn.learn({"years": draws(5), "pay": pay}, "pay")
    assert f"No label in {(pay < 0).sum()} rows" in " ".join(model.notes)
    assert abs(model.predict({"years": [0.5]})[0] - 45) < 2
    assert model.read({"years": [0.5], "pay": [-999]}).blanks("pay").all()


def test_a_label_that_marks_missing_numbers_is_no_label():
    labels = np.where(draws(4) < 0.04, "NA", np.where(draws(5) > 0.5, "EU", "US"))
    data = {"x": draws(5), "z": draws(6).round(3).astype(str), "y": labels}
    assert paclearn.learn(data, "y").classes == ("EU", "NA", "US")
    data["z"][:5] = "NA"
    assert paclearn.learn(data, "y").classes == ("EU", "US")
    assert paclearn.learn(data, "y", special="none").classes == ("EU", "NA", "US")


def test_the_end_of_time_is_a_code_and_no_drift():
    ends = (np.datetime64("2020-01-01") + (draws(6) * 1400).astype(int)).astype(str)
    ends[(open_ := draws(7) < 0.3)] = "9999-12-31"
    model = paclearn.learn({"ends": ends, "z": draws(8), "y": open_ ^ (draws(9) < 0.1)}, "y")
    assert "9999-12-31" in model.text
    assert "weekday" not in model.text


def test_unordered_codes_are_found_and_one_flag_overrides_it():
    jobs = (draws(10) * 20).astype(int)
    data = {
        "job": jobs,
        "z": draws(11),
        "w": draws(12),
        "y": np.isin(jobs, [1, 4, 6, 7, 11, 13, 16, 18]),
    }
    model = paclearn.learn(data, "y")
    assert isinstance(model.encoder.features[0], Category)
    assert "Read the numbers in job as names" in " ".join(model.notes)
    assert Number("job") in paclearn.learn(data, "y", use="job").encoder.features
    data["y"] = jobs > 9
    assert Number("job") in paclearn.learn(data, "y").encoder.features
    assert isinstance(paclearn.learn(data, "y", category="job").encoder.features[0], Category)


@pytest.mark.parametrize(
    "shape", [lambda x: x > 7, lambda x: abs(x - 9) < 3, lambda x: x / 20, np.cos]
)
def test_amounts_are_not_taken_for_codes(shape):
    values = (draws(12) * 20).round()
    outcomes = (draws(13) < 0.1 + 0.8 * np.abs(shape(values / (5 if shape is np.cos else 1))))[None]
    assert not has_no_order(values, outcomes.astype(float))


def test_held_out_labels_do_not_decide_what_a_column_is():
    jobs, z = (draws(10) * 20).astype(int), draws(11)
    training = {"job": jobs, "z": z, "w": draws(12), "y": jobs > 9}
    test = {
        "job": jobs,
        "z": draws(13),
        "w": draws(14),
        "y": np.isin(jobs, [1, 4, 6, 7, 11, 13, 16, 18]),
    }
    assert Number("job") in paclearn.learn(training, "y", test=test).encoder.features


def test_grades_are_amounts_and_digits_are_classes():
    level = (draws(14) * 10).astype(int)
    graded = paclearn.learn({"x": level + draws(15) * 3, "y": level}, "y")
    shapes = {f"x{n}": np.random.default_rng(n).random(10)[level] + draws(n) / 9 for n in range(4)}
    assert graded.task == "regression"
    assert paclearn.learn({**shapes, "y": level}, "y", max_terms=3).task == "classification"


def test_a_guess_that_held_out_labels_help_is_paid_for():
    def bound(y, **options):
        test = {"x": y + draws(17) * 2, "y": y}
        return paclearn.learn(
            {"x": y + draws(16) * 2, "y": y}, "y", test=test, **options
        ).certificate

    three, two = ((draws(14) * count).astype(int) for count in (3, 2))
    named = bound(three, task="classification", confidence=0.975)
    assert bound(three).bound == pytest.approx(named.bound)
    assert bound(two).bound == bound(two, task="classification").bound


def test_a_weight_is_left_out_and_its_flag_is_named():
    data = {"x": draws(18), "sampleWeight": draws(19), "y": draws(19) + draws(18) > 1}
    model = paclearn.learn(data, "y")
    assert model.columns == ("x",)
    assert "--weight sampleWeight" in " ".join(model.notes)
    assert "sampleWeight" in paclearn.learn(data, "y", use="sampleWeight").text
    assert not Encoder.fit(read({"weight": draws(0), "x": draws(1)})).weights


def test_identifiers_with_some_letters_are_left_out():
    keys = [f"2015{int(draw * 1e7):07}" for draw in draws(20)]
    keys[::40] = [f"2015BS{n:05}" for n in range(len(keys[::40]))]
    model = paclearn.learn({"accident": keys, "x": draws(21), "y": draws(21) > 0.5}, "y")
    assert model.encoder.identifiers == ("accident",)


def test_nobody_is_scored_by_name_nor_by_a_rare_value():
    family = [f"{'ABCDEFGHIJ'[n % 10]}{'aeiou'[n % 5] * (n // 10 + 1)}" for n in range(200)]
    cells = [family[int(200 * draw**2)] for draw in draws(22)]
    encoder = Encoder.fit(read({"Surname": cells, "town": cells}))
    assert encoder.identifiers == ("Surname",)
    assert all(cells.count(level) >= 10 for level in encoder.features[0].levels)


def test_public_files_as_saved(public_data):
    cars = read(public_data / "as-saved" / "used_cars.xlsx")
    units = {name: cars.style(name).unit for name in ("Mileage", "Engine", "Power", "New_Price")}
    assert units == {"Mileage": "kmpl", "Engine": "CC", "Power": "bhp", "New_Price": "Lakh"}
    flats = paclearn.learn(public_data / "as-saved" / "ershoufang.csv", "x4")
    assert (flats.task, "平米" in flats.text) == ("regression", True)


@pytest.mark.parametrize(
    ("cells", "days"),
    [
        (["20150309T060000", "20141121T000000Z"], ["2015-03-09T06", "2014-11-21"]),
        (["Feb-2009", "SEPTEMBER 2010", "n/a"], ["2009-02", "2010-09", "NaT"]),
        (["2011-11", "2011-12", "2012-01"], ["2011-11", "2011-12", "2012-01"]),
        (["03/2019", "2020年4月"], ["2019-03", "2020-04"]),
    ],
)
def test_months_and_compact_times_are_dates_that_hash_as_they_did(cells, days):
    table = read({"x": cells})
    assert table.kind("x") == "date"
    expected = (np.array(days, "M8[h]") - np.datetime64("1970")) / np.timedelta64(1, "D")
    np.testing.assert_equal(table.days("x"), expected)
    assert (table.cell_codes("x") == hash_categories(table.texts("x"))).all()


def test_seasons_are_no_months_and_months_have_no_weekday():
    assert read({"x": [f"20{n:02}-{n + 1:02}" for n in range(14)]}).kind("x") == "category"
    features = Encoder.fit(read({"x": ["Jan-2020", "Mar-2021"] * 9})).features
    assert [one.name for one in features] == ["x", "the month of x"]


@pytest.mark.parametrize("unit", ["", " years"])
def test_limits_among_amounts_are_amounts(unit):
    cells = [f"{one}{unit}" for one in ("< 1", *range(1, 12), ">11")]
    cells[-2] = "11+ years" if unit else "≥11"
    values = (draws(30) * 13).astype(int)
    model = paclearn.learn({"x": [cells[one] for one in values], "y": values > 6}, "y")
    assert model.read({"x": cells}).numbers("x").tolist() == list(range(13))
    assert model.read({"x": cells[:1]}).numbers("x").tolist() == [0]
    assert "read limits as amounts" in " ".join(model.notes)


def test_a_limit_is_not_guessed_where_training_had_none():
    assert read({"x": ["<30", ">30", "0", "1"] * 9}).kind("x") == "category"
    model = paclearn.learn({"x": draws(31), "y": draws(31) > 0.5}, "y")
    with pytest.raises(InputError, match="is not a number"):
        model.predict({"x": ["<1"]})


def test_listed_names_are_left_out_whatever_their_column_is_called():
    words = ["".join(letters).title() for letters in permutations("aeklnr")][:ROWS]
    rows = {"who": [f"{word}, Mrs. Ada Mae" for word in words]}
    rows |= {"said": [f"{word}, it was not good" for word in words], "a": draws(0), "b": draws(1)}
    encoder = Encoder.fit(read(rows))
    assert (encoder.identifiers, encoder.texts) == (("who",), ("said",))


@pytest.mark.parametrize(
    ("form", "role"), [("{} CC", "number"), ("{}.5 bhp", "number"), ("{}G", "category")]
)
def test_a_stream_reads_amounts_with_units(form, role):
    column = StreamColumn("x")
    column.adapt(read({"x": [form.format(1200)]}), True, 0)
    assert column.role == role
    if role == "number":
        sizes = (draws(32) * 2000).astype(int)
        model = paclearn.stream({"x": list(map(form.format, sizes)), "y": sizes > 1000}, target="y")
        assert list(model.model.predict({"x": [form.format(3), form.format(1999)]})) == [
            False,
            True,
        ]


def test_a_model_reads_the_slips_of_its_own_file_but_not_a_new_unit():
    cells = [f"{900 * draw:.0f}" for draw in draws(33)]
    cells[:14] = [*(f"{n} - {n + 9}" for n in range(12)), "30 perches", "12 acres"]
    model = paclearn.learn({"x": cells, "y": draws(33) > 0.5}, "y")
    assert np.isnan(model.read({"x": cells}).numbers("x")[:14]).all()
    with pytest.raises(InputError, match="is in acres"):
        model.predict({"x": ["12 acres", "5 acres", "300"]})


def test_a_full_stop_makes_no_new_class():
    labels = [("low", "high")[int(x > 0.5)] + "." * (n % 3 == 0) for n, x in enumerate(draws(34))]
    assert set(paclearn.learn({"x": draws(34), "y": labels}, "y").predict({"x": draws(35)})) == {
        "low",
        "high",
    }


def test_text_beside_ordinary_columns_must_earn_its_place():
    rng = np.random.default_rng(0)
    words = ["".join(letters) for letters in permutations("aekl")]
    rows = {name: draws(seed) for seed, name in enumerate("abc", 36)}
    rows["remark"] = [" ".join(rng.choice(words, 5)) for _ in range(ROWS)]
    idle = rows | {"y": rows["a"] > draws(39)}
    model = paclearn.learn(idle, "y")
    assert "remark" not in model.hypothesis.columns
    assert "Left out as free text" in " ".join(model.notes)
    assert "remark" in paclearn.learn(idle, "y", use="remark").hypothesis.columns
    telling = rows | {"y": [text < "f" and "lake" not in text for text in rows["remark"]]}
    assert "remark" in paclearn.learn(telling, "y").hypothesis.columns


def test_one_message_names_every_stray_word_and_none_in_a_code():
    rows = {name: [f"{int(9000 * x) + 1000}" for x in draws(40)] for name in ("a", "b", "zip")}
    rows["a"][3], rows["b"][8], rows["zip"][5] = "oops", "lost", "abroad"
    rows |= {"x": draws(41), "y": draws(41) > 0.5}
    with pytest.raises(InputError, match=r'(?s)"oops".*ignore.*"lost".*ignore') as raised:
        paclearn.learn(rows, "y")
    assert "abroad" not in str(raised.value)
    assert paclearn.learn(rows, "y", ignore=["a", "b"]).certificate.bound < 0.1


@pytest.mark.parametrize(("odd", "value"), [("other", np.nan), ("6+", 6), (">5", 6)])
def test_a_rare_entry_on_a_short_scale_stops_nothing(odd, value):
    cells = [odd] * 4 + [str(1 + n % 5) for n in range(ROWS)]
    np.testing.assert_equal(read({"x": cells}).numbers("x")[3:5], [value, 1])
    assert read({"x": [odd] * 200 + cells}).kind("x") == "category"
    with pytest.raises(InputError):
        read({"x": [odd] * 4 + ["0", "1"] * ROWS}).numbers("x")


def test_counts_of_events_are_amounts():
    rng = np.random.default_rng(0)
    ill = rng.random(3000) < 0.25
    rows = {"ill": ill, "x": rng.random(3000)}
    visits = np.minimum(rng.geometric(np.where(ill, 0.4, 0.95)) - 1, 7)
    assert paclearn.learn(rows | {"y": visits}, "y").task == "regression"
