"""No work is lost: to a second process, to a signal, or to an output with the wrong name."""

import copy
import json
import os
import pty
import signal
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import paclearn
from paclearn import Bandit, InputError
from paclearn.cli import main
from paclearn.keeping import Autosave, owning

ARMS = ["--arm", "red", "--arm", "blue"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    x = np.random.default_rng(0).random(300).round(4)
    pl.DataFrame({"x": x, "y": np.where(x > 0.5, "yes", "no")}).write_csv("rows.csv")
    pl.DataFrame({"red": x, "blue": x / 2}).write_csv("rewards.csv")
    return tmp_path


@pytest.fixture
def start():
    started = []

    def start(*arguments, code=None, **options):
        program = ["-m", "paclearn"] if code is None else ["-c", code]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        started.append(
            subprocess.Popen([sys.executable, *program, *arguments], bufsize=0, **pipes | options)
        )
        return started[-1]

    yield start
    for process in started:
        with process:
            process.kill()


def learn(*more):
    return main(["learn", "rows.csv", "--learner", "threshold", *more])


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_saves_a_waiting_bandit(start, folder, number):
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    arms = ["--arm", "红", "--arm", "蓝"]
    process = start("bandit", "run", *arms, "--state", "s", "--log", "l.csv", env=environment)
    process.stdin.write(b"1\n0\n1\n")
    assert {process.stdout.readline().decode() for _ in range(4)} <= {"红\n", "蓝\n"}
    assert main(["bandit", "run", "--state", "s"]) == 2
    with pytest.raises(InputError, match="in use by another run"):
        Bandit(["a", "b"]).save("s")
    process.send_signal(number)
    assert process.wait(30) == 128 + number
    assert Bandit.load("s").log()["reward"].to_list() == [1, 0, 1, None]
    assert pl.read_csv("l.csv")["reward"].to_list() == [1, 0, 1, None]
    assert mode(folder / "s") == mode(folder / "l.csv") == 0o600


def test_ctrl_c_at_the_prompt_keeps_the_answers(start, folder, capsys):
    process = start("label", "rows.csv", "--target", "y")
    process.stdin.write(b"yes\nno\n")
    while b"Question 3" not in (line := process.stderr.readline()):
        assert line
    assert main(["label", "rows.csv", "--target", "y"]) == 2
    assert "in use by another run" in capsys.readouterr().err
    with pytest.raises(InputError, match="in use by another run"):
        paclearn.label("rows.csv", answers="y", state="~/rows.labels.json")
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 130
    assert len(json.loads((folder / "rows.labels.json").read_text())["answers"]) == 2


def test_a_hangup_on_an_idle_pipe_saves_the_stream(start, folder):
    process = start("stream", "-", "--state", "s")
    process.stdin.write(b"x,y\n1,a\n2,b\n3,a\n")
    assert all(process.stdout.readline() for _ in range(4))
    with pytest.raises(InputError, match="in use by another run"):
        paclearn.stream("rows.csv", state="s")
    process.send_signal(signal.SIGHUP)
    assert process.wait(30) == 129
    assert json.loads((folder / "s").read_text())["tally"]["rows"] == 3
    assert mode(folder / "s") == 0o600


def test_a_signal_does_not_wait_for_compiled_code(start, folder):
    code = """
import hashlib, paclearn.cli as cli
from paclearn.files import replacing
def endless(arguments):
    with replacing("out.csv"):
        print("begun", flush=True)
        hashlib.pbkdf2_hmac("sha512", b"", b"", 2**31 - 1)
cli.main = endless
cli.run()"""
    process = start(code=code)
    process.stdout.readline()
    process.terminate()
    assert process.wait(30) == 143
    assert {path.name for path in folder.iterdir()} == {"rows.csv", "rewards.csv"}


def test_an_unexpected_error_is_never_status_1(start):
    process = start(code="import paclearn.cli as cli; cli.main = lambda _: 1 / 0; cli.run()")
    said = process.communicate()[1].decode()
    assert (process.returncode, "Traceback" in said) == (2, False)
    assert "ZeroDivisionError" in said


def test_python_hears_ctrl_c_and_a_fork_names_spawn(start):
    code = """
import os, signal, sys, threading, paclearn
signal.signal(signal.SIGINT, signal.default_int_handler)
model = paclearn.load("m.json")
for _ in range(2):
    if not os.fork():
        try:
            print(len(model.predict("rows.csv")), flush=True)
        except RuntimeError as error:
            print("spawn" in str(error), flush=True)
        os._exit(0)
    os.wait()
    model.predict("rows.csv")
threading.Timer(0.1, signal.pthread_kill, [threading.get_ident(), signal.SIGINT]).start()
try:
    sys.stdin.readline()
except KeyboardInterrupt:
    print("heard")"""
    learn("--out", "m.json")
    process = start(code=code)
    assert process.wait(60) == 0
    assert process.stdout.read().split() == [b"300", b"True", b"heard"]


def test_only_whole_steps_are_saved():
    saves = []
    for error, saved in ((InputError, 1), (BrokenPipeError, 0)):
        saves.clear()
        with pytest.raises(error), Autosave(lambda: saves.append(1)) as autosave:  # noqa: PT012
            with autosave.step():
                pass
            with autosave.step():
                raise error
        assert len(saves) == saved


def test_a_link_leads_to_the_same_lock(folder):
    (folder / "link").symlink_to("s")
    with owning("s"), pytest.raises(InputError, match="in use"), owning("link"):
        pass
    with owning("link"):
        pass


def test_a_bandit_does_not_save_over_the_rounds_of_another():
    Bandit(["a", "b"]).save("s")
    first, second = Bandit.load("s"), Bandit.load("s")
    for _ in range(2):
        first.reward(first.choose(), 1)
        first.save("s")
    with pytest.raises(InputError, match="Another bandit"):
        second.save("s")
    assert len(Bandit.load("s").log()) == 2


def test_threads_share_a_bandit():
    bandit, before = Bandit(["a", "b"]), sys.getswitchinterval()

    def play(_):
        for _ in range(2000):
            bandit.reward(bandit.choose(), 1)
        bandit.save("s")

    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(play, range(4)))
    finally:
        sys.setswitchinterval(before)
    for one in (copy.deepcopy(bandit), Bandit.load("s")):
        assert (one.summary()["reward"], one.log()["step"].to_list()) == (8000, [*range(8000)])


