"""The ``certify`` command."""

from paclearn.cli.output import Json, Out, command, destination, emit, note
from paclearn.verbs.certify.options import CertifyOptions


@command(CertifyOptions)
def certify(request: CertifyOptions, *, out: Out = None, json: Json = False) -> int:
    """Certify any model's predictions or scores, or a saved model on fresh rows.

    The exit status is 1 unless every requirement passes. An --out that ends in .md gets a summary
    for a pull request, one in .xml a JUnit report, and one in .html a page.
    """
    from paclearn.verbs.certify.task import certify

    result = certify.run(request)
    suffix = out.suffix.lower() if out is not None else ""
    if suffix == ".html":
        from paclearn.report import page

        text = page(result, request=request)
    elif suffix in (".md", ".xml"):
        from paclearn.verbs.certify.reports import junit, markdown

        text = markdown(result) if suffix == ".md" else junit(result)
    else:
        emit(result, json, out, result.notes)
        return int(not result)
    with destination(out) as file:
        file.write(text.encode())
    emit(result, json, notes=result.notes)
    note(f"The {'page' if suffix == '.html' else 'report'} is saved in {out}.")
    return int(not result)
