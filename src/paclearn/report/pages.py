"""Everything on a report's page, gathered before it is rendered."""

import shlex
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec.structs import replace

from paclearn.errors import InputError
from paclearn.holdout.outcomes import outcomes_of
from paclearn.model.error import Cost
from paclearn.model.learner import TestedRows
from paclearn.model.model import Model
from paclearn.options import Data, flag
from paclearn.points.intervals import Intervals
from paclearn.points.scoring import Scoring
from paclearn.proof.evidence import SampledMistakes
from paclearn.report import point_charts
from paclearn.report.account import Account, Grid, render
from paclearn.report.plots import Bars, Lines, Picture
from paclearn.report.projection import project
from paclearn.tables import Table
from paclearn.wording import counted, harmless, number, quoted

if TYPE_CHECKING:
    from paclearn.verbs.certify.options import CertifyOptions
    from paclearn.verbs.certify.result import Certification

_MOST_ROWS = 10_000
_UNNAMED = {"the data": "data.csv", "standard input": "-"}


class Page:
    """A report, as `paclearn.report.page` describes it; ``str`` gives its HTML.

    ``rows`` names those in its illustrations. ``command`` makes the result again, given what
    ``advice`` says, and ``facts`` are those by which to check it.
    """

    def __init__(
        self,
        subject: "Model | Certification",
        data: Data | None = None,
        request: "CertifyOptions | None" = None,
    ) -> None:
        self.account, best = Account(subject), subject.certificate
        self.projection = project(best, calibrated=self.account.calibrated)
        self.pictures: list[Picture] = []
        self.shapes: list[Picture] = []
        self.grids: list[Grid] = []
        self.rows: str | None = None
        self.command: str | None = None
        self.advice: list[str] = []
        self.facts = {"Certificate digest": best.digest}
        if isinstance(subject, Model):
            self._add_recipe(subject)
            self._add_figures(subject, None if data is None else _sample(subject, data))
            return
        if data is not None:
            raise InputError("Rows can illustrate only a model. Leave them out.")
        if request is None:
            self.advice.append(f"Run certify on {subject.data} with the same options and seed.")
        else:
            self.command = command("certify", subject.data, request.changed_options(), request.seed)
        bounds = [(name, x.bound) for name, x in subject.candidates.items() if x.loss == best.loss]
        if subject.model is not None:
            self._add_figures(subject.model, None)
        elif len(bounds) > 1:
            caption = f"The {best.side} bound on the {best.loss} of each leading one."
            self.pictures.append(Picture("The candidates", caption, Bars(bounds, best.show, False)))

    def _add_recipe(self, model: Model) -> None:
        made, advice = model.provenance, self.advice
        if made.data == "the data":
            advice.append(
                "This model was made in Python. Save its rows as data.csv first. An option that "
                "was given as a frame or an array is not recorded, and needs a file of its own."
            )
        if made.command == "stream" and "state" in made.options:
            advice.append("Start with no state file, and give it all the stream's rows in order.")
        if made.command == "label" and "answers" not in made.options:
            advice.append("Give the same answers to its questions.")
        if isinstance(model.certificate.evidence, SampledMistakes):
            advice.append("That makes the model. Its certificate came later, from label --model.")
        self.command = command(made.command, made.data, made.options, made.seed)
        facts = {"Made by": f"paclearn {made.version}", "Data digest": made.data_digest}
        self.facts = facts | self.facts

    def _add_figures(self, model: Model[Any], rows: Table | None) -> None:
        """Add a model's tables and pictures. Held-out rows speak before the given ones."""
        charts: Any = point_charts
        if not isinstance(model.hypothesis, Scoring | Intervals):
            from paclearn.report import other_charts as charts  # It loads every other verb.
        self.rows = None if rows is None else f"{counted(len(rows), 'row')} of {rows.name}"
        outcomes, source = model.training.tested, self.rows or ""
        if outcomes is not None:
            source = f"the {counted(sum(map(sum, outcomes.rows)), 'row')} that tested the model"
        elif rows is not None and model.target is not None and rows.has(model.target):
            weight = model.provenance.options.get("weight")
            outcomes = outcomes_of(model.hypothesis, rows, model.target, weight=weight)
        if outcomes is not None:
            self.grids += _grids(model, outcomes, source)
            for one in _risk_pictures(model, outcomes, source):
                self.pictures.append(one._replace(illustration=model.training.tested is None))
        self.shapes += point_charts.shapes(model)
        self.pictures += charts.pictures(model, rows)
        for one in () if rows is None else charts.illustrations(model, rows):
            self.pictures.append(one._replace(illustration=True))

    def summary(self) -> dict[str, Any]:
        """The page's own findings as plain data, as ``--json`` prints them."""
        words, heading, forecasts = self.projection
        steps = [{"units": one.units, "value": one.value} for one in forecasts]
        return {
            "certificate": self.account.certificate.summary(),
            "pictures": [picture.title for picture in self.pictures],
            "projection": {"of": heading, "text": words, "steps": steps},
            "command": self.command,
        }

    def __str__(self) -> str:
        return render("page.html", page=self, account=self.account)


