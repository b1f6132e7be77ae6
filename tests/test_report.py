"""Pages and notebook display: true words, users' text as text, and a real browser."""

import base64
import html
import importlib
import json
import re
import shlex
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import polars as pl
import pytest
from browsers import phone, visit

import paclearn
from paclearn.cli import main
from paclearn.proof.betting import betting_bound, play
from paclearn.proof.binomial import binomial_bound
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Quantity, claim, issue
from paclearn.proof.evidence import Bets, Mistakes, OnlineMistakes, Passed, SampledMistakes
from paclearn.report import page
from paclearn.report.pages import Page
from paclearn.report.projection import project
from paclearn.report.reproduction import command
from paclearn.report.style import label
from paclearn.verbs.certify.options import CertifyOptions

CASES = {
    name: make
    for path in sorted((Path(__file__).parent / "cases").glob("*.py"))
    for name, make in importlib.import_module(f"cases.{path.stem}").CASES.items()
}
SCRIPT, FORMULA = "<script>alert(1)</script>", "$x^$ [bold] \x1b[31m"


def hostile():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 200)).round(2)
    rows = pl.DataFrame(
        {
            SCRIPT: a,
            FORMULA: b,
            "'; DROP TABLE " + "w" * 150: rng.choice(["</style>", "{{ 7 * 7 }}"], 200),
            "</title>结果": np.where(a + b > 0, "_违约", '"><img src=x>'),
        }
    )
    return paclearn.learn(rows, learner="linear"), rows


@cache
def made(name):
    return hostile() if name == "hostile" else CASES[name]()


@cache
def written(name):
    return page(*made(name))


def words(document):
    return html.unescape(re.sub(r"(?s)<style>.*?</style>|<[^>]*>", "", document))


def plotted(document):
    plots = re.findall(r'src="data:image/svg\+xml;base64,([^"]*)"', document)
    trees = [ElementTree.fromstring(base64.b64decode(plot)) for plot in plots]
    return {text.text for tree in trees for text in tree.findall(".//{*}text")}


def certificate_of(evidence):
    made = claim(Quantity(loss="error", words=("at most ", "")), evidence, Share(0.05))
    return issue([made], confidence=0.95, unit="row", procedure="", assumptions=["Independence."])


def predictions():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    a, b = (y ^ (rng.random(600) < rate) for rate in (0.05, 0.1))
    return pl.DataFrame({"y": y, SCRIPT: a, "b": b, "score": y + rng.normal(0, 0.4, 600)})


@cache
def certifications():
    options = [
        {"prediction": [SCRIPT, "b"], "max_error": 0.01},
        {"prediction": SCRIPT, "against": "b"},
        {"prediction": "b", "sequential": True, "max_error": 0.2},
        {"score": "score", "max_fpr": 0.05},
    ]
    return [paclearn.certify(predictions(), target="y", **given) for given in options]


@pytest.mark.parametrize("name", CASES)
def test_every_kind_says_what_its_certificate_says(name):
    model, _ = made(name)
    certificate = model.certificate
    promised = [*(one.statement for one in certificate.all_claims), *certificate.assumptions]
    said = [*promised, *model.remarks, *map(str.strip, model.text.splitlines())]
    for document, lines in (
        (written(name), said),
        (model._repr_html_(), said),
        (certificate._repr_html_(), promised),
    ):
        assert [line for line in lines if line not in words(document)] == []
    assert plotted(written(name))
    assert "For comparison" in written(name) or model.provenance.command in {"stream", "tagger"}


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("scorecard", "What each line contributes"),
        ("scorecard", "Fit against simplicity"),
        ("text", "Telling fragments of text"),
        ("clusters", "Where the groups lie"),
        ("density", "Where rows lie"),
        ("skills", "Ability against difficulty"),
    ],
)
def test_pictures_from_the_file_alone(name, title):
    pictures = Page.of(made(name)[0]).pictures
    assert title in [one.title for one in pictures]
    assert not any(one.illustration for one in pictures)


def test_the_order_of_a_page():
    marks = ["The guarantee", "For comparison", "The model<", "The claims", "Pictures"]
    marks += ["What more data", "Assumptions", "What would void", "How to reproduce"]
    places = [written("scorecard").index(mark) for mark in marks]
    assert places == sorted(places)


def test_a_certification_shows_its_verdict_and_rivals():
    for result in certifications():
        for document in (page(result), result._repr_html_()):
            assert "<script" not in document
            said = [*result.ruling[1:], *result.remarks, (result.verdict or "").capitalize()]
            said += [one.statement for one in result.candidates.values()]
            said += [line for line in result.certificate.guarantee() if "Not certified" in line]
            assert [
                line for line in [*said, result.rule or ""] if line not in words(document)
            ] == []
    request = CertifyOptions("x", target="y", prediction="b")
    assert "--target y --prediction b" in page(certifications()[2], request=request)


