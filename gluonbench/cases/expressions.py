"""Arithmetic over numbers and shapes. There are no loops, and every result is bounded, so it ends quickly."""

from __future__ import annotations

import ast
import functools
import math
import warnings
from collections.abc import Callable, Mapping
from types import EllipsisType
from typing import Any

import simpleeval  # type: ignore[import-untyped]

from gluonbench.cases.limits import DEEPEST, LARGEST_NUMBER, LONGEST_EXPRESSION, LONGEST_SEQUENCE
from gluonbench.common.errors import UsageError, unknown
from gluonbench.options.values import WORDS

_ARITHMETIC = (ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow)
_OTHER_SIGNS = (ast.USub, ast.UAdd, ast.Not, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE)
_SYNTAX = (ast.Constant, ast.UnaryOp, ast.BinOp, ast.Compare, ast.IfExp, ast.Call, ast.Subscript, ast.Slice)


def _size(shape: tuple[Any, ...]) -> Any:
    return math.prod(map(_number, shape))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "dim": lambda shape, axis: _sequence(shape)[axis],
    "size": lambda shape: _size(_sequence(shape)),
    "rank": lambda shape: len(_sequence(shape)),
    "min": min,
    "max": max,
    "abs": abs,
    "ceil": math.ceil,
    "floor": math.floor,
    "sqrt": math.sqrt,
    "log2": math.log2,
}


def evaluate(text: str, names: Mapping[str, Any]) -> Any:
    """A name may stand for a number, a word, a sequence, or a mapping whose keys follow a dot."""
    try:
        return _Evaluator(names).eval(text, _parsed(text))
    except UsageError as error:
        raise UsageError(f"in {_shortened(text)!r}: {error}") from None
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise UsageError(f"cannot compute {_shortened(text)!r}: {error}.") from None


def names_in(text: str) -> set[str]:
    """Empty for text that is no expression, which `evaluate` explains."""
    try:
        return {node.id for node in ast.walk(_parsed(text)) if isinstance(node, ast.Name)}
    except UsageError:
        return set()


def _shortened(text: str) -> str:
    return text if len(text) <= 100 else f"{text[:100]}..."


@functools.lru_cache(maxsize=4096)
def _parsed(text: str) -> ast.expr:
    if len(text) > LONGEST_EXPRESSION:
        raise UsageError(f"an expression may have {LONGEST_EXPRESSION} characters. Name its parts in `vars`.")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            tree = ast.parse(" ".join(text.split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise UsageError("it is not an arithmetic expression.") from None
    level: list[ast.AST] = [tree]
    for _ in range(2 * DEEPEST):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return tree
    raise UsageError(f"it is nested more than {2 * DEEPEST} deep.")


class _Evaluator(simpleeval.SimpleEval):
    """With every step's result bounded, and with dots that reach only the keys of a mapping."""

    nodes: dict[Any, Callable[[Any], Any]]

    def __init__(self, names: Mapping[str, Any]) -> None:
        super().__init__(_OPERATORS, FUNCTIONS)
        self.nodes = {
            **{kind: self.nodes[kind] for kind in _SYNTAX},
            **dict.fromkeys((ast.Tuple, ast.List), lambda node: tuple(map(self._eval, node.elts))),
            ast.Name: lambda node: (
                WORDS[word] if (word := node.id.lower()) in WORDS else _member(names, node.id)
            ),
            ast.Attribute: lambda node: _member(self._eval(node.value), node.attr),
            ast.BoolOp: lambda node: bool(self._eval_boolop(node)),
        }

    def _eval(self, node: ast.AST) -> Any:
        try:
            found = super()._eval(node)
        except simpleeval.FunctionNotDefined as error:
            raise unknown("function", error.func_name, FUNCTIONS) from None
        except (simpleeval.InvalidExpression, KeyError):
            hint = " Write a power as a ** b." if isinstance(getattr(node, "op", None), ast.BitXor) else ""
            raise UsageError(
                f"{_shortened(ast.unparse(node))!r} is not allowed in an expression.{hint}"
            ) from None
        if isinstance(found, list | tuple):
            # Flat and short, so that neither repeating nor nesting can make it grow.
            if len(found) > LONGEST_SEQUENCE or any(
                isinstance(item, list | tuple | Mapping) for item in found
            ):
                raise UsageError(f"a sequence is flat, and has at most {LONGEST_SEQUENCE} items.")
            return tuple(found)
        return _number(found) if isinstance(found, int | float | complex | bytes | EllipsisType) else found


def _combined(sign: type[ast.operator], left: Any, right: Any) -> Any:
    if sign is ast.Add and isinstance(left, tuple):
        return left + _sequence(right)
    if sign is ast.Mult and isinstance(left, tuple):
        return left * min(_number(right), LONGEST_SEQUENCE + 1)
    if sign is ast.Pow:
        if abs(_number(right)) > 128:
            raise UsageError("an exponent may be 128 at most.")
        return _number(left) ** right  # simpleeval's own power refuses a base over 4,000,000
    return simpleeval.DEFAULT_OPERATORS[sign](_number(left), _number(right))


_OPERATORS: dict[Any, Callable[..., Any]] = {
    **{sign: functools.partial(_combined, sign) for sign in _ARITHMETIC},
    **{sign: simpleeval.DEFAULT_OPERATORS[sign] for sign in _OTHER_SIGNS},
}


def _member(owner: Any, name: str) -> Any:
    if not isinstance(owner, Mapping):
        raise UsageError(f"{owner!r} has no part {name!r}.")
    if name not in owner:
        raise unknown("name", name, owner)
    return owner[name]


def _number(value: Any) -> Any:
    if not isinstance(value, int | float):
        raise UsageError(f"expected a number, not {value!r}.")
    if not abs(value) <= LARGEST_NUMBER:
        raise UsageError(f"a number is beyond {LARGEST_NUMBER:g}.")
    return value


def _sequence(value: Any) -> tuple[Any, ...]:
    if not isinstance(value, tuple):
        raise UsageError(f"expected a shape, not {value!r}.")
    return value
