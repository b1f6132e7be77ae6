"""Gathering arrays, a fitted estimator's answers and an incumbent's file into one table."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from paclearn.errors import InputError
from paclearn.model.model import Model
from paclearn.options import flag, names
from paclearn.pipeline.roles import with_target
from paclearn.tables import Label, Labels, Table, label_key, read
from paclearn.tables.evaluations import answer_columns, read_evaluation
from paclearn.tables.sources import is_pipe
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.verbs.certify.truths import check_answered
from paclearn.wording import counted, listed, quoted

_UNNAMED = {
    **{name: name for name in ("prediction", "score", "loss", "group", "judge", "probabilities")},
    "each": "slice",
    "abstain": "confidence",
    "against": "incumbent",
}
"""The options that may be given values, and what to call a column that comes without a name."""

_CHANCE = "probability of "


def in_one_table(request: CertifyOptions) -> CertifyOptions:
    """The same request, with data in which every option names a column. A file stays unread."""
    if (log := read_evaluation(request.data)) is not None:
        request = replace(request, data=log, use=(*names(request.use), *answer_columns(log)))
    if request.has("model") and not isinstance(request.model, str | os.PathLike | Model):
        request.refuse("is for paclearn's own models", "save")
        request = _with_answers(request)
    joins = request.has("on")
    given = [one for one in _UNNAMED if request.holds_values(one)]
    given = [one for one in given if not (joins and one == "against")]
    labels = request.target is not None and not isinstance(request.target, str)
    if request.data is None and not given:
        raise InputError("Give the data: a file, or - for standard input.")
    # Comparing candidates reads the rows twice, which a pipe does not allow.
    again = len(request.rivals) > 1 and is_pipe(request.data)
    if not (given or labels or joins or again or request.has("probabilities")):
        return request
    table = None if request.data is None else read(request.data, request.encoding)
    changes: dict[str, Any] = {}
    if labels:
        rows = read(request.target).select([]) if table is None else table
        table, changes["target"] = with_target(rows, request.target)
    for option in given:
        own = _columns_of(option, read(getattr(request, option)), table)
        table = own if table is None else table.joined(own)
        changes[option] = own.names[0] if len(own.names) == 1 else own.names
        if option == "probabilities":
            changes[option] = f"{_CHANCE}*"
    assert table is not None
    request = replace(request, data=table, **changes)
    return _with_incumbent(request, table) if joins else request


def _columns_of(option: str, values: Table, table: Table | None) -> Table:
    """Name an option's values so that they can stand beside a table."""
    unnamed, names = values.names[:1] == ("x1",), list(values.names)
    repeatable = option in ("prediction", "score", "loss", "each") and not unnamed
    fits = len(names) == 1 or (names and (repeatable or option == "probabilities"))
    if not fits or (table is not None and len(values) != len(table)):
        raise InputError(f"{flag(option)} must be a column's name, or one value for each row.")
    if option == "probabilities":
        names = [f"{_CHANCE}{at if unnamed else name}" for at, name in enumerate(names)]
    elif unnamed:
        names = [_UNNAMED[option]]
    while table is not None and any(map(table.has, names)) and option != "probabilities":
        names = [f"{name}_" for name in names]
    return Table.from_columns(dict(zip(names, map(values.cells, values.names), strict=True)))


def _with_answers(request: CertifyOptions) -> CertifyOptions:
    """Ask a fitted estimator for what the requirements need of it."""
    model = request.model
    rows: Any = request.data
    if not callable(getattr(model, "predict", None)) or rows is None or request.target is None:
        raise InputError("A fitted model needs a predict method, its rows as data, and a target.")
    if isinstance(rows, str | os.PathLike | Mapping):
        rows = read(rows, request.encoding)
    inputs = _inputs(request, rows)
    if getattr(rows, "ndim", 1) > 2 or hasattr(rows, "tocsc"):
        rows = None
    changes: dict[str, Any] = {}
    classes: list[Label] = np.asarray(getattr(model, "classes_", [0, 1])).tolist()
    aucs = [one for one in request.demands if one.metric == "auc"]
    if (aucs or request.has("coverage")) and hasattr(model, "predict_proba"):
        scores = np.asarray(model.predict_proba(inputs))
    elif aucs and len(classes) == 2 and hasattr(model, "decision_function"):
        scores = np.outer(model.decision_function(inputs), [-1, 1])
    elif aucs or request.has("coverage"):
        raise InputError("That requirement needs scores, and the model has no predict_proba.")
    if request.has("coverage"):
        chances = dict(zip(map(str, classes), scores.T, strict=True))
        return replace(request, data=rows, model=None, probabilities=chances)
    if aucs:
        wanted = aucs[0].name or (classes[-1] if request.positive is None else request.positive)
        keys = list(map(label_key, classes))
        if len(keys) != 2 or label_key(wanted) not in keys:
            raise InputError(f'"{aucs[0].text}" needs a model of two classes, and one of those.')
        changes |= {"score": scores[:, keys.index(label_key(wanted))], "positive": wanted}
    answers = np.asarray(model.predict(inputs))
    if answers.dtype.kind == "f" and not hasattr(model, "classes_") and np.nansum(answers % 1):
        raise InputError(
            "The model predicts amounts, not classes. Pass each row's bounded loss as --loss."
        )
    named = {type(model).__name__: answers}
    return replace(request, data=rows, model=None, prediction=named, **changes)