def test_a_backtest_promises_nothing_of_new_rows():
    rows = made("scorecard")[1].drop("grade").with_columns(day=np.arange(200) // 10)
    said = words(page(paclearn.learn(rows, "repaid", time="day", learner="threshold")))
    assert "of rows in the backtest period" in said
    assert "new rows" not in said


def test_users_text_stays_text():
    for document in (written("hostile"), made("hostile")[0]._repr_html_()):
        assert not re.search("<script|<img src=x|\x1b", document)
        assert document.count("</style>") == 1
        assert SCRIPT in words(document)
        assert "{{ 7 * 7 }}" in words(document)
    assert {SCRIPT, r"$x^$ [bold] \x1b[31m", "_违约"} <= plotted(written("hostile"))
    assert (label("汉字" * 9, 10), label("a\uffffb"), label("")) == ("汉字汉字…", "ab", "")


def test_a_fragment_keeps_its_styles_to_itself():
    fragment = made("scorecard")[0]._repr_html_()
    selectors = ",".join(re.findall(r"(?m)^(.*) \{", fragment)).split(",")
    assert all(selector.strip().startswith(".paclearn") for selector in selectors)
    assert "<img" not in fragment


def test_rows_illustrate_and_are_not_written_down():
    model, rows = made("text")
    rows = rows.with_columns(pl.col("text") + " confidential", who=pl.lit("confidential"))
    document = page(model, rows.with_columns(label=pl.lit("confidential")))
    assert "not evidence" in document
    assert "confidential" not in document + " ".join(plotted(document))


def test_the_boundary_and_the_trade_off_are_the_models_own():
    model, rows = made("threshold")
    x, _, regions = Page.of(model, rows).pictures[-1].plot.regions
    np.testing.assert_array_equal(regions[0] == 0, model.predict({"x": x.round()}) == "yes")

    model, rows = made("hostile")
    plots = {one.title: one.plot for one in Page.of(model, rows).pictures}
    truth = rows[model.target].to_numpy()
    wrong = model.predict(rows) != truth
    curves = plots["The threshold trade-off"].curves
    for name, (_, cuts, rates) in zip(model.hypothesis.classes[::-1], curves, strict=True):
        assert np.interp(0, cuts, rates) == pytest.approx(wrong[truth == name].mean(), abs=0.02)


@pytest.mark.parametrize("name", ["pocket", "regression", "density", "clusters"])
def test_awkward_rows_still_give_a_page(name):
    model, rows = made(name)
    blank = rows.with_columns(pl.selectors.float() * None)
    for awkward in (rows[:1], blank, rows.select(model.hypothesis.columns)):
        assert Page.of(model, awkward).pictures
    assert "Illustration" in page(model, blank)


def test_a_projection_uses_the_real_bounds():
    steps = project(certificate_of(Mistakes(10, 100)), calibrated=False).steps
    assert [one.value for one in steps] == [
        binomial_bound(10 * factor, 100 * factor, 0.05) for factor in (1, 2, 4, 10)
    ]
    losses = np.random.default_rng(0).beta(1, 4, 300)
    for step in project(certificate_of(Bets(play(losses, 0.05))), calibrated=False).steps:
        real = betting_bound(np.tile(losses, step.factor), 0.05)
        assert step.value - losses.mean() == pytest.approx(real - losses.mean(), rel=0.15)


def test_a_calibrated_cut_is_not_projected_as_an_error():
    certificate = certificate_of(Mistakes(8, 150))
    steps = project(certificate, calibrated=True).steps
    assert steps[0].value < steps[-1].value < certificate.bound
    assert "would chiefly let it be less cautious" in written("regression")


@pytest.mark.parametrize(
    "evidence",
    [
        Passed(Mistakes(1, 100), 0.1),
        OnlineMistakes(5, 100, doubted=True),
        SampledMistakes(0, 50, 0.0, (0.5,), (100,)),
    ],
)
def test_some_evidence_has_words_and_no_projection(evidence):
    assert project(certificate_of(evidence), calibrated=False).steps == ()


@pytest.mark.skipif(not shutil.which("bash"), reason="there is no bash on PATH")
def test_a_shell_reads_the_command_as_it_was_meant():
    names = ["a b", "it's", "$(echo no) `echo no` *", "收入", "\x1b[31m'1", "two\nlines"]
    line = command("learn", "-my data.csv", {"ignore": names, "positive": -1}, 3)
    script = f'paclearn() {{ printf "%s\\0" "$@"; }}; {line}'
    heard = subprocess.run(["bash", "-c", script], capture_output=True, check=True).stdout
    ignored = [word for name in names for word in ("--ignore", name)]
    expected = ["learn", "./-my data.csv", *ignored, "--positive=-1", "--seed", "3", ""]
    assert heard.decode().split("\0") == expected


def test_the_command_on_the_page_makes_the_same_model(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    hostile()[1].rename({FORMULA: "-b"}).write_csv("my rows.csv")
    model = paclearn.learn("my rows.csv", learner="threshold", ignore="-b", all_rows=True, seed=4)
    model.save("model.json")
    assert main(["report", "model.json", "my rows.csv", "--out", "page.html", "--json"]) == 0
    line = json.loads(capfd.readouterr().out)["command"]
    assert line in words(Path("page.html").read_text("utf-8"))
    assert main([*shlex.split(line)[1:], "--out", "again.json"]) == 0
    assert paclearn.load("again.json").certificate.digest == model.certificate.digest


def test_the_command_without_out_and_with_bad_input(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    model = made("threshold")[0]
    model.save("model.json")
    assert main(["report", "model.json"]) == 0
    assert capfd.readouterr().out == page(model) + "\n"
    Path("other.csv").write_text("a,b\n1,2\n")
    for arguments, cause in (
        (["other.csv", "--out", "page.html"], 'no column "x"'),
        (["--out", "model.json"], "would replace"),
        (["--encoding", "gbk"], "--encoding"),
    ):
        assert main(["report", "model.json", *arguments]) == 2
        assert cause in capfd.readouterr().err
    assert not Path("page.html").exists()
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert main(["report", "model.json"]) == 2


def test_exports_and_notebooks_stay_light():
    script = (
        "import sys, paclearn.report.exports; assert 'jinja2' not in sys.modules;"
        "import paclearn.report.account, paclearn.report.rendering;"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_kind_in_a_browser(tmp_path):
    documents = {name: written(name) for name in (*CASES, "hostile")}
    documents |= {f"certify-{n}": page(result) for n, result in enumerate(certifications())}
    with phone() as tab:
        for name, document in documents.items():
            visit(tab, tmp_path / f"{name}.html", document)
