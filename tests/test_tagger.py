"""The tagger: its readers, its kernels and its certificate."""

import json
from itertools import product

import numpy as np
import polars as pl
import pytest
from cases.structure import CASES, documents

import paclearn
from paclearn.cli import main
from paclearn.tables.tagged import read_tagged, split_words
from paclearn.verbs.tagger.clues import clues
from paclearn.verbs.tagger.kernels import visit
from paclearn.verbs.tagger.tagger import padded

CONLLU = """# newdoc id = letter
# text = I can't
1 I I PRON PRP _ 0 root _ _
2-3 can't _ _ _ _ _ _ _ _
2 ca can AUX MD _ 0 root _ _
3 n't not PART RB _ 0 root _ _
3.1 go go VERB VB _ _ _ _ _

1 # # SYM _ _ 0 root _ _
"""


def best_path(clues, weights, follows, truth=None, margin=0):
    def score(path):
        steps = zip((len(follows) - 1, *path), path, strict=False)
        total = sum(weights[row, tag].sum() for row, tag in zip(clues, path, strict=True))
        handicap = 0 if truth is None else margin * np.sum(np.array(path) == truth)
        return total + sum(follows[step] for step in steps) - handicap

    return max(product(range(weights.shape[1]), repeat=len(clues)), key=score)


