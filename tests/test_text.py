"""Fragments, the text learner, and mail."""

import mailbox
import re
from collections import Counter
from dataclasses import replace
from email.message import EmailMessage

import numpy as np
import polars as pl
import pytest
from cases.text import TOPICS, messages, mixed

import paclearn
from paclearn.features.encoder import Encoder, Inputs
from paclearn.features.fragments import Matches, folded, matches, vocabulary
from paclearn.learners.text import TextLearner
from paclearn.learners.text.machine import Design, Machine
from paclearn.tables import Labels, read
from paclearn.tables.csv.records import regular_rows
from paclearn.tables.mail import MOST_CHARACTERS, read_mail


def fold_slowly(text):
    plain = (text or "").translate({0xFF21: "a", 0xFF17: "0", 0: " "}).lower()
    return re.sub(r"\s+", " ", re.sub("[0-9]", "0", f" {plain} ")) if text else ""


def odd_texts(count, seed=0):
    rng, letters = np.random.default_rng(seed), [*"aaabbB  7\nÉж好吃Ａ７\u3000🙂"]
    return [None, "", *("".join(rng.choice(letters, rng.integers(25))) for _ in range(count))]


def fit(frame, costs=None, max_terms=None):
    table = read(frame)
    inputs = table.without(["label"])
    y = replace(Labels.of(table, "label"), costs=costs)
    return TextLearner(max_terms).fit(
        Inputs(inputs, Encoder.fit(inputs)), y, np.random.default_rng(0)
    )


def error(hypothesis, frame):
    return np.mean(hypothesis.predict(read(frame))["prediction"] != frame["label"].to_numpy())


@pytest.mark.parametrize("least", [1, 3, 4])
def test_folding_vocabulary_and_matching_agree_with_their_slow_twins(least):
    texts = odd_texts(400)
    slow, series = list(map(fold_slowly, texts)), pl.Series(texts)
    letters, offsets = folded(series)
    assert ["".join(map(chr, part)) for part in np.split(letters, offsets[1:-1])] == slow

    def runs(text):
        return {text[at : at + size] for at in range(len(text)) for size in range(1, 5)}

    def pieces(text):
        telling = {run for run in runs(text) if len(run) >= least or re.search("[^a-z ]", run)}
        return frozenset(
            telling - {" "} | {f" {word} " for word in text.split() if len(word) <= 14}
        )

    counts = Counter(piece for different in set(map(pieces, slow)) for piece in different)
    known, found = vocabulary(series, least=least)
    assert sorted(known) == sorted(piece for piece in counts if counts[piece] >= 3)
    assert np.all(np.diff([counts[piece] for piece in known]) <= 0)
    assert np.array_equal(found.to_scipy().toarray(), [[p in text for p in known] for text in slow])
    # A released model may hold any run.
    for fragments in (known, sorted({*known, *runs(" aaabab b ")} - {" "})):
        expected = [[piece in text for piece in fragments] for text in slow]
        assert np.array_equal(matches(series, fragments).to_scipy().toarray(), expected)


def test_a_vocabulary_from_a_sample_is_matched_in_every_text(monkeypatch):
    monkeypatch.setattr("paclearn.features.fragments._MOST_TEXT", 2000)
    texts = messages(300)["text"]
    known, found = vocabulary(texts, 50)
    expected = [[piece in f" {text} " for piece in known] for text in texts]
    assert len(known) == 50
    assert np.array_equal(found.to_scipy().toarray(), expected)


