"""The examples in the manual and in the docstrings run."""

import doctest
import importlib
import os
import re
import shlex
import subprocess
import sys
from contextlib import redirect_stdout
from io import BytesIO, TextIOWrapper
from pathlib import Path

import pytest

import paclearn
from paclearn.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLE = re.compile(r"^```(sh|python)\n(.*?)^```\n(?:\n```text\n(.*?)^```)?", re.M | re.S)
SOURCE = Path(paclearn.__file__).parent
MODULES = [
    ".".join(("paclearn", *path.relative_to(SOURCE).with_suffix("").parts)).removesuffix(
        ".__init__"
    )
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]


def run_shell(block):
    """Run plain commands in this process, which saves their start-up; others in a shell.

    Returns what the plain commands print.
    """
    lines = [line for line in block.replace("\\\n", " ").splitlines() if line.strip()]
    if all(re.fullmatch(r"paclearn ('[^']*'|[^'|<>&;$`])*", line) for line in lines):
        with redirect_stdout(TextIOWrapper(BytesIO(), "utf-8", write_through=True)) as printed:
            for line in lines:
                status = 1 if line.endswith("# exit status 1") else 0
                assert main(shlex.split(line, comments=True)[1:]) == status, line
        return printed.buffer.getvalue().decode()
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-e", "-c", block]
    subprocess.run(command, env={**os.environ, "PATH": path}, stdin=subprocess.DEVNULL, check=True)
    return ""


def outputs(page):
    """Run a page's examples. Yield each text block that follows one, with what that one printed."""
    space = {}
    for language, block, shown in EXAMPLE.findall(page.read_text("utf-8")):
        if language == "python":
            exec(block, space)
        elif "pytest" not in block:  # CI itself sets up and tests.
            printed = run_shell(block.rpartition(".venv/bin/")[2])
            if shown:
                yield shown, printed


def headings(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for shown, printed in outputs(page):
        # A line of "..." stands for any lines.
        if not doctest.OutputChecker().check_output(
            shown.replace("...\n", "..."), printed, doctest.ELLIPSIS
        ):
            assert shown == printed


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not heading or heading in headings(target), (path, heading)


def test_both_readmes_show_the_same_card_and_gate():
    english, chinese = (
        EXAMPLE.findall((ROOT / name).read_text("utf-8")) for name in ("README.md", "README.zh.md")
    )
    assert english == chinese
    assert sum(bool(shown) for _, _, shown in english) == 2


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert (failed, attempted > 0) == (0, True)
