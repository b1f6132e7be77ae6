"""Certificates: bounds that follow from evidence, and the words that state them."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import msgspec

from paclearn.proof.budget import Payment, Share, spent_once
from paclearn.proof.evidence import Evidence
from paclearn.stored import digest, to_plain
from paclearn.wording import number, percent, rounded

if TYPE_CHECKING:
    import polars as pl

Side: TypeAlias = Literal["upper", "lower"]
Form: TypeAlias = Literal["share", "number", "root"]

BAND_RISK = "risk"
"""The loss of the two claims that give a band's range."""
_COMPLEMENTS = {
    "false-negative rate": "sensitivity",
    "false-positive rate": "specificity",
    "false-discovery rate": "precision",
}


class Quantity(msgspec.Struct, frozen=True, kw_only=True):
    """The mean of a bounded loss, and how to speak of it.

    ``words`` go before and after the bound in a sentence. A "share" prints as a percentage. A
    "root" is the square root of a mean of squares; its ``range`` is that of the root.
    """

    loss: str
    words: tuple[str, str]
    subset: str | None = None
    side: Side = "upper"
    range: tuple[float, float] = (0.0, 1.0)
    form: Form = "share"

    @property
    def best_and_worst(self) -> tuple[float, float]:
        """The ends of the range of the values that are averaged."""
        low, high = (end**2 if self.form == "root" else end for end in self.range)
        return (low, high) if self.side == "upper" else (high, low)

    def scaled(self, values: Any) -> Any:
        """Values that are averaged, from 0 at best to 1 at worst."""
        best, worst = self.best_and_worst
        return (values - best) / (worst - best)

    def unscaled(self, mean: Any) -> Any:
        """The quantity, given the mean of its `scaled` values."""
        best, worst = self.best_and_worst
        return (best + mean * (worst - best)) ** (0.5 if self.form == "root" else 1)

    def show(self, value: float) -> str:
        """Write a bound, rounded to the safe side."""
        write = percent if self.form == "share" else rounded
        return write(value, up=self.side == "upper")


class Claim(Quantity, frozen=True, kw_only=True):
    """A bound that fails with probability at most ``delta``; None where there was no data.

    ``limit`` is what the user required of it, if anything. ``payments`` lead from the whole
    budget of delta to this claim's part.
    """

    bound: float | None
    method: str
    evidence: Evidence
    units: int
    delta: float
    limit: float | None = None
    payments: tuple[Payment, ...] = ()

    @property
    def share(self) -> Share:
        """Its part of the budget."""
        return Share(self.delta, self.payments)

    @property
    def met(self) -> bool:
        """Whether the bound is within the limit, or none was set."""
        if self.limit is None or self.bound is None:
            return self.limit is None
        return self.bound <= self.limit if self.side == "upper" else self.bound >= self.limit

    @property
    def badness(self) -> float:
        """The bound, signed so that less is better; no bound is worst."""
        if self.bound is None:
            return math.inf
        return self.bound if self.side == "upper" else -self.bound

    @property
    def statement(self) -> str:
        """The claim as a clause, such as "it is wrong on at most 11.4% of new rows"."""
        if self.bound is None:
            return f"no data for the {self.loss}" + (f" of {self.subset}" if self.subset else "")
        return self.show(self.bound).join(self.words)

    @property
    def glossed(self) -> str:
        """The statement, and the same bound by the name that a clinician or a lender gives it."""
        if self.bound is not None and self.loss in _COMPLEMENTS and self.side == "upper":
            gloss = f"{_COMPLEMENTS[self.loss]} at least {percent(1 - self.bound, up=False)}"
        elif self.bound is not None and self.loss == "AUC" and self.side == "lower":
            gloss = f"Gini at least {self.show(2 * self.bound - 1)}"
        else:
            return self.statement
        return f"{self.statement} ({gloss})"


def claim(
    quantity: Quantity, evidence: Evidence, share: Share, limit: float | None = None
) -> Claim:
    """Work out what the evidence shows. Every bound that paclearn states is made here."""
    bound = None
    if evidence.units:
        best, worst = quantity.best_and_worst
        bound = best + evidence.bound(share.delta) * (worst - best)
        bound = math.sqrt(bound) if quantity.form == "root" else bound
    return Claim(
        **_fields(quantity, Quantity),
        bound=bound,
        method=evidence.method,
        evidence=evidence,
        units=evidence.units,
        delta=share.delta,
        payments=share.payments,
        limit=limit,
    )


