"""The ``monitor`` command."""

from typing import TYPE_CHECKING

from paclearn.cli.output import Json, Out, command, destination, emit, say
from paclearn.verbs.monitor.options import MonitorOptions

if TYPE_CHECKING:
    from paclearn.verbs.monitor.result import Monitored


@command(MonitorOptions)
def monitor(request: MonitorOptions, *, out: Out = None, json: Json = False) -> int:
    """Watch a model in use, and raise an alarm when a claim breaks or an input shifts.

    The exit status is 1 on an alarm. An --out that ends in .html gets a page.
    """
    from paclearn.verbs.monitor.task import monitored

    page, told = out is not None and out.suffix.lower() == ".html", set()

    def draw(result: "Monitored") -> None:
        if page:
            from paclearn.report.monitoring import monitor_page

            with destination(out) as file:
                file.write(monitor_page(result).encode())

    def sound(result: "Monitored") -> None:
        for cause in (one for one in result.causes if one not in told):
            told.add(cause)
            say(cause)
        draw(result)

    draw(result := monitored(request, sound))
    emit(result, json, None if page else out, result.notes)
    return int(result.alarm)
