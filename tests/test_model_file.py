"""Model files refuse damage, and are never left half written."""

import json

import msgspec
import pytest
from cases.spine import CASES
from hypothesis import given, settings
from hypothesis import strategies as st

import paclearn
from paclearn import InputError
from paclearn.files import replacing


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    model, rows = CASES["scorecard"]()
    path = tmp_path_factory.mktemp("models") / "model.json"
    model.save(path)
    return model, rows, path


def edited(path, keys, value):
    document = place = json.loads(path.read_text())
    for key in keys[:-1]:
        place = place[key]
    place[keys[-1]] = value
    copy = path.with_name("edited.json")
    copy.write_text(json.dumps(document))
    return copy


@pytest.mark.parametrize(
    ("keys", "value", "message"),
    [
        (("version",), 3, "version 3.*Upgrade"),
        (("format",), "other", "not a paclearn model"),
        (("hypothesis", "sums", 0, "start"), 12345, "no longer match"),
        (("certificate", "bound"), 0.001, "edited"),
        (("certificate", "evidence", "mistakes"), 0, "edited"),
        (("certificate", "confidence"), 0.999, "edited"),
        (("hypothesis", "type"), "pickle", "unknown kind of hypothesis"),
    ],
)
def test_an_edited_file_is_refused(saved, keys, value, message):
    with pytest.raises(InputError, match=message):
        paclearn.load(edited(saved[2], keys, value))


def test_a_resealed_bound_must_still_follow_from_its_evidence(saved):
    forged = msgspec.structs.replace(saved[0].certificate, bound=0.001)
    assert saved[0].certificate.follows_from_evidence()
    assert not forged.follows_from_evidence()


def test_a_changed_hypothesis_loses_its_certificate(saved):
    with pytest.raises(InputError, match="no longer match"):
        msgspec.structs.replace(saved[0], hypothesis=saved[0].hypothesis.with_cut(5))


@pytest.mark.parametrize("content", [b"", b"a,b\n1,2\n", b"\xff\x00", b"[1]", b"[" * 100_000])
def test_other_files_are_refused(tmp_path, content):
    (tmp_path / "model.json").write_bytes(content)
    with pytest.raises(InputError, match="not a paclearn model"):
        paclearn.load(tmp_path / "model.json")


def test_a_file_that_an_editor_saved_again_opens(saved):
    model, _, path = saved
    copy = path.with_name("windows.json")
    text = json.dumps(json.loads(path.read_text()), indent=4, sort_keys=True)
    copy.write_text(text, "utf-8-sig", newline="\r\n")
    assert str(paclearn.load(copy)) == str(model)


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=3,
)


@settings(max_examples=100)
@given(data=st.data(), value=JSON_VALUES)
def test_any_edit_is_refused_or_changes_no_prediction(saved, data, value):
    model, rows, path = saved
    place, keys = json.loads(path.read_text()), []
    while place and isinstance(place, dict | list) and (not keys or data.draw(st.integers(0, 5))):
        keys.append(
            data.draw(
                st.sampled_from(list(place) if isinstance(place, dict) else range(len(place)))
            )
        )
        place = place[keys[-1]]
    try:
        loaded = paclearn.load(edited(path, keys, value))
    except InputError:
        return
    assert loaded.certificate.bound == model.certificate.bound
    assert (loaded.predict(rows) == model.predict(rows)).all()
    assert loaded.certificate.statement in str(loaded)


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "Full"), InputError)],
)
def test_a_failed_write_keeps_the_old_file(tmp_path, failure, seen):
    def write():
        with replacing(tmp_path / "model.json") as file:
            file.write(b"half")
            raise failure

    (tmp_path / "model.json").write_text("old")
    with pytest.raises(seen):
        write()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
