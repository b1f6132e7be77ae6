"""Online learning: its kernel, its protocol cases, its bound, and its state."""

import json
import shutil
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from cases.text import TOPICS, messages, mixed

import paclearn
from paclearn.cli import main
from paclearn.model.sketch import content_hashes
from paclearn.pipeline.bookmarks import hashed
from paclearn.proof.binomial import binomial_bound
from paclearn.proof.evidence import OnlineMistakes
from paclearn.stored import digest
from paclearn.tables import read, sources
from paclearn.verbs.stream.streaming import State

GOLDEN = Path(__file__).parent / "golden" / "stream-v1.json"


def answers(data, **options):
    return paclearn.stream(data, predictions=True, **options).predictions["prediction"].to_list()


def learnt(path):
    state = State.load(path)
    return digest((state.learner, state.tally))


def slow_answers(frame):
    """AROW on named features, with no hashing."""
    weights, variances, classes, numbers, given = {}, {}, [], [], []
    for text, links, sender, label in frame.iter_rows():
        x = {"": 3.0, sender: 1.0, **{f" {text} "[at : at + 4]: 1.0 for at in range(len(text) - 1)}}
        if links is None:
            x["no links"] = 1.0 if numbers else 0.0
        elif len(set(numbers)) > 1:
            x["links"] = np.clip((links - np.mean(numbers)) / np.std(numbers), -4, 4)
        score = sum(weights.get(name, 0) * value for name, value in x.items())
        given.append(classes[int(score > 0 and len(classes) > 1)] if classes else None)
        classes += [label] * (label not in classes)
        numbers += [links] * (links is not None)
        sign = 2 * classes.index(label) - 1
        if sign * score < 1:
            reach = {name: variances.get(name, 1) * value for name, value in x.items()}
            rate = 1 / (10 + sum(reach[name] * x[name] for name in x))
            for name in x:
                weights[name] = weights.get(name, 0) + (sign - score) * rate * reach[name]
                variances[name] = variances.get(name, 1) - rate * reach[name] ** 2
    return given, weights


def test_the_kernel_agrees_with_its_slow_twin():
    frame = mixed(300)
    expected, weights = slow_answers(frame)
    result = paclearn.stream(frame, predictions=True)
    assert result.predictions["prediction"].to_list() == expected
    assert result.mistakes == frame["label"].ne_missing(pl.Series(expected)).sum()
    lexicon, sign = result.model.hypothesis.lexicons[0], 1 if frame["label"][0] == "ham" else -1
    points = [1000 * sign * weights[fragment] for fragment in lexicon.fragments]
    assert np.mean(np.abs(lexicon.points[0] - points) < 2) > 0.99  # A few may share a slot.


def test_quick_hashes_equal_the_tables_own():
    texts = [
        "a longer text",
        " padded text  ",
        "",
        None,
        "TRUE",
        "1234.5000",
        "1e300",
        "e\u0301tude",
    ]
    texts += ["'=1+2 is a sum", "8 bytes.", "好吃，送得也很快", "sixteen bytes ..", "  "]
    table = read({"text": texts, "label": ["a"] * len(texts)})
    assert np.array_equal(
        hashed(["text", "label"], table).hashes, content_hashes(table, ["text", "label"])
    )


def test_the_marks_in_a_saved_state_never_change():
    texts = ["\x08a rubbed-out start", "a wide space\u3000", " plain spaces ", "\x01ab", "n/a"]
    marks = hashed(["text", "label"], read({"text": texts, "label": ["a"] * 5})).marks
    assert int(marks.sum()) == 10446827221980804337


@pytest.mark.parametrize("labels", [("ham", "spam"), ("work", "spam", "ham")])
def test_the_saved_model_answers_as_the_last_weights_do(labels, tmp_path):
    new = mixed(300, 1, labels).with_columns(pl.col("links") * 2).drop("label")
    paclearn.stream(mixed(600, 0, labels), state=tmp_path / "state").model.save(tmp_path / "model")
    saved = paclearn.load(tmp_path / "model").predict(new)
    assert np.mean(saved == answers(new, state=tmp_path / "state")) >= 0.99


def test_classes_may_appear_late():
    frame = pl.concat(
        [messages(50, 0, ("ham",)), messages(200, 1), messages(400, 2, tuple(TOPICS))]
    )
    given = answers(frame)
    assert given[:50] == [None] + ["ham"] * 49
    assert given[200:250] == frame["label"][200:250].to_list()
    assert given[-50:] == frame["label"][-50:].to_list()


def test_predicting_changes_nothing(tmp_path):
    state = tmp_path / "state"
    paclearn.stream(mixed(200), state=state)
    before = digest(State.load(state).learner)
    probes = {
        "text": ["see the prize", "prize " * 5000, "see the prize"],
        "links": [2.0, 1e300, 2.0],
        "sender": ["contact", "one of many words never seen before", "contact"],
    }
    given = answers(probes, state=state)
    assert given[0] == given[2]
    assert digest(State.load(state).learner) == before


