"""Text and streams beside Vowpal Wabbit, River and scikit-learn.

Run ``python benchmarks/text.py [accuracy] [speed] [certificates] [final] [memory]``.
"""

import csv
import re
import subprocess
import sys
import tempfile
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, best_time, print_table

import paclearn
from paclearn.proof.binomial import binomial_bound

MESSAGES = 500_000
VW = "--quiet --loss_function logistic"


def corpus(name):
    return pl.read_csv(DATA / f"{name}.csv", infer_schema=False)


def shuffled(frame, seed):
    return frame[np.random.default_rng(seed).permutation(len(frame))]


def vw_words(text):
    return re.sub(r"[|:\s]", " ", text.lower())


def vw_fragments(text):
    """The features that ``stream`` makes for itself: distinct runs of four folded letters."""
    text = "_" + re.sub(r"[|:\s]+", "_", re.sub(r"\d", "0", text.lower())) + "_"
    return " ".join({text[at : at + 4]: None for at in range(len(text) - 3)})


def write_vw(frame, features, path):
    with path.open("w") as file:
        for text, label in frame.iter_rows():
            file.write(f"{1 if label == 'spam' else -1} | {features(text)}\n")
    return path


def run_vw(path, options=""):
    from vowpalwabbit import Workspace

    Workspace(f"{VW} -d {path} {options}").finish()


def run_river(rows):
    from river import feature_extraction, linear_model, optim

    words = feature_extraction.BagOfWords()
    model = linear_model.LogisticRegression(optim.AdaGrad(0.5))
    answers = []
    for text, label in rows:
        features = words.transform_one(text)
        answers.append(model.predict_one(features))
        model.learn_one(features, label == "spam")
    return np.array(answers)


def accuracy(folder):
    """F1 of spam when each message is predicted and then learnt, over 10 orders."""

    def ours(frame):
        answers = paclearn.stream(frame, predictions=True).predictions["prediction"]
        return answers.eq_missing("spam").to_numpy()

    def vw(features):
        def answers(frame):
            run_vw(write_vw(frame, features, folder / "rows.vw"), f"-p {folder}/scores")
            return np.loadtxt(folder / "scores") > 0

        return answers

    def f1(learner, frame):
        said, true = learner(frame), (frame["label"] == "spam").to_numpy()
        return 2 * (said & true).sum() / (said.sum() + true.sum())

    learners = {
        "paclearn": ours,
        "Vowpal Wabbit, like fragments": vw(vw_fragments),
        "Vowpal Wabbit, words": vw(vw_words),
        "River, words": lambda frame: run_river(frame.iter_rows()),
    }
    orders = [shuffled(corpus("sms-spam"), seed) for seed in range(10)]
    scores = ((name, [f1(one, frame) for frame in orders]) for name, one in learners.items())
    print_table(["Learner", "Mean F1", "Lowest"], ((n, np.mean(s), min(s)) for n, s in scores))


def made_up_messages(count, seed=0):
    """Messages drawn word by word from each class of the SMS corpus, so that they do not repeat.

    One word in twenty is a new random string, and one label in a hundred is wrong.
    """
    rng, sms, parts = np.random.default_rng(seed), corpus("sms-spam"), []
    for (label,), real in sms.group_by("label", maintain_order=True):
        split = real["text"].str.split(" ")
        lengths = rng.choice(split.list.len().to_numpy(), round(count * len(real) / len(sms)))
        words = split.explode().sample(lengths.sum(), with_replacement=True, seed=seed)
        new = np.flatnonzero(rng.random(len(words)) < 0.05)
        strings = rng.integers(ord("a"), ord("z") + 1, (len(new), 6), np.uint32).view("U6")
        rows = np.repeat(np.arange(len(lengths)), lengths)
        frame = pl.DataFrame({"row": rows, "text": words.scatter(new, strings.ravel())})
        texts = frame.group_by("row", maintain_order=True).agg(pl.col("text").str.join(" "))
        other = "ham" if label == "spam" else "spam"
        labels = np.where(rng.random(len(texts)) < 0.01, other, label)
        parts.append(texts.select("text", label=pl.Series(labels)))
    return shuffled(pl.concat(parts), seed)


