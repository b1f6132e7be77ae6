"""Every command and its Python call, on generated files, beside the script a user would write.

Usage: python benchmarks/commands.py [small | large | ROWS ...] [calls | commands] [JOB ...]

The whole table takes about five minutes. One cell is: commands.py 60000 calls "learn text"
"""

import compileall
import os
import shlex
import subprocess
import sys
import tempfile
import time
import warnings
from functools import cache, partial

import numpy as np
import polars as pl
from harness import print_table

import paclearn

READ = "import pandas as pd\nX = pd.read_csv(FILE)\n"
SPLIT = """
from sklearn.model_selection import train_test_split
y = X.pop(X.columns[-1])
A, B, a, b = train_test_split(X, y, test_size=0.2, random_state=0)
"""
SCALED = """
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
"""
# The kind of file, our arguments, the same as options, and the peer's script.
JOBS = {
    "learn": (
        "classes",
        "learn FILE",
        {},
        f"""{READ}{SPLIT}{SCALED}
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.tree import DecisionTreeClassifier
models = [make_pipeline(StandardScaler(), LogisticRegression())]
models += [DecisionTreeClassifier(max_leaf_nodes=8)]
max(models, key=lambda model: cross_val_score(model, A, a, cv=3).mean()).fit(A, a).score(B, b)""",
    ),
    "learn a number": (
        "amounts",
        "learn FILE",
        {},
        f"""{READ}{SPLIT}
from sklearn.ensemble import HistGradientBoostingRegressor
abs(HistGradientBoostingRegressor().fit(A, a).predict(B) - b).quantile(0.9)""",
    ),
    "learn text": (
        "texts",
        "learn FILE",
        {},
        f"""{READ}{SPLIT}{SCALED}
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(A.text, a).score(B.text, b)""",
    ),
    "learn topics": (
        "topics",
        "learn FILE",
        {},
        f"""{READ}{SPLIT}{SCALED}
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
make_pipeline(TfidfVectorizer(), LogisticRegression(C=10)).fit(A.text, a).score(B.text, b)""",
    ),
    "predict": (
        "classes",
        "predict model.json FILE --out out.csv",
        {},
        f"""{READ}import pickle
model = pickle.load(open("model.pickle", "rb"))
pd.Series(model.predict(X.drop(columns="y"))).to_csv("out.csv")""",
    ),
    "certify": (
        "guesses",
        "certify FILE --target y --prediction guess",
        {"target": "y", "prediction": "guess"},
        f"""{READ}from scipy.stats import binomtest
from sklearn.metrics import zero_one_loss
mistakes = int(zero_one_loss(X.y, X.guess, normalize=False))
binomtest(mistakes, len(X), alternative="less").proportion_ci()""",
    ),
    "separable": (
        "classes",
        "separable FILE",
        {},
        f"""{READ}from scipy.optimize import linprog
sign = 2 * X.pop("y") - 1
rows = X.assign(one=1).mul(-sign, axis=0)
linprog([0] * rows.shape[1], rows, [-1] * len(X), bounds=(None, None))""",
    ),
    "stream": (
        "classes",
        "stream FILE",
        {},
        """import csv
from river import linear_model, preprocessing
model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
for row in csv.DictReader(open(FILE)):
    y, x = row.pop("y") == "1", {name: float(cell) for name, cell in row.items()}
    model.predict_one(x), model.learn_one(x, y)""",
    ),
    "label": (
        "classes",
        "label FILE --answers y",
        {"answers": "y"},
        f"""{READ}from sklearn.linear_model import LogisticRegression
y, X, asked = X.pop("y").to_numpy(), X.to_numpy(), list(range(20))
while len(asked) < 200:
    doubt = abs(LogisticRegression().fit(X[asked], y[asked]).decision_function(X))
    doubt[asked] = 1e9
    asked.append(doubt.argmin())""",
    ),
    "anomalies": (
        "amounts",
        "anomalies FILE",
        {},
        f"""{READ}from sklearn.ensemble import IsolationForest
IsolationForest(contamination=0.01).fit(X)""",
    ),
    "clusters": (
        "amounts",
        "clusters FILE --k 5",
        {"k": 5},
        f"""{READ}{SCALED}from sklearn.cluster import KMeans
make_pipeline(StandardScaler(), KMeans(5, n_init=10)).fit(X)""",
    ),
    "density": (
        "amounts",
        "density FILE --column x1 --column y",
        {"column": ["x1", "y"]},
        f"""{READ}from sklearn.mixture import GaussianMixture
X = X[["x1", "y"]]
min((GaussianMixture(k).fit(X) for k in range(1, 9)), key=lambda model: model.bic(X))""",
    ),
    "tagger": (
        "words",
        "tagger FILE",
        {},
        f"""{READ}import pycrfsuite
trainer = pycrfsuite.Trainer("ap", {{"max_iterations": 10}}, verbose=False)
for _, rows in X.groupby("sentence"):
    words = ["", *rows.word, ""]
    clues = [[w, "<" + v, ">" + x, "-" + w[-2:]] for v, w, x in zip(words, words[1:], words[2:])]
    trainer.append(clues, list(rows.tag))
trainer.train("out.crf")""",
    ),
    "ratings": (
        "ratings",
        "ratings FILE",
        {},
        f"""{READ}from surprise import SVD, Dataset, Reader
SVD().fit(Dataset.load_from_df(X, Reader()).build_full_trainset())""",
    ),
    "skills": (
        "answers",
        "skills FILE",
        {},
        f"""{READ}from girth import twopl_mml
twopl_mml(X.pivot(index="question", columns="student", values="correct").to_numpy())""",
    ),
    "Rasch": (
        "answers",
        "skills FILE --parameters 1",
        {"parameters": 1},
        f"""{READ}from girth import ability_eap, rasch_mml
X = X.pivot(index="question", columns="student", values="correct").to_numpy()
ability_eap(X, rasch_mml(X)["Difficulty"], 1 + 0 * X[:, 0])""",
    ),
    "bandit": (
        "clicks",
        "bandit FILE",
        {},
        f"""{READ}from mabwiser.mab import MAB, LearningPolicy
policy = MAB(list(X.action.unique()), LearningPolicy.LinUCB())
policy.fit(X.action, X.reward, X[["x1", "x2"]])
((X.action == policy.predict(X[["x1", "x2"]])) * X.reward / X.propensity).mean()""",
    ),
}
MOST_ROWS = {"learn topics": 20_000}  # It has 200 classes, on which the peer is slow.


