"""Claims that hold whether equal rows are copies of one record or separate cases."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from paclearn.errors import InputError
from paclearn.holdout.goals import Finding, Goal
from paclearn.holdout.sample import Sample
from paclearn.model.hypothesis import Hypothesis
from paclearn.model.sketch import content_hashes
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, claim
from paclearn.stored import digest

_MOST_ROUNDS = 8


def without_twins(sample: Sample, columns: Sequence[str]) -> Sample:
    """Keep one of each held-out unit that equals no training unit in these columns.

    If records were drawn independently, and then copied without regard to their content, these are
    independent of each other and of the training rows.
    """
    assert sample.training is not None
    columns = [name for name in columns if sample.held_out.has(name)]
    held, trained = (
        content_hashes(table, columns, sample.unit.column)
        for table in (sample.held_out, sample.training)
    )
    values, firsts = np.unique(held, return_index=True)
    kept = np.isin(sample.unit.codes(sample.held_out), firsts[~np.isin(values, trained)])
    if not kept.any():
        raise _undecided("every held-out row has a twin in training")
    return replace(sample, held_out=sample.held_out.take(np.flatnonzero(kept)))


def under_both(
    goal: Goal, hypothesis: Hypothesis, samples: tuple[Sample, Sample], share: Share
) -> Finding:
    """Assess on all the rows, and on those that count if repeats are copies; keep the worse claims.

    One of the two readings is true, and its claims hold together, so weaker ones do too. That costs
    no delta. Where the samples set a cut, each is told the other's, until they agree.
    """
    rivals: tuple[Hypothesis, ...] = ()
    for turn in range(_MOST_ROUNDS):
        genuine, copies = (
            goal.assess(hypothesis, replace(one, rivals=rivals), share) for one in samples
        )
        rivals = (genuine.hypothesis, copies.hypothesis)
        if rivals[0] is rivals[1] or digest(rivals[0]) == digest(rivals[1]):
            return worse_of(genuine, copies, cautious=turn > 0)
    raise _undecided("the cut depends on which they are")


def worse_of(genuine: Finding, copies: Finding, cautious: bool = False) -> Finding:
    """Join the findings of the two readings on one hypothesis, and say what a flag would gain.

    A ``cautious`` hypothesis has a cut that one reading forced on the other.
    """
    others = defaultdict[tuple[object, ...], list[Claim]](list)
    for one in copies.claims:
        others[one.loss, one.subset, one.side].append(one)
    # A claim on a group that only one reading has rows of is left out.
    claims = tuple(
        _worse(one, same.pop(0))
        for one in genuine.claims
        if (same := others[one.loss, one.subset, one.side])
    )
    main, remarks = genuine.claims[0], copies.remarks
    said = "Rows repeat as copies do, so the bound holds whether or not they are copies."
    if cautious:
        gain = "--repeats genuine sets the cut on all of them"
    elif main.bound is not None and claims[0].bound != main.bound:
        gain = f"--repeats genuine gives about {main.show(main.bound)}"
    else:
        gain, remarks = "--repeats genuine counts them all", genuine.remarks
    advice = f"If each is a separate case, {gain}; if not, --repeats copies counts each once."
    return Finding(genuine.hypothesis, claims, (*remarks, f"{said} {advice}"))


def _worse(one: Claim, other: Claim) -> Claim:
    """The weaker of two claims. Where delta was divided differently, the smaller part is paid."""
    share = min(one, other, key=lambda made: made.delta).share
    both = (claim(made, made.evidence, share, made.limit) for made in (one, other))
    return max(both, key=lambda made: (made.badness, -made.units))


def _undecided(why: str) -> InputError:
    return InputError(
        f"The rows look copied, and no bound holds both if they are and if they are not: {why}. "
        "Add --repeats copies to count each once, or --repeats genuine if each is a separate, "
        "independent case."
    )
