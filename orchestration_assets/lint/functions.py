"""Check that a `file.py:name` is there and takes its inputs, by reading the file and never running it."""

import ast
import symtable
from collections.abc import Collection
from importlib.util import decode_source
from pathlib import Path

from fullcount.errors import FullcountError, suggestion


def require_name(root: Path, reference: str) -> ast.FunctionDef | None:
    """Raise FullcountError if the name is not defined. Return its definition, if that says how it is called."""
    file, _, name = reference.rpartition(":")
    if not (root / file).is_file():
        raise FullcountError(f"{file} does not exist in {root}. Correct the path, or add the file.")
    source = (root / file).read_bytes()
    try:
        body = ast.parse(source).body
        symbols = symtable.symtable(decode_source(source), file, "exec").get_symbols()
    except SyntaxError as error:
        raise FullcountError(f"{file} line {error.lineno}: {error.msg}.") from None
    except ValueError as error:
        raise FullcountError(f"{file} is not Python: {error}.") from None
    defined = [symbol.get_name() for symbol in symbols if symbol.is_assigned() or symbol.is_imported()]
    imports_all = any(isinstance(node, ast.ImportFrom) and node.names[0].name == "*" for node in body)
    if name not in defined and not imports_all:
        raise FullcountError(f"{file} has no `{name}`. {suggestion(name, defined)}")
    found = [node for node in body if isinstance(node, ast.FunctionDef) and node.name == name]
    return found[-1] if found and not found[-1].decorator_list else None


def require_signature(
    function: ast.FunctionDef, by_place: int, inputs: Collection[str], known: Collection[str]
) -> None:
    """It gets `by_place` arguments, each input by name, and those known parameters that it asks for."""
    arguments = function.args
    positional = [argument.arg for argument in (*arguments.posonlyargs, *arguments.args)]
    keyword_only = dict(zip((argument.arg for argument in arguments.kwonlyargs), arguments.kw_defaults, strict=True))
    if len(positional) < by_place and not arguments.vararg:
        raise FullcountError(f"{function.name}() takes too few arguments: it is called with {by_place}. Add one.")
    for name in inputs:
        if name not in (*positional, *keyword_only) and not arguments.kwarg:
            raise FullcountError(f"{function.name}() does not take its input `{name}`. Add an argument of that name.")
    required = positional[by_place : len(positional) - len(arguments.defaults)]
    for name in (*required, *(name for name, default in keyword_only.items() if default is None)):
        if name not in (*inputs, *known):
            advice = suggestion(name, (*inputs, *known))
            raise FullcountError(f"{function.name}() asks for `{name}`, which is no input or parameter. {advice}")
