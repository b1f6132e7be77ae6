"""From a user's limits and costs to the requirements on a classifier."""

from paclearn.errors import InputError
from paclearn.holdout.rate_cuts import CutForRates
from paclearn.holdout.requirements import BoundAll, Requirement, groups_in
from paclearn.model.error import Error
from paclearn.model.rates import ClassError, Cost, FalseDiscoveries
from paclearn.options import RequirementOptions, flag
from paclearn.tables import Label, Labels, Table, label_key
from paclearn.wording import listed, quoted


def oriented(request: RequirementOptions, target: str, labels: Labels) -> Labels:
    """Put the positive class second, where an option needs to know it."""
    if needing := request.two_class_options:
        if len(labels.names) != 2:
            raise InputError(
                f'{flag(needing[0])} needs two classes, and "{target}" has {len(labels.names)}, '
                f"such as {listed([quoted(name) for name in labels.names[:4]])}. "
                "Drop it, or merge the classes into two."
            )
        keys = set(map(label_key, labels.names))
        if request.positive is None and keys not in ({"0", "1"}, {"-1", "1"}):
            choices = listed([f"--positive {quoted(name)}" for name in labels.names], "or")
            raise InputError(f"{flag(needing[0])} needs to know the positive class. Add {choices}.")
        return labels.with_positive(1 if request.positive is None else request.positive)
    return labels


def main_requirements(request: RequirementOptions, target: str) -> tuple[Requirement, ...]:
    """The error, or else the cost and then the error if it has a limit."""
    error = Requirement(Error(target), request.max_error)
    if request.costs is None:
        return (error,)
    return (Requirement(Cost(target, request.costs)), *([error] if request.max_error else []))


def rate_requirements(
    request: RequirementOptions, target: str, names: tuple[Label, ...]
) -> tuple[Requirement, ...]:
    """The rates with a limit, and those that show what keeping it costs."""
    labels = (str(names[0]), str(names[-1]))
    negatives = Requirement(ClassError(target, labels, 0), request.max_fpr)
    positives = Requirement(ClassError(target, labels, 1), request.max_fnr)
    if request.max_fdr is not None:
        discoveries = Requirement(FalseDiscoveries(target, labels), request.max_fdr)
        return (discoveries, positives, *([negatives] if request.max_fpr else []))
    return (positives, negatives) if request.max_fnr else (negatives, positives)


def limits_goal(request: RequirementOptions, table: Table, target: str, labels: Labels) -> BoundAll:
    """What to certify of a classifier that is being learnt, given its `oriented` labels."""
    by = None if request.by is None else table.find(request.by)
    if by is not None:
        groups_in(table, by)
    main = main_requirements(request, target)
    rates = rate_requirements(request, target, labels.names)
    if request.limits_a_rate:
        losses = tuple(one.loss for one in rates[:2])
        return CutForRates((*main, *rates), by, losses, costs=request.costs)
    if request.costs is not None:
        return BoundAll((*main, *rates), by, (main[0].loss,), most_entries=8)
    return BoundAll(main, by, (main[0].loss,), most_entries=32 if by is None else 1)
