"""A hypothesis with its certificate."""

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic

import msgspec
import numpy as np
import polars as pl

from paclearn.arrays import Array, Floats
from paclearn.errors import InputError, warn
from paclearn.features.doubts import Doubts
from paclearn.features.encoder import Encoder
from paclearn.files import format_of
from paclearn.model.bands import Band, band_lines, certified_bands
from paclearn.model.file import read_document, write_document
from paclearn.model.hypothesis import Classifier, Hypothesis
from paclearn.model.learner import Training
from paclearn.model.loss import Loss
from paclearn.model.result import result_text
from paclearn.model.shares import Shares
from paclearn.model.sketch import Sketch
from paclearn.model.unit import Unit
from paclearn.proof.certificate import Certificate
from paclearn.stored import to_plain
from paclearn.tables import Label, Table, read
from paclearn.wording import counted, listed, quoted

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    from paclearn.options import Data

    H_co = TypeVar("H_co", bound=Hypothesis, covariant=True, default=Hypothesis)
else:
    from typing import TypeVar

    H_co = TypeVar("H_co", bound=Hypothesis, covariant=True)

FORMAT = "paclearn-model"
VERSION = 2
_BASELINES = ("Always ", "Intervals are ", "The logging policy's own rate ")
"""How the stored remarks start that compare a model with doing without one."""


class Provenance(msgspec.Struct, frozen=True, kw_only=True):
    """Enough to make the model again from the same data, and to recognise that data."""

    command: str
    data: str
    data_digest: str
    seed: int
    options: dict[str, Any]
    version: str
    sketches: tuple[Sketch, ...] = ()

    @property
    def names_the_positive(self) -> bool:
        """Whether the user chose the positive class, as a card always does."""
        return "positive" in self.options or self.command == "certify"