@pytest.mark.parametrize(
    ("command", "kept", "cause"),
    [
        ("learn ~/rows.csv --out rows.csv", "rows.csv", "input file"),
        ("learn rows.csv --out=~/rows.csv", "rows.csv", "input file"),
        ("learn rewards.csv --test rows.csv --out link.csv", "rows.csv", "input file"),
        ("learn parts --out parts/a=1/p.parquet", "parts/a=1/p.parquet", "input file"),
        ("clusters ~/rows.csv --annotate rows.csv", "rows.csv", "input file"),
        ("stream rows.csv --state rows.csv", "rows.csv", "input file"),
        ("bandit replay rewards.csv --state s --log rewards.csv", "rewards.csv", "input file"),
        ("bandit replay rewards.csv --state s --log rows.csv", "rows.csv", "carries it on"),
        ("bandit replay rewards.csv --state s --log other.csv", "other.csv", "carries it on"),
        ("bandit replay rewards.csv --state s --log s", "s", "same file"),
        ("bandit replay rewards.csv --log s", "s", "paclearn bandit file"),
        ("learn rows.csv --out s", "s", "paclearn bandit file"),
        ("learn rows.csv --out other.csv", "other.csv", "bandit log"),
        ("plan --max-error 0.1 --out locked.txt", "locked.txt", "read-only"),
    ],
)
def test_what_an_output_may_not_replace(folder, capsys, command, kept, cause):
    (folder / "link.csv").symlink_to("rows.csv")
    (folder / "parts/a=1").mkdir(parents=True)
    pl.read_csv("rows.csv").write_parquet("parts/a=1/p.parquet")
    (folder / "locked.txt").write_text("mine")
    (folder / "locked.txt").chmod(0o444)
    assert main(["bandit", "replay", "rewards.csv", "--state", "s", "--log", "own.csv"]) == 0
    assert main(["bandit", "replay", "rewards.csv", "--seed", "1", "--log", "other.csv"]) == 0
    before = (folder / kept).read_bytes()
    assert main(command.split()) == 2
    assert cause in capsys.readouterr().err
    assert (folder / kept).read_bytes() == before
    assert main(["bandit", "replay", "rewards.csv", "--state=~/s", "--log", "own.csv"]) == 0


def test_python_does_not_save_a_model_over_a_state():
    model = paclearn.stream("rows.csv", state="s").model
    with pytest.raises(InputError, match="stream state"):
        model.save("s")


def test_a_model_that_fails_never_replaces_a_good_one(folder, capsys):
    assert learn("--max-error", "0.001", "--out", "m.json") == 1
    assert paclearn.load("m.json").certificate.unmet
    assert learn("--out", "m.json") == 0
    good = (folder / "m.json").read_bytes()
    assert learn("--max-error", "0.001", "--out", "m.json") == 1
    assert (folder / "m.json").read_bytes() == good
    assert "is kept" in capsys.readouterr().err


