"""What an editor and a type checker see of the package."""

import ast

import pytest
from stub import STUB, stub

import paclearn


def functions(text):
    return [ast.dump(node) for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]


def test_the_stub_is_current():
    assert functions(STUB.read_text()) == functions(stub()), "run python tests/stub.py"


def test_the_stub_names_all_that_is_public():
    (listed,) = (node for node in ast.parse(STUB.read_text()).body if isinstance(node, ast.Assign))
    assert sorted(ast.literal_eval(listed.value)) == paclearn.__all__


def test_errors_name_keywords_in_python_and_flags_on_the_command_line():
    with pytest.raises(paclearn.InputError, match=r"^max_error must be") as caught:
        paclearn.learn("example:loans", max_error=5)
    assert caught.value.for_command_line.startswith("--max-error must be")
