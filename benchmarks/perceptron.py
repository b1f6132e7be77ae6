"""The perceptron family against its peers, on one thread, input checks included.

Usage: python benchmarks/perceptron.py [PART ...], where a part is one of `PARTS`.
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
from harness import DATA, best_time, print_table
from scipy import sparse
from scipy.optimize import linprog
from sklearn import linear_model, svm
from sklearn.datasets import load_digits
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

import paclearn
from paclearn.estimators import Perceptron, Pocket
from paclearn.features.encoder import Encoder, Inputs
from paclearn.learners.linear.design import design_matrix, linear_terms
from paclearn.learners.linear.perceptron import answers_of, scores_of
from paclearn.learners.linear.rules import fewest_mistakes
from paclearn.proof.binomial import binomial_bound
from paclearn.tables import Labels, read

HIGHS_SECONDS = 3


def planted(rows, columns, noise=0.0):
    """Gaussian rows labelled by a random plane, with a share of the labels flipped."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, columns))
    y = (X @ rng.standard_normal(columns) > 0.1) ^ (rng.random(rows) < noise)
    return X, y.astype(int)


def real(path):
    """A table's rows in a random order, with a column for each category."""
    table = read(path)
    table = table.take(np.random.default_rng(0).permutation(len(table)))
    inputs = table.without(table.names[-1:])
    terms = linear_terms(Inputs(inputs, Encoder.fit(inputs)))
    return design_matrix(terms, inputs), Labels.of(table, table.names[-1]).codes


def real_tables():
    for path in sorted((DATA / "tables").iterdir()):
        yield path.name.split(".")[0], *real(path)


def once(work):
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def against_scikit_learn(X, y, shuffle=False, repeats=3):
    ours = Perceptron(max_epochs=10, shuffle=shuffle)
    theirs = linear_model.Perceptron(max_iter=10, tol=None, shuffle=shuffle)
    mine = best_time(lambda: ours.fit(X, y), repeats)
    peer = best_time(lambda: theirs.fit(X, y), 1 if shuffle else repeats)
    assert ours.n_iter_ == theirs.n_iter_ == 10
    return 1e3 * mine, 1e3 * peer, peer / mine


def dense():
    def rows():
        for shape in (10**6, 20), (10**5, 200):
            X, y = planted(*shape, noise=0.05)
            floor = 1e4 * min(best_time(X.max), best_time(partial(np.vdot, X, X)))
            for shuffle in False, True:
                times = against_scikit_learn(X, y, shuffle)
                name = f"{shape[0]:,} x {shape[1]}, {'shuffled' if shuffle else 'in order'}"
                yield name, *times, times[0] / floor

    print_table(["10 epochs", "ms", "scikit-learn ms", "speed-up", "times 10 reads of X"], rows())


def epochs():
    import mlpack

    def rows():
        rng = np.random.default_rng(0)
        for name, power in ("evenly used", 0), ("used like words", 1):
            shares = np.arange(1.0, 20_001) ** -power
            shares = rng.permutation(shares / shares.sum())
            cells = [rng.integers(10**5, size=6_800_000), rng.choice(20_000, 6_800_000, p=shares)]
            X = sparse.csr_array((rng.random(6_800_000), tuple(np.array(cells, np.int32))))
            scores = X @ rng.standard_normal(20_000)
            y = (scores > np.median(scores)) ^ (rng.random(10**5) < 0.05)
            work = f"10 epochs, {X.nnz / 1e6:.1f}M non-zeros, columns {name}"
            mine, *others = against_scikit_learn(X, y)
            yield work, "scikit-learn", mine, *others
            floor = 1e4 * best_time(partial(X.dot, np.ones(20_000)))
            yield "the same", "10 SciPy products X @ w", mine, floor, floor / mine
        small = against_scikit_learn(*planted(400, 4, noise=0.05), repeats=200)
        yield "10 epochs, 400 x 4", "scikit-learn", *small
        X, y = load_digits(return_X_y=True)
        X = np.ascontiguousarray(X)
        mine = best_time(lambda: Perceptron(max_epochs=20, shuffle=False).fit(X, y), 20)
        peer = best_time(lambda: mlpack.perceptron(training=X, labels=y, max_iterations=20), 20)
        yield "20 epochs, digits, 10 classes", "mlpack", 1e3 * mine, 1e3 * peer, peer / mine

    print_table(["Work", "Peer", "ms", "peer ms", "speed-up"], rows())


def numpy_pocket(X, y, updates):
    """The pocket in vectorised NumPy: one matrix-vector product for each update."""
    X, positive = np.column_stack([np.ones(len(X)), X]), y == 1
    w = best = np.zeros(X.shape[1])
    wrong = np.flatnonzero(positive)
    fewest, row = len(wrong), -1
    for _ in range(updates):
        if not len(wrong):
            break
        row = wrong[wrong.searchsorted(row + 1) % len(wrong)]
        w = w + X[row] if positive[row] else w - X[row]
        wrong = np.flatnonzero((X @ w > 0) != positive)
        if len(wrong) < fewest:
            best, fewest = w, len(wrong)
    return best


