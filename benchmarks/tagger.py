"""The tagger beside CRFsuite: trained on the dev part of UD English EWT, tested on its test part.

python benchmarks/tagger.py [paclearn] [ap] [lbfgs]
"""

import sys
import tempfile
import time
from itertools import pairwise

import numpy as np
import pycrfsuite
from harness import DATA, best_time, print_table

import paclearn
from paclearn.tables.tagged import read_tagged
from paclearn.verbs.tagger.clues import clues
from paclearn.verbs.tagger.tagger import sentence_borders

TRAIN, TEST = (
    read_tagged(DATA / "ud-english-ewt" / f"en_ewt-ud-{part}.conllu") for part in ("dev", "test")
)
SETTINGS = {"ap": {"max_iterations": 15}, "lbfgs": {"c1": 0.1, "c2": 0.1, "max_iterations": 100}}


def accuracy(tags):
    return f"{np.mean(np.asarray(tags) == TEST.texts('tag').to_numpy()):.2%}"


def ours():
    def learn():
        return paclearn.tagger(TRAIN, test=TEST)

    return "paclearn, certificate included", accuracy(learn().predict(TEST)), best_time(learn)


def sentences(table):
    """Give CRFsuite the very clues that paclearn uses."""
    borders = sentence_borders(table, ("sentence",))
    texts, indices = clues(table.texts("word"), borders)
    rows = texts.to_numpy()[indices].tolist()
    tags = table.texts("tag").to_list()
    return [(rows[start:stop], tags[start:stop]) for start, stop in pairwise(borders)]


def crfsuite(algorithm):
    training = sentences(TRAIN)
    with tempfile.NamedTemporaryFile() as file:
        start = time.perf_counter()
        trainer = pycrfsuite.Trainer(algorithm, SETTINGS[algorithm], verbose=False)
        for rows, tags in training:
            trainer.append(rows, tags)
        trainer.train(file.name)
        seconds = time.perf_counter() - start
        tagger = pycrfsuite.Tagger()
        tagger.open(file.name)
        tags = [tag for rows, _ in sentences(TEST) for tag in tagger.tag(rows)]
    return f"CRFsuite {algorithm}, given the clues", accuracy(tags), seconds


if __name__ == "__main__":
    parts = sys.argv[1:] or ["paclearn", *SETTINGS]
    rows = (ours() if part == "paclearn" else crfsuite(part) for part in parts)
    print_table(["Tagger", "Words right", "Seconds to train"], rows)
