"""A page that scores one case as its fields are filled in."""

from base64 import b64encode
from hashlib import sha256
from typing import NamedTuple

from markupsafe import Markup

from paclearn.features.dates import TimeOfDay
from paclearn.model.model import Model
from paclearn.points.blocks import blocks_of
from paclearn.points.points import Points
from paclearn.report import source
from paclearn.report.account import account_of
from paclearn.report.dialects import JAVASCRIPT
from paclearn.report.expressions import Writer
from paclearn.report.rendering import render
from paclearn.tables.numerals import MISSING


class Field(NamedTuple):
    """One column's input. A phone's keypad for numbers has no minus, so it may be ``signed``."""

    column: str
    kind: str
    levels: tuple[str, ...]
    unit: str
    signed: bool


def calculator(model: Model) -> str:
    """Write the page. It holds its one script, and can fetch and send nothing."""
    writer, hypothesis = Writer(model, JAVASCRIPT), model.hypothesis
    totals = {f"total{place}": writer.total(one) for place, one in enumerate(writer.sums)}
    outputs = writer.outputs(list(totals))
    blocks = blocks_of(writer.sums[0])
    fields = [_field(writer, column) for column in writer.styles]
    if not (isinstance(hypothesis, Points) and hypothesis.risk and len(totals) == 1):
        blocks, sign = (), 1
    else:
        sign = hypothesis.risk.sign
    lines = [
        f"const blanks = {_array(sorted(MISSING))};",
        f"const columns = {_array([field.column for field in fields])};",
        f"const levels = [{', '.join(_array(field.levels) for field in fields)}];",
        "function outputs() {",
        *(f"const {name} = {total};" for name, total in totals.items()),
        f"return {{{', '.join(f'{name}: {value}' for name, value in outputs.items())}}};",
        "}",
        f"const parts = () => [{', '.join(f'{sign} * {writer.total(b.part)}' for b in blocks)}];",
        source("calculator.js"),
    ]
    script = "\n".join(lines)
    return render(
        "calculator.html",
        account=account_of(model),
        fields=fields,
        outputs=list(outputs),
        blocks=blocks,
        start=sign * writer.sums[0].start,
        positive=hypothesis.labels[-1] if isinstance(hypothesis, Points) and blocks else None,
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _field(writer: Writer, column: str) -> Field:
    style, kind, features = writer.styles[column], writer.kind(column), writer.features(column)
    hints = [style.unit] if style.unit and kind == "number" else []
    parts = (one for term in writer.sums[0].terms for one in getattr(term, "conditions", ()))
    if any(one.columns == (column,) and getattr(one, "seen", None) == "flag" for one in parts):
        hints = ["1 yes, 0 no"]
    if any(isinstance(one, TimeOfDay) and one.dated for one in features):
        kind, hints = "datetime-local", ["UTC"]
    signed = style.low is None or style.low < 0 or any(one.codes for one in features)
    return Field(column, kind, writer.levels(column), "".join(hints), signed)


def _array(texts: list[str] | tuple[str, ...]) -> str:
    return f"[{', '.join(map(JAVASCRIPT.string, texts))}]"
