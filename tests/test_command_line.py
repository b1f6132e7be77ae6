"""The main job, and its failures, through the command line."""

import io
import json
import resource
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from cases.spine import applicants

import paclearn
from paclearn.cli import COMMANDS, main

PACLEARN = [sys.executable, "-m", "paclearn"]


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    applicants(300, 0).drop("grade").write_csv("loans.csv")

    def run(line):
        status = main(line.split())
        return status, *capfd.readouterr()

    return run


def test_learn_show_and_predict(run):
    status, learnt, notes = run("learn loans.csv --out model.json")
    assert status == 0
    for words in ("Points towards", "With 95% confidence", "Always answering", "the same source"):
        assert words in learnt
    assert "the last column" in notes
    assert run("show model.json")[1] == learnt
    new = applicants(50, 1).select(pl.col("home").alias(" HOME "), "income", "grade")
    new.write_csv("new.csv")
    output = pl.read_csv(io.StringIO(run("predict model.json new.csv --keep grade")[1]))
    assert output.columns == ["grade", "prediction", "points", "probability", "band", "doubts"]
    assert output["prediction"].to_list() == paclearn.load("model.json").predict(new).tolist()
    listed = json.loads(run("predict model.json new.csv --json")[1])["predictions"]
    assert [row["prediction"] for row in listed] == output["prediction"].to_list()


def test_json_has_the_promised_keys(run):
    result = json.loads(run("learn loans.csv --json --learner pla --max-updates 9")[1])
    assert result.keys() >= {"task", "rows", "target", "columns", "notes"}
    assert result["hypothesis"].keys() >= {"kind", "terms", "text"}
    assert result["training"].keys() >= {"rows", "mistakes", "updates"}
    promised = "loss bound side range confidence method evidence unit units assumptions claims"
    assert result["certificate"].keys() >= set(promised.split())


def test_an_unmet_requirement_exits_with_one(run):
    status, output, _ = run("learn loans.csv --max-error 0.001")
    assert (status, "Not certified" in output) == (1, True)
    assert run("learn loans.csv --max-error 0.45")[0] == 0


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn absent.csv", "absent.csv"),
        ("learn loans.csv --target repayed", 'Did you mean "repaid"'),
        ("learn one.csv", "only one class"),
        ("learn empty.csv", "no rows"),
        ("learn loans.csv --confidence 95", "0.95 for 95%"),
        ("learn loans.csv --confidence 0.05", "use --confidence 0.95"),
        ("learn loans.csv --tried 0", "1 or more"),
        ("learn loans.csv --order file", "does not apply"),
        ("learn loans.csv --learner forest", "forest"),
        ("learn loans.csv --out loans.csv", "would replace an input"),
        ("learn loans.csv --out absent/model.json", "no folder absent"),
        ("learn loans.csv --test loans.csv", "the very rows"),
        ("show loans.csv", "not a paclearn model"),
        ("predict absent.json loans.csv", "absent.json"),
        ("learn loans.csv --ignore income home", "home"),
        ("predict model.json loans.csv --out out.xlsx", "End the name in .csv"),
        ("lern loans.csv", "learn"),
    ],
)
def test_bad_input_gets_one_message(run, line, message):
    Path("one.csv").write_text("x,y\n1,a\n2,a\n")
    Path("empty.csv").write_text("x,y\n")
    status, output, error = run(line)
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert message in error


def test_a_new_category_is_counted(run):
    run("learn loans.csv --out model.json")
    Path("new.csv").write_text("income,home\n30,boat\n30,own \n30,own\n")
    _, output, notes = run("predict model.json new.csv")
    assert output.splitlines()[2] == output.splitlines()[3]
    assert output.splitlines()[1].endswith("home is unknown")
    assert "1 cell of home" in notes
    Path("new.csv").write_text("income,home\n,own\n,rent\n")
    assert "income is blank in every row" in run("predict model.json new.csv")[2]


def test_categories_that_differ_only_in_case_are_named():
    rows = applicants(300, 0).drop("grade").with_columns(pl.col("home").replace("other", "Rent"))
    assert any('"Rent" and "rent"' in note for note in paclearn.learn(rows).notes)


