"""Classifiers with promised rates, costs and groups, for the contract suite."""

from functools import partial

from cases.spine import applicants

import paclearn


def required(**options):
    model = paclearn.learn(applicants(400, 0), "repaid", ignore="grade", positive="no", **options)
    return model, applicants(200, 1)


CASES = {
    "promised-rate": partial(required, max_fnr=0.2, by="home"),
    "promised-discoveries": partial(required, max_fdr=0.3),
    "cost": partial(required, cost_fn=3),
    "scale": partial(required, scale="600:50:20"),
    "abstain": partial(required, abstain=True, max_error=0.25),
    "class-sets": partial(required, coverage=0.9),
}