def frame_of(kind, n, rng):
    x = {f"x{j}": rng.normal(size=n).round(3) for j in range(1, 13)}
    signal = x["x1"] + np.abs(x["x2"]) + (x["x3"] > 0.5) * x["x4"] - 0.9 + 0.5 * rng.normal(size=n)
    y, who = (signal > 0).astype(int), np.arange(n) // 20
    word = rng.zipf(1.3, (n, 12)) % 5000 * 2 + (rng.random((n, 12)) < 0.3 + 0.4 * y[:, None])
    spelled = np.array(["".join(rng.choice([*"abcdefghijklmnop"], 5)) for _ in range(10_000)])
    item = (np.arange(n) % 20 * 97 + who * 31) % 2000
    arm = rng.integers(4, size=n)
    topic, own = rng.integers(200, size=(n, 1)), rng.random((n, 12)) < 0.25
    return {
        "classes": lambda: {**x, "y": y},
        "amounts": lambda: {**x, "y": signal.round(3)},
        "guesses": lambda: {"y": y, "guess": (x["x1"] > 0).astype(int)},
        "texts": lambda: {"text": list(map(" ".join, spelled[word].tolist())), "y": y},
        "topics": lambda: {
            "text": list(
                map(" ".join, spelled[np.where(own, word % 9 + 9 * topic, word)].tolist())
            ),
            "y": np.char.add("topic ", topic[:, 0].astype(str)),
        },
        "words": lambda: {
            "sentence": who,
            "word": spelled[word[:, 0]],
            "tag": spelled[word[:, 0] % 12],
        },
        "ratings": lambda: {
            "user": who,
            "item": item,
            "rating": (3 + np.sin(who) * np.cos(item) + x["x1"] / 2).round().clip(1, 5),
        },
        "answers": lambda: {
            "student": who,
            "question": np.arange(n) % 20,
            "correct": (np.sin(who) + x["x1"] > np.arange(n) % 20 / 10 - 1).astype(int),
        },
        "clicks": lambda: {
            "x1": x["x1"],
            "x2": x["x2"],
            "action": arm,
            "propensity": np.full(n, 0.25),
            "reward": (rng.random(n) < 0.1 + 0.2 * (arm == (x["x1"] > 0))).astype(int),
        },
    }[kind]()


@cache
def file_of(kind, n):
    pl.DataFrame(frame_of(kind, n, np.random.default_rng(n))).write_csv(f"{kind}-{n}.csv")
    return f"{kind}-{n}.csv"


def save_models():
    paclearn.learn(file_of("classes", 2000)).save("model.json")
    script = f"""{READ}import pickle
from sklearn.linear_model import LogisticRegression
with open("model.pickle", "wb") as file:
    pickle.dump(LogisticRegression().fit(X.drop(columns="y"), X.y), file)"""
    exec(script, {"FILE": file_of("classes", 2000)})


def shortest(work):
    """The shortest time of as many runs as fit into two seconds, up to ten."""
    times = []
    while sum(times) + min(times, default=0) < 2 and len(times) < 10:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def works(name, n):
    """For whole commands and for calls, our run and the peer's."""
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    kind, line, options, script = JOBS[name]
    file = file_of(kind, n)
    verb, *arguments = shlex.split(line.replace("FILE", file))
    call = paclearn.load("model.json").predict if verb == "predict" else getattr(paclearn, verb)
    return {
        "commands": (
            partial(run, [sys.executable, "-m", "paclearn", verb, *arguments]),
            partial(run, [sys.executable, "-c", f"FILE = {file!r}\n{script}"]),
        ),
        "calls": (partial(call, file, **options), partial(exec, script, {"FILE": file})),
    }


def timings(names, counts, ways):
    for name in names:
        for work in works(name, 2000)["calls"]:  # This imports and compiles.
            work()
        for n in (min(count, MOST_ROWS.get(name, count)) for count in counts):
            pairs = [list(map(shortest, works(name, n)[way])) for way in ways]
            yield name, f"{n:,}", *(cell for a, b in pairs for cell in (a, b, b / a))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    sizes = {"small": "2000", "large": "200000"}
    columns = {
        "commands": ["Command, s", "Script, s", "Ratio"],
        "calls": ["Call, s", "Peer's call, s", "Ratio"],
    }
    words = [sizes.get(word, word) for word in sys.argv[1:]]
    counts = list(map(int, [word for word in words if word.isdigit()] or sizes.values()))
    ways = [word for word in words if word in columns] or list(columns)
    names = [word for word in words if not word.isdigit() and word not in columns] or JOBS
    header = ["Job", "Rows", *(title for way in ways for title in columns[way])]
    compileall.compile_dir(paclearn.__path__[0], quiet=1)  # As pip has done for the peers.
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        save_models()
        print_table(header, timings(names, counts, ways))
