"""The files of lm-evaluation-harness and Inspect, laid out as those tools write them."""

import json
import sys
from hashlib import sha256

import numpy as np
import pytest

import paclearn

if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile


def harness(path, marks, filters=("none",)):
    lines = [
        {
            "doc_id": place,
            "doc": {"question": f"{path.name} {place}?", "level": place % 2, "choices": ["a", "b"]},
            "target": str(place % 31),
            "arguments": {"gen_args_0": {"arg_0": "Q:", "arg_1": {"until": ["\n"]}}},
            "resps": [["a"]],
            "filtered_resps": ["a"],
            "filter": way,
            "metrics": ["acc"],
            "doc_hash": sha256(f"{path.name[:12]} {place}".encode()).hexdigest(),
            "prompt_hash": f"{place:064x}",
            "target_hash": f"{place % 30:064x}",
            "acc": float(mark or way == "loose"),
        }
        for way in filters
        for place, mark in enumerate(marks)
    ]
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def inspect(path, grades, status="success"):
    """``grades`` has a string for each sample, with a letter for each epoch, or ! for an error."""
    samples = [
        {"id": place, "epoch": epoch, "target": "yes", "metadata": {"topic": "ab"[place % 2]}}
        | {"scores": {"match": {"value": grade}, "rubric": {"value": {"safe": True}}}}
        | ({"scores": {}} if grade == "!" else {})
        for place, own in enumerate(grades, 1)
        for epoch, grade in enumerate(own, 1)
    ]
    header = {"version": 2, "status": status, "eval": {"task": "task"}}
    if path.suffix == ".json":
        path.write_text(json.dumps({**header, "samples": samples}, indent=2))
        return path
    with zipfile.ZipFile(path, "w", zipfile.ZIP_ZSTANDARD) as archive:
        for sample in samples:
            archive.writestr("samples/{id}_epoch_{epoch}.json".format(**sample), json.dumps(sample))
        archive.writestr("header.json", json.dumps(header))
    return path


def seen(result):
    return [(one.units, pytest.approx(one.observed, abs=1e-5)) for one in result.checks]


def test_the_harness_counts_each_question_once(tmp_path):
    path = harness(tmp_path / "samples_a.jsonl", [1, 1, 1, 0] * 50, ("strict", "loose"))
    result = paclearn.certify(path, require="mean(acc,strict)>=0.3", each="doc.level")
    assert seen(result) == [(200, 0.75), (100, 1), (100, 0.5)]
    answers = paclearn.certify(path, require='share("filtered_resps,loose"==a)>=0.5')
    assert seen(answers) == [(200, 1)]


def test_questions_that_share_an_answer_are_not_taken_for_one_unit(tmp_path):
    right = np.random.default_rng(0).random(900) < np.where(np.arange(900) % 31 % 2, 0.95, 0.4)
    result = paclearn.certify(harness(tmp_path / "a.jsonl", right), require="mean(acc)>=0.5")
    assert (result.verdict, result.certificate.units) == ("pass", 900)


def test_a_folder_of_tasks_and_a_run_against_another(tmp_path):
    rng = np.random.default_rng(0)
    for run, marks in (("new", [1] * 100), ("old", [1, 0] * 50)):
        (tmp_path / run).mkdir()
        for task in ("law", "high_school"):
            harness(
                tmp_path / run / f"samples_{task}_2026-01-02T03-04-05.678.jsonl",
                rng.permutation(marks),
            )
    options = {"against": tmp_path / "old", "on": ["task", "doc_id"], "each": "task"}
    result = paclearn.certify(tmp_path / "new", require="mean(acc)>=0.9", **options)
    assert result.verdict == "pass"
    assert (result.checks[2].subset, seen(result)[2]) == ("task is high_school", (100, 0.5))
    harness(tmp_path / "new" / "samples_law_2026-02-02T03-04-05.678.jsonl", [1] * 100)
    with pytest.raises(paclearn.InputError, match="Give one run"):
        paclearn.certify(tmp_path / "new", require="mean(acc)>=0.9")


@pytest.mark.parametrize("name", ["log.eval", "log.json"])
def test_inspect_averages_epochs_and_a_failed_run_helps_neither_side(name, tmp_path):
    new = inspect(tmp_path / name, ["CC", "CI", "PN", "CC"] * 25)
    result = paclearn.certify(new, require=["mean(match)>=0.5", "mean(rubric.safe)>=0.9"])
    assert (result.verdict, seen(result)) == ("pass", [(100, 0.6875), (100, 1)])
    failed = inspect(tmp_path / f"failed-{name}", ["CC", "C!"] * 50)
    assert paclearn.certify(failed, require="mean(match)>=0.6").verdict == "undecided"
    assert not paclearn.certify(new, require="mean(match)>=0.5", against=failed, on="id")
    with pytest.raises(paclearn.InputError, match="Finish the run"):
        paclearn.certify(inspect(new, ["C"] * 99, "cancelled"), require="mean(match)>=0.5")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("results.json", '{\n "results": {"arc": {"acc,none": 0.5}}}', "only totals"),
        ("samples.jsonl", '{"doc_id": 0, "doc": {"q": "cut sho', "Cannot read"),
        ("log.eval", "not a zip", "Cannot read"),
    ],
)
def test_other_files_of_theirs_get_a_message(name, content, message, tmp_path):
    (tmp_path / name).write_text(content)
    with pytest.raises(paclearn.InputError, match=message):
        paclearn.certify(tmp_path / name, require="mean(acc)>=0.5")
