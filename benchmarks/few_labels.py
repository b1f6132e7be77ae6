"""What unlabelled rows add to 50 labels: `python benchmarks/few_labels.py [SEEDS] [NAME ...]`.

Each seed sets a third of a table aside, keeps the labels of 50 other rows, and blanks the rest.
`learn` runs on the 50 rows alone and with the blanks, and both models are scored on the third.
"""

import sys

import numpy as np
import polars as pl
from harness import DATA, print_table

import paclearn

LABELS = 50
FILES = [
    *sorted((DATA / "tables").iterdir()),
    *(DATA / name for name in ("optdigits.csv", "sms-spam.csv", "waimai-reviews-zh.csv")),
]


def one_seed(frame, seed):
    frame = frame.sample(fraction=1.0, shuffle=True, seed=seed)
    target, third = frame.columns[-1], len(frame) // 3
    fresh, rest = frame[:third], frame[third:]
    hidden = rest.with_columns(pl.when(pl.int_range(pl.len()) < LABELS).then(target).alias(target))
    figures = []
    for data in (rest[:LABELS], hidden):
        model = paclearn.learn(data, target, task="classification", repeats="genuine", seed=seed)
        error = np.mean(model.predict(fresh).astype(str) != fresh[target].to_numpy())
        figures += [100 * error, 100 * model.certificate.bound]
    return [*figures, any(note.startswith("Learnt from") for note in model.notes)]


def measure(file, seeds):
    frame = pl.read_csv(file, infer_schema=False)
    runs = np.array([one_seed(frame, seed) for seed in range(seeds)])
    alone, bound, helped, helped_bound, _ = runs.mean(axis=0).tolist()
    noise = np.std(runs[:, 2] - runs[:, 0], ddof=1) / np.sqrt(seeds)
    return (
        file.name.split(".")[0],
        f"{len(frame) - len(frame) // 3 - LABELS:,}",
        f"{runs[:, 4].sum():.0f} of {seeds}",
        f"{alone:.1f}",
        f"{helped:.1f}",
        f"{helped - alone:+.1f} ± {noise:.1f}",
        f"{bound:.1f}",
        f"{helped_bound:.1f}",
    )


if __name__ == "__main__":
    seeds, *names = sys.argv[1:] or ["20"]
    chosen = [file for file in FILES if not names or file.name.split(".")[0] in names]
    header = ["Table", "Unlabelled", "Used in", "Error alone, %", "With them", "Change"]
    print_table(
        [*header, "Bound alone, %", "With them"], (measure(file, int(seeds)) for file in chosen)
    )
