"""The commands that only run a verb and print its result."""

from paclearn.cli.annotating import annotating
from paclearn.cli.output import Json, ModelOut, Out, command, deliver, emit
from paclearn.verbs.learn.options import LearnOptions
from paclearn.verbs.plan.options import PlanOptions
from paclearn.verbs.regions.options import AnomaliesOptions, ClustersOptions, DensityOptions
from paclearn.verbs.separable.options import SeparableOptions


@command(LearnOptions)
def learn(request: LearnOptions, *, out: ModelOut = None, json: Json = False) -> int:
    """Learn a readable model from a table, and certify it."""
    from paclearn.verbs.learn.task import learn

    return deliver(learn.run(request), out, json)


anomalies = annotating(
    "anomalies", AnomaliesOptions, "Flag unusual rows, at a certified false-alarm rate."
)
clusters = annotating("clusters", ClustersOptions, "Find and describe groups of rows or texts.")
density = annotating("density", DensityOptions, "Find where most rows lie.")


@command(PlanOptions)
def plan(request: PlanOptions, *, out: Out = None, json: Json = False) -> int:
    """Say how many labels a goal needs, or what so many labels can show."""
    from paclearn.verbs.plan.task import plan

    emit(plan.run(request), json, out)
    return 0


@command(SeparableOptions)
def separable(request: SeparableOptions, *, out: Out = None, json: Json = False) -> int:
    """Prove whether the perceptron will ever halt.

    Gives a separating plane with its margin, or a few rows that no plane can split.
    """
    from paclearn.verbs.separable.task import separable

    answer = separable.run(request)
    emit(answer, json, out, answer.notes)
    return 0
