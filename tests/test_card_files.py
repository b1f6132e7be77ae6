"""Cards go to a spreadsheet and come back, or are typed in, and are certified on fresh rows."""

import csv
import io
import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from test_exports import MODELS, learnt
from test_exports import rows as awkward_rows
from test_exports import targets as awkward_targets

import paclearn
from paclearn.cli import main
from paclearn.pipeline.cards.reading import read_card
from paclearn.report import page
from paclearn.report.exports import export
from paclearn.tables import read

SCORE = """\
Column,When,Points
(target),stroke
(positive),yes
(cut),2 or more
age,under 65,0
,65-74,1
,≥75,2
diabetes,yes,1
pulse,> 100,1.5
sex,female,1
(if),sex is male and pulse is 60 or less,-1
(band),0 or less
(band),more than 0 but below 3
(band),3+
"""


def score_of(rows):
    age, pulse, male = rows["age"], rows["pulse"], rows["sex"] == "male"
    parts = [age >= 65, age >= 75, rows["diabetes"], ~male, (pulse > 100) * 1.5]
    return sum(part.to_numpy() * 1.0 for part in parts) - (male & (pulse <= 60)).to_numpy()


def chance_of(totals):
    return 1 / (1 + np.exp(2.5 - 0.8 * totals))


def patients(n, seed):
    rng = np.random.default_rng(seed)
    rows = pl.DataFrame(
        {
            "age": rng.integers(40, 95, n),
            "pulse": (2 * rng.normal(85, 20, n)).round() / 2,
            "diabetes": rng.integers(2, size=n),
            "sex": rng.choice(["female", "male"], n),
            "weight": rng.normal(80, 10, n).round(2),
        }
    )
    return rows.with_columns(
        stroke=np.where(rng.random(n) < chance_of(score_of(rows)), "yes", "no")
    )


@cache
def original():
    return paclearn.learn(patients(1500, 0), "stroke", positive="yes", max_fpr=0.3)


FRESH = patients(1200, 1)


@pytest.fixture
def card(tmp_path):
    def write(text, encoding="utf-8"):
        (path := tmp_path / "card.csv").write_text(text, encoding)
        return path

    return write


def cells_of(model):
    return list(csv.reader(io.StringIO(export(model, "card").code.removeprefix("\ufeff"))))


def saved(cells, **options):
    csv.writer(file := io.StringIO(), **options).writerows(cells)
    return file.getvalue()


@pytest.mark.parametrize("name", [name for name in MODELS if not name.startswith("referring")])
def test_an_unedited_card_is_its_model(name, card):
    model, (rows, signal) = learnt(name), awkward_rows(300, 1, unseen=True)
    rows = rows.with_columns(pl.Series(model.target, awkward_targets(signal)[MODELS[name][0]]))
    again, _ = read_card(card(export(model, "card").code), read(rows))
    found = again.outputs(rows)
    for output, values in model.outputs(rows).items():
        if output != "disputed":
            right = pytest.approx(values, rel=1e-6) if values.dtype.kind == "f" else values.tolist()
            assert found[output].tolist() == right, output
    assert [cell for row in cells_of(model) for cell in row[:2] if re.match("[-=+@]", cell)] == []