def test_the_machine_reaches_the_optimum_of_its_objective():
    from scipy.optimize import minimize

    rng = np.random.default_rng(0)
    holds, dense = rng.random((60, 12)) < 0.3, rng.normal(size=(60, 2))
    text = Matches(np.nonzero(holds)[1].astype(np.int32), np.append(0, holds.sum(1).cumsum()), 12)
    y = Labels((holds[:, 0] | (dense[:, 0] > 1)).astype(np.int32), ("no", "yes"))
    machine = Machine(
        Design(text, np.ones(12), dense, np.ones(60)), y, np.arange(60), np.ones((1, 60), bool)
    )
    machine.fit(1.0, rng)
    spreads = np.append(machine._terms[0][0], [1, 1])

    def objective(weights):
        margins = machine._terms[1][0] * (np.hstack([holds, dense]) @ weights)
        return weights**2 @ (1 / spreads) / 2 + np.maximum(1 - margins, 0) ** 2 @ (
            1 / machine._softness
        )

    assert objective(machine.weights[0]) < 1.01 * minimize(objective, np.zeros(14)).fun


def test_a_large_model_shows_its_telling_words_and_counts_the_rest():
    hypothesis = fit(messages(300)).hypothesis
    assert error(hypothesis, messages(300, 1)) == 0
    text = hypothesis.describe("label")
    shown = re.findall(r'([+-])\d+ +text has " (\w+) "', text)
    topical = {("+", word) for word in TOPICS["spam"]} | {("-", word) for word in TOPICS["ham"]}
    assert len(topical & set(shown)) >= 14
    assert f"{hypothesis.size - text.count('text has'):,} more fragments" in text


def test_a_small_model_can_be_worked_by_hand():
    hypothesis, new = fit(messages(300), max_terms=12).hypothesis, messages(20, 1)
    text = hypothesis.describe("label")
    lines = re.findall(r'([+-]\d+) +text has "(.*)"', text)
    start = int(re.search(r"(\S+) +to start", text)[1])
    assert len(lines) == hypothesis.size <= 12
    totals = [
        start + sum(int(p) for p, piece in lines if piece in f" {one} ") for one in new["text"]
    ]
    assert hypothesis.scores(read(new)).tolist() == totals
    cut = float(np.median(totals))
    assert np.array_equal(hypothesis.with_cut(cut).decide(read(new)), np.array(totals) > cut)


def test_reasons_name_the_words_and_share_out_the_score():
    hypothesis = fit(messages(300)).hypothesis
    table = read({"text": ["see the PRIZE today", None, "lunch when you see it", "好吃，太慢"]})
    reasons = hypothesis.explain(table)
    assert reasons[0].startswith('text has "prize" (+')
    assert reasons[1].startswith("the starting points")
    assert reasons[2].startswith('text has "lunch" (-')
    shares = hypothesis.lexicons[0].reasons(table, np.zeros(4, dtype=int))
    totals = np.bincount(shares["row"], shares["points"], 4) + hypothesis.table.sums[0].start
    assert np.array_equal(totals, hypothesis.scores(table))
    assert shares["reason"][-2:].to_list() == ['text has "好吃,"', 'text has "太慢"']


def test_chinese_needs_no_spaces():
    rng, filler = np.random.default_rng(0), [*"我们今天点了这家的饭菜送到以后觉得"]
    labels = rng.choice(["好吃", "难吃"], 400)
    texts = ["".join([*rng.choice(filler, 5), label, *rng.choice(filler, 5)]) for label in labels]
    model = paclearn.learn({"评论": texts, "label": labels})
    assert model.certificate.bound < 0.03
    assert '评论 has "难吃"' in model.text


def test_many_classes_other_columns_and_several_texts_all_count():
    def rows(count, seed):
        frame = messages(count, seed, tuple(TOPICS))
        size = pl.Series(np.random.default_rng(seed).choice([1000.0, 3000.0], count))
        return frame.select(
            "text",
            other=messages(count, seed + 9)["text"],
            size=size,
            label=pl.when(size > 2000).then(pl.lit("large")).otherwise("label"),
        )

    hypothesis, new = fit(rows(600, 0)).hypothesis, rows(300, 1)
    assert error(hypothesis, new) < 0.03
    reasons = np.array(hypothesis.explain(read(new)))[new["size"] > 2000]
    assert all("of size" in reason for reason in reasons)


