"""Skills beside girth's marginal maximum likelihood.

python benchmarks/skills.py [lsat] [icar-ability]
"""

import sys

import girth
import numpy as np
import polars as pl
from harness import DATA, best_time, print_table

import paclearn


def compare(name, parameters):
    answers = pl.read_csv(DATA / "responses" / f"{name}.csv")
    wide = answers.pivot("question", index="student", sort_columns=True).drop("student")
    matrix = wide.fill_null(girth.INVALID_RESPONSE).to_numpy().T
    fit = girth.rasch_mml if parameters == 1 else girth.twopl_mml

    def ours():
        return paclearn.skills(answers, parameters=parameters).hypothesis.questions()

    def theirs():
        found = fit(matrix)
        slopes = np.broadcast_to(found["Discrimination"], len(matrix))
        if "Ability" not in found:
            girth.ability_eap(matrix, found["Difficulty"], slopes)
        return found

    gap = np.abs(ours()["difficulty"].to_numpy() - theirs()["Difficulty"]).max()
    mine, peer = best_time(ours), best_time(theirs, 2)
    return name, parameters, float(gap), 1000 * mine, 1000 * peer, peer / mine


if __name__ == "__main__":
    names = sys.argv[1:] or ["lsat", "icar-ability"]
    header = ["Data", "Parameters", "Largest gap in difficulty", "ms", "girth ms", "Ratio"]
    print_table(header, (compare(name, parameters) for name in names for parameters in (2, 1)))
