"""Everything on a page, gathered before it is rendered."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from paclearn.errors import InputError
from paclearn.holdout.outcomes import outcomes_of
from paclearn.model.model import Model
from paclearn.report.account import Account, Grid, account_of
from paclearn.report.committee import grids, risk_pictures, shapes, stability
from paclearn.report.model_charts import candidate_pictures, model_pictures
from paclearn.report.plots import Picture
from paclearn.report.projection import Projection, project
from paclearn.report.rendering import render
from paclearn.report.reproduction import Recipe, certify_recipe, model_recipe
from paclearn.report.row_charts import illustrations, sample
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.wording import counted

if TYPE_CHECKING:
    from paclearn.options import Data
    from paclearn.verbs.certify.result import Certification


@dataclass(frozen=True)
class Page:
    """A report; ``str`` gives its HTML. ``rows`` names those in its illustrations."""

    account: Account
    projection: Projection
    recipe: Recipe
    pictures: tuple[Picture, ...] = ()
    shapes: tuple[Picture, ...] = ()
    grids: tuple[Grid, ...] = ()
    rows: str | None = None

    @classmethod
    def of(
        cls,
        subject: "Model | Certification",
        data: "Data | None" = None,
        request: CertifyOptions | None = None,
    ) -> "Page":
        """Gather a page; see `paclearn.report.page`."""
        account, certificate = account_of(subject), subject.certificate
        projection = project(certificate, calibrated=account.calibrated)
        if isinstance(subject, Model):
            return cls(account, projection, model_recipe(subject))._of_model(subject, data)
        if data is not None:
            raise InputError("Rows can illustrate only a model. Leave them out.")
        recipe = certify_recipe(subject.data, certificate.digest, request)
        pictures = tuple(candidate_pictures(certificate, subject.candidates))
        page = cls(account, projection, recipe, pictures)
        return page if subject.model is None else page._of_model(subject.model, None)

    def _of_model(self, model: Model[Any], data: "Data | None") -> "Page":
        """Add a model's tables and pictures. Held-out rows speak before those of ``data``."""
        rows = None if data is None else sample(model, model.read(data))
        named = None if rows is None else f"{counted(len(rows), 'row')} of {rows.name}"
        outcomes, source, pictures = model.training.tested, named or "", []
        if outcomes is not None:
            source = f"the {counted(sum(map(sum, outcomes.rows)), 'row')} that tested the model"
        elif rows is not None and model.target is not None and rows.has(model.target):
            weight = model.provenance.options.get("weight")
            outcomes = outcomes_of(model.hypothesis, rows, model.target, weight=weight)
        if outcomes is not None:
            shown = model.training.tested is None
            drawn = risk_pictures(model, outcomes, source)
            pictures = [one._replace(illustration=shown) for one in drawn]
        pictures += [*stability(model), *model_pictures(model, rows)]
        if rows is not None:
            pictures += [one._replace(illustration=True) for one in illustrations(model, rows)]
        tables = () if outcomes is None else tuple(grids(model, outcomes, source))
        return replace(
            self, pictures=tuple(pictures), shapes=tuple(shapes(model)), grids=tables, rows=named
        )

    def summary(self) -> dict[str, Any]:
        """The page's own findings as plain data, as ``--json`` prints them."""
        return {
            "certificate": self.account.certificate.summary(),
            "pictures": [picture.title for picture in self.pictures],
            "projection": {
                "of": self.projection.heading,
                "text": self.projection.words,
                "steps": [
                    {"units": one.units, "value": one.value} for one in self.projection.steps
                ],
            },
            "command": self.recipe.command,
        }

    def __str__(self) -> str:
        return render("page.html", page=self, account=self.account)