def test_costs_move_mistakes_to_the_cheaper_class():
    frame, new = messages(400, noise=0.3), read(messages(400, 1))
    flagged = [fit(frame, costs).hypothesis.decide(new).mean() for costs in [(9, 1), None, (1, 9)]]
    assert flagged[0] < flagged[1] - 0.1 < flagged[2] - 0.2


@pytest.mark.parametrize("learner", ["auto", "linear", "pocket", "pla"])
def test_rows_count_by_their_weight(learner):
    """Most rows have their labels swapped, and no weight."""
    frame, swapped = messages(900), np.arange(900) % 3 > 0
    other = pl.col("label").replace({"ham": "spam", "spam": "ham"})
    frame = frame.with_columns(
        label=pl.when(pl.Series(swapped)).then(other).otherwise("label"), share=1.0 * ~swapped
    )
    model = paclearn.learn(frame, "label", weight="share", learner=learner)
    assert error(model.hypothesis, messages(300, 1)) < 0.08


def test_a_class_with_no_rows_and_a_handful_of_rows_still_fit():
    table = read(messages(3)).select(["text"])
    y = Labels(np.zeros(3, dtype=np.int32), ("ham", "spam"))
    found = TextLearner().fit(Inputs(table, Encoder(texts=("text",))), y, np.random.default_rng(0))
    assert not found.hypothesis.decide(table).any()


@pytest.mark.parametrize("command", ["learn", "stream"])
def test_a_saved_model_holds_no_string_from_a_single_message(command, tmp_path):
    secrets = [f"my password is zqxjv and my pin {pin} thanks" for pin in range(4711, 4719)]
    frame = pl.concat([messages(200), pl.DataFrame({"text": secrets, "label": "spam"})])
    frame = frame.sample(fraction=1, shuffle=True, seed=0)
    model = paclearn.learn(frame) if command == "learn" else paclearn.stream(frame).model
    fragments = model.hypothesis.lexicons[0].fragments
    assert any("priz" in piece for piece in fragments)
    assert not any(re.search("zq|xj|47", piece) for piece in fragments)


def test_a_model_predicts_the_same_after_loading(tmp_path):
    model, new = paclearn.learn(mixed(200)), mixed(50, 1)
    model.save(tmp_path / "model.json")
    again = paclearn.load(tmp_path / "model.json")
    assert str(again) == str(model)
    assert np.array_equal(again.hypothesis.scores(read(new)), model.hypothesis.scores(read(new)))


def test_the_sms_filter_keeps_its_promise_about_good_mail(public_data):
    model = paclearn.learn(public_data / "sms-spam.csv", positive="spam", max_fpr=0.01)
    assert not model.certificate.unmet
    assert all(claim.bound < 0.15 for claim in model.certificate.all_claims[:3])
    assert model.certificate.claims[2].bound > 0.95  # The AUC.


def mail(subject, body, day=1, subtype="plain", **headers):
    message = EmailMessage()
    message["Subject"], message["Date"] = subject, f"{day} Jan 2024 10:00:00 +0000"
    for name, value in headers.items():
        message[name.replace("_", "-")] = value
    message.set_content(body, subtype=subtype)
    return message


def test_folders_mboxes_and_maildirs_give_labels_and_nothing_that_betrays_them(tmp_path):
    box = mailbox.mbox(tmp_path / "spam.mbox")
    box.add(mail("[SPAM] Win", "cash", 4, X_Spam_Flag="YES", X_Gmail_Labels="Spam"))
    box.add(mail("***SPAM*** 中奖", "<style>p{}</style><p>pri<b>ze</b></p>&pound;5", 2, "html"))
    report = mail("Win again", "Spam detection software has identified this", 5)
    report.add_attachment(mail("Win again", "more cash", 5), params={"x-spam-type": "original"})
    box.add(report)
    box.close()
    letter = mail("Lunch", "at noon", 3)
    letter.add_attachment("an attached file", filename="notes.txt")
    mailbox.Maildir(tmp_path / "ham").add(letter)
    (tmp_path / "ham" / "old.eml").write_bytes(
        b"Subject: =?gb2312?B?xOO6ww==?=\nContent-Type: text/plain; charset=nonsense\n\ncaf\xc3\xa9"
    )
    (tmp_path / "ham" / "photo.png").write_bytes(b"\x89PNG")
    table = read_mail(tmp_path)
    assert table.names == ("text", "label")
    assert list(zip(table.texts("text"), table.texts("label"), strict=True)) == [
        ("你好\ncafé", "ham"),
        ("中奖\nprize £5", "spam"),
        ("Lunch\nat noon", "ham"),
        ("Win\ncash", "spam"),
        ("Win again\nmore cash", "spam"),
    ]
    assert any("Skipped 1 file" in note and "photo.png" in note for note in table.notes)