def test_in_python_a_model_that_fails_is_false_and_replaces_no_good_one(folder):
    good, bad = (paclearn.learn("rows.csv", max_error=limit) for limit in (0.6, 0.001))
    assert (bool(good), bool(bad)) == (True, False)
    assert not paclearn.label("rows.csv", answers="y", budget=30, max_error=0.001)
    bad.save("m.json")
    good.save("m.json")
    with pytest.raises(InputError, match="is kept"):
        bad.save("m.json")
    assert paclearn.load("m.json")
    assert paclearn.monitor("rows.csv", model=bad, max_error=0.9).shifts


def test_only_a_model_replaces_a_model(folder):
    assert learn("--out", "a.json") == learn("--out", "b.json") == 0
    assert main(["predict", "a.json", "rows.csv", "--out", "b.json"]) == 2
    assert main(["show", "a.json", "--as", "sql", "--out", "b.json"]) == 2
    assert paclearn.load("b.json")


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("last", "learnt"), [("ye", None), ("yes", "yes"), ("ye\n", "ye"), ("maybe", "maybe")]
)
def test_without_a_state_a_half_written_label_is_not_learnt(folder, piped, last, learnt):
    (folder / "log").write_text("x,y\n" + "1,yes\n2,no\n" * 20 + f"3,{last}")
    with (folder / "log").open("rb") as pipe:
        result = paclearn.stream(pipe if piped else "log", target="y")
    assert (result.rows, result.labelled) == (41, 40 + bool(learnt))
    assert set(result.classes) == {"yes", "no", learnt or "no"}
    assert any("half written" in note for note in result.notes) == (learnt is None)


def test_a_watch_and_a_separation_have_truth_values():
    assert paclearn.monitor({"bad": [0] * 300}, loss="bad", max_mean=0.05)
    assert not paclearn.monitor({"bad": [1] * 300}, loss="bad", max_mean=0.05)
    assert paclearn.separable({"x": [1, 2, 3, 4], "y": list("aabb")})
    assert not paclearn.separable({"x": [1, 2, 3, 4], "y": list("abab")})


@pytest.mark.parametrize("cut", [1, 2, 4, 7, 9])
@pytest.mark.parametrize("form", ["csv", "ndjson"])
def test_a_half_written_line_waits_for_the_rest(folder, form, cut):
    rows = pl.read_csv("rows.csv").with_columns(pl.col("y").replace("yes", "très"))
    whole = getattr(rows.sort(pl.int_range(300) == rows["y"].index_of("très")), f"write_{form}")()
    (folder / "log").write_bytes(whole.encode()[:-cut])
    first = paclearn.stream("log", state="s")
    complete = (form, cut) == ("ndjson", 1)
    assert (first.rows, set(first.classes)) == (299 + complete, {"no", "très"})
    assert any("half written" in note for note in first.notes) != complete
    (folder / "log").write_bytes(whole.encode())
    second = paclearn.stream("log", state="s")
    assert (second.rows, second.mistakes) == (300, paclearn.stream("log").mistakes)
    (folder / "log").write_bytes(whole.encode()[:-1])
    assert paclearn.stream("log", state="s").new_rows == 0


@pytest.mark.parametrize("row", [9999, -1, 300, None])
def test_a_labels_file_that_names_an_impossible_row(folder, row):
    state = folder / "labels.json"
    paclearn.label("rows.csv", answers="y", budget=18, state=state)
    assert mode(state) == 0o600
    journal = json.loads(state.read_text())
    journal["answers"][1][0] = journal["answers"][0][0] if row is None else row
    state.write_text(json.dumps(journal))
    with pytest.raises(InputError, match="twice" if row is None else "rows 0 to 299"):
        paclearn.label("rows.csv", answers="y", state=state)


@pytest.mark.parametrize("more", [[], ["--json"]])
def test_a_terminal_gets_escape_sequences_spelled_out(folder, monkeypatch, more):
    learn("--out", "m.json")
    (folder / "new.csv").write_text("x,home\n0.3,\x1b[2Ja\x9bb\n", "utf-8")
    arguments = ["predict", "m.json", "new.csv", "--keep", "home", *more]
    screen, line = pty.openpty()
    with os.fdopen(line, "w") as terminal, os.fdopen(screen, "rb", 0) as shown:
        monkeypatch.setattr(sys, "stdout", terminal)
        assert main(arguments) == main([*arguments, "--out", "kept"]) == 0
        text = b""
        while b"no" not in text:
            text += shown.read(4096)
    assert "[2Ja\\x9bb" in text.decode()
    assert b"\x1b" not in text
    assert "\x9b" in (folder / "kept").read_text("utf-8")
