"""What `certify` returns."""

from dataclasses import dataclass
from textwrap import indent
from typing import Any, Literal

from paclearn.proof.certificate import Certificate, Claim
from paclearn.verbs.certify.verdict import Need
from paclearn.wording import counted, quoted

_MOST_LISTED = 10


@dataclass(frozen=True, kw_only=True, repr=False)
class Certification:
    """A certificate for the best of some candidates, and a verdict on the requirements.

    Attributes
    ----------
    best : str
        The column, or the saved model, that the certificate is about.
    verdict : {"pass", "fail", "undecided"} or None
        "fail" is as sure as "pass": ``refutations`` are the bounds that show it. None if nothing
        was required.
    threshold : float or None
        For a score: rows above it are positive. ``rule`` says so in words.
    candidates : dict of str to Certificate
        Every candidate's certificate, the best first. They all hold together.
    needed : tuple of Need
        For an undecided verdict, the labels that would probably settle it.
    remarks, notes : tuple of str
        What to read beside the certificate, and what was understood of the data.
    """

    data: str
    rows: int
    best: str
    certificate: Certificate
    verdict: Literal["pass", "fail", "undecided"] | None
    threshold: float | None
    rule: str | None
    candidates: dict[str, Certificate]
    refutations: tuple[Claim, ...]
    needed: tuple[Need, ...]
    remarks: tuple[str, ...]
    notes: tuple[str, ...]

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
        reasons = [
            f"With the same confidence, {one.statement}, which is beyond the limit."
            for one in self.refutations
        ]
        return [f"Verdict: {self.verdict}.", *reasons]

    def summary(self) -> dict[str, Any]:
        """The result as plain data, as ``--json`` prints it."""
        return {
            "rows": self.rows,
            "best": self.best,
            "certificate": self.certificate.summary(),
            "verdict": self.verdict,
            "threshold": self.threshold,
            "candidates": {name: one.bound for name, one in self.candidates.items()},
            "needed": [one._asdict() for one in self.needed],
            "notes": [self.origin, *self.ruling[1:], *self.remarks, *self.notes],
        }

    def _others(self) -> list[str]:
        others = [(name, one) for name, one in self.candidates.items() if name != self.best]
        lines = [
            f"  - {quoted(name)}: {one.all_claims[self.threshold is not None].statement}"
            for name, one in others[:_MOST_LISTED]
        ]
        if more := len(others[_MOST_LISTED:]):
            lines.append(f"  - and {more} more")
        return ["The others, at the same time:", *lines] if lines else []

    def __str__(self) -> str:
        paragraphs = [
            [self.rule] if self.rule else [],
            [*self.certificate.guarantee(), *self.certificate.assumptions],
            self._others(),
            [*self.ruling, *self.remarks],
        ]
        body = "\n\n".join("\n".join(lines) for lines in paragraphs if lines)
        return f"{self.origin}\n\n{indent(body, '  ')}"

    def __repr__(self) -> str:
        verdict = f"{self.verdict}; " if self.verdict else ""
        return f"<Certification of {quoted(self.best)}: {verdict}{self.certificate.statement}>"

    def _repr_html_(self) -> str:
        from paclearn.report import fragment

        return fragment(self)