def speed(folder):
    """Messages a second from a file, after start-up. The peers' features are made beforehand."""
    frame, path = made_up_messages(MESSAGES), folder / "messages.csv"
    frame.write_csv(path)
    fewer, fewest = MESSAGES // 5, MESSAGES // 50
    fragments = write_vw(frame.head(fewer), vw_fragments, folder / "fragments.vw")
    words = write_vw(frame, vw_words, folder / "words.vw")

    def river():
        with path.open(newline="") as file:
            run_river(islice(csv.reader(file), 1, fewest + 1))

    runs = {
        "paclearn": (len(frame), lambda: paclearn.stream(path)),
        "Vowpal Wabbit, like fragments": (fewer, lambda: run_vw(fragments)),
        "Vowpal Wabbit, words": (len(frame), lambda: run_vw(words)),
        "River, words": (fewest, river),
    }
    rates = dict.fromkeys(runs, 0.0)
    for _ in range(3):  # In turns, so that a slow spell of the machine falls on all alike.
        for name, (count, run) in runs.items():
            rates[name] = max(rates[name], count / best_time(run, 1))
    rows = ((name, f"{rate:,.0f}", rates["paclearn"] / rate) for name, rate in rates.items())
    print_table(["Learner", "Messages a second", "paclearn is faster by"], rows)


def certificates(folder):
    """Bounds on the error in percent, as means over 5 seeds."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline

    def peer(frame, options, penalty, seed):
        frame, cut = shuffled(frame, seed), len(frame) * 4 // 5
        model = make_pipeline(TfidfVectorizer(**options), LogisticRegression(C=penalty))
        model.fit(frame["text"][:cut], frame["label"][:cut])
        wrong = model.predict(frame["text"][cut:]) != frame["label"][cut:].to_numpy()
        return binomial_bound(int(wrong.sum()), len(wrong), 0.05)

    def row(name, options):
        frame, seeds = corpus(name), range(5)
        ours = [paclearn.learn(frame, "label", seed=seed).certificate.bound for seed in seeds]
        peers = [[peer(frame, options, C, seed) for seed in seeds] for C in (1, 3, 10, 100)]
        return name, 100 * np.mean(ours), 100 * np.mean(peers[0]), 100 * np.mean(peers, 1).min()

    sets = {"sms-spam": {}, "waimai-reviews-zh": {"analyzer": "char", "ngram_range": (1, 3)}}
    header = ["Data", "paclearn", "TF-IDF, logistic", "The same, best C in hindsight"]
    print_table(header, (row(*entry) for entry in sets.items()))


def final(folder):
    """Percent wrong on a held-out half, over 5 splits: the last weights, and the saved model."""

    def errors(frame):
        half = len(frame) // 2
        unlabelled = frame[half:].with_columns(label=None)
        result = paclearn.stream(pl.concat([frame[:half], unlabelled]), predictions=True)
        answers = result.predictions["prediction"][half:], result.model.predict(unlabelled)
        truth = frame["label"][half:].to_numpy()
        return [100 * np.mean(np.array(given).astype(str) != truth) for given in answers]

    rows = (
        (name, *np.mean([errors(shuffled(corpus(name), seed)) for seed in range(5)], axis=0))
        for name in ("sms-spam", "waimai-reviews-zh")
    )
    print_table(["Data", "Last weights", "Saved model"], rows)


def memory(folder):
    """The whole command with --state and --out, on a file and on one ten times as long."""

    def row(parts):
        path = folder / "long.csv"
        with path.open("wb") as file:
            for seed in range(parts):
                made_up_messages(MESSAGES, seed).write_csv(file, include_header=not seed)
        command = f"stream {path} --state {folder}/{parts}.json --out {folder}/model.json"
        output = subprocess.check_output([sys.executable, "-c", PEAK, *command.split()], text=True)
        return f"{parts * MESSAGES:,}", path.stat().st_size >> 20, *output.split()[-2:]

    print_table(["Messages", "File, MB", "CPU seconds", "Peak memory, MB"], map(row, (1, 10)))


PEAK = """
import re, sys, time
from paclearn.cli import main
main(sys.argv[1:])
print(round(time.process_time(), 1))
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10)
"""

if __name__ == "__main__":
    parts = {part.__name__: part for part in (accuracy, speed, certificates, final, memory)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            print(f"\n{parts[name].__doc__}\n")
            parts[name](Path(scratch))
