"""The lab's simulations, beside the plain Python loops that a student would write for them.

Usage: python benchmarks/laboratory.py. The loops run a part of the trials, and are scaled up.
"""

import random
from collections import Counter

from harness import best_time, print_table

from paclearn.lab import run


def hoeffding():
    sizes = (10, 30, 100, 200, 400, 700, 1000)
    return [abs(sum(random.random() < 0.4 for _ in range(n)) / n - 0.4) > 0.05 for n in sizes]


def coins():
    def fewest(count, flips):
        return min(sum(random.random() < 0.5 for _ in range(flips)) for _ in range(count))

    return fewest(1000, 10), fewest(150, 5), fewest(1, 10)


def threshold():
    sources = (
        (random.random, 0.3),
        (lambda: random.gauss(0, 1), -0.5),
        (lambda: random.expovariate(1), 0.4),
        (lambda: random.randint(1, 6), 3),
    )
    return [
        min((x for x in (draw() for _ in range(m)) if x >= border), default=None)
        for draw, border in sources
        for m in (6, 15, 30, 59, 89)
    ]


def occam():
    truth = [(x & 7).bit_count() >= 2 for x in range(1024)]
    rows = [(x, truth[x] ^ (random.random() < 0.15)) for x in random.choices(range(1024), k=500)]
    results = []
    for k in range(11):
        votes = Counter((x % 2**k, y) for x, y in rows)
        rule = [votes[line, True] > votes[line, False] for line in range(2**k)]
        training = sum(rule[x % 2**k] != y for x, y in rows)
        results.append((training, sum(rule[x % 2**k] != truth[x] for x in range(1024))))
    return results


POINTS = [(1, random.uniform(-1, 1), random.uniform(-1, 1)) for _ in range(300)]
CLEAN = [(x, 1 if s > 0 else -1) for x in POINTS if abs(s := 0.2 + 0.6 * x[1] - 0.8 * x[2]) > 0.1]
CLEAN = CLEAN[:100]
NOISY = [(x, -y if random.random() < 0.1 else y) for x, y in CLEAN]


def pla():
    """One random order to a halt, and two pocket runs, as in each of the experiment's trials."""

    def wrong(w, x, y):
        return (sum(a * b for a, b in zip(w, x, strict=True)) > 0) != (y > 0)

    rows, w, changed = random.sample(CLEAN, len(CLEAN)), [0, 0, 0], True
    while changed:
        changed = False
        for x, y in rows:
            if wrong(w, x, y):
                w, changed = [a + y * b for a, b in zip(w, x, strict=True)], True
    for updates in (50, 100):
        w, fewest = [0, 0, 0], len(NOISY)
        for _ in range(updates):
            mistakes = [row for row in NOISY if wrong(w, *row)]
            fewest, (x, y) = min(fewest, len(mistakes)), random.choice(mistakes)
            w = [a + y * b for a, b in zip(w, x, strict=True)]


def timings():
    loops = {hoeffding: 100_000, coins: 10_000, threshold: 20_000, occam: 200, pla: 1000}
    for trial, trials in loops.items():
        ours = best_time(lambda name=trial.__name__: run(name))
        part = trials // 20
        theirs = 20 * best_time(lambda trial=trial, part=part: [trial() for _ in range(part)], 1)
        yield trial.__name__, ours, theirs, round(theirs / ours)
    for name in ("no-free-lunch", "pac"):
        yield name, best_time(lambda name=name: run(name), 1), "", ""


if __name__ == "__main__":
    print_table(["Experiment", "paclearn, s", "Plain loop, s", "Ratio"], timings())
