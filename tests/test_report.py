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
from paclearn.report.pages import Page, command
from paclearn.report.plots import label
from paclearn.report.projection import project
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
    tabled = [one.statement for one in certificate.claims if one.loss == "risk"]
    said = [*(line for line in promised if line not in tabled), *model.remarks]
    for document in (written(name), model._repr_html_()):
        # A table holds the words and figures of the printed lines, though not their layout.
        text, _, footnote = model.text.partition("A blank reads as ")
        footnote, _, rest = footnote.partition(".\n")
        printed = [*text.splitlines(), *rest.splitlines(), *model.band_table[1:]]
        # The page gives each reading of a blank on its own line.
        printed += [f"(read a blank as {one})" for one in re.findall(r"(\S+)\s+in\s", footnote)]
        found = re.sub(r"\s", "", words(document))
        cells = {cell for line in printed for cell in re.split(" {2,}", line)}
        cells -= {"points", "rows", "times"}  # The page has headings of its own.
        assert [cell for cell in cells if re.sub(r"\s", "", cell) not in found] == []
    for document, lines in (
        (written(name), said),
        (model._repr_html_(), said),
        (certificate._repr_html_(), promised),
    ):
        assert [line for line in lines if line not in words(document)] == []
    assert plotted(written(name))
    assert "For comparison" in written(name) or name in {"stream", "tagger", "audited"}


@pytest.mark.parametrize(
    ("name", "title"),
    [
        ("scorecard", "ROC curve"),
        ("scorecard", "Calibration"),
        ("pocket", "What each line contributes"),
        ("scorecard", "Fit against simplicity"),
        ("text", "Telling fragments of text"),
        ("clusters", "Where the groups lie"),
        ("density", "Where rows lie"),
        ("skills", "Ability against difficulty"),
    ],
)
def test_pictures_from_the_file_alone(name, title):
    pictures = Page(made(name)[0]).pictures
    assert title in [one.title for one in pictures]
    assert not any(one.illustration for one in pictures)


def loans(n=1500):
    rng = np.random.default_rng(0)
    debt, region = rng.integers(60, size=n), rng.choice(["north", "<south>"], n)
    late = rng.random(n) < 1 / (1 + np.exp(4 - debt / 12 - (region == "north")))
    return pl.DataFrame({"debt": debt, "region": region, "noise": rng.normal(size=n), "late": late})


@pytest.mark.parametrize("options", [{}, {"scale": "600:50:20"}, {"cost_fn": 4, "cost_fp": 1}])
def test_cut_offs_and_groups_count_the_rows_that_tested_the_model(options):
    training, test = loans()[:900], loans()[900:]
    model = paclearn.learn(training, "late", test=test, by="region", positive=True, **options)
    cuts, groups = Page(model).grids
    late, refused = test["late"].to_numpy(), model.predict(test)

    def figures(rows, refused):
        bad, out = late[rows], refused[rows]
        rates = [(~out).mean(), bad[~out].mean(), (~out[bad]).mean(), out[~bad].mean()]
        cost = f"{(4 * (bad & ~out) + (out & ~bad)).mean():.3g}"
        last = cost if "cost_fn" in options else f"{(bad != out).mean():.1%}"
        return [*(f"{rate:.1%}" for rate in rates), last]

    assert cuts.rows[cuts.marked][1:] == figures(slice(None), refused)
    assert len(cuts.rows) > 5
    points = model.scores(test)
    for place, (rule, *cells) in enumerate(cuts.rows):
        end = float(re.search(r"-?[\d.]+", rule)[0])
        approved = {"up": points <= end, "be": points < end}.get(rule[:2], points >= end)
        assert place == cuts.marked or cells == figures(slice(None), ~approved)
    assert {row[0]: row[2:] for row in groups.rows} == {
        name: figures((test["region"] == name).to_numpy(), refused) for name in ("north", "<south>")
    }
    (_, false, true), *_ = Page(model).pictures[0].plot.curves
    ranked = np.sign(model.hypothesis.sign * np.subtract.outer(points[late], points[~late]))
    assert np.trapezoid(true, false) == pytest.approx((1 + ranked.mean()) / 2, abs=0.01)


@pytest.mark.parametrize(
    ("options", "headline"),
    [
        ({}, "it is wrong on at most"),
        ({"max_fnr": 0.2}, "it answers False on at most"),
        ({"cost_fn": 4, "cost_fp": 1}, "its mean cost is at most"),
        ({"rare": True}, "its AUC is at least"),
    ],
)
def test_the_headline_is_the_claim_that_was_asked_for(options, headline):
    rows = loans()
    if options.pop("rare", False):
        rows = rows.filter(~pl.col("late") | (pl.col("noise") > 0.7)).drop("noise")
    model = paclearn.learn(rows, "late", positive=True, repeats="genuine", **options)
    assert f"With 95% confidence, {headline}" in words(model._repr_html_())


def test_a_shape_is_the_columns_own_points():
    model = paclearn.learn(loans(), "late", ignore=["region", "noise"], repeats="genuine")
    ((_, debt, points),) = Page(model).shapes[0].plot.curves
    assert points + model.hypothesis.sums[0].start == pytest.approx(model.scores({"debt": debt}))


def test_the_order_of_a_page():
    marks = [
        "The guarantee",
        "For comparison",
        "The model<",
        "Bands of risk",
        "Cut-offs",
        "The claims",
        "Pictures",
    ]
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
    assert (label("汉字" * 9, 10), label("a\uffffb", 9), label("", 9)) == ("汉字汉字…", "ab", "")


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
    x, _, regions = Page(model, rows).pictures[-1].plot.regions
    np.testing.assert_array_equal(regions[0] == 0, model.predict({"x": x.round()}) == "yes")

    model, rows = made("hostile")
    plots = {one.title: one.plot for one in Page(model, rows).pictures}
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
        assert Page(model, awkward).pictures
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
        "import paclearn.report.pages;"
        "assert 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_every_kind_in_a_browser(tmp_path):
    documents = {name: written(name) for name in (*CASES, "hostile")}
    documents |= {f"certify-{n}": page(result) for n, result in enumerate(certifications())}
    with phone() as tab:
        for name, document in documents.items():
            visit(tab, tmp_path / f"{name}.html", document)
