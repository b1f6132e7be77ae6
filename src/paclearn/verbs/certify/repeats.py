"""One gate from two: that of all the rows, and that of each record once."""

from dataclasses import replace

from paclearn.guards.doubts import COPIED, Findings
from paclearn.holdout.goals import Finding
from paclearn.holdout.readings import worse_of
from paclearn.model.hypothesis import Hypothesis
from paclearn.verbs.certify.gate import Gate
from paclearn.verbs.certify.verdict import Check


def joined_gate(genuine: Gate, copies: Gate) -> Gate:
    """Keep the weaker of each claim, and a verdict only where both readings of repeats give it."""
    cuts = [[one.cut for one in gate.found] for gate in (genuine, copies)]
    if cuts[0] != cuts[1] or len(genuine.claims) != len(copies.claims):
        raise Findings((COPIED,)).error()
    every, once = (Finding(Hypothesis(), tuple(gate.claims)) for gate in (genuine, copies))
    _, claims, remarks = worse_of(every, once)
    checks = tuple(map(_weaker, genuine.checks, copies.checks))
    first, *others = copies.found
    first = first._replace(labelled=genuine.found[0].labelled, remarks=(*first.remarks, *remarks))
    found = [first, *(one._replace(labelled=first.labelled) for one in others)]
    refutations = copies.refutations if any(one.verdict == "fail" for one in checks) else ()
    return Gate(found, list(claims), genuine.on_groups, checks, refutations)


def _weaker(genuine: Check, copies: Check) -> Check:
    def badness(one: Check) -> tuple[bool, float]:
        return one.bound is None, (one.bound or 0) * (1 if one.at_most else -1)

    worse = max(copies, genuine, key=badness)
    if genuine.verdict == copies.verdict:
        return copies if worse.verdict == "fail" else worse
    return replace(worse, verdict="undecided", beyond=None)
