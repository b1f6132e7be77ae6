"""The commands that only run a verb and print its result."""

from paclearn.cli.annotating import Annotate, run_and_annotate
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


@command(AnomaliesOptions)
def anomalies(
    request: AnomaliesOptions,
    *,
    annotate: Annotate = None,
    out: ModelOut = None,
    json: Json = False,
) -> int:
    """Flag unusual rows, at a certified false-alarm rate."""
    from paclearn.verbs.regions.task import anomalies

    return run_and_annotate(anomalies.run, request, annotate, out, json)


@command(ClustersOptions)
def clusters(
    request: ClustersOptions, *, annotate: Annotate = None, out: ModelOut = None, json: Json = False
) -> int:
    """Find and describe groups of rows or texts."""
    from paclearn.verbs.regions.task import clusters

    return run_and_annotate(clusters.run, request, annotate, out, json)


@command(DensityOptions)
def density(
    request: DensityOptions, *, annotate: Annotate = None, out: ModelOut = None, json: Json = False
) -> int:
    """Find where most rows lie."""
    from paclearn.verbs.regions.task import density

    return run_and_annotate(density.run, request, annotate, out, json)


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
