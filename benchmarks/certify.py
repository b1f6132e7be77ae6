"""`certify` and `plan` beside their peers.

python benchmarks/certify.py [validity] [recall] [sequential] [speed] [scale] [plan]
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import DATA, best_time, print_table
from scipy.special import ndtr

import paclearn
from paclearn.proof.planning import at_most, clean_rows
from paclearn.proof.sequential import sequential_bound

SPLITS = 20
RUNS = 400
RISKS = {"max_fpr": "fpr", "max_fdr": "precision"}
PEER = """
import sys
import pandas as pd
from scipy.stats import beta
from sklearn.metrics import accuracy_score
rows = pd.read_parquet(sys.argv[1], columns=["label", "guess"])
wrong = len(rows) - int(accuracy_score(rows["label"], rows["guess"], normalize=False))
print(beta.ppf(0.95, wrong + 1, len(rows) - wrong))
"""


def certified(rows, **options):
    return paclearn.certify(rows, "y", repeats="genuine", **options)


def guessed(rng, n, **errors):
    y = rng.integers(0, 2, n)
    return {"y": y, **{name: y ^ (rng.random(n) < error) for name, error in errors.items()}}


def best_of_40(rng):
    models = dict.fromkeys((f"m{place}" for place in range(40)), 0.0501)
    result = certified(guessed(rng, 500, **models), prediction=[*models], max_error=0.05)
    return result.verdict == "pass"


def false_win(rng):
    rows = guessed(rng, 1000, new=0.1, old=0.1)
    return certified(rows, prediction="new", against="old").verdict == "pass"


def false_fail(rng):
    return certified(guessed(rng, 500, g=0.05), prediction="g", max_error=0.05).verdict == "fail"


def peeking(rng):
    mistakes = np.cumsum(rng.random(1000) < 0.0501)
    hopeful = (n for n in range(10, 1001, 10) if mistakes[n - 1] < 0.04 * n)
    return any(sequential_bound(mistakes[n - 1], n, 0.05) <= 0.05 for n in hopeful)


def sorted_losses(rng):
    rows = {"y": np.zeros(500), "loss": np.sort(rng.beta(1, 4, 500))}
    return certified(rows, loss="loss", range=(0, 1)).certificate.bound < 0.2


def broken_claim(shift, rng, **options):
    """Whether any claim is false, for normal scores in a file sorted by label."""
    y = np.sort(rng.random(1000) < 0.4).astype(int)
    score = rng.normal(size=1000) + shift * y
    rows = {"y": y, "s": score, "g": score > 1, "region": rng.integers(0, 3, 1000)}
    result = certified(rows, **options)
    cut = 1 if result.threshold is None else result.threshold
    false, missed = 0.6 * ndtr(-cut), 0.4 * ndtr(cut - shift)
    truth = {
        "false-positive rate": false / 0.6,
        "false-negative rate": missed / 0.4,
        "false-discovery rate": false / (false + 0.4 - missed),
        "error": false + missed,
        "cost": false + 5 * missed,
    }
    claims = result.certificate.all_claims
    return any(one.bound is not None and one.bound < truth[one.loss] for one in claims)


def validity():
    """How often a certificate at 95% is false, where the truth is known."""
    cases = {
        "best of 40, all just over the limit": best_of_40,
        "a win over an equal incumbent": false_win,
        "a fail, exactly at the limit": false_fail,
        "a look after every 10 of 1,000 labels": peeking,
        "a file sorted by loss": sorted_losses,
        "--max-fpr 0.05": partial(broken_claim, 2, score="s", max_fpr=0.05),
        "--max-fnr 0.05": partial(broken_claim, 2, score="s", max_fnr=0.05),
        "--max-fdr 0.15": partial(broken_claim, 2, score="s", max_fdr=0.15),
        "--max-fdr 0.599, a useless score": partial(broken_claim, 0, score="s", max_fdr=0.599),
        "--by, three groups": partial(broken_claim, 2, prediction="g", by="region"),
        "--cost-fn 5": partial(broken_claim, 2, prediction="g", cost_fn=5),
    }

    def rows():
        for name, failure in cases.items():
            runs = RUNS // 4 if failure is best_of_40 else RUNS
            failures = sum(failure(np.random.default_rng(seed)) for seed in range(runs))
            yield name, runs, f"{failures / runs:.1%}"

    print_table(["case", "runs", "false"], rows())


def scored_tables():
    """Yield each table's labels, a logistic model's scores on unseen rows, and its limits."""
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    sms = pl.read_csv(DATA / "sms-spam.csv")
    spam = pl.read_csv(DATA / "tables/spambase.csv", infer_schema_length=None)
    credit = pl.read_csv(DATA / "tables/german-credit.csv")
    inputs = credit.drop("credit_risk").to_dummies(pl.selectors.string())
    tables = {
        "SMS spam": (sms[:, 0].to_numpy(), sms["label"] == "spam", 0.01, 0.05),
        "spambase": (np.log1p(spam.drop("spam").to_numpy()), spam["spam"] == 1, 0.01, 0.05),
        "German credit": (inputs.to_numpy(), credit["credit_risk"] == "good", 0.2, 0.2),
    }
    for name, (X, y, fpr, fdr) in tables.items():
        y = y.to_numpy().astype(int)
        train, rest = np.split(np.random.default_rng(0).permutation(len(y)), [len(y) // 4])
        steps = (TfidfVectorizer(), 100) if X.ndim == 1 else (StandardScaler(), 0.1)
        model = make_pipeline(steps[0], LogisticRegression(C=steps[1])).fit(X[train], y[train])
        yield name, y[rest], model.predict_proba(X[rest])[:, 1], {"max_fpr": fpr, "max_fdr": fdr}


def mapie_cut(scores, y, option, limit, method):
    """MAPIE's threshold, or infinity if it finds none."""
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        lambda rows: np.column_stack([1 - rows[:, 0], rows[:, 0]]),
        RISKS[option],
        limit if option == "max_fpr" else 1 - limit,
        confidence_level=0.95,
        best_predict_param_choice="recall",
        fwer_method=method,
    )
    first = len(y) // 5 if method == "split_fixed_sequence" else 0
    with warnings.catch_warnings(action="ignore"):
        try:
            if first:
                controller.learn_fixed_sequence_order(scores[:first, None], y[:first])
            controller.calibrate(scores[first:, None], y[first:])
        except ValueError:  # It refuses a fixed sequence where the risk is not monotone.
            return np.inf
    return np.inf if controller.best_predict_param is None else controller.best_predict_param


