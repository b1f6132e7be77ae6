"""The bandit beside MABWiser's Thompson sampling, one decision and one reward at a time.

python benchmarks/bandit.py speed
python benchmarks/bandit.py regret [PROBLEM ...]
"""

import sys
import time
from collections import Counter

import numpy as np
import polars as pl
from harness import DATA, print_table
from mabwiser.mab import MAB, LearningPolicy

from paclearn.verbs.bandit.player import Bandit

ROUNDS = 10_000
RUNS = 20
CLICKS = pl.read_csv(DATA / "open-bandit" / "men-random.csv")
PROBLEMS = {
    "two": [0.5, 0.45],
    "five": [0.9, 0.8, 0.7, 0.5, 0.1],
    "ten-ads": np.linspace(0.01, 0.05, 10).tolist(),
    "thirty": np.linspace(0.02, 0.98, 30).tolist(),
    "open-bandit": CLICKS.group_by("item_id").agg(pl.mean("click")).sort("item_id")["click"],
}


def ours(rates, draws, seed):
    bandit = Bandit(rates, seed=seed)
    for draw in draws:
        choice = bandit.choose()
        bandit.reward(choice, draw < rates[choice.arm])
        yield choice.arm


def theirs(rates, draws, seed):
    bandit = MAB(list(rates), LearningPolicy.ThompsonSampling(), seed=seed)
    bandit.fit([], [])
    for draw in draws:
        arm = bandit.predict()
        bandit.partial_fit([arm], [int(draw < rates[arm])])
        yield arm


def play(player, problem, seed):
    """Return the regret and the decisions per second."""
    rates = {str(arm): rate for arm, rate in enumerate(PROBLEMS[problem])}
    draws = np.random.default_rng([seed, 7, 7]).random(ROUNDS).tolist()
    start = time.perf_counter()
    pulls = Counter(player(rates, draws, seed))
    seconds = time.perf_counter() - start
    return sum(n * (max(rates.values()) - rates[arm]) for arm, n in pulls.items()), ROUNDS / seconds


def speed(problem):
    mine, peer = (play(player, problem, 0)[1] for player in (ours, theirs))
    return problem, f"{mine:,.0f}", f"{peer:,.0f}", mine / peer


def regret(problem):
    def mean(player, runs):
        regrets = [play(player, problem, seed)[0] for seed in range(runs)]
        return f"{np.mean(regrets):.0f} ± {np.std(regrets, ddof=1) / np.sqrt(runs):.0f}"

    return problem, mean(ours, 5 * RUNS), mean(theirs, RUNS)


if __name__ == "__main__":
    part, *problems = sys.argv[1:] or ["speed"]
    measure, title = {"speed": (speed, "Decisions a second"), "regret": (regret, "Regret")}[part]
    header = ["Problem", title, "MABWiser", *["Ratio"] * (part == "speed")]
    print_table(header, map(measure, problems or PROBLEMS))
