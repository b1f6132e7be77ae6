"""Certifying what scores can do: keep a rate, rank, say when to abstain, or give sets."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.holdout.abstention import abstention
from paclearn.holdout.demands import limit_on
from paclearn.holdout.goals import class_set_cut
from paclearn.holdout.metrics import Recorded, class_code
from paclearn.holdout.rate_cuts import CutForRates
from paclearn.model.error import ClassError, Error, FalseDiscoveries
from paclearn.model.hypothesis import Scorer
from paclearn.proof.budget import Share
from paclearn.tables import Labels, Table, label_key, read
from paclearn.tables.labels import BLANK
from paclearn.tables.numerals import is_missing
from paclearn.verbs.certify.classes import Classes, Names, blank_note
from paclearn.verbs.certify.counting import MOST_SCORES, NEGATIVE, SCORE, Tally
from paclearn.verbs.certify.subjects import RIVAL, Ask, AucGauge, Cells, Found, Subject, mean_of
from paclearn.verbs.certify.truths import TRUTH, truths
from paclearn.wording import counted, listed, number, quoted

_CONFIDENCE, _CHANCE = "\0confidence", "\0chance"


class _Scored(Subject):
    """Scores that are higher for the positive class of the request, which is 1 by default."""

    def _read(self, table: Table) -> tuple[Floats, Labels]:
        positive, own = self.request.positive, getattr(self.model, "hypothesis", None)
        scores = own.scores(table) if isinstance(own, Scorer) else table.numbers(self.name)
        return scores + 0.0, Labels.of(table, self.target, (1 if positive is None else positive,))

    def cells(self, table: Table) -> Cells:
        scores, truth = self._read(table)
        theirs = {} if self.incumbent is None else {RIVAL: table.numbers(self.incumbent) + 0.0}
        return {
            TRUTH: table.cells(self.target),
            SCORE: scores,
            NEGATIVE: truth.codes != 0,
            **theirs,
        }

    def losses(self, table: Table) -> Floats:
        """The share of the other class's rows that each row is ranked wrongly against."""
        (scores, truth), losses = self._read(table), np.full(len(table), np.nan)
        high, low = truth.codes == 0, truth.codes < BLANK
        for own, other, sign in ((high, low, -1), (low, high, 1)):
            ranked = np.sort(sign * scores[other])
            losses[own] = np.searchsorted(ranked, sign * scores[own]) / max(len(ranked), 1)
        return losses

    def _blanks(self, sample: Tally) -> list[str]:
        blank = np.isnan(sample.held_out.numbers(SCORE))
        return blank_note(quoted(self.name), sample.counts[blank].sum())


