"""What every kind of model must do. The kinds are found in tests/cases, and none may be missing."""

import importlib
import inspect
import io
import json
import pkgutil
from collections import Counter
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import paclearn
from paclearn.cli import COMMANDS, main
from paclearn.features.base import Feature
from paclearn.model.hypothesis import Hypothesis
from paclearn.points.blocks import blocks_of
from paclearn.stored import HOMES, Stored, to_plain
from paclearn.verbs.learn import description

HERE = Path(__file__).parent
CASES = {
    name: make
    for path in sorted((HERE / "cases").glob("*.py"))
    for name, make in importlib.import_module(f"cases.{path.stem}").CASES.items()
}
GOLDEN = sorted((HERE / "golden").glob("models-v*/*.json"))
DATA_COMMANDS = sorted(COMMANDS.keys() - {"predict", "show", "report", "plan", "lab"})
# These stand for a column of someone else's predictions, and are never saved.
UNSAVED = {"Predictions", "Scores"}


@cache
def made(name):
    return CASES[name]()


def same(outputs, others):
    assert outputs.keys() == others.keys()
    for name in outputs:
        np.testing.assert_array_equal(outputs[name], others[name])


def classes():
    """Every class that the package defines."""
    for found in pkgutil.walk_packages(paclearn.__path__, "paclearn."):
        if not found.name.endswith("__main__"):
            defined = inspect.getmembers(importlib.import_module(found.name), inspect.isclass)
            yield from (kind for _, kind in defined if kind.__module__ == found.name)


def members(family):
    return [kind for kind in classes() if issubclass(kind, family) and issubclass(kind, Stored)]


def test_loading_knows_the_home_of_every_stored_kind():
    listed = {(f"paclearn.{module}", tag) for module, tags in HOMES.items() for tag in tags}
    kinds = set(members(Stored)) - {Stored}
    assert listed == {(kind.__module__, kind.__struct_config__.tag) for kind in kinds}


def test_the_description_code_has_room_for_every_kind_of_feature():
    assert len(members(Feature)) - 1 <= description._KINDS_OF_FEATURE  # Bit has its own share.


def test_no_class_name_is_used_twice():
    names = Counter(kind.__name__ for kind in set(classes()))
    assert [name for name, count in names.items() if count > 1] == []


def test_every_kind_has_a_case_and_a_golden_file():
    kinds = {kind for kind in members(Hypothesis) if kind.__name__ not in UNSAVED}
    assert {type(made(name)[0].hypothesis) for name in CASES} == kinds
    assert {type(paclearn.load(path).hypothesis) for path in GOLDEN} == kinds


@pytest.mark.parametrize("name", CASES)
def test_saving_and_loading_change_nothing(name, tmp_path):
    model, rows = made(name)
    model.save(tmp_path / "model.json")
    loaded = paclearn.load(tmp_path / "model.json")
    assert (str(loaded), to_plain(loaded.certificate)) == (str(model), to_plain(model.certificate))
    same(loaded.outputs(rows), model.outputs(rows))
    assert len(loaded.predict(rows)) == len(rows)


@pytest.mark.parametrize("name", CASES)
def test_columns_match_by_name_and_keep_their_names(name):
    model, rows = made(name)
    same(model.outputs(rows.select(rows.columns[::-1]).rename(str.upper)), model.outputs(rows))
    assert any(column in model.text for column in (*model.columns, model.target) if column)
    with pytest.raises(paclearn.InputError, match="no column"):
        model.predict(rows.drop(model.hypothesis.columns[0]).with_columns(other=0))


@pytest.mark.parametrize("name", CASES)
def test_the_commands_take_it(name, tmp_path, monkeypatch, capfd):
    model, rows = made(name)
    monkeypatch.chdir(tmp_path)
    model.save("model.json")
    rows.write_csv("new.csv")
    assert main(["show", "model.json", "--json"]) == 0
    assert json.loads(capfd.readouterr().out)["certificate"]["bound"] == model.certificate.bound
    assert main(["predict", "model.json", "new.csv"]) == 0
    written = pl.read_csv(io.StringIO(capfd.readouterr().out))
    assert (written.columns[0], len(written)) == ("prediction", len(rows))


@pytest.mark.parametrize("name", CASES)
def test_fresh_rows_certify_it_again(name):
    model, rows = made(name)
    again = paclearn.certify(rows, model=model).certificate
    low, high = again.range
    assert low <= again.bound <= high
    assert 0 < again.units <= len(rows)


@pytest.mark.parametrize("name", CASES)
def test_tried_divides_delta(name, monkeypatch):
    once = made(name)[0]
    if (command := once.provenance.command) == "stream":
        pytest.skip("a stream has no --tried")
    monkeypatch.setattr(paclearn, command, partial(getattr(paclearn, command), tried=50))
    often = CASES[name]()[0].certificate
    assert sum(claim.delta for claim in often.all_claims) <= 0.05 / 50 * (1 + 1e-9)


@pytest.mark.parametrize("command", DATA_COMMANDS)
@pytest.mark.parametrize("content", [None, b"", b"a,b\n", b"\x00\x01\xff\xfe" * 9])
def test_bad_input_is_refused_in_one_message(command, content, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    if content is not None:
        Path("data.csv").write_bytes(content)
    options = ["--target", "a", "--prediction", "b"] if command == "certify" else []
    assert main([command, "data.csv", *options]) == 2
    message = capfd.readouterr().err
    assert "data.csv" in message
    assert message.count("\n") == 1


@pytest.mark.parametrize("path", GOLDEN, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_golden_file_opens_and_predicts_as_it_did(path):
    rows = pl.read_csv(path.with_suffix(".rows.csv"), infer_schema_length=None)
    predictions, expected = paclearn.load(path).predict(rows.drop("expected")), rows["expected"]
    if expected.dtype.is_float():
        np.testing.assert_allclose(predictions, expected, rtol=1e-5)
    else:
        assert predictions.tolist() == expected.to_list()


def test_the_stored_counts_of_golden_cards_still_find_their_lines():
    # They are stored under the lines' words, so new words need a migration.
    cards = (paclearn.load(path).hypothesis for path in GOLDEN)
    tallied = [card for card in cards if getattr(card, "tallies", ())]
    assert tallied
    for card in tallied:
        blocks = blocks_of(card.sums[0])
        sentences = {block.sentence(line) for block in blocks for line in block.lines}
        assert {one.line for one in card.tallies} <= sentences