def test_a_published_score_gives_its_own_points(card):
    result = paclearn.certify(FRESH, card=card(SCORE), require="auc>=0.6")
    model, totals = result.model, score_of(FRESH)
    assert model.scores(FRESH).tolist() == totals.tolist()
    assert (model.predict(FRESH) == "yes").tolist() == (totals >= 2).tolist()
    assert result.verdict == "pass"
    assert np.abs(model.predict_proba(FRESH)[:, 1] - chance_of(totals)).max() < 0.08
    many = score_of(patients(100_000, 2))
    bands = np.digitize(many, [0.1, 3])
    for place, band in enumerate(model.bands):
        assert band.at_least < chance_of(many[bands == place]).mean() < band.at_most
    assert len(model.bands) == 3
    for words in ("more than 100", "add up to 2 or more", "more than 0 but below 3"):
        assert words in str(result)
    assert "(cut),2 or more," in export(model, "card").code
    assert "Bands of risk" in page(result)


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("weight,28000.5 or more", "28,000.5 or more"),
        ("weight,for each 10000 from 1990 up to 1e6", "for each 10,000 between 1990 and 1,000,000"),
        ("weight,-12000 to below -1.1250", "-12,000 or more but below -1.125"),
        ("(if),weight is 80 or more (or blank)", "80 or more (or blank)"),
        ('(if),age is between 50 and 60 and "a and b" is 2+', 'less and "a and b" is 2 or more'),
        ("the month of seen,January to March", "January to March"),
    ],
)
def test_a_line_prints_for_people_and_reads_back_exactly(typed, printed, card):
    seen = pl.date(2024, pl.col("age") % 12 + 1, pl.col("age") // 4)
    rows = read(FRESH.with_columns(pl.col("pulse").alias("a and b"), seen=seen))
    text = f"column,when,points\n(target),stroke\n(positive),yes\n(cut),1\n{typed},12500"
    model = read_card(card(text), rows)[0]
    assert re.search(rf"{re.escape(printed)} +\+12,500", model.text)
    for separator in ",;":
        again = read_card(card(saved(cells_of(model), delimiter=separator)), rows)[0]
        assert (again.text, again.remarks) == (
            model.text,
            ("The card is the same as its original.",),
        )
        assert set(again.hypothesis.sums[0].pairs) >= set(model.hypothesis.sums[0].pairs)


def test_the_rows_do_not_shape_the_card(card):
    whole = FRESH.with_columns(pl.col("pulse").round())
    model = paclearn.certify(whole, card=card(SCORE)).model
    assert model.scores(FRESH).tolist() == score_of(FRESH).tolist()


def test_more_points_may_mean_less_risk(card):
    text = "column,when,points\n(target),stroke\n(positive),yes\n(cut),below 600\n(start),,620\n"
    text += "age,for each 10 from 60 up to 90,-15\n(even odds),,580\n(doubling),,20"
    model = paclearn.certify(FRESH, card=card(text)).model
    found = model.outputs({"age": [50, 70, 80, 99]})
    assert found["points"].tolist() == [620, 605, 590, 575]
    assert found["prediction"].tolist() == ["no", "no", "yes", "yes"]
    assert found["probability"][0] == pytest.approx(0.2)
    assert found["band"].tolist() == ["A", "A", "B", "B"]


def test_a_card_survives_a_spreadsheet(card, tmp_path):
    typed = list(csv.reader(io.StringIO(SCORE)))
    for cells in (typed, cells_of(original())):
        plain = paclearn.certify(FRESH, card=card(saved(cells))).certificate
        european = [
            [*row[:2], *(cell.replace(".", ",") for cell in row[2:3]), *row[3:]] for row in cells
        ]
        padded = [["My card"], [], *([*row, "", ""] for row in cells), ["", "", ""]]
        texts = [saved(european, delimiter=";"), saved(padded, quoting=csv.QUOTE_ALL)]
        found = [paclearn.certify(FRESH, card=card(text, "utf-8-sig")) for text in texts]
        found.append(paclearn.certify(FRESH, card=card(saved(cells, delimiter="\t"), "utf-16")))
        with xlsxwriter.Workbook(tmp_path / "card.xlsx", {"strings_to_numbers": True}) as book:
            sheet = book.add_worksheet()
            for place, row in enumerate(cells):
                sheet.write_row(place, 0, row)
                if row[2:] and re.fullmatch(r"-?\d+", row[2]):
                    sheet.write_formula(place, 2, f"={row[2]}+0", value=int(row[2]))
        found.append(paclearn.certify(FRESH, card=tmp_path / "card.xlsx"))
        for one in found:
            assert [x.bound for x in one.certificate.all_claims] == [
                x.bound for x in plain.all_claims
            ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("65-74", "66-74", r'line 6: there is a gap between this line and line 5.*age "'),
        ("65-74", "60-74", r'line 6: it overlaps line 5: both cover "60 or more but below 65"'),
        ("65-74", "65 to 75", r'line 7: it overlaps line 6: both cover "exactly 75"'),
        (",≥75,2\n", "", r"line 6: there is a gap: no line covers age"),
        ("65-74", "74-65", "line 6: .*lower end first"),
        ("65-74", "Oct-19", "line 6: .*made a date"),
        ("65-74", "19/10/2027", "line 6: .*made a date"),
        ("65-74", "65 to 74 years", "line 6: .*leave out any unit"),
        (",1.5", ",01. Mai", "line 9: .*made a date"),
        (",1.5", ",=1+1", "line 9: .*formula"),
        (",1.5", ",#REF!", "line 9: .*formula"),
        (",1.5", ",1,5", "line 9: it has too many cells"),
        (",1.5", ",l.5", 'line 9: "l.5" is not a number'),
        (",1.5", ",", "line 9: .*Fill it in"),
        ("> 100,1.5", "up to 100,0\n,101 or more,1.5", "line 10: there is a gap"),
        ("> 100,1.5", "per 5 up to 90,1\n,per 5 from 80,1", "line 10: it overlaps line 9"),
        ("> 100,1.5", "per 5 up to 70,1\n,per 5 from 80,1", "line 10: there is a gap after line 9"),
        ("diabetes,", "diabetis,", 'line 8: .*Did you mean "diabetes"'),
        ("diabetes,", "weight,", "line 8: weight is not just 0 or 1"),
        ("diabetes,", "stroke,", "line 8: stroke is the target"),
        ("female,1", "femal,1", 'line 10: .*Did you mean "female"'),
        ("female,1", "female,1\nsex,male or Female,0", "line 11: it overlaps line 10"),
        ("sex is male", "sex male", "line 11: "),
        ("(positive),yes", "(positive),ye", 'line 3: .*Did you mean "yes"'),
        ("(cut)", "(cutt)", r'line 4: .*Did you mean "\(cut\)"'),
        ("(cut),2 or more", "(cut),2 to 4", "line 4: the cut has two ends"),
        ("(cut),2 or more", "", r"has no \(cut\)"),
        ("(band),3+", "(band),4+", "line 14: there is a gap"),
        ("Column,When", "Name,When", "is not a card"),
    ],
)
def test_mistakes_are_named_by_line(old, new, message, card):
    with pytest.raises(paclearn.InputError, match=message):
        paclearn.certify(FRESH, card=card(SCORE.replace(old, new, 1)))


