"""The ``separable`` command."""

from paclearn.cli.output import Json, Out, check_out, command, emit
from paclearn.requests.base import unpacked
from paclearn.requests.separable import Separable


@command(Separable)
def separable(request: Separable, *, out: Out = None, json: Json = False) -> int:
    """Prove whether the perceptron will ever halt.

    Gives a separating plane with its margin, or a few rows that no plane can split.
    """
    import paclearn

    check_out(out, request.data)
    answer = paclearn.separable(**unpacked(request))
    emit(answer, json, out, answer.notes)
    return 0
