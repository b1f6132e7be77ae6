"""What ``--card`` and ``--save`` add: a card to test, its bands, and the model to keep."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from msgspec import structs

from paclearn.arrays import Floats
from paclearn.errors import InputError
from paclearn.holdout.outcomes import outcomes_of
from paclearn.holdout.risk import ranking_claims
from paclearn.model.model import Model
from paclearn.model.provenance import Provenance
from paclearn.model.unit import Unit
from paclearn.pipeline.cards.reading import read_card
from paclearn.points.scoring import Scoring
from paclearn.privacy import fewest_rows
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Certificate, Claim, issue
from paclearn.stored import to_plain
from paclearn.tables import Labels, Table, read
from paclearn.verbs.certify.gate import Group
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.subjects import TRUTH, Cells, Found, Tally, kept
from paclearn.verbs.certify.truths import truths
from paclearn.version import __version__
from paclearn.wording import quoted

_TOTAL = "total"


def with_card(request: CertifyOptions) -> tuple[CertifyOptions, Model | None, Model | None]:
    """The request with its rows read, any card as a model, and that card's original."""
    if not request.keeps_a_model:
        return request, None, None
    request = replace(request, data=(table := read(request.data, request.encoding)))
    if request.card is None:
        return request, None, None
    if not len(table):
        raise InputError(f"{table.name} has no rows.")
    truth = None if request.target is None else str(request.target)
    return request, *read_card(Path(request.card), table, truth)


@dataclass(frozen=True)
class Grades:
    """The range of each of a model's bands, and its AUC unless another subject has that."""

    request: CertifyOptions
    model: Scoring
    target: str

    def cells(self, table: Table) -> tuple[Cells, Cells]:
        return {TRUTH: table.cells(self.target)}, {_TOTAL: pl.Series(self.model.scores(table))}

    def losses(self, table: Table) -> Floats:
        return np.full(len(table), np.nan)

    def versus(self, column: str) -> None:
        return None

    def assess(self, tally: Tally, share: Share) -> Found:
        request, classes = self.request, self.model.classes
        sample = truths(request, tally, self.target, classes).sample
        truth = Labels.of(sample.held_out, self.target, classes).codes
        totals = sample.held_out.numbers(kept(_TOTAL))
        auc = not request.sequential and all(one.metric != "auc" for one in request.demands)
        claims = ranking_claims(self.model, self.target, (totals, truth), sample, share, auc=auc)
        return Found(claims, (), int(sample.counts.sum()))


def _without_rare_names(
    claims: Sequence[Claim], table: Table, columns: Sequence[str]
) -> Sequence[Claim]:
    """Keep the claims on groups of a row or two, which are seldom met, but not their names."""
    hidden: dict[str, str] = {}
    for column in columns:
        codes, levels = table.categories(column)
        rare = np.flatnonzero(np.bincount(codes + 1)[1:] < fewest_rows(table.height))
        hidden |= {str(Group(column, levels[at])): f"{quoted(column)} is rare" for at in rare}

    def unnamed(made: Claim) -> Claim:
        if not (name := next(filter((made.subset or "").endswith, hidden), None)):
            return made
        subset, *words = (str(x).replace(name, hidden[name]) for x in (made.subset, *made.words))
        return structs.replace(made, subset=subset, words=(words[0], words[1]))

    return list(map(unnamed, claims))


def recertified(
    model: Model[Any], certificate: Certificate, request: CertifyOptions, table: Table, unit: Unit
) -> Model[Any]:
    """A model under its new certificate. It still knows the rows that it learnt from."""
    made = Provenance(
        command="certify",
        data=table.name,
        data_digest=table.digest(),
        seed=int(request.seed),
        options=to_plain(request.changed_options()),
        version=__version__,
        sketches=model.provenance.sketches,
    )
    sealed = issue(
        _without_rare_names(certificate.all_claims, table, request.named("each")),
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
