"""A result as Markdown for a pull request, and as JUnit XML for a CI server."""

import re
from xml.etree import ElementTree

from paclearn.verbs.certify.result import Certification
from paclearn.wording import harmless

_MOST_IN_VIEW = 12


def markdown(result: Certification) -> str:
    """The verdict and the table. In a long one, the groups that pass are folded away."""
    title = f"Release gate: {result.verdict}" if result.verdict else "Certificate"
    parts = [f"## {title}", *map(_text, filter(None, [result.origin, result.rule]))]
    if result.checks:
        head, *rows = result.table
        pairs = zip(rows, result.checks, strict=True)
        folded = [row for row, one in pairs if one.subset and one.verdict == "pass"]
        folded *= len(rows) > _MOST_IN_VIEW
        if shown := [row for row in rows if row not in folded]:
            parts.append(_table(head, shown))
        if folded:
            summary = f"<summary>{len(folded):,} more that pass, in groups</summary>"
            parts.append(f"<details>{summary}\n\n{_table(head, folded)}\n\n</details>")
    promise = str(result.overall).splitlines()
    lines = [*result.ruling[1:], *result.remarks, *promise, *result.others, *result.legend]
    for line in [*lines, *(f"Note: {note}" for note in result.notes)]:
        if line.startswith("  - "):
            parts[-1] += f"\n- {_text(line[4:])}"
        else:
            parts.append(_text(line))
    return "\n\n".join(parts) + "\n"


def _table(head: list[str], rows: list[list[str]]) -> str:
    lines = [f"| {' | '.join(map(_text, row))} |" for row in (head, *rows)]
    return "\n".join([lines[0], "|" + "---|" * len(head), *lines[1:]])


def _text(words: str) -> str:
    """Keep users' words from being read as markup, a link, or a mention of someone."""
    escaped = re.sub(
        r"[\\`*\[\]|~$&]|<(?=[A-Za-z/!?])|(?<!\w)_|_(?!\w)", r"\\\g<0>", harmless(words)
    )
    # A backslash does not stop these, and an unseen joiner does.
    return re.sub(r"@|#(?=\d)|:(?=//)|www(?=\.)", r"\g<0>&#8288;", escaped).replace("\n", " ")


def junit(result: Certification) -> str:
    """One test case for each check. One that is undecided is a failure too, of its own type."""
    failures = sum(one.verdict != "pass" for one in result.checks)
    counts = {"tests": str(len(result.checks)), "failures": str(failures), "errors": "0"}
    root = ElementTree.Element("testsuites", counts)
    suite = ElementTree.SubElement(root, "testsuite", counts, name=f"paclearn: {result.best}")
    for one in result.checks:
        name = one.requirement + (f" where {one.subset}" if one.subset else "")
        case = ElementTree.SubElement(suite, "testcase", classname=result.best, name=name)
        if one.verdict != "pass":
            message = f"{one.verdict}: {one.reason}"
            failure = ElementTree.SubElement(case, "failure", type=one.verdict, message=message)
            failure.text = f"Observed {one.show(one.observed)} in {one.units:,} units."
    ElementTree.SubElement(suite, "system-out").text = str(result)
    ElementTree.indent(root)
    text = harmless(ElementTree.tostring(root, "unicode"))
    text = re.sub("[\ud800-\udfff\ufffe\uffff]", "\ufffd", text)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'