def test_a_model_of_two_classes_is_certified_on_one():
    model, ham = paclearn.stream(messages(300)).model, messages(30, 1, ("ham",))
    certificate = paclearn.certify(
        ham, model=model, positive="spam", max_fpr=0.2, max_fnr=0.2
    ).certificate
    bounds = [claim.bound for claim in certificate.all_claims]
    assert any(bound is not None and bound < 0.2 for bound in bounds)
    assert "no data" in str(certificate)


def test_the_final_model_is_certified_on_fresh_rows_only():
    frame = messages(20_000, noise=0.1)
    model = paclearn.stream(frame).model
    assert "says nothing of the final model" in str(model.certificate)
    assert model.certificate.loss == "average error of the sequence of models"
    assert (
        0.1 < paclearn.certify(messages(2000, 1, noise=0.1), model=model).certificate.bound < 0.15
    )
    for seen in (frame, frame.tail(5000)):
        with pytest.raises(paclearn.InputError, match="fresh rows"):
            paclearn.certify(seen, model=model)


def test_an_early_bad_cell_among_numbers_is_named():
    cells = [*map(str, range(10)), "#DIV/0!", *map(str, range(10))]
    with pytest.raises(paclearn.InputError, match=r"row 11.*category"):
        paclearn.stream({"x": cells, "y": [0, 1] * 10 + [0]})


def test_the_bound_holds_at_every_moment_when_errors_react_to_the_past():
    looks, runs, delta = np.arange(10, 301, 10), 2000, 0.2
    rng, errors = np.random.default_rng(0), np.full(2000, 0.5)
    mistakes, total, history = np.zeros(runs, dtype=int), np.zeros(runs), []
    for n in range(1, looks[-1] + 1):
        wrong = rng.random(runs) < errors
        mistakes, total = mistakes + wrong, total + errors
        errors = np.where(wrong, 0.7 * errors, np.minimum(errors + 0.01, 1))
        history.append((mistakes, total / n))

    def failures(bound):
        failed = np.zeros(runs, dtype=bool)
        for n in looks:
            counts, truth = history[n - 1]
            values, inverse = np.unique(counts, return_inverse=True)
            failed |= np.array([bound(int(k), int(n)) for k in values])[inverse] < truth
        return failed.mean()

    assert 0.02 < failures(lambda k, n: OnlineMistakes(k, n).bound(delta)) <= delta
    assert failures(lambda k, n: binomial_bound(k, n, delta)) > 2 * delta


def test_the_bound_covers_the_true_average_error_of_the_models():
    """After each row the stream is asked about both inputs, which gives each model's true error."""
    rng, n, chances, failed, gaps = np.random.default_rng(0), 150, np.array([0.2, 0.7]), 0, []
    for _ in range(40):
        x = rng.integers(2, size=n)
        y = np.where(rng.random(n) < chances[x], "yes", "no")
        cells = np.column_stack([np.zeros(n), np.ones(n), x]).ravel()
        labels = [label for one in y for label in (None, None, one)]
        result = paclearn.stream({"x": cells, "y": labels}, predictions=True, confidence=0.8)
        said = result.predictions["prediction"].to_numpy().reshape(n, 3)[:, :2]
        truth = np.select([said == "yes", said == "no"], [1 - chances, chances], 1).mean()
        failed += result.certificate.bound < truth
        gaps.append(result.certificate.bound - truth)
    assert failed <= 8
    assert np.mean(gaps) < 0.12


def test_sorted_copied_or_replayed_rows_get_no_bound(tmp_path):
    frame = messages(600, noise=0.2)
    copied = pl.concat([frame, frame]).sample(fraction=1, shuffle=True, seed=0)
    paclearn.stream(frame.head(40), state=tmp_path / "state")
    for reason, result in {
        "not in a random order": paclearn.stream(frame.sort("label")),
        "every label so far is the same": paclearn.stream(frame.sort("label").head(100)),
        "like copies": paclearn.stream(copied),
        "fed in twice": paclearn.stream(frame, state=tmp_path / "state"),
    }.items():
        assert result.certificate.bound == 1
        assert reason in str(result)
    assert paclearn.stream(copied, repeats="genuine").certificate.bound < 0.35


def test_the_result_is_the_same_however_the_rows_are_divided(tmp_path):
    frame = mixed(60, labels=tuple(TOPICS)).with_columns(
        text=pl.when(pl.int_range(60) < 3).then(pl.lit("Ok")).otherwise("text"),
        rooms=pl.Series([None, "?", "1", "2", "3+", "1"] * 10),
        label=pl.when(pl.int_range(60) % 7 > 0).then("label"),
    )
    whole = answers(frame, target="label", state=tmp_path / "whole")
    parts = [frame[at : at + 1] for at in range(12)] + [frame[12:]]
    given = [
        one for part in parts for one in answers(part, target="label", state=tmp_path / "parts")
    ]
    assert given == whole
    assert len({digest(State.load(tmp_path / name).learner) for name in ("parts", "whole")}) == 1
    roles = [column.role for column in State.load(tmp_path / "whole").learner.columns]
    assert roles == ["number", "category", "category", "text"]


