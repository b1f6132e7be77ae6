"""Testing every requirement of one candidate, on all rows and in each group."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from paclearn.arrays import Bools
from paclearn.errors import InputError
from paclearn.holdout.sample import Sample
from paclearn.model.rates import narrowed
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim
from paclearn.tables import Table
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.subjects import Ask, Found, Subject, Tally
from paclearn.verbs.certify.verdict import Check, check
from paclearn.wording import quoted

MOST_GROUPS = 1000

_GROUPS_SHARE = 0.5


class Group(NamedTuple):
    """The rows that have one category in a column; None stands for a blank."""

    column: str
    category: str | None

    def __str__(self) -> str:
        category = "blank" if self.category is None else quoted(self.category)
        return f"{quoted(self.column)} is {category}"

    def covers(self, table: Table) -> Bools:
        """Which rows are in it."""
        codes, levels = table.categories(self.column)
        return np.asarray(codes == (-1 if self.category is None else levels.index(self.category)))

    def words(self, sample: Sample) -> str:
        """The rows that a claim on it is about."""
        return narrowed(sample.rows or sample.unit.rows, str(self))

    def labelled(self, made: Claim) -> Claim:
        """The same claim, with the group named in its subset."""
        return msgspec.structs.replace(made, subset=narrowed(made.subset or "rows", str(self)))


class Gate(NamedTuple):
    """What was found of each subject, and the checks. ``claims`` end with those on the groups."""

    found: list[Found]
    claims: list[Claim]
    on_groups: int
    checks: tuple[Check, ...]
    refutations: tuple[Claim, ...]


def run_gate(
    request: CertifyOptions,
    subjects: Sequence[Subject],
    tallies: Sequence[Tally],
    target: str | None,
) -> Gate:
    """Make claims that hold together but for ``request.share``, and decide each requirement."""
    share = whole = request.share
    groups = _groups(request, tallies[0].held_out, target)
    # Groups that turn up between two looks must find some left: 1/2 + 1/6 + 1/12 + ... = 1.
    spare = (1 / (len(groups) + 2) if request.sequential and groups else 1), "groups yet to turn up"
    if groups:
        whole, rest = share.split([("all rows", 1 - _GROUPS_SHARE), ("--each", _GROUPS_SHARE)])
    parts = whole.split([("one of the things measured", 1 / len(subjects))] * len(subjects))
    found = [one.assess(tallies[at], parts[at]) for at, one in enumerate(subjects)]
    asked = sum(len(one.asks) for one in found)
    within: list[tuple[Ask, Group | None]] = []
    if groups and not asked:
        raise InputError("--each needs a requirement. For bounds without one, there is --by.")
    if groups:
        count = asked * len(groups)
        shares = iter(
            rest.weighted(*spare).split([("one requirement in one group", 1 / count)] * count)
        )
        for place, (subject, tally) in enumerate(zip(subjects, tallies, strict=True)):
            if all(ask.gauge for ask in found[place].asks):
                within += [
                    (_narrowed(ask, group, next(shares)), group)
                    for ask in found[place].asks
                    for group in groups
                ]
            else:
                parts = [next(shares) for _ in groups]
                found[place], searched = _one_cut(found[place], subject, tally, groups, parts)
                within += searched
    every = [*((ask, None) for one in found for ask in one.asks), *within]
    failing = share.one_of(max(len(every), 1), "requirements that might fail").weighted(*spare)
    decided = [check(ask, group and str(group), share, failing) for ask, group in every]
    # A limit that only the check's own bound meets is no shortfall of the certificate.
    missed = {
        id(ask.claim)
        for (ask, _), (one, _) in zip(every, decided, strict=True)
        if one.verdict != "pass"
    }
    on_groups = list({id(ask.claim): ask.claim for ask, _ in within}.values())
    claims = [
        made if made.met or id(made) in missed else msgspec.structs.replace(made, limit=None)
        for made in (*(made for one in found for made in one.claims), *on_groups)
    ]
    refutations = tuple(made for _, made in decided if made is not None)
    return Gate(found, claims, len(on_groups), tuple(one for one, _ in decided), refutations)


def _groups(request: CertifyOptions, table: Table, target: str | None) -> list[Group]:
    """Every group that occurs. One whose rows all lack a label is there too, and cannot pass."""
    groups = []
    for column in dict.fromkeys(request.named("each")):
        codes, levels = table.categories(column)
        if len(levels) > MOST_GROUPS:
            raise InputError(
                f'--each "{column}" has over {MOST_GROUPS:,} different values. Give a column of '
                "fewer categories, such as bands of this one."
            )
        numeric = all(level.lstrip("-").isdecimal() for level in levels)
        groups += [Group(column, one) for one in (sorted(levels, key=int) if numeric else levels)]
        if (codes < 0).any() and not (
            target and table.has(target) and table.find(target) == column
        ):
            groups.append(Group(column, None))
    return groups


def _narrowed(ask: Ask, group: Group, share: Share) -> Ask:
    assert ask.gauge is not None
    whole = ask.sample
    rows = np.flatnonzero(group.covers(whole.held_out))
    table, counts = whole.held_out.take(rows), whole.counts[rows]
    sample = replace(whole, held_out=table, tallied=counts, rows=group.words(whole))
    made = ask.gauge.bound(sample, share, ask.demand.loss_limit)
    return Ask(ask.demand, group.labelled(made), sample, ask.gauge)


def _one_cut(
    found: Found, subject: Subject, tally: Tally, groups: list[Group], shares: list[Share]
) -> tuple[Found, list[tuple[Ask, Group | None]]]:
    """Search in each group, and take the strictest cut. Only the promises still hold there."""
    if found.strictest is None:
        raise InputError(
            "With --each, a cut can be found for one limit on a false-positive rate, a recall or "
            "a coverage. For others, fix the cut on other rows, and certify its predictions."
        )
    searches = [found]
    for group, share in zip(groups, shares, strict=True):
        counts = tally.counts * group.covers(tally.held_out)
        try:
            own = subject.assess(replace(tally, tallied=counts, rows=group.words(tally)), share)
        except InputError as error:
            raise InputError(f"Where {group}: {error.for_command_line}") from error
        searches.append(own._replace(remarks=[f"Where {group}: {one}" for one in own.remarks]))
    chosen = found.strictest(searches, key=lambda one: one.cut)
    asks: list[tuple[Ask, Group | None]] = []
    for own, place in zip(searches, (None, *groups), strict=True):
        made = own.asks[0].claim if place is None else place.labelled(own.asks[0].claim)
        seen = own.seen(chosen.cut) if own.seen else None
        asks += [(ask._replace(claim=made, observed=seen), place) for ask in own.asks]
    remarks = [remark for one in searches if not one.asks[0].claim.met for remark in one.remarks]
    overall = [ask for ask, place in asks if place is None]
    found = chosen._replace(claims=[overall[0].claim], asks=overall, labelled=found.labelled)
    return found._replace(notes=searches[0].notes, remarks=remarks), asks[len(overall) :]
