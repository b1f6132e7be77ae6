"""No model stores or prints what fewer than three rows hold."""

import stat

import numpy as np
import polars as pl
import pytest

import paclearn

SECRETS = ("zygmunt", "quill", "5550143", "ophelia")


def people(rows):
    """Each secret is in two rows, which it alone explains."""
    rng = np.random.default_rng(rows)
    x = rng.normal(size=rows).round(3)
    y = np.where(x > 0, "yes", "no")
    carer = rng.choice(["mother", "father"], rows).tolist()
    words = ["the", "visit", "went", "well", "late", "again", "today", "home", "call"]
    note = [" ".join([*rng.choice(words, 6), label]) for label in y]
    for place, row in enumerate(np.argsort(x)[:8]):
        y[row], carer[row] = "yes", SECRETS[place // 2]
        note[row] += f" {SECRETS[place // 2]}"
    return pl.DataFrame({"x": x, "carer": carer, "note": note, "y": y})


def given_away(model, folder):
    model.save(folder / "model.json")
    text = f"{(folder / 'model.json').read_text()} {model} {model.summary()}".casefold()
    return [secret for secret in SECRETS if secret in text]


KINDS = {
    **{
        name: lambda rows, name=name: paclearn.learn(rows.drop("note"), learner=name)
        for name in ("auto", "linear", "rules", "conjunction", "pocket")
    },
    "by": lambda rows: paclearn.learn(rows.drop("note"), by="carer"),
    "by, tested": lambda rows: paclearn.learn(
        rows.drop("note"),
        by="carer",
        test=people(90).drop("note").with_columns(carer=pl.lit("mother")),
    ),
    "all rows": lambda rows: paclearn.learn(rows.drop("note"), all_rows=True),
    "amounts": lambda rows: paclearn.learn(rows.drop("note"), target="x"),
    "text": paclearn.learn,
    "stream": lambda rows: paclearn.stream(rows).model,
    "anomalies": paclearn.anomalies,
    "clusters": lambda rows: paclearn.clusters(rows.drop("note"), k=4),
    "topics": lambda rows: paclearn.clusters(rows, text="note", k=3),
    "label": lambda rows: paclearn.label(rows.drop("note"), answers="y", budget=30),
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rows", [40, 200])
def test_no_rare_word_or_category(kind, rows, tmp_path):
    assert not given_away(KINDS[kind](people(rows)), tmp_path)


def test_a_tagger_keeps_no_rare_word(tmp_path):
    sentences = [["write", "to", f"word{n % 7}", f"n{n}"] for n in range(60)]
    for place, secret in enumerate(SECRETS * 2):
        sentences[place][1:] = [f"{secret}@example.org", secret, secret]
    words = {
        "sentence": np.repeat(np.arange(60), 4),
        "word": np.ravel(sentences),
        "tag": ["V", "P", "N", "X"] * 60,
    }
    model = paclearn.tagger(words)
    assert not given_away(model, tmp_path)
    assert "word=write" in model.hypothesis.clues


@pytest.mark.parametrize("seed", range(3))
def test_no_group_is_one_person(seed):
    rng = np.random.default_rng(seed)
    rows = {"age": rng.normal(40, 9, 120), "pay": np.append(rng.normal(50, 9, 118), [4e3, 9e3])}
    for k in (None, 3, 40):
        model = paclearn.clusters(rows, k=k, seed=seed)
        groups = model.hypothesis
        assert groups.space.restored(groups.centres)[:, 1].max() < 3500
    density = paclearn.density(rows, components=4, seed=seed)
    assert density.hypothesis.mixture.weights.min() * density.training.rows > 2.4


def test_models_of_people_are_private(tmp_path):
    rows = {"user": [*"aabbcc"], "item": [*"xyxzyz"], "rating": [5, 3, 4, 1, 4, 2]}
    marks = {"student": [*"abcd"], "easy": [1, 1, 1, 0], "hard": [1, 0, 0, 0]}
    for model in (paclearn.ratings(rows), paclearn.skills(marks)):
        (tmp_path / "m").touch()
        (tmp_path / "m").chmod(0o644)
        model.save(tmp_path / "m")
        assert stat.S_IMODE((tmp_path / "m").stat().st_mode) == 0o600