@pytest.mark.parametrize(
    ("seed", "tags", "size"), [*((seed, 3, 5) for seed in range(4)), (0, 9, 3)]
)
def test_the_kernel_agrees_with_trying_every_sequence(seed, tags, size):
    rng = np.random.default_rng(seed)
    weights, follows = (rng.normal(size=(n, tags)).astype(np.float32) for n in (9, tags + 1))
    weights[0] = 0
    clues, truth = rng.integers(9, size=(size, 2), dtype=np.int32), rng.integers(tags, size=size)
    shown, path = rng.integers(16, size=size), np.zeros(size, dtype=np.int64)
    sentence = (clues, shown, truth, path), np.array([0, size]), np.array([0])
    clues = clues * np.column_stack([shown % 4 > 0, shown // 4 > 0])
    before = padded(np.vstack([weights[1:], follows]))
    state = before.copy(), np.zeros_like(before)
    visit(*sentence, np.empty(0), tags, 0.0, state)
    assert tuple(path) == best_path(clues, weights, follows)

    moves, steps = np.zeros_like(weights), np.zeros_like(follows)
    for way, sign in ((truth, 1), (best_path(clues, weights, follows, truth, 2), -1)):
        np.add.at(moves, (clues, np.array(way)[:, None]), sign)
        np.add.at(steps, ([tags, *way[:-1]], way), sign)
    visit(*sentence, np.array([0.5]), tags, 2.0, state)
    change = padded(np.vstack([moves[1:], steps]))
    np.testing.assert_allclose(state, (before + change, change / 2), atol=1e-5)


def test_the_spelling_of_clues_never_changes():
    texts, indices = clues(pl.Series(["Hi", "A1", "x"]), np.array([0, 2, 3]))
    assert texts[indices[1]].to_list() == [
        *("word=a1", "word-1=hi", "word+1=NONE", "word-2=NONE", "word+2=NONE"),
        *("shape=X9", "shape-1=Xx", "shape+1=NONE", "length=2"),
        *("first1=a", "first2=a1", "first3=a1", "first4=a1", "last1=1"),
        *("last2=a1", "last2-1=hi", "last2+1=NONE", "last3=a1", "last3-1=hi", "last3+1=NONE"),
        *("last4=a1", "word-1=hi word=a1", "word=a1 word+1=NONE", "shape-1=Xx shape=X9"),
        *("shape=X9 shape+1=NONE", "word-1=hi last2=a1"),
    ]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_conllu_keeps_words_and_skips_spans(tmp_path, encoding, newline):
    lines = [line if line[:1] == "#" else line.replace(" ", "\t") for line in CONLLU.split("\n")]
    (tmp_path / "a.txt").write_bytes(newline.join(lines).encode(encoding))
    table = read_tagged(tmp_path / "a.txt")
    assert {name: table.texts(name).to_list() for name in table.names} == {
        "document": ["letter"] * 4,
        "sentence": ["a:1", "a:1", "a:1", "a:2"],
        "word": ["I", "ca", "n't", "#"],
        "xpos": ["PRP", "MD", "RB", None],
        "tag": ["PRON", "AUX", "PART", "SYM"],
    }


def test_a_word_and_tag_on_each_line(tmp_path):
    file = tmp_path / "a.txt"
    file.write_text('-DOCSTART- O\n\n# SYM\nNA NOUN\n\n\n" PUNCT\n-DOCSTART- O\n? .\n')
    table = read_tagged(file)
    assert table.texts("word").to_list() == ["#", "NA", '"', "?"]
    assert table.texts("sentence").to_list() == ["a:1", "a:1", "a:2", "a:3"]
    assert table.texts("document").to_list() == ["a:1", "a:1", "a:1", "a:2"]
    file.write_text("a DET\nNew York PROPN\n")
    with pytest.raises(paclearn.InputError, match="Line 2"):
        read_tagged(file)


def test_plain_text_is_split_into_sentences_and_words():
    table = split_words("Dr. Li can't pay $3.50 (really!) It's at www.a.org.\nनमस्ते दुनिया")
    frame = pl.DataFrame([table.cells("sentence"), table.cells("word")])
    joined = frame.group_by("sentence", maintain_order=True).agg(pl.col("word").str.join("|"))
    assert joined["word"].to_list() == [
        "Dr.|Li|ca|n't|pay|$|3.50|(|really|!|)",
        "It|'s|at|www.a.org|.",
        "नमस्ते|दुनिया",
    ]
    assert split_words("can't . go", spaced=True).cells("word").to_list() == ["can't", ".", "go"]


def test_the_certificate_holds_for_new_documents():
    population = paclearn.tables.read(documents(600, 1000))
    bounds, truths = [], []
    for seed in range(20):
        model = paclearn.tagger(documents(250, seed), epochs=3)
        bounds.append(model.certificate.bound)
        truths.append(model.loss.values(model.hypothesis, population).mean())
    assert (model.certificate.unit, model.certificate.units) == ("document", 100)
    assert np.sum(np.array(bounds) < truths) <= 3
    # A split by sentence would show the names to the learner, and find almost no mistakes.
    assert 0.09 < np.mean(truths) < np.mean(bounds) < np.mean(truths) + 0.07


def test_sentences_are_the_unit_without_documents_and_may_be_numbered_in_each():
    words = documents(30, 0)
    assert paclearn.tagger(words, ignore="document").certificate.unit == "sentence"
    model = paclearn.tagger(words.with_columns(pl.col("sentence").str.tail(1)))
    assert model.hypothesis.columns == ("document", "sentence", "word")


def test_copies_under_new_names_are_noticed():
    words = documents(40, 0)
    copy = words.with_columns(pl.col("document", "sentence") + "b")
    assert paclearn.tagger(pl.concat([words, copy])).certificate.units < 12
    with pytest.raises(paclearn.InputError, match="shares 20 documents"):
        paclearn.tagger(words, test=pl.concat([copy[:240], documents(20, 1)]))
    assert paclearn.tagger(pl.concat([words, copy]), repeats="copies").certificate.units == 16


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda words: words.sort("word"), "not on adjacent rows"),
        (lambda words: words.with_columns(pl.col("tag").replace("DET", None)), "Tag all the words"),
        (lambda words: words.drop("sentence"), "sentence"),
        (lambda words: words.with_columns(tag=pl.lit("X")), "only one class"),
        (lambda words: words.clear(), "no words|no rows"),
    ],
)
def test_bad_sentences_are_refused(change, message):
    with pytest.raises(paclearn.InputError, match=message):
        paclearn.tagger(change(documents(10, 0)))


def test_a_saved_tagger_tags_plain_text(tmp_path, capsys):
    model, rows = CASES["tagger"]()
    model.save(saved := tmp_path / "tagger.json")
    assert np.array_equal(paclearn.load(saved).predict(rows), model.predict(rows))
    assert "=" in model.outputs(rows, explain=True)["reasons"][1]
    assert len(model.hypothesis.tag("")) == len(model.predict(rows.clear())) == 0
    (text := tmp_path / "new.txt").write_text("Ann can fish\nAnn the fish")
    assert main(["tagger", "tag", str(saved), str(text), "--json"]) == 0
    tags = [word["prediction"] for word in json.loads(capsys.readouterr().out)["words"]]
    assert (tags[1:3], tags[4:]) == (["AUX", "VERB"], ["DET", "NOUN"])


def test_english_web_text(public_data):
    dev, test = sorted((public_data / "ud-english-ewt").glob("*.conllu"))
    certificate = paclearn.tagger(dev, test=test).certificate
    assert certificate.units == 316
    assert certificate.bound < 0.095