def test_rows_of_a_file_are_never_learnt_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "CHUNK_BYTES", 4096)
    frame, state = mixed(900), tmp_path / "state"

    def run(name, rows):
        rows.write_csv(tmp_path / name)
        result = paclearn.stream(tmp_path / name, state=state)
        return result.skipped, result.new_rows

    assert run("log.csv", frame[:500]) == (0, 500)
    assert run("log.csv", frame[:700]) == (500, 200)
    assert run("log.csv", frame[700:]) == (0, 200)
    assert run("renamed.csv", frame[:700]) == (700, 0)
    for changed in (frame[:600], pl.concat([frame[:99], frame[100:]])):
        with pytest.raises(paclearn.InputError, match="changed or missing"):
            run("log.csv", changed)
    paclearn.stream(frame, state=tmp_path / "unbroken")
    assert learnt(state) == learnt(tmp_path / "unbroken")


def test_a_file_is_known_again_when_new_rows_change_the_kind_of_a_column(tmp_path):
    frame = pl.DataFrame({"rooms": ["1", "?", "2", "NA", "3+", "3+", "4+"], "y": [*"ababbab"]})
    for rows, skipped in ((4, 0), (7, 4)):
        frame.head(rows).write_csv(tmp_path / "rows.csv")
        assert paclearn.stream(tmp_path / "rows.csv", state=tmp_path / "state").skipped == skipped


def test_a_pipe_answers_each_row_at_once_and_survives_a_kill(tmp_path):
    frame, state = mixed(40), tmp_path / "state"
    expected = answers(frame, state=tmp_path / "unbroken")
    header, *lines = frame.write_csv().splitlines(keepends=True)
    command = [sys.executable, "-m", "paclearn", "stream", "-", "--state", state]
    with subprocess.Popen(command, stdin=-1, stdout=-1, text=True, bufsize=1) as process:
        try:
            process.stdin.write(header + lines[0])
            assert [process.stdout.readline() for _ in range(2)] == ["prediction\n", '""\n']
            for line, answer in zip(lines[1:20], expected[1:], strict=False):
                process.stdin.write(line)
                assert process.stdout.readline() == f"{answer}\n"
            while not (state.exists() and State.load(state).tally.rows == 20):
                assert process.poll() is None
                time.sleep(0.1)
        finally:
            process.kill()
    assert answers(frame[20:], state=state) == expected[20:]
    assert learnt(state) == learnt(tmp_path / "unbroken")


def test_a_slip_among_numbers_is_named_and_the_rows_before_it_are_kept(tmp_path):
    cells = [*map(str, range(150)), "twelve", "7"]
    pl.DataFrame({"x": cells, "y": ["a", "b"] * 76}).write_csv(tmp_path / "rows.csv")
    with pytest.raises(paclearn.InputError, match=r'line 152: "twelve".*category'):
        paclearn.stream(tmp_path / "rows.csv", state=tmp_path / "state")
    result = paclearn.stream(tmp_path / "rows.csv", state=tmp_path / "state", category="x")
    assert (result.skipped, result.rows) == (150, 152)


def test_a_state_of_version_1_still_resumes(tmp_path):
    frame = mixed(60)
    expected = answers(frame)[12:]
    assert answers(frame[12:], state=shutil.copy(GOLDEN, tmp_path)) == expected


def test_a_wrong_or_edited_state_is_refused_and_left_alone(tmp_path):
    state = tmp_path / "state"
    document = json.loads(GOLDEN.read_text())
    document["tally"]["mistakes"] = 0
    for content, options, message in [
        (json.dumps(document), {}, "edited"),
        ("text,label", {}, "not a paclearn stream state"),
        (GOLDEN.read_text(), {"target": "sender"}, "was begun with"),
    ]:
        state.write_text(content)
        with pytest.raises(paclearn.InputError, match=message):
            paclearn.stream(mixed(5), state=state, **options)
        assert state.read_text() == content


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "CHUNK_BYTES", 2**17)

    def peak(rows):
        messages(rows, noise=0.1).write_csv(tmp_path / "rows.csv")
        tracemalloc.start()
        paclearn.stream(tmp_path / "rows.csv")
        try:
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert peak(12_000) + 2**20 > peak(100_000)


def test_the_command_reports_as_it_goes(tmp_path, capsys):
    messages(250).write_csv(data := tmp_path / "rows.csv")
    assert main(["stream", str(data), "--json", "--every", "120", "--out", f"{tmp_path}/m"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["rows"] == paclearn.load(tmp_path / "m").rows == 250
    early = paclearn.stream(messages(250).head(120))
    assert f"{early.mistakes} mistakes on 120 labelled rows" in err
    assert "on 240 labelled rows" in err
    assert main(["stream", str(data), "--predictions", "--keep", "label"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert (lines[0], len(lines)) == ("label,prediction", 251)


def test_f1_on_sms_spam(public_data):
    frame = pl.read_csv(public_data / "sms-spam.csv").sample(fraction=1, shuffle=True, seed=0)
    said, true = np.array(answers(frame)) == "spam", frame["label"].to_numpy() == "spam"
    assert 2 * (said & true).sum() / (said.sum() + true.sum()) >= 0.93
