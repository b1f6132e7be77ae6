"""The one layout of a printed result."""

from collections.abc import Sequence
from textwrap import indent

from paclearn.proof.certificate import Certificate


def result_text(
    origin: str,
    body: str,
    certificate: Certificate | None,
    *,
    bands: Sequence[str] = (),
    baselines: Sequence[str] = (),
    remarks: Sequence[str] = (),
    closing: Sequence[Sequence[str]] = (),
) -> str:
    """What was read, what was found, the claims beside doing without a model, and any verdict.

    ``bands`` is the table of their ranges, and ``closing`` holds paragraphs of lines.
    """
    promise = [*baselines, *remarks]
    if certificate is not None:
        promise = [*certificate.guarantee(tabled=bool(bands)), *promise, *certificate.assumptions]
    paragraphs = filter(None, (body, *map("\n".join, (bands, promise, *closing))))
    return "\n\n".join([origin, *(indent(one, "  ") for one in paragraphs)])
