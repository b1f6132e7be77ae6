"""Testing every requirement of one candidate, on all rows and in each group."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from msgspec import structs

from paclearn.errors import InputError
from paclearn.guards.doubts import COPIED, Findings
from paclearn.holdout.goals import Finding
from paclearn.holdout.readings import worse_of
from paclearn.holdout.requirements import groups_in
from paclearn.model.error import narrowed
from paclearn.model.hypothesis import Hypothesis
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim
from paclearn.tables import Table
from paclearn.verbs.certify.counting import Tally
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.subjects import Ask, Found, Subject
from paclearn.verbs.certify.verdict import Check, check
from paclearn.wording import quoted

MOST_GROUPS = 1000


class Group(NamedTuple):
    """The rows that have one category in a column; None stands for a blank."""

    column: str
    category: str | None

    def __str__(self) -> str:
        category = "blank" if self.category is None else quoted(self.category)
        return f"{quoted(self.column)} is {category}"

    def of(self, tally: Tally) -> Tally:
        """Its part of some counted rows, worded as such."""
        codes, levels = tally.held_out.categories(self.column)
        inside = codes == (-1 if self.category is None else levels.index(self.category))
        rows = narrowed(tally.rows or tally.unit.rows, str(self))
        return replace(tally.take(np.flatnonzero(inside)), rows=rows)

    def marked(self, ask: Ask) -> Ask:
        """The same requirement and claim, with the group named in their subsets."""
        made = structs.replace(ask.claim, subset=narrowed(ask.claim.subset or "rows", str(self)))
        return ask._replace(claim=made, subset=str(self))


class Gate(NamedTuple):
    """What was found of each subject, and the checks. ``claims`` end with those on the groups."""

    found: list[Found]
    claims: list[Claim]
    on_groups: int
    checks: tuple[Check, ...]

    @property
    def rank(self) -> tuple[float, ...]:
        """Prefer none refuted, then more requirements met, then better bounds."""
        missed = [one.verdict for one in self.checks if one.verdict != "pass"]
        return "fail" in missed, len(missed), *(one.badness for one in self.claims)

    def joined(self, copies: "Gate") -> "Gate":
        """With the gate of each record once: the weaker claims, and the verdicts that both give."""
        cuts = [[one.cut for one in gate.found] for gate in (self, copies)]
        if cuts[0] != cuts[1] or len(self.claims) != len(copies.claims):
            raise Findings((COPIED,)).error()
        every, once = (Finding(Hypothesis(), tuple(gate.claims)) for gate in (self, copies))
        _, claims, remarks = worse_of(every, once)
        checks = tuple(map(Check.weaker, self.checks, copies.checks))
        found = [one._replace(labelled=self.found[0].labelled) for one in copies.found]
        found[0] = found[0]._replace(remarks=(*found[0].remarks, *remarks))
        return Gate(found, list(claims), self.on_groups, checks)


def run_gate(
    request: CertifyOptions, subjects: list[Subject], tallies: dict[Subject, Tally]
) -> Gate:
    """Make claims that hold together but for ``request.share``, and decide each requirement."""
    share = whole = request.share
    groups = _groups(request, tallies[subjects[0]].held_out, subjects[0].target)
    # Groups that turn up between two looks must find some left: 1/2 + 1/6 + 1/12 + ... = 1.
    spare = (1 / (len(groups) + 2) if request.sequential and groups else 1), "groups yet to turn up"
    if groups and tallies[subjects[0]].unit.column is not None:
        # Which groups a unit's rows fall in may go with its losses, so their number is not fixed.
        most = MOST_GROUPS * len(set(request.named("each")))
        spare = len(groups) / most, "groups that might have turned up"
    if groups:
        whole, rest = share.split([("all rows", 0.5), ("--each", 0.5)])
    parts = whole.split([("one of the things measured", 1 / len(subjects))] * len(subjects))
    found = [one.assess(tallies[one], part) for one, part in zip(subjects, parts, strict=True)]
    within: list[Ask] = []
    if groups:
        if not (count := len(groups) * sum(len(one.asks) for one in found)):
            raise InputError("--each needs a requirement. For bounds without one, there is --by.")
        rest = rest.weighted(*spare)
        shares = iter(rest.split([("one requirement in one group", 1 / count)] * count))
        for place, (subject, own) in enumerate(zip(subjects, found, strict=True)):
            if all(ask.gauge for ask in own.asks):
                within += [_narrowed(ask, one, next(shares)) for ask in own.asks for one in groups]
            else:
                each = {group: next(shares) for group in groups}
                found[place], searched = _one_cut(own, subject, tallies[subject], each)
                within += searched
    asks = [*(ask for one in found for ask in one.asks), *within]
    failing = share.one_of(max(len(asks), 1), "requirements that might fail").weighted(*spare)
    checks = tuple(check(ask, share, failing) for ask in asks)
    # A limit that only the check's own bound meets is no shortfall of the certificate.
    missed = {ask.claim for ask, one in zip(asks, checks, strict=True) if one.verdict != "pass"}
    on_groups = dict.fromkeys(ask.claim for ask in within)
    claims = [
        made if made.met or made in missed else structs.replace(made, limit=None)
        for made in (*(made for one in found for made in one.claims), *on_groups)
    ]
    return Gate(found, claims, len(on_groups), checks)


def _groups(request: CertifyOptions, table: Table, target: str) -> list[Group]:
    """Every group that occurs. One whose rows all lack a label is there too, and cannot pass."""
    groups = []
    for column in dict.fromkeys(request.named("each")):
        sizes = groups_in(table, column, "--each", MOST_GROUPS)
        levels = [one for one in sizes if one is not None]
        numeric = all(level.lstrip("-").isdecimal() for level in levels)
        groups += [Group(column, one) for one in (sorted(levels, key=int) if numeric else levels)]
        if None in sizes and not (table.has(target) and table.find(target) == column):
            groups.append(Group(column, None))
    return groups


def _narrowed(ask: Ask, group: Group, share: Share) -> Ask:
    assert ask.gauge is not None
    gauge = replace(ask.gauge, sample=group.of(ask.gauge.sample))
    return group.marked(Ask(ask.demand, gauge.bound(share, ask.demand.loss_limit), gauge))


def _one_cut(
    found: Found, subject: Subject, tally: Tally, shares: dict[Group, Share]
) -> tuple[Found, list[Ask]]:
    """Search in each group, and take the strictest cut. Only the promises still hold there."""
    if found.strictest is None:
        raise InputError(
            "With --each, a cut can be found for one limit on a false-positive rate, a recall or "
            "a coverage. For others, fix the cut on other rows, and certify its predictions."
        )
    searches, remarks = {}, [] if found.asks[0].claim.met else [*found.remarks]
    for group, share in shares.items():
        # The other rows stay, with no weight, so that every group has the same classes.
        part = group.of(tally)
        counts = np.nan_to_num(part.among_all(part.counts)).astype(int)
        own_rows = replace(tally, tallied=counts, rows=part.rows)
        try:
            searches[group] = own = subject.assess(own_rows, share)
        except InputError as error:
            raise InputError(f"Where {group}: {error.for_command_line}") from error
        remarks += [f"Where {group}: {one}" for one in own.remarks if not own.asks[0].claim.met]
    chosen = found.strictest(found, *searches.values(), key=lambda one: one.cut)

    def there(own: Found) -> list[Ask]:
        return [ask._replace(observed=own.seen and own.seen(chosen.cut)) for ask in own.asks]

    found = found._replace(claims=[found.asks[0].claim], asks=there(found), remarks=remarks)
    within = [group.marked(ask) for group, own in searches.items() for ask in there(own)]
    return found._replace(cut=chosen.cut, rule=chosen.rule), within
