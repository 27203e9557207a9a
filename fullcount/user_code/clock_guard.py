"""Refuse Python that reads the clock, found by reading what a function may call. The clock raises no audit event."""

import ast
from collections.abc import Iterator, Set
from pathlib import Path

from fullcount.errors import FullcountError
from fullcount.user_code.imports import name_called, sources_of

PYTHON_CLOCK_ADVICE = (
    "reads the clock. Ask for partition_date, partition_start or partition_end as an argument; "
    "or declare `uses: [clock]`, and it is never reused"
)
_ALWAYS = {"now", "utcnow", "today"}
_DATE_CLASSES = {"date", "datetime", "dt", "Timestamp", "pendulum", "arrow"}
_OF_TIME = {"time": 0, "time_ns": 0, "localtime": 0, "gmtime": 0, "ctime": 0, "asctime": 0, "strftime": 1}  # arguments
_PARSERS = {"Timestamp", "to_datetime", "datetime64", "Period", "date_range", "period_range", "bdate_range"}
_SAYERS = {"print", "debug", "info", "warning", "error", "exception", "log"}  # what they get is in no result
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


def refuse_clock_reads(root: Path, reference: str) -> None:
    file, _, name = reference.rpartition(":")
    reached = list(_reachable(sources_of(root, file), root / file, name))
    parts = [part for _, node in reached for part in ast.walk(node)]
    own = {part.name for part in parts if isinstance(part, ast.FunctionDef)}
    words = {name for part in parts for name, value in _bindings(part) if _says_now(value, set())}
    for path, node in reached:
        for use in _uses(node):
            if _reads_the_clock(use, own, words) and not _only_measures(use, node):
                where = path.relative_to(root) if path.is_relative_to(root) else path
                raise FullcountError(f"{where} line {use.lineno}: {ast.unparse(use)} {PYTHON_CLOCK_ADVICE}.")


def _reachable(sources: dict[Path, ast.Module], file: Path, name: str) -> Iterator[tuple[Path, ast.stmt]]:
    """Yield each statement of a module that binds a name which the function uses, directly or not."""
    bound: dict[str, dict[Path, list[ast.stmt]]] = {}
    for path, tree in sources.items():
        for node in tree.body:
            for each in [node.name] if isinstance(node, _Definition) else _names_bound(node):
                bound.setdefault(each, {}).setdefault(path, []).append(node)
    waiting: list[tuple[Path | None, str]] = [(file, name)]
    seen: set[tuple[Path, str]] = set()
    while waiting:
        home, wanted = waiting.pop()
        places = bound.get(wanted, {})
        # A name that its own module binds is that one. Any other may come from any module.
        for path in [path for path in places if (home not in places or path == home) and (path, wanted) not in seen]:
            seen.add((path, wanted))
            for node in places[path]:
                yield path, node
                for part in ast.walk(node):
                    if isinstance(part, ast.Name):
                        waiting.append((path, part.id))
                    elif isinstance(part, ast.Attribute):
                        waiting.append((None, part.attr))
                    elif isinstance(part, ast.alias) and (part.asname == wanted or isinstance(node, _Definition)):
                        waiting.append((None, part.name))


def _names_bound(node: ast.stmt) -> Iterator[str]:
    is_for_scripts = isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)
    for part in () if is_for_scripts else ast.walk(node):
        if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
            yield part.id
        elif isinstance(part, ast.alias) and part.asname:
            yield part.asname


def _bindings(node: ast.AST) -> Iterator[tuple[str, ast.expr | None]]:
    """Yield the names that an assignment or a function's defaults bind, each with its value."""
    if isinstance(node, ast.Assign):
        yield from ((ast.unparse(target), node.value) for target in node.targets)
    elif isinstance(node, ast.arguments):
        names = [argument.arg for argument in (*node.posonlyargs, *node.args)]
        yield from zip(reversed(names), reversed(node.defaults), strict=False)
        yield from zip((argument.arg for argument in node.kwonlyargs), node.kw_defaults, strict=True)


def _uses(node: ast.AST) -> Iterator[ast.Call | ast.Attribute]:
    """Yield each call, and each method of a class of dates that is handed on to be called elsewhere."""
    if isinstance(node, ast.Call):
        if name_called(node) in _SAYERS or ast.unparse(node.func).endswith(("stderr.write", "stdout.write")):
            return
        yield node
    elif isinstance(node, ast.Attribute) and _is_of_dates(node):
        yield node
    for child in ast.iter_child_nodes(node):
        is_called = child is getattr(node, "func", None)
        yield from _uses(child.value if is_called and isinstance(child, ast.Attribute) else child)


def _is_of_dates(node: ast.Attribute) -> bool:
    return ast.unparse(node.value).rpartition(".")[2] in _DATE_CLASSES


def _says_now(value: ast.expr | None, words: Set[str]) -> bool:
    return (isinstance(value, ast.Constant) and value.value in ("now", "today")) or getattr(value, "id", "") in words


def _reads_the_clock(use: ast.AST, own: Set[str] = frozenset(), words: Set[str] = frozenset()) -> bool:
    """`own` are the project's functions, which are looked at themselves. `words` are names for "now" or "today"."""
    if not isinstance(use, ast.Call):
        return isinstance(use, ast.Attribute) and use.attr in _ALWAYS and _is_of_dates(use)
    name, given = name_called(use), [*use.args, *(keyword.value for keyword in use.keywords)]
    if name in _PARSERS:
        return any(_says_now(value, words) for value in given)
    if name in _ALWAYS and isinstance(use.func, ast.Attribute):
        return name not in own or _is_of_dates(use.func)
    return ast.unparse(use.func) in (name, f"time.{name}") and _OF_TIME.get(name) == len(given)


def _only_measures(use: ast.AST, scope: ast.AST) -> bool:
    """Allow `start = time.time()` with `time.time() - start`, if `start` has no other use."""
    nodes = list(ast.walk(scope))
    starts = {
        ast.unparse(node.targets[0]): node.value
        for node in nodes
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call) and _reads_the_clock(node.value)
    }
    measuring: set[ast.AST] = set()
    for node in (node for node in nodes if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub)):
        ends_now = ast.unparse(node.left) in starts or _reads_the_clock(node.left)
        measuring |= {node.left, node.right} if ends_now and ast.unparse(node.right) in starts else set()
    loads = [node for node in nodes if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)]
    for name, value in starts.items():
        uses = {node for node in loads if ast.unparse(node) == name}
        measuring |= {value} if uses and uses <= measuring else set()
    return use in measuring