@pytest.mark.parametrize(
    "pair",
    [("deny", "grant"), ("2", "4"), ("-1", "+1"), ("-", "+"), ("否", "是"), ("False", "True")],
)
def test_labels_come_back_as_written(run, pair):
    labels = [pair[x % 10 > 4] for x in range(60)]
    rows = (f"{x % 10 + x / 1000},{label}" for x, label in enumerate(labels))
    Path("pair.csv").write_text("\n".join(["x,y", *rows]), "utf-8")
    run("learn pair.csv --repeats genuine --out model.json")
    lines = run("predict model.json pair.csv")[1].split()[1:]
    assert [line.split(",")[0] for line in lines] == labels


def test_terminal_escapes_stay_text(run):
    applicants(300, 0).drop("grade").rename({"income": "[bold]\x1b[2J"}).write_csv("odd.csv")
    output = run("learn odd.csv")[1]
    assert "\x1b" not in output
    assert "[bold]" in output


def test_frames_and_arrays_give_the_same_model():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = np.where(X[:, 0] + X[:, 2] > 0, 7, -7)
    frame = pd.DataFrame(X, columns=["x1", "x2", "x3"])
    models = [
        paclearn.learn(X, y),
        paclearn.learn(frame, pd.Series(y)),
        paclearn.learn(
            pl.DataFrame(X, schema=list(frame)).with_columns(y=y).select("y", "x3", "x1", "x2"), "y"
        ),
    ]
    assert len({(model.text, model.certificate.bound) for model in models}) == 1
    assert np.mean(models[1].predict(X) == y) > 0.9


def test_digits_that_are_strings_come_back_as_strings():
    frame = pd.DataFrame({0: np.arange(100) % 10, 1: np.where(np.arange(100) % 10 > 4, "1", "0")})
    model = paclearn.learn(frame, target=1, repeats="genuine")
    assert (model.predict(frame) == frame[1]).all()
    with pytest.raises(paclearn.InputError, match="seed must be"):
        paclearn.learn(frame, seed=None)


def test_the_baseline_under_costs_is_the_cheapest_answer():
    rows = {"x": np.random.default_rng(0).random(100), "y": [1] * 30 + [0] * 70}
    assert 'Always answering "1" costs 0.7 a row' in str(paclearn.learn(rows, cost_fn=5))


def test_a_saved_model_keeps_its_confidence(run):
    run("learn loans.csv --out model.json")
    assert run("show model.json --seed 3 --confidence 0.95")[0] == 0
    assert "--confidence 0.95" in run("predict model.json loans.csv --confidence 0.99")[2]


def test_help_imports_nothing_heavy():
    script = (
        "import sys; from paclearn.cli import COMMANDS, main\n"
        "statuses = [main([*words, '--help']) for words in ([], *([name] for name in COMMANDS))]\n"
        "heavy = {'numpy', 'polars', 'scipy', 'numba', 'sklearn', 'matplotlib'} & {*sys.modules}\n"
        "sys.exit(str(heavy) if heavy else sum(statuses))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Usage") == len(COMMANDS) + 1


def test_a_closed_pipe_is_quiet(run):
    run("learn loans.csv --out model.json")
    applicants(100_000, 1).write_csv("many.csv")
    line = [*PACLEARN, "predict", "model.json", "many.csv"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


def test_a_full_disk_keeps_the_old_file(run):
    run("learn loans.csv --out model.json")
    Path("out.csv").write_text("old")
    done = subprocess.run(
        [*PACLEARN, "predict", "model.json", "loans.csv", "--out", "out.csv"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert Path("out.csv").read_text() == "old"


def test_ctrl_c_keeps_the_old_file(run):
    run("learn loans.csv --out model.json")
    Path("out.csv").write_text("old")
    line = [*PACLEARN, "predict", "model.json", "-", "--out", "out.csv"]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        # This is more than a pipe holds, so the command is reading by the time it is written.
        process.stdin.write(applicants(20_000, 1).write_csv().encode())
        process.stdin.flush()
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == (b"paclearn: Interrupted.\n", 130)
    assert Path("out.csv").read_text() == "old"
    assert not list(Path().glob(".*"))
