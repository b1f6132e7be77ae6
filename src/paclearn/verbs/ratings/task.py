"""Predicting ratings and recommending items, from identifiers alone."""

import math
from functools import partial

import msgspec

from paclearn.errors import InputError
from paclearn.features.encoder import Encoder
from paclearn.holdout.goals import BoundLoss, Paying
from paclearn.holdout.task import Task
from paclearn.model.history import History
from paclearn.model.model import Model
from paclearn.model.unit import Unit
from paclearn.options import names, verb
from paclearn.pipeline.batch import certified_model, labelled_rows
from paclearn.pipeline.roles import look_up, read_rows, refuse_blanks, role_columns, usual_column
from paclearn.tables import Table
from paclearn.verbs.ratings.factors import Factorisation, Factors, RatingError
from paclearn.verbs.ratings.options import RatingsOptions
from paclearn.wording import counted, number, quoted

_USUAL = {
    "user": ("user", "customer", "reviewer", "member", "person", "reader", "u", "用户"),
    "item": ("item", "movie", "product", "book", "song", "film", "asin", "isbn", "i", "商品"),
    "target": ("rating", "score", "stars", "bookrating", "overall", "grade", "评分"),
}
# Without --range, all the ratings pick one of these, so delta is divided among them.
_WIDTHS = (1.0, 5.0, 10.0, 20.0, 100.0)
_UNIT = Unit("rating", scope=" by these same users, of these same items")
_SOURCE = (
    "This holds if ratings are drawn independently from one population of users and items, and new "
    "ones come from it too. It is about items that users choose to rate, not those recommended."
)


@verb(RatingsOptions)
def ratings(request: RatingsOptions) -> Model[Factors]:
    """Learn user and item factors, and certify the root mean squared error on new ratings.

    The unit is one rating, drawn independently from the same population of users and items.
    ``model.hypothesis.top(user)`` recommends items that the user has not rated.

    Examples
    --------
    >>> import paclearn
    >>> rows = {"user": [*"aabbcc"], "item": [*"xyxzyz"], "rating": [5, 3, 4, 1, 4, 2]}
    >>> paclearn.ratings(rows).hypothesis.top("a")["item"].to_list()
    ['z']
    """
    table = read_rows(request)
    given = {role: getattr(request, role) for role in _USUAL}
    candidates = table.without(names(request.ignore))
    (user, item, target), notes = role_columns(candidates, given, _USUAL, by_place=True)
    refuse_blanks(table, user, item)
    if table.kind(target) != "number":
        raise InputError(f"{quoted(target)} does not hold numbers. Name the ratings with --target.")
    rated, _ = labelled_rows(table, target)
    values = rated.numbers(target)
    width = _width(float(values.min()), float(values.max()), request.range)
    titles = {} if request.titles is None else look_up(request.titles, item, ("title", "name"))
    if request.titles is not None and (untitled := len({*table.categories(item)[1]} - {*titles})):
        notes += (f"--titles has no title for {counted(untitled, 'item')}.",)
    if request.time is None and (time := usual_column(table, ("timestamp", "time", "date"))):
        notes += (f"Later ratings are often harder to predict; --time {quoted(time)} tests that.",)
    goal = BoundLoss(RatingError(target, width), 1, partial(_with_catalogue, rated, titles))
    scales = len(_WIDTHS) if request.range is None else 1
    task = Task(
        name="ratings",
        target=target,
        columns=(user, item),
        targets=lambda rows: rows.numbers(target),
        learner=Factorisation(user, item, request.factors, request.epochs),
        goal=Paying(goal, 1 / scales, f"one of {scales} scales"),
        encode=lambda _: Encoder(),
        unit=_UNIT if request.group is None else Unit.of(table, request.group),
        training_share=0.8 if request.group is None else 0.5,
        source=_SOURCE if request.group is None else None,
        identifiers=(user, item),
        assumptions=(f"A miss of more than {number(width)} counts as {number(width)}.",),
        remarks=(f"Always predicting the mean has an error of {values.std():.3g} on this table.",),
        notes=notes,
    )
    return certified_model("ratings", task, table, request)


def _width(lowest: float, highest: float, given: tuple[float, float] | None) -> float:
    """The largest miss that counts."""
    found = f"The ratings run from {number(lowest)} to {number(highest)}"
    if given is None:
        if highest - lowest > _WIDTHS[-1]:
            raise InputError(
                f"{found}. Give the ends of their scale with --range LOW HIGH, "
                "or name the right column with --target."
            )
        return next(width for width in _WIDTHS if width >= highest - lowest)
    if len(given) != 2 or not 0 < given[1] - given[0] < math.inf:
        raise InputError("--range needs the lowest and the highest rating, such as --range 1 5.")
    if lowest < given[0] or highest > given[1]:
        raise InputError(f"{found}, which is outside --range. Widen it, or correct the ratings.")
    return float(given[1] - given[0])


def _with_catalogue(rated: Table, titles: dict[str, str], model: Factors) -> Factors:
    items = model.items.names
    history = History.of(rated, model.users.column, model.items.column, items)
    known = tuple(map(titles.get, items)) if titles else ()
    return msgspec.structs.replace(model, history=history, titles=known)