def pocket():
    rows = []
    for name, X, y in real_tables():
        ours = Pocket(2000, shuffle=False)
        mine = best_time(partial(ours.fit, X, y))
        runs = [once(partial(numpy_pocket, X, y, 2000)) for _ in range(1 if len(X) > 2000 else 3)]
        peer = min(seconds for seconds, _ in runs)
        same = np.array_equal(runs[0][1], np.append(ours.intercept_, ours.coef_))
        rows.append([name, 1e3 * mine, 1e3 * peer, peer / mine, "yes" if same else "NO"])
    rows.append(["geometric mean", "", "", float(np.exp(np.log([r[3] for r in rows]).mean())), ""])
    print_table(["Pocket, 2,000 updates", "ms", "NumPy ms", "speed-up", "same weights"], rows)


def highs(X, y, seconds):
    """Time a search for any w with y·(1, x)·w >= 1. Status 0 is a plane, 2 none, 1 time out."""
    vectors = np.column_stack([np.ones(len(X)), X]) * (1.0 - 2 * y[:, None])
    options = {"bounds": (None, None), "options": {"time_limit": seconds}}
    taken, found = once(
        lambda: linprog(np.zeros(vectors.shape[1]), vectors, -np.ones(len(X)), **options)
    )
    return taken, found.status


def planes(*shapes, peers=("logistic", "LinearSVC", "HiGHS")):
    fitters = {
        "logistic": linear_model.LogisticRegression(C=np.inf, tol=1e-8, max_iter=1000),
        "LinearSVC": svm.LinearSVC(C=1e6, dual=False, tol=1e-8),
    }

    def peer(name, X, y):
        if name == "HiGHS":
            seconds, status = highs(X, y, HIGHS_SECONDS)
            return seconds, "" if status == 0 else " (stopped)"
        # The loosest tolerance that separates the rows is the fairest to time.
        for tolerance in 1e-4, 1e-6, 1e-8:
            seconds, fitted = once(partial(fitters[name].set_params(tol=tolerance).fit, X, y))
            if not (wrong := np.count_nonzero(fitted.predict(X) != y)) or seconds > 2:
                break
        return seconds, f" ({wrong} wrong)" if wrong else ""

    def rows():
        for shape in shapes:
            X, y = planted(*shape)
            answer = paclearn.separable(X, y)
            assert answer.separable
            mine = best_time(partial(paclearn.separable, X, y))
            times = [peer(name, X, y) for name in peers]
            cells = [f"{1e3 * seconds:,.0f}{remark}" for seconds, remark in times]
            plane = "widest" if answer.widest else "first"
            yield f"{shape[0]:,} x {shape[1]}", plane, 1e3 * mine, *cells, min(times)[0] / mine

    print_table(["A plane", "found", "ms", *(f"{name} ms" for name in peers), "speed-up"], rows())


def witnesses():
    def rows():
        cases = {
            "adult": real(DATA / "tables/adult.csv.gz"),
            "100,000 x 20": planted(10**5, 20, 0.05),
        }
        for name, (X, y) in cases.items():
            assert paclearn.separable(X, y).separable is False
            mine = best_time(partial(paclearn.separable, X, y))
            peer, status = highs(X, y, 8)
            remark = "" if status == 2 else " (stopped)"
            yield name, 1e3 * mine, f"{1e3 * peer:,.0f}{remark}", peer / mine

    print_table(["No plane", "ms", "HiGHS ms", "speed-up"], rows())


def logistic(C=1.0):
    return make_pipeline(StandardScaler(), linear_model.LogisticRegression(C=C, max_iter=1000))


def search():
    rows = []
    for name, X, y in real_tables():
        theirs = min(np.count_nonzero(logistic(C).fit(X, y).predict(X) != y) for C in (1, np.inf))
        if not theirs:
            continue
        rng = np.random.default_rng(0)
        fewest_mistakes(X[:50], y[:50], rounds=1, rng=rng)
        rounds = int(2e6 / (len(X) + 500) / (1 + X.size / 10**6))
        seconds, weights = once(partial(fewest_mistakes, X, y, rounds=rounds, rng=rng))
        ours = np.count_nonzero(answers_of(scores_of(X, weights)) != y)
        rows.append([name, seconds, ours, theirs, 100 * (1 - ours / theirs)])
    rows.append(["median", "", "", "", float(np.median([row[4] for row in rows]))])
    print_table(["Training mistakes", "seconds", "0/1 search", "logistic", "% fewer"], rows)


def digits():
    X, y = real(DATA / "optdigits.csv")
    ours, theirs = [], []
    for seed in range(5):
        train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [len(y) * 4 // 5])
        wrong = np.count_nonzero(logistic().fit(X[train], y[train]).predict(X[test]) != y[test])
        theirs.append(binomial_bound(int(wrong), len(test), 0.05))
        models = (
            paclearn.learn(DATA / "optdigits.csv", learner=one, seed=seed)
            for one in ("auto", "linear")
        )
        ours.append([model.certificate.bound for model in models])
    means = [*(100 * np.mean(ours, axis=0)), 100 * np.mean(theirs)]
    print_table(
        ["Mean certificate, %", "auto", "linear", "logistic, 80/20"], [["optdigits", *means]]
    )


PARTS = {
    "dense": dense,
    "epochs": epochs,
    "pocket": pocket,
    "plane": partial(planes, (10**5, 20)),
    "plane-tall": partial(planes, (10**6, 50), peers=["logistic"]),
    "plane-wide": partial(planes, (20_000, 200), (5_000, 500)),
    "witness": witnesses,
    "search": search,
    "digits": digits,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for part in sys.argv[1:] or PARTS:
            PARTS[part]()
            print()