def _inputs(request: CertifyOptions, rows: Any) -> Any:
    """The columns that a fitted estimator reads: those that it names, or those with no role."""
    if isinstance(rows, Table):
        cells = (rows.numbers(x) if rows.kind(x) == "number" else rows.texts(x) for x in rows.names)
        rows = pl.DataFrame(dict(zip(rows.names, cells, strict=True)))
    if not hasattr(rows, "columns"):
        return rows
    if (wanted := getattr(request.model, "feature_names_in_", None)) is not None:
        for name in (name for name in wanted if name not in rows.columns):
            raise InputError(f'The model reads the column "{name}", which the data lacks.')
        return rows[list(wanted)]
    roles = [getattr(request, option) for option in ("target", *_UNNAMED)]
    width = getattr(request.model, "n_features_in_", None)
    if width == len(rows.columns) - isinstance(request.target, str):
        roles = roles[:1]
    named = {name for role in roles if isinstance(role, str | list | tuple) for name in names(role)}
    inputs = rows[[name for name in rows.columns if name not in named]]
    return inputs if width is None else inputs.to_numpy()


def _with_incumbent(request: CertifyOptions, table: Table) -> CertifyOptions:
    """Join the incumbent's rows to these, one to one, and add its columns to the table."""
    given, keys = request.against, names(request.on)
    log = read_evaluation(given)
    other = read(given, request.encoding) if log is None else log
    if other.name == table.name:
        other = replace(other, name=given if isinstance(given, str) else "the incumbent")
    ours, theirs = _keys(table, keys), _keys(other, keys)
    for one, own, lacking, rest in ((table, ours, other, theirs), (other, theirs, table, ours)):
        if absent := [key for key in own if key not in rest]:
            raise InputError(
                f"{lacking.name} lacks {counted(len(absent), 'key')} of {one.name}, such as "
                f"{quoted(', '.join(absent[0]))}. Leaving rows out could favour either side: "
                "run both on the same rows."
            )
    other = other.take(np.array([theirs[key] for key in ours], dtype=np.int64))
    for name in filter(None, (request.target, "doc_hash")):
        if isinstance(name, str) and table.has(name) and other.has(name):
            own_labels = Labels.of(table, name)
            codes = Labels.of(other, name, own_labels.names).codes
            for row in np.flatnonzero((codes != own_labels.codes) & (own_labels.codes >= 0))[:1]:
                raise InputError(
                    f"{table.name}, {table.place(int(row))}: {quoted(name)} differs in "
                    f"{other.name} for the same key, so --on does not join like with like."
                )
    request = replace(request, against=other.name)
    compared = request.rivals or request.named("loss")
    if request.has("model") or request.has("card"):
        compared = ("prediction",)
    compared = compared or tuple(dict.fromkeys(str(one.name) for one in request.demands))
    roles = filter(other.has, (*keys, str(request.target)))
    spare = [one for one in other.without(roles).names if one in compared or not table.has(one)]
    columns, notes = {}, [*table.notes, *other.notes]
    for column in compared:
        source = column
        if len(spare) == 1 and (len(compared) == 1 or request.rivals):
            source = column if other.has(column) else spare[0]
        elif len(request.rivals) > 1:
            raise InputError(f"Keep only the key and the incumbent's column in {other.name}.")
        # A log cannot be edited, so there a run that failed counts as the incumbent's best.
        if log is None or request.has("prediction"):
            check_answered(other, source, str(request.target))
        elif failed := int(other.blanks(source).sum()):
            notes.append(f"{other.name} lacks {counted(failed, 'score')}: counted as the best.")
        columns[request.incumbent(column)] = other.cells(source)
        notes += [f"The incumbent is {quoted(source)} in {other.name}."] * (source != column)
    table = replace(table.joined(Table.from_columns(columns)), notes=tuple(notes))
    return replace(request, data=table)


def _keys(table: Table, keys: tuple[str, ...]) -> dict[tuple[str, ...], int]:
    """The row of each key, which every row must have to itself."""
    columns = (
        np.array([*levels, ""], object)[codes] for codes, levels in map(table.categories, keys)
    )
    rows: dict[tuple[str, ...], int] = {}
    for row, key in enumerate(zip(*columns, strict=True)):
        if "" in key or rows.setdefault(key, row) != row:
            fault = "is blank" if "" in key else f"repeats {quoted(', '.join(key))}"
            raise InputError(
                f"{table.name}, {table.place(row)}: the key {listed(list(map(quoted, keys)))} "
                f"{fault}. Each row needs a key of its own; --on may be repeated."
            )
    return rows
