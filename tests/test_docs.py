"""The examples in the manual and in the docstrings run."""

import doctest
import importlib
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import paclearn
from paclearn.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [*sorted(ROOT.glob("README*.md")), *sorted((ROOT / "docs").glob("*.md"))]
SOURCE = Path(paclearn.__file__).parent
MODULES = [
    ".".join(("paclearn", *path.relative_to(SOURCE).with_suffix("").parts)).removesuffix(
        ".__init__"
    )
    for path in sorted(SOURCE.rglob("*.py"))
    if ">>>" in path.read_text("utf-8")
]


def run_shell(block):
    """Run plain commands in this process, which saves their start-up; others in a shell."""
    lines = [line for line in block.replace("\\\n", " ").splitlines() if line.strip()]
    if all(re.fullmatch(r"paclearn [^|<>&;$`]*", line) for line in lines):
        for line in lines:
            assert main(shlex.split(line, comments=True)[1:]) == 0, line
        return
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["bash", "-e", "-c", block]
    subprocess.run(command, env={**os.environ, "PATH": path}, stdin=subprocess.DEVNULL, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run_and_the_links_lead_somewhere(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text, space = page.read_text("utf-8"), {}
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", text, re.M | re.S):
        if language == "python":
            exec(block, space)
        elif "venv" not in block:  # The set-up commands are run by CI itself.
            run_shell(block)
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize("name", MODULES)
def test_docstrings(name):
    failed, attempted = doctest.testmod(importlib.import_module(name))
    assert (failed, attempted > 0) == (0, True)
