"""The ``plan`` command."""

from paclearn.cli.output import Json, Out, check_out, command, emit
from paclearn.requests.base import unpacked
from paclearn.requests.plan import Plan


@command(Plan)
def plan(request: Plan, *, out: Out = None, json: Json = False) -> int:
    """Say how many labels a goal needs, or what so many labels can show."""
    import paclearn

    check_out(out)
    emit(paclearn.plan(**unpacked(request)), json, out)
    return 0