def recall():
    """Mean recall on the last third of the scored rows; no certified cut counts as none."""
    methods = ("bonferroni_holm", "fixed_sequence", "split_fixed_sequence")

    def rows():
        for name, y, scores, limits in scored_tables():
            for option, limit in limits.items():
                recalls = []
                for seed in range(SPLITS):
                    order = np.random.default_rng(seed).permutation(len(y))
                    seen, new = np.split(order, [2 * len(y) // 3])
                    table = {"y": y[seen], "score": scores[seen]}
                    ours = paclearn.certify(table, "y", score="score", **{option: limit})
                    cuts = [ours.threshold if ours.verdict == "pass" else np.inf]
                    cuts += [mapie_cut(scores[seen], y[seen], option, limit, m) for m in methods]
                    recalls.append([np.mean(scores[new][y[new] == 1] > cut) for cut in cuts])
                yield name, f"--{option.replace('_', '-')} {limit}", *np.mean(recalls, axis=0)

    print_table(["table", "promise", "paclearn", "MAPIE default", *methods[1:]], rows())


def sequential():
    """Exact mean labels to pass, looking after each one, when the error is half the limit."""

    def rows():
        for limit in (0.02, 0.05, 0.1, 0.2):
            waiting, labels, n, allowed = np.ones(1), 0.0, 0, -1
            while waiting.sum() > 1e-6:
                labels, n = labels + waiting.sum(), n + 1
                waiting = np.convolve(waiting, [1 - limit / 2, limit / 2])[:500]
                allowed += sequential_bound(allowed + 1, n, 0.05) <= limit
                waiting[: allowed + 1] = 0
            sizes = ((k, clean_rows(limit, 0.05, k)) for k in range(100))
            first = next(size for k, size in sizes if at_most(k, size, limit / 2) >= 0.9)
            safe = paclearn.plan(max_error=limit, expected_error=limit / 2).labels
            yield limit, round(labels), first, safe, first / labels

    print_table(
        ["limit", "sequential", "first fixed size", "plan's size", "ratio to first"], rows()
    )


def predictions(millions):
    """A Parquet file of labels, guesses and scores, made once."""
    path = Path(tempfile.gettempdir()) / f"paclearn-certify-{millions}.parquet"
    if not path.exists():
        rng = np.random.default_rng(0)
        label = rng.random(millions * 10**6) < 0.3
        score = 1 / (1 + np.exp(2 - 4 * label - rng.normal(size=len(label))))
        rows = pl.DataFrame({"label": label, "guess": score > 0.5, "score": score})
        rows.cast({pl.Boolean: pl.Int64}).write_parquet(path)
    return path


def run(*arguments):
    """Run Python to its end."""
    subprocess.run([sys.executable, *map(str, arguments)], check=True, capture_output=True)


def certify_command(path, *options):
    return ("-m", "paclearn", "certify", path, "--target", "label", *options)


def speed():
    path = predictions(10)
    ours = best_time(lambda: run(*certify_command(path, "--prediction", "guess")), 2)
    peer = best_time(lambda: run("-c", PEER, path), 2)
    print_table(["rows", "paclearn, s", "pandas, s", "ratio"], [("10M", ours, peer, peer / ours)])


def scale():
    """Time and peak memory. A child's peak starts from its parent's, so make the files first."""

    def rows():
        for options in (("--prediction", "guess"), ("--score", "score", "--max-fpr", "0.01")):
            for millions in (1, 10):
                command = [sys.executable, *map(str, certify_command(predictions(millions)))]
                start = time.perf_counter()
                with subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL) as child:
                    peak = os.wait4(child.pid, 0)[2].ru_maxrss
                yield options[0], f"{millions}M", time.perf_counter() - start, peak // 1024

    print_table(["mode", "rows", "seconds", "peak MB"], rows())


def plan():
    goal = ("--max-error", "0.01", "--expected-error", "0.005")
    ours = best_time(lambda: run("-m", "paclearn", "plan", *goal))
    peer = best_time(lambda: run("-c", "import sklearn"))
    print_table(["plan, s", "import sklearn, s", "share"], [(ours, peer, ours / peer)])


if __name__ == "__main__":
    parts = {part.__name__: part for part in (validity, recall, sequential, speed, scale, plan)}
    for name in sys.argv[1:] or parts:
        parts[name]()