class Cut(_Scored, Classes):
    """The cut on scores that keeps a promised rate. A blank score is on the wrong side of any."""

    compares = False

    def _labels(self, classes: Names, sample: Tally) -> Names:
        if self.request.two_class_options:
            return super()._labels(classes, sample)
        if len(classes) == 1:
            classes += (self._absent_class(sample, classes[0]),)
        if set(map(label_key, classes)) not in ({"0", "1"}, {"-1", "1"}):
            raise InputError("--score needs two classes. Name the high one with --positive.")
        return tuple(sorted(classes, key=lambda one: label_key(one) == "1"))

    def assess(self, tally: Tally, share: Share) -> Found:
        request, (labels, sample, notes) = self.request, self.settled(tally)
        main, asked = self.asked(labels)
        losses = {loss for _, loss in asked}
        if not any(isinstance(loss, ClassError | FalseDiscoveries) for loss in losses):
            raise InputError(
                "--score needs a promise to keep, which sets its cut: --max-fpr, --max-fnr, "
                "--max-fdr, or a required recall or precision. Or require only an AUC."
            )
        request.refuse(
            "is for fixed predictions, and --score has yet to be cut", "against", "judge"
        )
        if request.group is not None or FalseDiscoveries in map(type, losses):
            request.refuse("cannot search for a cut with --group or --max-fdr", "sequential")
        scores, fixed = tally.held_out.numbers(SCORE), self.goal(labels, main, asked)
        worst = np.where(Labels.of(tally.held_out, self.target, labels).codes == 1, -np.inf, np.inf)
        given = Recorded(labels, np.where(np.isnan(scores), worst, scores), 0.0)
        parts = fixed.requirements, fixed.by, fixed.group_losses
        goal = CutForRates(*parts, costs=request.costs, blurred=tally.size > MOST_SCORES)
        chosen, claims, remarks = goal.assess(given, sample, share)
        assert isinstance(chosen, Recorded)
        places = [one.loss for one in goal.requirements]
        asks = [Ask(one, claims[places.index(loss)], rows=sample.size) for one, loss in asked]
        rule = (
            f"Predict {quoted(self.target)} = {quoted(labels[1])} when {quoted(self.name)} is more "
            f"than {number(chosen.cut or 0)}, else {quoted(labels[0])}"
        )
        notes = [*self._blanks(sample), *notes]
        found = Found(claims, asks, sample.size, notes, remarks, chosen.cut, rule)
        if len(losses) > 1 or not isinstance(only := asked[0][1], ClassError):
            return found
        return found._replace(
            strictest=(max, min)[only.code],
            seen=lambda cut: mean_of(sample, sample.scaled(only, given.with_cut(cut))),
        )


class Ranks(_Scored):
    """The AUC of scores."""

    compares = True

    def assess(self, tally: Tally, share: Share) -> Found:
        classes, sample = truths(self.request, tally, self.target)
        code = class_code(limit_on("auc", False, 0.8, "auc"), classes, self.request.positive)
        own = AucGauge(sample, 1 * (Labels.of(tally.held_out, self.target, classes).codes == code))
        asked, remarks = {own: self.demands} if self.demands else {}, []
        if self.incumbent is not None:
            leading = replace(own, rival=self.request.against or self.incumbent)
            asked = {leading: (self.lead("AUC"),), **asked}
            remarks.append(
                f"The AUC seen is {own.auc(SCORE):.3f} for {quoted(self.name)}, and "
                f"{own.auc(RIVAL):.3f} for {quoted(leading.rival)}."
            )
        claims, asks = [], list[Ask]()
        parts = share.split([(demands[0].text, 1 / len(asked)) for demands in asked.values()])
        for (gauge, demands), part in zip(asked.items(), parts, strict=True):
            claims.append(gauge.bound(part, max(one.limit for one in demands)))
            asks += [Ask(one, claims[-1], gauge) for one in demands]
        return Found(claims, asks, sample.size, self._blanks(sample), remarks)


@dataclass(frozen=True, eq=False, kw_only=True)
class Abstaining(Subject):
    """The confidence above which the mistakes of some ``answers`` are within their limit."""

    answers: Subject

    def cells(self, table: Table) -> Cells:
        return {**self.answers.cells(table), _CONFIDENCE: table.numbers(self.name) + 0.0}

    def losses(self, table: Table) -> Floats:
        return self.answers.losses(table)

    def assess(self, tally: Tally, share: Share) -> Found:
        (demand,), table, name = self.answers.demands, tally.held_out, quoted(self.name)
        if isinstance(self.answers, Classes):
            labels, sample, notes = self.answers.settled(tally)
            answers = self.answers.answers(table, labels)
            wrong = sample.among_all(sample.scaled(Error(self.target), answers))
        else:  # Anything short of the best value is a mistake.
            wrong, notes = np.sign(table.numbers(SCORE)), []
            demand = replace(demand, metric="error" if demand.at_most else "accuracy")
        confidences, labelled = table.numbers(_CONFIDENCE), int(tally.counts @ ~np.isnan(wrong))
        cut, *claims = abstention(tally, confidences, wrong, demand.loss_limit, share)
        if cut is not None:
            rule = f"Answer when {name} is more than {number(cut)}, and else refer the row"
            return Found(claims, [Ask(demand, claims[0])], labelled, notes, (), cut, rule)
        advice = f"No value of {name} was shown to keep the limit. Loosen it, or label more rows."
        # What is observed is then the error of answering every row.
        ask = Ask(demand, claims[0], None, mean_of(tally, wrong), labelled)
        return Found(claims, [ask], labelled, notes, [advice])


