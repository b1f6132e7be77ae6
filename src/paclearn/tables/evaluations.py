"""The results of lm-evaluation-harness and of Inspect, as one row for each question."""

import json
import os
import re
import sys
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from paclearn.errors import InputError
from paclearn.tables.memory import from_records
from paclearn.tables.sources import library_errors
from paclearn.tables.table import Table
from paclearn.wording import counted, listed, quoted

_HARNESS = re.compile(rb'\s*\{\s*"doc_id"\s*:[^,]+,\s*"doc"\s*:\s*\{')
_HARNESS_TOTALS = re.compile(rb'\s*\{\s*"results"\s*:\s*\{')
_INSPECT = re.compile(rb'\s*\{\s*"version"\s*:\s*\d+\s*,\s*"status"\s*:')
_GRADES = {"C": 1, "P": 0.5, "I": 0, "N": 0}
_WORDS = {"yes": 1, "true": 1, "no": 0, "false": 0}
_NOT_METRICS = ("task", "doc_id", "target", "doc_hash", "filter", "prompt_hash", "target_hash")


def read_evaluation(data: object) -> Table | None:
    """Read the harness's samples, a folder of those, or an Inspect log; None for anything else."""
    if not isinstance(data, str | os.PathLike):
        return None
    path = Path(os.path.expanduser(data))  # noqa: PTH111 (Path's own can raise)
    if os.path.isdir(path) and (files := sorted(path.glob("samples_*.jsonl"))):  # noqa: PTH112
        return _harness(path.absolute().name, files)
    if path.suffix not in (".eval", ".json", ".jsonl") or not os.path.isfile(path):  # noqa: PTH113
        return None
    with path.open("rb") as file:
        head = file.read(200)
    if _HARNESS_TOTALS.match(head):
        raise InputError(
            f"{path.name} has only totals. Run lm_eval with its log_samples option, and give the "
            "samples file of a task, or their folder."
        )
    if _HARNESS.match(head):
        return _harness(path.name, [path])
    if not (path.suffix == ".eval" or _INSPECT.match(head)):
        return None
    if sys.version_info >= (3, 14):
        import zipfile
    else:
        from backports.zstd import zipfile  # Inspect compresses with Zstandard.
    with library_errors(path.name, "an Inspect log"):
        if path.suffix != ".eval":
            log = json.loads(path.read_bytes())
            return _inspect(path.name, log, log.get("samples") or [])
        with zipfile.ZipFile(path) as archive:
            members = dict.fromkeys(archive.namelist())
            log = json.loads(archive.read("header.json")) if "header.json" in members else {}
            samples = (json.loads(archive.read(x)) for x in members if x.startswith("samples/"))
            return _inspect(path.name, log, samples)


def answer_columns(log: Table) -> list[str]:
    """The columns of true or given answers. Questions that share an answer are still separate."""
    truth = log.texts("target") if log.has("target") else None
    return [
        name
        for name in log.names
        if name.startswith("filtered_resps")
        or (truth is not None and log.texts(name).equals(truth))
    ]


def _plain(fields: Any, prefix: str = "") -> dict[str, Any]:
    """The fields that hold one value each."""
    items = fields.items() if isinstance(fields, dict) else ()
    return {prefix + key: value for key, value in items if not isinstance(value, dict | list)}


def _harness(name: str, files: list[Path]) -> Table:
    """It writes a line for each question and filter, and names a total "metric,filter"."""
    rows: dict[Any, dict[str, Any]] = {}
    metrics: dict[tuple[Any, str], dict[str, Any]] = {}
    for path in files:
        task = re.sub(r"^samples_|_\d{4}-\d\d-\d\dT[\d.-]+$", "", path.stem)
        with library_errors(path.name, "lm-evaluation-harness's samples"), path.open("rb") as file:
            for sample in map(json.loads, filter(bytes.strip, file)):
                own = {"task": task, **_plain(sample)}
                if len(answers := sample.get("filtered_resps") or []) == 1:
                    own |= _plain({"filtered_resps": answers[0]})
                question = task, own["doc_id"], own.get("doc_hash")
                if (key := (question, own.get("filter", "none"))) in metrics:
                    raise InputError(
                        f"{name} has doc_id {key[0][1]} of {task} twice. Give one run."
                    )
                metrics[key] = {field: own[field] for field in own if field not in _NOT_METRICS}
                rows[question] = {field: own[field] for field in _NOT_METRICS[:4] if field in own}
                rows[question] |= _plain(sample["doc"], "doc.")
    filters = Counter(question for question, _ in metrics)
    for (question, way), own in metrics.items():
        rows[question] |= {
            f"{key},{way}" if filters[question] > 1 else key: own[key] for key in own
        }
    return from_records(list(rows.values()), name)


def _inspect(name: str, log: dict[str, Any], samples: Any) -> Table:
    """A sample's epochs are not independent, so its scores are averaged, as Inspect does."""
    if (status := log.get("status", "started")) != "success":
        raise InputError(
            f'{name} is from a run whose status is "{status}", so its samples may be the easy '
            "ones. Finish the run first."
        )
    rows: dict[Any, dict[str, Any]] = {}
    epochs: dict[Any, list[dict[str, Any]]] = defaultdict(list)
    for sample in samples:
        own = {key: sample.get(key) for key in ("id", "target")}
        rows[sample["id"]] = _plain(own) | _plain(sample.get("metadata"), "metadata.")
        scores = {"total_time": sample.get("total_time")}
        for scorer, score in (sample.get("scores") or {}).items():
            value = score["value"]
            scores |= _plain(value, f"{scorer}.") if isinstance(value, dict) else {scorer: value}
        epochs[sample["id"]].append({key: _graded(value) for key, value in scores.items()})
    if not rows:
        raise InputError(f"{name} has no samples. Run Inspect again, and let it log them.")
    columns = list(dict.fromkeys(key for runs in epochs.values() for run in runs for key in run))
    for question, runs in epochs.items():
        for column in columns:
            values: list[Any] = [run.get(column) for run in runs]
            # A run that failed has no score, and leaving it out would flatter the model.
            if all(isinstance(value, int | float) for value in values):
                rows[question][column] = fmean(values)
            else:
                rows[question][column] = values[0] if values.count(values[0]) == len(runs) else None
    most = max(map(len, epochs.values()))
    note = (
        f"Read {counted(len(rows), 'sample')} of Inspect, with {listed(list(map(quoted, columns)))}"
    )
    note += f", each averaged over {most} epochs." if most > 1 else "."
    return replace(from_records(list(rows.values()), name), notes=(note,))


def _graded(value: Any) -> Any:
    """A score as a number, by Inspect's own rule. Other words stay words."""
    if not isinstance(value, str):
        return None if isinstance(value, list) else value
    with suppress(ValueError):
        return float(value)
    return _GRADES.get(value, _WORDS.get(value.lower(), value))