class Model(msgspec.Struct, Generic[H_co], frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A hypothesis and its certificate. It is immutable, and ``print`` shows it in full.

    It is true only if every requirement is certified, so ``assert`` makes a gate of it.

    Attributes
    ----------
    certificate : Certificate
        What is guaranteed; ``certificate.bound`` is the main bound.
    hypothesis : Hypothesis
        The rule that predicts: exactly what was tested, printed and saved.
    columns : tuple of str
        The columns that the learner could use. A prediction needs only ``hypothesis.columns``.
    training : Training
        The number of training rows, the mistakes on them, and the error by number of terms.
    remarks : tuple of str
        What to read beside the certificate, such as the error of always guessing one class.
    notes : tuple of str
        What was understood, chosen or left out along the way.
    shares : tuple of Shares
        How the rows were spread over each column and over the bands, for `monitor`.
    """

    task: str
    rows: int
    target: str | None
    columns: tuple[str, ...]
    unit: Unit
    encoder: Encoder
    hypothesis: H_co
    loss: Loss[Any]
    certificate: Certificate
    training: Training
    remarks: tuple[str, ...]
    notes: tuple[str, ...]
    provenance: Provenance
    shares: tuple[Shares, ...] = ()

    def __post_init__(self) -> None:
        if not self.certificate.covers((self.encoder, self.hypothesis, self.loss)):
            raise InputError("the hypothesis and its certificate no longer match")

    def __bool__(self) -> bool:
        return not self.certificate.unmet

    def predict(self, data: "Data") -> Array:
        """Predict each row of a path, a frame or an array, in the user's own labels.

        Columns match by name. A bare array's columns are taken in the order of `columns`.
        """
        return self.answers(self._examined(data)[0])["prediction"]

    def scores(self, data: "Data") -> Floats:
        """Give each row's points, which are higher for the positive class unless ``scale`` was set.

        With more than two classes, there is a column for each of `classes`.
        """
        return self._by_class(self.hypothesis.shown_points(self._examined(data)[0]))

    def predict_proba(self, data: "Data") -> Floats:
        """Give each row's chance of each of `classes`. Only the `bands` are certified."""
        return self._by_class(self.hypothesis.chances(self._examined(data)[0]))

    @property
    def classes(self) -> tuple[Label, ...]:
        """The labels that it can predict, sorted."""
        return tuple(sorted(self._labels))

    @property
    def _labels(self) -> tuple[Label, ...]:
        return self.hypothesis.classes if isinstance(self.hypothesis, Classifier) else ()

    def _by_class(self, values: Floats) -> Floats:
        return values if values.ndim == 1 else values[:, [*map(self._labels.index, self.classes)]]

    @property
    def bands(self) -> list[Band]:
        """The bands of risk with their certified ranges, from the lowest risk."""
        return certified_bands(self.hypothesis.bands, self.certificate.claims)

    def outputs(self, data: "Data", *, explain: bool = False) -> dict[str, Array]:
        """Give every column that ``paclearn predict`` writes, such as an interval's ends."""
        table, doubts = self._examined(data)
        outputs = self.answers(table, explain=explain)
        if self.encoder.features:
            outputs["doubts"] = doubts.fill_null("").to_numpy()
        return outputs

    def answers(self, table: Table, *, explain: bool = False) -> dict[str, Array]:
        """Give the `outputs` but for doubts, with no warning, of rows that `read` gave."""
        outputs = self.hypothesis.predict(table)
        if explain:
            outputs["reasons"] = np.array(self.hypothesis.explain(table), dtype=object)
        return outputs

    def read(self, data: "Data") -> Table:
        """Read rows with the units, number style, date order and spellings of training."""
        table = read(data, every_row=not self.hypothesis.reads_neighbours)
        if isinstance(data, np.ndarray | list) and not all(map(table.has, self.columns)):
            if len(table.names) != len(self.columns):
                raise InputError(
                    f"The array has {counted(len(table.names), 'column')}, and the model expects "
                    f"{len(self.columns)}: {listed(self.columns)}. Pass a frame to match by name."
                )
            cells = map(table.cells, table.names)
            table = Table.from_columns(dict(zip(self.columns, cells, strict=True)), table.name)
        for column in self.hypothesis.columns:
            table.find(column)
        return self.encoder.read(table)

    def check(self, data: str, doubts: Doubts) -> None:
        """Stop at rows whose categories are mostly unknown, unless odd rows are what is sought."""
        if self.task != "anomalies":
            doubts.check(data, self.encoder.all_styles)

    def _examined(self, data: "Data") -> tuple[Table, pl.Series]:
        table = self.read(data)
        doubts, words = self.encoder.doubts(table)
        self.check(table.name, doubts)
        warn(*table.notes, *doubts.notes)
        return table, words

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model as JSON; a failure leaves any existing file as it was.

        Raises
        ------
        InputError
            If it misses a requirement, and the model that it would replace does not.
        """
        if kept := self._why_kept(path):
            raise InputError(f"{kept} Choose another name, or delete that file first.")
        write_document(path, FORMAT, VERSION, self, private=self.hypothesis.names_people)

    def save_unless_worse(self, path: str | os.PathLike[str]) -> str:
        """Save it, unless it misses a requirement and the model there does not; say which."""
        if kept := self._why_kept(path):
            return kept
        self.save(path)
        return f"The model is saved in {path}."

    def _why_kept(self, path: str | os.PathLike[str]) -> str | None:
        with suppress(InputError):  # If this version cannot open it, another may well.
            if self or format_of(Path(path).expanduser()) != FORMAT or not load(path):
                return None
        return f"This model misses a requirement, so the one in {path} is kept."

    @property
    def text(self) -> str:
        """The hypothesis in words."""
        return self.hypothesis.describe(self.target or "")

    @property
    def origin(self) -> str:
        """One sentence on what was read, used and left out."""
        used = f"{counted(len(self.columns), 'column')} used"
        if names := self.encoder.identifiers:
            why = "an identifier" if len(names) == 1 else "identifiers"
            used += f", {listed([quoted(name) for name in names])} left out ({why})"
        return f"Read {counted(self.rows, 'row')} of {self.provenance.data}: {used}."

    @property
    def baselines(self) -> tuple[str, ...]:
        """The remarks that say how one would fare without a model."""
        return tuple(one for one in self.remarks if one.startswith(_BASELINES))

    def summary(self) -> dict[str, Any]:
        """The model as plain data, as ``--json`` prints it."""
        hypothesis = self.hypothesis
        return {
            "task": self.task,
            "rows": self.rows,
            "target": self.target,
            "columns": list(self.columns),
            "hypothesis": {
                "kind": hypothesis.kind,
                "terms": hypothesis.size,
                "text": self.text,
                **hypothesis.details(),
            },
            "bands": [band._asdict() for band in self.bands],
            "training": to_plain(self.training),
            "certificate": self.certificate.summary(),
            "notes": [self.origin, *self.remarks, *self.notes],
        }

    @property
    def band_table(self) -> list[str]:
        """The `bands` as lines of text."""
        return band_lines(bands, quoted(self._labels[1])) if (bands := self.bands) else []

    def __str__(self) -> str:
        remarks = [one for one in self.remarks if one not in self.baselines]
        parts = (self.origin, self.text, self.certificate)
        return result_text(*parts, bands=self.band_table, baselines=self.baselines, remarks=remarks)

    def __repr__(self) -> str:
        return f"<Model: {self.hypothesis.kind}; {self.certificate.statement}>"

    def _repr_html_(self) -> str:
        from paclearn.report import fragment

        return fragment(self)


def load(path: str | os.PathLike[str]) -> Model[Any]:
    """Open a saved model, checking its certificate against its evidence and its hypothesis.

    Raises
    ------
    InputError
        If the file is missing, damaged, edited, or from a newer paclearn.
    """
    return read_document(path, FORMAT, VERSION, Model, _check_bounds)


def _check_bounds(model: Model) -> None:
    if not model.certificate.follows_from_evidence():
        raise ValueError("its bound does not follow from its evidence")
