"""What `certify` returns."""

from dataclasses import dataclass
from typing import Any

import msgspec

from paclearn.model.model import Model
from paclearn.model.result import result_text
from paclearn.proof.certificate import Certificate, Claim
from paclearn.verbs.certify.verdict import Check, Need, Verdict
from paclearn.wording import counted, listed, number, quoted

_MOST_LISTED = 10


@dataclass(frozen=True, kw_only=True, repr=False)
class Certification:
    """A certificate for the best of some candidates, and a verdict on the requirements.

    It is true only if every requirement is certified, so ``assert certify(...)`` is a gate.

    Attributes
    ----------
    best : str
        The column, or the saved model, that the certificate is about.
    verdict : {"pass", "fail", "undecided"} or None
        "fail" is as sure as "pass": ``refutations`` are the bounds that show it. None if nothing
        was required.
    checks : tuple of Check
        Each requirement on all rows, and then in each group of ``each``.
    threshold : float or None
        The cut that was found on scores, confidences or probabilities. ``rule`` puts it in words.
    candidates : dict of str to Certificate
        Every candidate's certificate, the best first. They all hold together.
    tied : tuple of str, or None
        The candidates that these rows cannot tell from the best. None if none were compared.
    needed : tuple of Need
        For an undecided verdict, the labels that would probably settle it.
    model : Model or None
        With ``card`` or ``save``, the model under this certificate.
    remarks, notes : tuple of str
        What to read beside the certificate, and what was understood of the data.
    """

    data: str
    rows: int
    best: str
    certificate: Certificate
    verdict: Verdict | None
    checks: tuple[Check, ...]
    threshold: float | None
    rule: str | None
    candidates: dict[str, Certificate]
    tied: tuple[str, ...] | None
    needed: tuple[Need, ...]
    remarks: tuple[str, ...]
    notes: tuple[str, ...]
    on_groups: int = 0
    model: Model[Any] | None = None

    def __bool__(self) -> bool:
        return self.verdict in ("pass", None)

    @property
    def refutations(self) -> tuple[Claim, ...]:
        return tuple(one.refutation for one in self.checks if one.refutation)

    @property
    def origin(self) -> str:
        """One sentence on what was read and chosen."""
        read = f"Read {counted(self.rows, 'row')} of {self.data}"
        if len(self.candidates) == 1:
            return f"{read}, to certify {quoted(self.best)}."
        return f"{read}: {quoted(self.best)} is the best of {len(self.candidates)} candidates."

    @property
    def ruling(self) -> list[str]:
        """The verdict and its reasons, as lines of text."""
        if self.verdict is None:
            return []
        failed = [one for one in self.checks if one.verdict == "fail"]
        reasons = [f"With the same confidence, {one.reason}." for one in failed[:_MOST_LISTED]]
        return [f"Verdict: {self.verdict}.", *reasons]

    @property
    def table(self) -> list[list[str]]:
        """The checks as text under their headings, without the columns that would say nothing."""
        rows = [["Requirement", "Where", "Units", "Observed", "Bound", "Together", "Verdict"]]
        rows[0].append("Labels to settle")
        for one in self.checks:
            bounds = [one.show(value, up=one.at_most) for value in (one.bound, one.together)]
            need = one.need and one.need.labels and f"{one.need.labels:,} to {one.need.likely}"
            seen = [one.requirement, one.subset or "", f"{one.units:,}", one.show(one.observed)]
            rows.append([*seen, *bounds, one.verdict, need or ""])
        columns = list(zip(*rows, strict=True))
        if columns[4][1:] == columns[5][1:]:
            del columns[5]
        return list(map(list, zip(*(one for one in columns if any(one[1:])), strict=True)))

    @property
    def legend(self) -> list[str]:
        """Which of the table's bounds hold alone, and which together."""
        if not self.checks or "Together" not in self.table[0]:
            return []
        sure = number(round(100 * self.certificate.confidence, 10))
        return [
            f"Each Bound holds by itself with {sure}% confidence. A pass needs no more, as a false "
            "one takes one particular false bound.",
            "The bounds under Together hold all at once. They share the chance of being wrong, and "
            "so do the tests for a fail.",
        ]

    @property
    def overall(self) -> Certificate:
        """The certificate, to print: without the claims on groups, which are in the table."""
        claims = self.certificate.claims
        return msgspec.structs.replace(self.certificate, claims=claims[: -self.on_groups or None])

    def summary(self) -> dict[str, Any]:
        """The result as plain data, as ``--json`` prints it."""
        return {
            "rows": self.rows,
            "best": self.best,
            "certificate": self.certificate.summary(),
            "verdict": self.verdict,
            "checks": [one.summary() for one in self.checks],
            "bands": [band._asdict() for band in self.model.bands]
            if self.model is not None
            else [],
            "threshold": self.threshold,
            "candidates": {name: one.bound for name, one in self.candidates.items()},
            "tied": None if self.tied is None else list(self.tied),
            "needed": [one._asdict() for one in self.needed],
            "notes": [self.origin, *self.ruling[1:], *self.remarks, *self.notes],
        }

    @property
    def others(self) -> list[str]:
        """The other candidates' bounds, and which of them cannot be told from the best."""
        others = [(name, one) for name, one in self.candidates.items() if name != self.best]
        lines = [
            f"  - {quoted(name)}: {one.all_claims[bool(self.rule and one.claims)].statement}"
            for name, one in others[:_MOST_LISTED]
        ]
        if more := len(others[_MOST_LISTED:]):
            lines.append(f"  - and {more} more")
        if self.tied:
            names = listed([quoted(name) for name in self.tied], "or")
            lines.append(f"These rows cannot tell {quoted(self.best)} from {names}.")
        elif self.tied is not None:
            lines.append(f"Compared row by row, {quoted(self.best)} is surely better than each.")
        return ["The others, at the same time:", *lines] if lines else []

    def __str__(self) -> str:
        table = [*_aligned(self.table), *self.legend]
        closing = [self.others, table, [*self.ruling, *self.remarks]]
        body, bands = self.rule or "", []
        if self.model is not None:
            body, bands = self.model.text, self.model.band_table
        return result_text(self.origin, body, self.overall, bands=bands, closing=closing)

    def __repr__(self) -> str:
        verdict = f"{self.verdict}; " if self.verdict else ""
        return f"<Certification of {quoted(self.best)}: {verdict}{self.certificate.statement}>"

    def _repr_html_(self) -> str:
        from paclearn.report import fragment

        return fragment(self)


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
