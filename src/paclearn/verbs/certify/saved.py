"""Certifying a saved model or a card: its promises, its bands, and the model to keep."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from msgspec import structs

from paclearn.errors import InputError
from paclearn.holdout.demands import Demand, limit_on, parse
from paclearn.holdout.metrics import class_loss
from paclearn.holdout.outcomes import outcomes_of
from paclearn.holdout.requirements import groups_in
from paclearn.holdout.risk import ranking_claims
from paclearn.model.error import Cost, Error
from paclearn.model.hypothesis import Classifier
from paclearn.model.loss import Loss
from paclearn.model.model import Model, Provenance, load
from paclearn.model.unit import Unit
from paclearn.points.scoring import Scoring, SetCoverage
from paclearn.privacy import fewest_rows
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Certificate, Claim, issue
from paclearn.stored import to_plain
from paclearn.tables import Labels, Table, read
from paclearn.verbs.certify.candidates import of_answers, refuse
from paclearn.verbs.certify.counting import Tally
from paclearn.verbs.certify.gate import MOST_GROUPS, Group
from paclearn.verbs.certify.means import Means
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.subjects import Cells, Found, Subject
from paclearn.verbs.certify.truths import TRUTH, truths
from paclearn.version import __version__
from paclearn.wording import number, quoted

_TOTAL = "\0total"


@dataclass(frozen=True)
class Saved:
    """A model to test, and the one whose claims are set beside the new ones, if any."""

    request: CertifyOptions
    name: str
    model: Model[Any]
    before: Model[Any] | None

    @classmethod
    def of(cls, request: CertifyOptions) -> "Saved":
        """Open the model, and add to the request what it implies."""
        given, changes = request.card or request.model, dict[str, Any]()
        if request.card is not None:
            from paclearn.pipeline.cards.reading import read_card

            changes["data"] = table = read(request.data, request.encoding)
            if not len(table):
                raise InputError(f"{table.name} has no rows.")
            truth = None if request.target is None else str(request.target)
            model, before = read_card(Path(given), table, truth)
        else:
            model = before = given if isinstance(given, Model) else load(given)
            if model.hypothesis.reads_neighbours:
                request.refuse(f"would part the rows of a {model.unit.noun}", "scheduler")
            if model.hypothesis.reads_neighbours or request.keeps_a_model:
                changes["data"] = read(request.data, request.encoding)
        if not request.has("each") and not request.demands:  # Its promises were for each group.
            changes["each"] = model.provenance.options.get("each")
        if model.loss.ordered:  # These bets need no shuffle.
            changes["sequential"] = True
        name = "the model" if given is model else Path(given).name
        return cls(replace(request, **changes), name, model, before)

    def subjects(self) -> list[Subject]:
        """What is required now, and whatever it promised that no new limit replaces."""
        request, model = self.request, self.model
        promised = [one for one in model.certificate.all_claims if one.limit is not None]
        demands = tuple(one for one in request.demands if not one.of_column)
        if not self._has_sets:
            reason = "needs --probabilities, or a model that gives sets of classes"
            request.refuse(reason, "coverage")
        if model.target is None:
            request.refuse("does not apply: this model was learnt without labels", "target")
        if weight := model.provenance.options.get("weight"):
            if promised and not demands:
                raise InputError(
                    f'The promises of {self.name} are about rows weighted by "{weight}", and '
                    "certify counts all rows alike. Draw the rows with chances in proportion to "
                    "their weights, and give the limits again, as with --max-error."
                )
            promised = []
        if isinstance(model.hypothesis, Classifier) and isinstance(model.loss, Error | Cost):
            return self._of_classifier(demands, promised)
        kind = "one that abstains" if model.task == "classification" else f"a {model.task} model"
        options = (*request.two_class_options, "against", "judge")
        request.refuse(f"is for classifiers, and this is {kind}", *options)
        quantity = model.loss.quantity("")
        (low, high), at_most = quantity.range, quantity.side == "upper"
        fitting = ("mean", at_most), ("error", at_most)
        unfit = [one for one in demands if (one.metric, one.at_most) not in fitting]
        refuse(unfit, f"does not fit here: --{'max' if at_most else 'min'}-mean sets the limit")
        beyond = [one for one in demands if not low < one.limit < high]
        refuse(beyond, f"needs a limit that must lie between {number(low)} and {number(high)}")
        saved = [one.limit for one in promised if one.loss == quantity.loss]
        return [self._mean(model.loss, [one.limit for one in demands] or saved[:1])]

    @property
    def _has_sets(self) -> bool:
        own = self.model.hypothesis
        return isinstance(own, Scoring) and own.card.least_chance is not None

    def _mean(self, loss: Loss[Any], limits: list[Any]) -> Means:
        quantity, model = loss.quantity(""), self.model
        demands = tuple(limit_on(quantity.loss, quantity.side == "upper", one) for one in limits)
        return Means(self.request, self.name, model.target or "", demands, model, own=loss)

    def _of_classifier(self, demands: tuple[Demand, ...], promised: list[Claim]) -> list[Subject]:
        request, hypothesis, target = self.request, self.model.hypothesis, str(self.model.target)
        positive = hypothesis.classes[-1] if request.positive is None else request.positive

        def loss_of(demand: Demand) -> Loss[Any] | str:
            if demand.metric in ("mean", "cost", "auc"):
                return "auc" if demand.metric == "auc" else "cost"
            return class_loss(demand, target, hypothesis.classes, positive)

        replaced = set(map(loss_of, demands))
        saved = (_requirement(one, target, hypothesis) for one in promised)
        if request.abstain is None:
            demands += tuple(one for one in saved if one and loss_of(one) not in replaced)
        if promised and not (demands or self._has_sets):
            raise InputError(
                f"The saved promise on the {promised[0].loss} of {promised[0].subset or 'rows'} "
                "cannot be tested here. Say what to require now, as with --max-error."
            )
        subjects = of_answers(Subject(request, self.name, target, demands, self.model))
        levels = [one.limit for one in promised if one.loss == "coverage"]
        if self._has_sets and (levels := [request.coverage] if request.coverage else levels[:1]):
            subjects.append(self._mean(SetCoverage(target), levels))
        if request.keeps_a_model and isinstance(hypothesis, Scoring) and hypothesis.bands:
            subjects.append(_Grades(request, self.name, target, model=self.model))
        return subjects

    def old_beside(self, new: Certificate) -> list[str]:
        """Set the saved main claim and promises beside what these rows show."""
        if self.before is None:
            return []
        weighted, old = self.before.provenance.options.get("weight"), self.before.certificate
        lines, fresh = [], {(one.loss, one.subset): one for one in new.all_claims if not weighted}
        for saved in [old, *(one for one in old.claims if one.limit is not None)]:
            if (now := fresh.get((saved.loss, saved.subset))) and now.bound is not None:
                most = "most" if now.side == "upper" else "least"
                lines.append(f"Saved: {saved.statement}. Now: at {most} {now.show(now.bound)}.")
            elif saved.limit is not None:
                lines.append(f"Saved, and not tested here: {saved.statement}.")
        return lines

    def recertified(self, certificate: Certificate, unit: Unit) -> Model[Any]:
        """The model under its new certificate. It still knows the rows that it learnt from."""
        request, model, table = self.request, self.model, read(self.request.data)
        made = Provenance(
            command="certify",
            data=table.name,
            data_digest=table.digest(),
            seed=int(request.seed),
            options=to_plain(request.changed_options()),
            version=__version__,
            sketches=model.provenance.sketches,
        )
        rare = {
            str(Group(column, category)): f"{quoted(column)} is rare"
            for column in request.named("each")
            for category, size in groups_in(table, column, "--each", MOST_GROUPS).items()
            if size < fewest_rows(table.height) and category is not None
        }
        sealed = issue(
            [_unnamed(one, rare) for one in certificate.all_claims],
            confidence=certificate.confidence,
            unit=certificate.unit,
            procedure=certificate.procedure,
            assumptions=certificate.assumptions,
            subject=(model.encoder, model.hypothesis, model.loss),
        )
        truth = model.target if request.target is None else str(request.target)
        tested = outcomes_of(model.hypothesis, model.encoder.read(table), truth, request.by)
        return structs.replace(
            model,
            rows=len(table),
            unit=unit,
            certificate=sealed,
            training=structs.replace(model.training, tested=tested),
            remarks=model.remarks if request.card else (),
            provenance=made,
        )


class _Grades(Subject):
    """The range of each of a model's bands, and its AUC unless another subject has that."""

    model: Model[Scoring]

    def cells(self, table: Table) -> Cells:
        return {TRUTH: table.cells(self.target), _TOTAL: self.model.hypothesis.scores(table)}

    def assess(self, tally: Tally, share: Share) -> Found:
        request, own, target = self.request, self.model.hypothesis, self.target
        _, sample = truths(request, tally, target, own.classes)
        truth = Labels.of(sample.held_out, target, own.classes).codes
        rows = sample.held_out.numbers(_TOTAL), truth
        auc = not request.sequential and all(one.metric != "auc" for one in request.demands)
        return Found(ranking_claims(own, target, rows, sample, share, auc=auc), (), sample.size)


def _requirement(saved: Claim, target: str, hypothesis: Classifier) -> Demand | None:
    """The requirement that a saved claim met. Its subset of the rows tells which one that was."""
    assert saved.limit is not None
    if saved.subset is None:
        start = {"error": "error<=", "cost": "cost<=", "AUC": "auc>="}.get(saved.loss)
        return parse(start + number(saved.limit)) if start else None
    for label in map(str, reversed(hypothesis.classes)):
        for metric in ("fpr", "fnr", "fdr", "f1"):
            demand = Demand("", metric, metric != "f1", saved.limit, label)
            if class_loss(demand, target, hypothesis.classes).quantity("").subset == saved.subset:
                limit = round(demand.of_loss(saved.limit), 12)
                return limit_on(f"{metric}({label})", demand.at_most, limit, metric, name=label)
    return None


def _unnamed(made: Claim, rare: dict[str, str]) -> Claim:
    """Keep a claim on a group of a row or two, which is seldom met, but not the group's name."""
    if not (name := next(filter((made.subset or "").endswith, rare), None)):
        return made
    subset, *words = (str(one).replace(name, rare[name]) for one in (made.subset, *made.words))
    return structs.replace(made, subset=subset, words=(words[0], words[1]))