def _sample(model: Model, data: Data) -> Table:
    """Take enough rows to draw, in a random order unless the model reads them in theirs."""
    if not (size := min(len(table := model.read(data)), _MOST_ROWS)):
        raise InputError(f"{table.name} has no rows. Give some, or leave it out.")
    if model.hypothesis.reads_neighbours:
        return table.take(np.arange(size))
    return table.take(np.random.default_rng(0).choice(len(table), size, replace=False))


def _grids(model: Model[Any], outcomes: TestedRows, source: str) -> Iterator[Grid]:
    """The cut-offs, and any groups. ``source`` names the rows that were counted."""
    card: Scoring = model.hypothesis
    risk = card.card.risk
    assert risk is not None
    good, bad = (quoted(card.classes[code]) for code in (risk.good, 1 - risk.good))
    costs = model.loss.costs if isinstance(model.loss, Cost) else None
    lead = (
        f"Counted on {source}, and not certified. A row is good if {quoted(model.target)} is "
        f"{good} and bad if it is {bad}; it is approved if the model predicts {good}."
    )
    headings = ["Approved", "Bad among approved", "Bad that are missed", "Good that are refused"]
    headings.append("Cost per row" if costs else "Wrong")

    def figures(rows: Any, wrong: Any) -> list[str]:
        """From the counts of each class, and of the mistakes on each."""
        missed, refused = wrong[1 - risk.good], wrong[risk.good]
        approved = rows[risk.good] - refused + missed
        parts = [(approved, sum(rows)), (missed, approved), (missed, rows[1 - risk.good])]
        parts += [(refused, rows[risk.good]), (sum(wrong), sum(rows))]
        shares = [f"{part / whole:.1%}" if whole else "–" for part, whole in parts]
        return [*shares[:-1], f"{np.dot(wrong, costs) / sum(rows):.3g}"] if costs else shares

    *below, total = np.cumsum(outcomes.rows, axis=0)
    edges, lines = outcomes.edges[:: risk.sign], []
    for edge, (negatives, positives) in zip(edges, below, strict=True):
        rule = replace(risk, edges=(edge,)).ranges(whole=card.whole)[risk.good]
        lines.append([rule, *figures(total, (total[0] - negatives, positives))])
    marked = edges.index(card.edge) if card.edge in edges else None
    if marked is not None and risk.sign > 0 and card.edge == card.border:  # A tie is below.
        lines[marked][0] = f"{('up to', 'more than')[risk.good]} {number(card.border)}"
    caption = f"{lead} The certificate says nothing of the error at any cut but the model's own"
    caption += "." if marked is None else ", which is marked."
    if lines:
        yield Grid("Cut-offs", caption, ["Approve points", *headings], lines, marked)
    lines = [
        [one.category or "(blank)", f"{sum(one.rows):,}", *figures(one.rows, one.wrong)]
        for one in outcomes.groups
    ]
    if lines:
        caption = f"{lead} Small groups scatter widely: each one's bound is among the claims."
        yield Grid(f"By {outcomes.by}", caption, [str(outcomes.by), "Rows", *headings], lines)


def _risk_pictures(model: Model[Any], outcomes: TestedRows, source: str) -> Iterator[Picture]:
    """The ROC curve, and the probabilities against what happened."""
    rows, positive = np.array(outcomes.rows), quoted(model.hypothesis.classes[1])
    flagged = np.vstack([[0, 0], np.cumsum(rows[::-1], axis=0) / rows.sum(axis=0)])
    curve = ("", flagged[:, 0], flagged[:, 1])
    plot = Lines("1 − specificity", "sensitivity", [curve], shares=True, diagonal=True)
    caption = f"Each dot is a cut-off, on {source}. Guessing would follow the diagonal."
    yield Picture("ROC curve", caption, plot)
    curve = ("", np.array(outcomes.chances), rows[:, 1] / rows.sum(axis=1).clip(1))
    plot = plot._replace(x="mean probability", y=f"share that are {positive}", curves=[curve])
    caption = (
        f"Each dot is a step of points, on {source}. True probabilities lie near the diagonal."
    )
    yield Picture("Calibration", caption, plot)


def command(verb: str, data: str, options: Mapping[str, Any], seed: int) -> str:
    """Write a command for a POSIX shell.

    >>> command("learn", "a b.csv", {"ignore": ["id", "-x"], "all_rows": True}, 0)
    "paclearn learn 'a b.csv' --ignore id --ignore=-x --all-rows --seed 0"
    """
    words = ["paclearn", verb, _UNNAMED.get(data, f"./{data}" if data.startswith("-") else data)]
    for name, given in {**options, "seed": seed}.items():
        if isinstance(given, bool) and name not in {"positive", "normal"}:
            words.append(flag(name) if given else f"{flag(name)}=false")
        elif name == "range":
            words += [flag(name), *map(str, given)]
        else:
            for value in map(str, given if isinstance(given, list | tuple) else [given]):
                words += [f"{flag(name)}={value}"] if value.startswith("-") else [flag(name), value]
    return " ".join(map(_shell_word, words))


def _shell_word(word: str) -> str:
    if harmless(word) == word:
        return shlex.quote(word)
    # A page cannot hold control characters, so the shell must be the one to spell them.
    spelled = (chr(x) if bytes([x]).isalnum() else f"\\{x:03o}" for x in word.encode())
    return f"$'{''.join(spelled)}'"