def test_a_filter_learns_from_a_folder_and_takes_unlabelled_mail(tmp_path):
    for folder, frame in (("sorted", messages(120)), ("new", messages(5, 1))):
        for number, (text, label) in enumerate(frame.iter_rows()):
            place = tmp_path / folder / (label if folder == "sorted" else "")
            place.mkdir(parents=True, exist_ok=True)
            (place / f"{number}.eml").write_text(f"Subject: Hello\n\n{text}")
    model = paclearn.learn(tmp_path / "sorted")
    assert model.predict(tmp_path / "new").tolist() == messages(5, 1)["label"].to_list()
    assert read(tmp_path / "new").texts("file")[0] == "0.eml"


def test_a_saved_message_with_an_envelope_line_is_one_unlabelled_message(tmp_path):
    for name in ("0001", "0002"):
        (tmp_path / name).write_text(
            "From a@b Mon Jan 1\nSubject: Hi\n\nOne\n\nFrom here on, two\n"
        )
    table = read_mail(tmp_path)
    assert table.texts("file").to_list() == ["0001", "0002"]
    assert table.texts("text")[0] == "Hi\nOne\n\nFrom here on, two"


def test_long_mail_is_cut_with_a_note_and_no_mail_is_refused(tmp_path):
    with pytest.raises(paclearn.InputError, match="holds no mail"):
        read_mail(tmp_path)
    (tmp_path / "one.eml").write_text("Subject: Long\n\n" + "word " * MOST_CHARACTERS)
    table = read_mail(tmp_path / "one.eml")
    assert len(table.cells("text")[0]) == MOST_CHARACTERS
    assert "characters of 1 message" in table.notes[-1]


def test_remembered_totals_are_those_of_a_fresh_search():
    frame = messages(300)
    table = read(frame)
    inputs = table.without(["label"])
    learnt = TextLearner().fit(
        Inputs(inputs, Encoder.fit(inputs)), Labels.of(table, "label"), np.random.default_rng(0)
    )
    fresh = learnt.hypothesis.scores(read(frame))
    assert np.array_equal(learnt.hypothesis.scores(table), fresh)
    assert not np.array_equal(fit(messages(200)).hypothesis.scores(table), fresh)

    table = read(frame)
    for rows in ([], [9, 4, 7], [2, 4, 6, 8], [8, 2], [2, 5], [8, 299], [7], [9, 4, 7]):
        view = table.take(np.array(rows, dtype=int))
        assert np.array_equal(learnt.hypothesis.scores(view), fresh[rows])


def test_words_that_nest_are_told_apart():
    words = [f" {'a' * size} " for size in range(1, 15)]
    texts = [" ".join("a" * size for size in sizes) for sizes in ([30], [], [14, 1], [15, 18, 2])]
    expected = [[word in f" {text} " for word in words] for text in texts]
    assert np.array_equal(matches(pl.Series(texts), words).to_scipy().toarray(), expected)


def test_a_text_that_mentions_the_header_is_an_ordinary_row():
    rows = b"text me your reply,1\nthe text,0\n"
    assert regular_rows(rows, ",", 2, ("text", "y")) is not None
    for header in (b"text,y\n", b"\xef\xbb\xbf text , y\n", b'"text","y"\n'):
        assert regular_rows(rows + header, ",", 2, ("text", "y")) is None
