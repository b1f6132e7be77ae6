"""Write src/paclearn/__init__.pyi, so that an editor sees each verb's options."""

import ast
import builtins
import inspect
import re
import subprocess
import sys
from pathlib import Path

import paclearn

STUB = Path(paclearn.__file__).with_suffix(".pyi")
HEADING = '''"""The public names. tests/stub.py writes this file from the verbs' options."""'''


def module_names(module):
    """Map each name at the top of a module to the import that gives it."""
    imports = {}
    for node in ast.walk(ast.parse(inspect.getsource(sys.modules[module]))):
        if isinstance(node, ast.ImportFrom):
            imports |= {one.name: f"from {node.module} import {one.name}" for one in node.names}
        elif isinstance(node, ast.Import):
            imports |= {one.asname or one.name: f"import {ast.unparse(one)}" for one in node.names}
    return imports


def imported(annotation, module, imports):
    """Add what an annotation in a module needs to the imports, and return its text."""
    if isinstance(annotation, ast.Constant) and isinstance(annotation.value, str):
        annotation = ast.parse(annotation.value)
    annotation = ast.parse(re.sub(r"Annotated\[(\w+), .*\]", r"\1", ast.unparse(annotation)))
    known = module_names(module)
    for node in ast.walk(annotation):
        if isinstance(node, ast.Name) and node.id not in vars(builtins):
            imports.add(known.get(node.id, f"from {module} import {node.id}"))
    return ast.unparse(annotation)


def signature(name, imports):
    function = getattr(paclearn, name)
    (definition,) = ast.parse(inspect.getsource(function.run)).body
    options = function.run.__annotations__[definition.args.args[0].arg]
    fields = {
        node.target.id: (node.annotation, kind.__module__)
        for kind in options.__mro__[-2::-1]
        for node in ast.parse(inspect.getsource(kind)).body[0].body
        if isinstance(node, ast.AnnAssign)
    }
    parameters = []
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.KEYWORD_ONLY and "*" not in parameters:
            parameters.append("*")
        default = "" if one.default is one.empty else f" = {one.default!r}"
        parameters.append(f"{one.name}: {imported(*fields[one.name], imports)}{default}")
    result = imported(definition.returns, function.__module__, imports)
    summary = function.__doc__.splitlines()[0]
    return f'def {name}({", ".join(parameters)}) -> {result}:\n    """{summary}"""\n'


def stub():
    imports, functions = {"from paclearn.version import __version__"}, []
    for name in paclearn.__all__:
        if hasattr(value := getattr(paclearn, name), "run") and inspect.isfunction(value):
            functions.append(signature(name, imports))
        elif name != "__version__":
            imports.add(f"from {value.__module__} import {name}")
    return "\n".join([HEADING, *sorted(imports), f"__all__ = {paclearn.__all__}", *functions])


if __name__ == "__main__":
    STUB.write_text(stub())
    for command in (["format"], ["check", "--fix"], ["format"]):
        subprocess.run([sys.executable, "-m", "ruff", *command, "-q", STUB], check=True)
