"""The ``certify`` command."""

from paclearn.cli.output import Json, Out, command, destination, emit, say
from paclearn.verbs.certify.options import CertifyOptions


@command(CertifyOptions)
def certify(request: CertifyOptions, *, out: Out = None, json: Json = False) -> int:
    """Certify any model's predictions or scores, or a saved model on fresh rows.

    The exit status is 1 unless every requirement passes. An --out that ends in .html gets a page.
    """
    from paclearn.verbs.certify.task import certify

    result = certify.run(request)
    if out is not None and out.suffix.lower() == ".html":
        from paclearn.report import page

        with destination(out) as file:
            file.write(page(result, request=request).encode())
        emit(result, json, notes=result.notes)
        say(f"Note: The page is saved in {out}.")
    else:
        emit(result, json, out, result.notes)
    return int(result.verdict not in ("pass", None))
