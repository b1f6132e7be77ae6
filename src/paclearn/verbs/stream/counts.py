"""Keeping count of an online learner's mistakes, and saying what follows from them."""

from collections.abc import Iterable
from math import sqrt

import msgspec
import numpy as np

from paclearn.arrays import Ints
from paclearn.guards.copies import look_copied
from paclearn.guards.identifiers import numbers_people
from paclearn.model.sketch import Repeats, Sketch
from paclearn.proof.budget import Share
from paclearn.proof.certificate import Claim, Quantity, claim
from paclearn.proof.evidence import OnlineMistakes
from paclearn.tables import Table
from paclearn.wording import counted, quoted

_MOST_SAMPLED = 8192
_SIGMAS = 5

_COVERS = (
    "This bounds the average of their true errors on new rows, at every moment of the stream. "
    "It says nothing of the final model: for that, run certify --model on fresh rows."
)
_ASSUMES = (
    "It holds if the labelled rows were drawn independently from the same source as new rows, and "
    "came in the order drawn or a random one. A sorted or drifting stream breaks it."
)


class StreamCounts(msgspec.Struct, forbid_unknown_fields=True):
    """What the rows so far came to, in constant space.

    ``changes`` counts the labels that differ from the one before. ``repeats`` is about the hashes
    of the labelled rows, which ``total`` sums, and ``identifiers`` about those columns' cells.
    ``suspicion`` is the first cause of doubt that the guards found in the rows of any run.
    """

    rows: int = 0
    mistakes: int = 0
    by_class: list[int] = []
    last_label: int | None = None
    changes: int = 0
    replayed: bool = False
    total: int = 0
    repeats: Repeats = msgspec.field(default_factory=Repeats)
    identifiers: dict[str, Repeats] = {}
    suspicion: str | None = None

    @property
    def labelled(self) -> int:
        """The rows that had a label."""
        return sum(self.by_class)

    def add(self, answers: Ints, labels: Ints, hashes: Ints) -> None:
        """Count some rows; a negative label is none."""
        self.rows += len(labels)
        known = labels >= 0
        if not known.any():
            return
        answers, labels, hashes = answers[known], labels[known], hashes[known]
        self.mistakes += int(np.count_nonzero(answers != labels))
        counts = np.bincount(labels, minlength=len(self.by_class))
        counts[: len(self.by_class)] += np.array(self.by_class, dtype=int)
        self.by_class = counts.tolist()
        before = labels[0] if self.last_label is None else self.last_label
        self.changes += int(np.count_nonzero(np.diff(labels, prepend=before)))
        self.last_label = int(labels[-1])
        self.total = (self.total + int(hashes.sum())) % 2**64
        self.repeats = self.repeats.adding(hashes, _MOST_SAMPLED)

    def add_identifiers(self, labelled: Table, names: Iterable[str]) -> None:
        """Count the cells of the columns that may show many rows to be one customer's."""
        for name in filter(labelled.has, names):
            cells = labelled.cell_codes(name)[~labelled.blanks(name)]
            self.identifiers[name] = self.identifiers.get(name, Repeats()).adding(
                cells, _MOST_SAMPLED
            )

    def sketch(self, columns: tuple[str, ...]) -> Sketch:
        """The sketch by which a later file is seen to overlap the labelled rows."""
        seen = self.repeats
        sketch = Sketch.of(columns, None, seen.sampled[seen.multiplicities == 1])
        pairs = int(np.count_nonzero(seen.multiplicities == 2))
        return msgspec.structs.replace(
            sketch, rows=self.labelled, halvings=seen.halvings, pairs=pairs, total=f"{self.total:x}"
        )

    def doubt(self, genuine_repeats: bool) -> str | None:
        """Say how the rows are unlike independent draws, if they are. This only voids a bound."""
        if len(self.by_class) < 2:
            return "every label so far is the same, as at the top of a sorted file"
        # In a random order, the number of changes has this mean and a variance no larger.
        expected = self.labelled - sum(count**2 for count in self.by_class) / self.labelled
        if self.changes < expected - _SIGMAS * sqrt(expected):
            return (
                f"the rows are not in a random order (the label changes "
                f"{counted(self.changes, 'time')}, and by chance would about {expected:,.0f} "
                "times). Shuffle them"
            )
        if genuine_repeats:
            return None
        mend = "If each is a separate, independent case, add --repeats genuine"
        if self.replayed:
            return f"the same opening rows were fed in twice. {mend}"
        if look_copied(self.repeats.multiplicities):
            return f"the rows repeat like copies, and not like chance. {mend}"
        if self.suspicion is not None:
            return f"{self.suspicion}. {mend}"
        # No rows are kept between runs, so people who come back in a later one show only by name.
        for name, seen in self.identifiers.items():
            values, rows = len(seen.sampled), seen.multiplicities.sum()
            if numbers_people(name) and values >= 5 and rows - values > max(0.02 * rows, 2):
                return f"{quoted(name)} repeats, so the rows are probably dependent. {mend}"
        return None

    def claim(
        self, share: Share, genuine_repeats: bool, scope: str
    ) -> tuple[Claim, tuple[str, ...]]:
        """Bound the models so far, and say what that assumes; see `OnlineMistakes`."""
        doubt = self.doubt(genuine_repeats)
        models = f"the {counted(self.labelled, 'model')} that predicted along the way"
        quantity = Quantity(
            loss="average error of the sequence of models",
            words=(f"{models} are wrong on at most ", f" of new rows{scope}, on average"),
        )
        evidence = OnlineMistakes(self.mistakes, self.labelled, doubt is not None)
        voided = () if doubt is None else (f"Nothing is promised, because {doubt}.",)
        return claim(quantity, evidence, share), (*voided, _COVERS, _ASSUMES)
