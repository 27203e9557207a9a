"""Conditions over evidence, such as `flights.rows > 100 and max(weather.wind) >= 30`.

The text is parsed and walked here; it is never run as code. Logic has three values, as in SQL:
None stands for "cannot be evaluated", and only a null, a NaN or missing evidence gives it.
"""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

AGGREGATES = ("min", "max", "sum", "avg", "count")
FIGURES = ("rows", "rows_in", "quarantined")
_LONGEST = 1000
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.USub: operator.neg,
}
_HELP = (
    "Compare figures like orders.rows or max(orders.amount) with ==, !=, <, <=, > or >=, "
    "and join comparisons with and, or, not, in lower case."
)


class Term(NamedTuple):
    """One piece of evidence: a figure of an asset, or an aggregate of one of its columns."""

    asset: str
    name: str
    aggregate: str | None = None

    def __str__(self) -> str:
        return f"{self.aggregate}({self.asset}.{self.name})" if self.aggregate else f"{self.asset}.{self.name}"


class Predicate:
    def __init__(self, text: str) -> None:
        """Raise ValueError if the text is not a condition."""
        self.text = " ".join(text.split())
        self.terms: list[Term] = []
        if len(self.text) > _LONGEST:
            raise ValueError(f"A condition may have at most {_LONGEST:,} characters.")
        try:
            self._tree = ast.parse(self.text, mode="eval").body
            self._check_condition(self._tree)
        except (SyntaxError, RecursionError, MemoryError):
            raise ValueError(f"`{self.text}` is not a condition. {_HELP}") from None

    @property
    def assets(self) -> list[str]:
        return list(dict.fromkeys(term.asset for term in self.terms))

    def evaluate(self, evidence: Mapping[Term, Any]) -> bool | None:
        outcome: bool | None = _value(self._tree, evidence)
        return outcome

    def _check_condition(self, node: ast.expr) -> None:
        """A bare number is no condition, so zero is never taken for false."""
        if isinstance(node, ast.BoolOp):
            for value in node.values:
                self._check_condition(value)
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
            self._check_condition(node.operand)
        elif isinstance(node, ast.Compare) and all(type(op) in _OPERATORS for op in node.ops):
            for value in (node.left, *node.comparators):
                self._check_operand(value)
        else:
            raise ValueError(f"`{ast.unparse(node)}` is not a comparison. {_HELP}")

    def _check_operand(self, node: ast.expr) -> None:
        if term := _term(node):
            if not term.aggregate and term.name not in FIGURES:
                raise ValueError(f"`{term}` is not a figure. Use {', '.join(FIGURES)}, or one like max({term}).")
            self.terms += [term] if term not in self.terms else []
        elif isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
            self._check_operand(node.left)
            self._check_operand(node.right)
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
            self._check_operand(node.operand)
        elif not (isinstance(node, ast.Constant) and isinstance(node.value, int | float | str)):
            raise ValueError(f"`{ast.unparse(node)}` is not allowed in a condition. {_HELP}")


def _term(node: ast.expr) -> Term | None:
    match node:
        case ast.Attribute(value=ast.Name(id=asset), attr=name):
            return Term(asset, name)
        case ast.Call(
            func=ast.Name(id=function), args=[ast.Attribute(value=ast.Name(id=asset), attr=name)], keywords=[]
        ) if function in AGGREGATES:
            return Term(asset, name, function)
    return None


def _value(node: ast.expr, evidence: Mapping[Term, Any]) -> Any:
    if term := _term(node):
        return evidence.get(term)
    match node:
        case ast.Constant():
            return node.value
        case ast.BoolOp():
            return _combine([_value(value, evidence) for value in node.values], isinstance(node.op, ast.Or))
        case ast.UnaryOp(op=ast.Not()):
            inner = _value(node.operand, evidence)
            return None if inner is None else not inner
        case ast.UnaryOp():
            return _apply(node.op, _value(node.operand, evidence))
        case ast.BinOp():
            return _apply(node.op, _value(node.left, evidence), _value(node.right, evidence))
    assert isinstance(node, ast.Compare)
    values = [_value(value, evidence) for value in (node.left, *node.comparators)]
    return _combine([_apply(op, *values[at : at + 2]) for at, op in enumerate(node.ops)], decisive=False)


def _combine(outcomes: list[bool | None], decisive: bool) -> bool | None:
    return decisive if decisive in outcomes else None if None in outcomes else not decisive


def _apply(op: ast.AST, *values: Any) -> Any:
    if any(value is None or (isinstance(value, float) and math.isnan(value)) for value in values):
        return None
    texts = sum(isinstance(value, str) for value in values)
    if texts and (texts < len(values) or not isinstance(op, ast.cmpop)):
        return None  # text compares only with text
    try:
        return _OPERATORS[type(op)](*values)
    except ArithmeticError:
        return None
