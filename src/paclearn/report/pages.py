"""Everything on a page, gathered before it is rendered."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from paclearn.errors import InputError
from paclearn.model.model import Model
from paclearn.report.account import Account, account_of
from paclearn.report.model_charts import candidate_pictures, model_pictures
from paclearn.report.plots import Picture
from paclearn.report.projection import Projection, project
from paclearn.report.rendering import render
from paclearn.report.reproduction import Recipe, certify_recipe, model_recipe
from paclearn.report.row_charts import illustrations, sample
from paclearn.tables import read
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
    pictures: tuple[Picture, ...]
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
        if not isinstance(subject, Model):
            if data is not None:
                raise InputError("Rows can illustrate only a model. Leave them out.")
            recipe = certify_recipe(subject.data, certificate.digest, request)
            pictures = tuple(candidate_pictures(certificate, subject.candidates))
            return cls(account, projection, recipe, pictures)
        recipe = model_recipe(subject)
        rows = None if data is None else sample(subject, read(data))
        pictures = tuple(model_pictures(subject, rows))
        if rows is None:
            return cls(account, projection, recipe, pictures)
        pictures += tuple(one._replace(illustration=True) for one in illustrations(subject, rows))
        named = f"{counted(len(rows), 'row')} of {rows.name}"
        return cls(account, projection, recipe, pictures, named)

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