class ClassSets(Subject):
    """The cut on the probabilities of classes, in a request whose rows have been read."""

    @cached_property
    def columns(self) -> dict[str, str]:
        """Each column's class. It is what a pattern's star stands for, as 3 in ``p3``."""
        request, table, target = self.request, read(self.request.data), self.target
        columns: dict[str, str] = {}
        for pattern in request.named("probabilities"):
            start, star, end = map(re.escape, pattern.partition("*"))
            form = f"{start}[_ .:]*(.+){end}" if star else f"({re.escape(table.find(pattern))})"
            matches = (re.fullmatch(form, name) for name in table.without([target]).names)
            columns |= {one[0]: one[1] for one in matches if one and table.kind(one[0]) == "number"}
        labels = Labels.of(table, target).names
        keys = set(map(label_key, labels))
        # A column of whole numbers that is no label's, such as "prediction", is something else.
        unused = [name for name, label in columns.items() if label_key(label) not in keys]
        for name in unused:
            if not np.nansum(table.numbers(name) % 1):
                del columns[name]
        covered = set(map(label_key, columns.values()))
        lacking = [
            one for one in labels if label_key(one) not in covered and not is_missing(str(one))
        ]
        # A label without a column beside a column without a label is a sign of other numbering.
        if len(columns) < 2 or (lacking and covered - keys):
            label, found = [*lacking, "cat"][0], listed(list(columns)[:6]) or "none"
            raise InputError(
                f"--probabilities needs a column for each label of {quoted(target)}, named for it, "
                f'such as "p_{label}" with the pattern "p*". It has {found}.'
            )
        return columns

    def _chances(self, table: Table) -> Floats:
        """The probability that each row gives its true class, or -1 if it gives none."""
        codes = Labels.of(table, self.target, tuple(self.columns.values())).codes
        chances = np.where(codes == BLANK, np.nan, -1.0)
        for code, name in enumerate(self.columns):
            values = table.numbers(name)
            for row in np.flatnonzero((values < 0) | (values > 1 + 1e-6))[:1]:
                raise InputError(
                    f"{table.name}, {table.place(int(row))}: {number(values[row])} in column "
                    f"{quoted(name)} is not a probability. Give numbers from 0 to 1."
                )
            chances[codes == code] = np.nan_to_num(values[codes == code], nan=-1)
        return chances

    def cells(self, table: Table) -> Cells:
        return {TRUTH: table.cells(self.target), _CHANCE: self._chances(table)}

    def losses(self, table: Table) -> Floats:
        return 1 - np.maximum(self._chances(table), 0)

    def assess(self, tally: Tally, share: Share) -> Found:
        assert self.request.coverage is not None
        demand, table = limit_on("coverage", False, self.request.coverage), read(self.request.data)
        _, sample = truths(self.request, tally, self.target, tuple(self.columns.values()))
        chances = sample.held_out.numbers(_CHANCE)
        cut, covered = class_set_cut(sample, chances, demand.limit, share)
        size = sum(np.mean(table.numbers(name) >= cut) for name in self.columns)
        rule = (
            f"Give every class whose probability is at least {number(cut)}: {size:.3g} of the "
            f"{len(self.columns):,} on average in these rows"
        )
        lacking = sample.counts[chances < 0].sum()
        notes = [f"The true class has no probability in {counted(lacking, 'row')}: never covered."]

        def seen(cut: float) -> float:
            return mean_of(sample, 1.0 * (chances >= cut))

        ask = Ask(demand, covered, None, seen(cut), sample.size)
        return Found([covered], [ask], sample.size, notes * bool(lacking), (), cut, rule, min, seen)
