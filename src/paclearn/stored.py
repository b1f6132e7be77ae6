"""Frozen, tagged values, and their JSON form."""

import base64
import hashlib
import importlib
from collections.abc import Iterator
from functools import cache
from typing import Any, TypeVar, get_origin

import msgspec
import numpy as np

T = TypeVar("T")

HOMES = {
    "features.base": ("number", "category"),
    "features.dates": ("date", "month", "weekday", "time-of-day"),
    "features.encoder": ("encoder",),
    "features.scaling": ("scaling",),
    "features.transforms": ("bit", "product", "image"),
    "features.word_space": ("word-space",),
    "model.error": ("error", "class error", "false discoveries", "cost", "within"),
    "model.history": ("history",),
    "pipeline.region_losses": ("flagged", "false-alarm", "outside", "near", "coverage"),
    "points.concept": ("concept",),
    "points.conditions": ("between", "among", "blank"),
    "points.intervals": ("intervals",),
    "points.points": ("points",),
    "points.risk": ("risk",),
    "points.scoring": ("answered error",),
    "points.terms": ("amount", "conjunction", "sum"),
    "points.text": ("lexicon", "text-filter"),
    "proof.evidence": (
        "mistakes",
        "mistakes at a cut",
        "losses",
        "judged losses",
        "weighted mistakes",
        "bets",
        "disagreements",
        "passed",
        "running mistakes",
        "running losses",
        "online mistakes",
        "sampled mistakes",
        "arm-totals",
        "described",
        "shaped",
    ),
    "tables.style": ("style",),
    "verbs.bandit.policy": ("policy", "weighted-reward"),
    "verbs.label.audited": ("audited",),
    "verbs.ratings.factors": ("factors-side", "factors", "rating-error"),
    "verbs.regions.dense_region": ("density",),
    "verbs.regions.detector": ("anomalies",),
    "verbs.regions.groups": ("groups",),
    "verbs.regions.mixture": ("mixture",),
    "verbs.skills.skills": ("traits", "skills", "answer-error"),
    "verbs.tagger.tagger": ("tagger", "word-error"),
}
"""The tags that each module defines. Files hold tags and never paths, so modules may move."""


class Stored(msgspec.Struct, frozen=True, tag_field="type", forbid_unknown_fields=True):
    """A value that goes into files. Each subclass names its ``tag``, which never changes.

    Digests skip fields at their default, so a new field with a default keeps old files valid.
    JSON has no NaN or infinity: use ``None`` in plain fields. Array fields may hold them.
    """


class Family:
    """An interface, such as a hypothesis or a loss, whose members are ``Stored`` values.

    A field annotated with the interface decodes to whichever member its tag names. `HOMES` says
    which module defines each tag, so loading a file imports only the kinds that it holds.
    """

    __slots__ = ()


def _descendants(kind: type[T]) -> Iterator[type[T]]:
    for child in kind.__subclasses__():
        yield child
        yield from _descendants(child)


@cache
def _member(family: type, tag: str) -> type | None:
    for module, tags in HOMES.items():
        if tag in tags:
            importlib.import_module(f"paclearn.{module}")
    kinds: Iterator[Any] = _descendants(family)
    stored = (kind for kind in kinds if issubclass(kind, Stored))
    return next((kind for kind in stored if kind.__struct_config__.tag == tag), None)


def _encode_numpy(value: object) -> object:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        data = base64.b64encode(value.tobytes()).decode()
        return {"dtype": value.dtype.str, "shape": value.shape, "data": data}
    raise TypeError(f"cannot store a {type(value).__name__}")


def _decode_field(kind: Any, value: Any) -> object:
    if not isinstance(value, dict):
        raise ValueError("expected an object")
    kind = get_origin(kind) or kind
    if kind is np.ndarray:
        if set(value) != {"dtype", "shape", "data"} or np.dtype(value["dtype"]).kind not in "biuf":
            raise ValueError("expected an array of numbers")
        data = base64.b64decode(value["data"], validate=True)
        return np.frombuffer(data, value["dtype"]).reshape(value["shape"])
    if (member := _member(kind, str(value.get("type")))) is None:
        raise ValueError(f"unknown kind of {kind.__name__.lower()}: {value.get('type')!r}")
    return from_plain(value, member)


def to_plain(value: object) -> Any:
    """Convert a value to dictionaries, lists, strings and numbers."""
    return msgspec.to_builtins(value, enc_hook=_encode_numpy)


def from_plain(plain: object, kind: type[T]) -> T:
    """Rebuild and check a value; raises ``msgspec.ValidationError``."""
    return msgspec.convert(plain, kind, dec_hook=_decode_field)


def to_json(value: object) -> bytes:
    """Return indented JSON."""
    return msgspec.json.format(msgspec.json.encode(value, enc_hook=_encode_numpy), indent=1)


def digest(value: object) -> str:
    """Return a SHA-256 of a value that survives saving and loading."""
    return hashlib.sha256(msgspec.json.encode(_canonical(value), order="sorted")).hexdigest()


def _canonical(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):  # Loading turns the whole numbers in float fields into floats.
        return int(value) if value.is_integer() else float(value)
    if isinstance(value, list | tuple):
        if (kinds := set(map(type, value))) <= {str, int}:  # Vocabularies are long.
            return list(value)
        if kinds == {float}:
            return [int(item) if item.is_integer() else item for item in value]
        return [_canonical(item) for item in value]
    if isinstance(value, dict):
        return {key: _canonical(item) for key, item in value.items()}
    if isinstance(value, msgspec.Struct):
        names, defaults = value.__struct_fields__, _defaults(type(value))
        fields = {name: _canonical(getattr(value, name)) for name in names}
        kept = {name: item for name, item in fields.items() if item != defaults[name]}
        return {**kept, "type": value.__struct_config__.tag}
    if isinstance(value, np.ndarray):
        return [value.dtype.str, value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
    return _canonical(value.item()) if isinstance(value, np.generic) else value


@cache
def _defaults(kind: type[msgspec.Struct]) -> dict[str, Any]:
    return {field.name: _canonical(field.default) for field in msgspec.structs.fields(kind)}