def test_one_run_names_every_mistake(card):
    text = SCORE.replace("65-74", "66-74").replace("diabetes", "sugar").replace("1.5", "x")
    with pytest.raises(paclearn.InputError) as caught:
        paclearn.certify(FRESH, card=card(text))
    assert re.findall(r"card.csv, line (\d+)", str(caught.value)) == ["6", "8", "9"]


def test_a_thousand_and_more_is_never_guessed(card):
    text = "column,when,points\n(target),stroke\n(positive),yes\n(cut),1\nweight,{},1"
    model = paclearn.certify(FRESH, card=card(text.format('"below 1,250"'))).model
    assert model.scores({"weight": [2, 1250]}).tolist() == [1, 0]
    with pytest.raises(paclearn.InputError, match=r"line 5: 1\.250 has two readings"):
        paclearn.certify(FRESH, card=card(text.format("below 1.250").replace(",", ";")))


@pytest.mark.parametrize(("cell", "points"), [("1,125", 1.125), ("1.125", None), ("1.200", None)])
def test_points_follow_the_files_decimal_mark(cell, points, card):
    path = card(SCORE.replace(",", ";").replace("1.5", "1,5").replace("yes;1", f"yes;{cell}"))
    if points is None:
        with pytest.raises(paclearn.InputError, match=r"line 8: .* has two readings"):
            read_card(path, read(FRESH))
    else:
        assert points in read_card(path, read(FRESH))[0].hypothesis.sums[0].points


def test_an_edit_is_certified_and_saved(card, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    original().save("model.json")
    FRESH.write_csv("fresh.csv")
    patients(1500, 0)[300:900].write_csv("seen.csv")
    assert main(["show", "model.json", "--as", "card", "--out", "card.csv"]) == 0
    with Path("card.csv").open("a") as file:
        file.write("(if),weight is 90 or more and sex is male,-3,\n")
    capfd.readouterr()
    assert main(["certify", "fresh.csv", "--card", "card.csv", "--save", "new.json", "--json"]) < 2
    printed, model = json.loads(capfd.readouterr().out), paclearn.load("new.json")
    heavy = ((FRESH["weight"] >= 90) & (FRESH["sex"] == "male")).to_numpy()
    assert model.scores(FRESH) == pytest.approx(original().scores(FRESH) - 3 * heavy)
    assert model.certificate.bound == printed["certificate"]["bound"]
    assert [one["requirement"] for one in printed["checks"]] == ["fpr(yes)<=0.3"]
    assert len(printed["bands"]) == len(original().bands) > 1
    assert any("now has" in note and "90 or more" in note for note in printed["notes"])

    assert main(["show", "new.json", "--as", "card", "--out", "second.csv"]) == 0
    for subject in (["--card", "card.csv"], ["--card", "second.csv"], ["--model", "new.json"]):
        assert main(["certify", "seen.csv", *subject]) == 2
        assert "was made from" in capfd.readouterr().err


def test_a_card_that_fails_does_not_replace_a_good_model(card, tmp_path):
    assert paclearn.certify(FRESH, card=card(SCORE), max_error=0.6, save=tmp_path / "new.json")
    assert not paclearn.certify(FRESH, card=card(SCORE), max_error=0.01, save=tmp_path / "new.json")
    assert paclearn.load(tmp_path / "new.json").certificate.limit == 0.6


def test_a_saved_model_takes_a_new_certificate(tmp_path):
    result = paclearn.certify(FRESH, model=original(), save=tmp_path / "new.json")
    model = paclearn.load(tmp_path / "new.json")
    assert model.hypothesis == original().hypothesis
    assert model.certificate.claims == result.certificate.claims != original().certificate.claims


def test_a_damaged_original_is_not_passed_over(card):
    cells = cells_of(original())
    cells[-1][-1] = cells[-1][-1][:255]
    with pytest.raises(paclearn.InputError, match=f"line {len(cells)}: .*damaged"):
        paclearn.certify(FRESH, card=card(saved(cells)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"card": "card.csv", "prediction": "sex"}, "does not go with"),
        ({"save": "new.json", "prediction": "sex", "target": "stroke"}, "is for card or model"),
        ({"card": "card.csv", "abstain": "age", "max_error": 0.1}, "cannot keep"),
    ],
)
def test_options_that_do_not_fit(options, cause):
    with pytest.raises(paclearn.InputError, match=cause):
        paclearn.certify(FRESH, **options)