class Certificate(Claim, frozen=True, kw_only=True):
    """A main claim and further ``claims``, which all hold together at the stated confidence.

    Attributes
    ----------
    bound : float
        The bound on ``loss``; ``side`` says whether it is an upper or a lower one.
    confidence : float
        The chance, over the draw of the data, that every claim is true.
    evidence : Evidence
        What was observed. ``delta`` is the share of 1 - ``confidence`` spent on it.
    unit : str
        What is drawn independently; ``units`` counts those that the bound rests on.
    procedure : str
        Where the evidence came from.
    assumptions : tuple of str
        What must be true for the claims to hold.
    digest : str
        Ties all of this to the one thing that was tested.
    """

    bound: float
    confidence: float
    unit: str
    procedure: str
    assumptions: tuple[str, ...]
    claims: tuple[Claim, ...] = ()
    digest: str = ""

    @property
    def all_claims(self) -> tuple[Claim, ...]:
        """The main claim, then the others."""
        return (self, *self.claims)

    @property
    def unmet(self) -> tuple[Claim, ...]:
        """The claims whose bound is outside the limit that the user set."""
        return tuple(one for one in self.all_claims if not one.met)

    def covers(self, subject: object) -> bool:
        """Whether it was issued, just as it stands, for this very subject."""
        return self.digest == digest((subject, msgspec.structs.replace(self, digest="")))

    def follows_from_evidence(self) -> bool:
        """Whether the evidence gives each bound again."""
        for one in self.all_claims:
            again = claim(one, one.evidence, one.share).bound
            if again is None or one.bound is None:
                if again != one.bound:
                    return False
            elif not math.isclose(again, one.bound, rel_tol=1e-7, abs_tol=1e-12):
                return False
        return _affordable(self.all_claims, self.confidence)

    def guarantee(self, *, tabled: bool = False) -> list[str]:
        """The claims as lines of text, with any requirement that they miss.

        ``tabled`` says that the bands' ranges stand in a table, so one line speaks for them all.
        """
        lead = f"With {number(round(100 * self.confidence, 10))}% confidence"
        if self.claims:
            lines = [f"{lead}, all of these hold together:"]
            lines += [f"  - {clause}" for clause in self._clauses(tabled)]
        else:
            lines = [f"{lead}, {self.glossed}."]
        for one in self.unmet:
            required = one.show(one.limit or 0).join(one.words)
            lines.append(f"Not certified: the requirement that {required}.")
        return lines

    @property
    def in_order(self) -> list[Claim]:
        """What the user required comes first, or else the ranking if it had most of delta."""
        ranking = [one for one in self.claims if one.loss in (BAND_RISK, "AUC") and not one.limit]
        others = [one for one in self.all_claims if one not in ranking]
        others.sort(key=lambda one: (one.limit is None and one.loss != "cost", one.loss == "error"))
        leads = sum(one.delta for one in ranking) > 1.1 * sum(one.delta for one in others)
        return ranking + others if leads else others + ranking

    def _clauses(self, tabled: bool) -> list[str]:
        clauses = [
            f"each band's chance is in its certified range, over{one.words[1].removeprefix(' of')}"
            if tabled and one.loss == BAND_RISK
            else one.glossed
            for one in self.in_order
        ]
        return list(dict.fromkeys(clauses))

    def summary(self) -> dict[str, Any]:
        """The certificate as plain data, as ``--json`` prints it."""
        plain: dict[str, Any] = to_plain(self)
        for entry, one in zip((plain, *plain["claims"]), self.all_claims, strict=True):
            del entry["words"]
            entry["statement"] = one.statement
        return plain

    def to_frame(self) -> "pl.DataFrame":
        """One row for each claim, the main one first."""
        import polars as pl

        names = ("loss", "subset", "side", "bound", "limit", "met", "units", "delta", "method")
        rows = [[getattr(one, name) for name in (*names, "statement")] for one in self.all_claims]
        frame = pl.DataFrame(rows, [*names, "statement"], orient="row", infer_schema_length=None)
        return frame.cast({"subset": pl.String, "limit": pl.Float64})

    def __str__(self) -> str:
        return "\n".join([*self.guarantee(), *self.assumptions])

    def __repr__(self) -> str:
        return f"<Certificate: {' '.join(map(str.strip, self.guarantee()))}>"

    def _repr_html_(self) -> str:
        from paclearn.report import fragment

        return fragment(self)


def issue(
    claims: Sequence[Claim],
    *,
    confidence: float,
    unit: str,
    procedure: str,
    assumptions: Sequence[str],
    subject: object = None,
) -> Certificate:
    """Join claims, the main one first, into the certificate of ``subject``."""
    paid = _affordable(claims, confidence) and spent_once(one.payments for one in claims)
    if claims[0].bound is None or not paid:
        raise ValueError("the main claim needs data, and the claims may share only 1 - confidence")
    unsealed = Certificate(
        **_fields(claims[0], Claim),
        confidence=float(confidence),
        unit=unit,
        procedure=procedure,
        assumptions=tuple(assumptions),
        claims=tuple(claims[1:]),
    )
    return msgspec.structs.replace(unsealed, digest=digest((subject, unsealed)))


def _affordable(claims: Sequence[Claim], confidence: float) -> bool:
    return sum(one.delta for one in claims) <= (1 - confidence) * (1 + 1e-9)


def _fields(value: msgspec.Struct, kind: type[msgspec.Struct]) -> dict[str, Any]:
    return {name: getattr(value, name) for name in kind.__struct_fields__}
