"""The command that makes a result again."""

import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

from paclearn.model.model import Model
from paclearn.options import flag
from paclearn.proof.evidence import SampledMistakes
from paclearn.verbs.certify.options import CertifyOptions
from paclearn.wording import harmless

_UNNAMED = {"the data": "data.csv", "standard input": "-"}


class Recipe(NamedTuple):
    """A shell command, what else it takes, and the facts by which to check its result."""

    command: str | None
    advice: tuple[str, ...]
    facts: dict[str, str]


def model_recipe(model: Model) -> Recipe:
    """Say how a model was made."""
    made, advice = model.provenance, []
    if made.data == "the data":
        advice.append(
            "This model was made in Python. Save its rows as data.csv first. An option that was "
            "given as a frame or an array is not recorded, and needs a file of its own."
        )
    if made.command == "stream" and "state" in made.options:
        advice.append("Start with no state file, and give it all the stream's rows in order.")
    if made.command == "label" and "answers" not in made.options:
        advice.append("Give the same answers to its questions.")
    if isinstance(model.certificate.evidence, SampledMistakes):
        advice.append("That makes the model. Its certificate came later, from label --model.")
    facts = {
        "Made by": f"paclearn {made.version}",
        "Data digest": made.data_digest,
        "Certificate digest": model.certificate.digest,
    }
    return Recipe(command(made.command, made.data, made.options, made.seed), tuple(advice), facts)


def certify_recipe(data: str, digest: str, request: CertifyOptions | None) -> Recipe:
    """Say how a certification was made, as far as that is known."""
    facts = {"Certificate digest": digest}
    if request is None:
        return Recipe(None, (f"Run certify on {data} with the same options and seed.",), facts)
    return Recipe(command("certify", data, request.changed_options(), request.seed), (), facts)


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
