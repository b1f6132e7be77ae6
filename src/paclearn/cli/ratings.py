"""The ``ratings`` command."""

from pathlib import Path

from paclearn.cli.output import Json, Out, note
from paclearn.cli.queries import emit_rows, learning, saved_hypothesis
from paclearn.verbs.ratings.options import RatingsOptions
from paclearn.wording import quoted

ratings = learning(
    "ratings", RatingsOptions, "Learn to predict ratings from a table of users, items and ratings."
)


@ratings.command
def top(model: Path, user: str, *, count: int = 10, out: Out = None, json: Json = False) -> None:
    """Write CSV with the best items that a user has not rated.

    Parameters
    ----------
    model
        A saved model of ratings.
    user
        The user's identifier.
    count
        How many items to list.
    """
    from paclearn.features.identifiers import place_of
    from paclearn.verbs.ratings.factors import Factors

    saved = saved_hypothesis(model, Factors, "ratings")
    emit_rows(saved.top(user, count), "items", json, out)
    if place_of(user, saved.users.names) < 0:
        note(f"{quoted(user)} is new to the model, so these are the items best liked by all.")
