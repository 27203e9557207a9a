"""Refuse Python that reads the clock, found by reading what a function may call. The clock raises no audit event."""

import ast
from collections.abc import Iterator
from pathlib import Path

from fullcount.errors import FullcountError
from fullcount.user_code.imports import name_called, sources_of

PYTHON_CLOCK_ADVICE = (
    "reads the clock. Ask for partition_date, partition_start or partition_end as an argument; "
    "or declare `uses: [clock]`, and it is never reused"
)
_ALWAYS = {"now", "utcnow", "today"}
_OF_TIME = {"time": 0, "time_ns": 0, "localtime": 0, "gmtime": 0, "ctime": 0, "asctime": 0, "strftime": 1}  # arguments
_PARSERS = {"Timestamp", "to_datetime", "datetime64", "Period", "date_range", "period_range", "bdate_range"}
_SAYERS = {"print", "debug", "info", "warning", "error", "exception", "log"}  # what they get is in no result
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def refuse_clock_reads(root: Path, reference: str) -> None:
    file, _, name = reference.rpartition(":")
    for path, node in _reachable(sources_of(root, file), name):
        for call in _calls(node):
            if _reads_the_clock(call) and not _only_measures(call, node):
                where = path.relative_to(root) if path.is_relative_to(root) else path
                raise FullcountError(f"{where} line {call.lineno}: {ast.unparse(call)} {PYTHON_CLOCK_ADVICE}.")


def _reachable(sources: dict[Path, ast.Module], name: str) -> Iterator[tuple[Path, ast.stmt]]:
    """Yield each statement of a module that binds a name which the function uses, directly or not."""
    bound: dict[str, list[tuple[Path, ast.stmt]]] = {}
    for path, tree in sources.items():
        for node in tree.body:
            for each in [node.name] if isinstance(node, _Definition) else _names_bound(node):
                bound.setdefault(each, []).append((path, node))
    waiting = [name]
    while waiting:
        wanted = waiting.pop()
        for path, node in bound.pop(wanted, ()):
            yield path, node
            for part in ast.walk(node):
                if isinstance(part, ast.alias):
                    waiting += [part.name] if part.asname == wanted else []
                else:
                    waiting.append(str(getattr(part, "id", None) or getattr(part, "attr", "")))


def _names_bound(node: ast.stmt) -> Iterator[str]:
    is_for_scripts = isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)
    for part in () if is_for_scripts else ast.walk(node):
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            yield part.id
        elif isinstance(part, ast.alias) and part.asname:
            yield part.asname


def _calls(node: ast.AST) -> Iterator[ast.Call]:
    if isinstance(node, ast.Call):
        if name_called(node) in _SAYERS:
            return
        yield node
    for child in ast.iter_child_nodes(node):
        yield from _calls(child)


def _reads_the_clock(call: ast.Call) -> bool:
    name, given = name_called(call), [*call.args, *(keyword.value for keyword in call.keywords)]
    if name in _PARSERS:
        return any(isinstance(value, ast.Constant) and value.value in ("now", "today") for value in given)
    is_of_time = ast.unparse(call.func) in (name, f"time.{name}") and _OF_TIME.get(name) == len(given)
    return is_of_time or (name in _ALWAYS and isinstance(call.func, ast.Attribute))


def _only_measures(call: ast.Call, scope: ast.AST) -> bool:
    """Allow `start = time.time()` with `time.time() - start`, if `start` has no other use."""
    nodes = list(ast.walk(scope))
    starts = {
        ast.unparse(node.targets[0]): node.value
        for node in nodes
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call) and _reads_the_clock(node.value)
    }
    measuring: set[ast.AST] = set()
    for node in (node for node in nodes if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub)):
        ends_now = ast.unparse(node.left) in starts or (isinstance(node.left, ast.Call) and _reads_the_clock(node.left))
        measuring |= {node.left, node.right} if ends_now and ast.unparse(node.right) in starts else set()
    for name, value in starts.items():
        uses = {
            node for node in nodes if isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Load)
        }
        measuring |= {value} if uses and uses <= measuring else set()
    return call in measuring
