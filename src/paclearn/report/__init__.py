"""Pages, plots and exports of finished models. Jinja2 and Matplotlib load only when needed."""

from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from paclearn.model.model import Model
    from paclearn.options import Data
    from paclearn.proof.certificate import Certificate
    from paclearn.verbs.certify.options import CertifyOptions
    from paclearn.verbs.certify.result import Certification

__all__ = ["fragment", "page"]


def page(
    subject: "Model | Certification",
    data: "Data | None" = None,
    *,
    request: "CertifyOptions | None" = None,
) -> str:
    """Write one self-contained HTML page.

    Parameters
    ----------
    subject
        A model, or what `certify` returned.
    data
        Rows to illustrate a model with. They change no claim.
    request
        The options that `certify` was given, so that the page can show its command.
    """
    from paclearn.report.pages import Page

    return str(Page(subject, data, request))


def fragment(subject: "Model | Certification | Certificate") -> str:
    """Write a piece of HTML for a notebook, with no plots and with styles that stay inside it."""
    from paclearn.report.account import Account, render

    return render("fragment.html", account=Account(subject))


def source(name: str) -> str:
    """One of the templates' files, as it is."""
    return files(__name__).joinpath("templates", name).read_text("utf-8")
