"""Evaluates a suite's expressions: arithmetic over numbers and shapes, in Python's syntax.

There are no loops and the result of every step is bounded, so any expression ends quickly.
"""

from __future__ import annotations

import ast
import functools
import math
import operator
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from gluonbench.cases.limits import DEEPEST, LARGEST_NUMBER, LONGEST_EXPRESSION, LONGEST_SEQUENCE
from gluonbench.common.errors import UsageError, unknown
from gluonbench.options.values import WORDS, plain_digits

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "dim": lambda shape, axis: _shape(shape)[axis],
    "size": lambda shape: math.prod(map(_number, _shape(shape))),
    "rank": lambda shape: len(_shape(shape)),
    "min": min,
    "max": max,
    "abs": abs,
    "ceil": math.ceil,
    "floor": math.floor,
    "sqrt": math.sqrt,
    "log2": math.log2,
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Not: operator.not_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def evaluate(text: str, names: Mapping[str, Any]) -> Any:
    """A name may stand for a number, a word, a sequence, or a mapping whose keys follow a dot."""
    try:
        return _value(_parsed(text), names)
    except UsageError as error:
        raise UsageError(f"in {_shortened(text)!r}: {error}") from None
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise UsageError(f"cannot compute {_shortened(text)!r}: {error}.") from None


def names_in(text: str) -> set[str]:
    """Returns the names that an expression reads. Invalid text has none, and `evaluate` reports it."""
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
            tree = ast.parse(" ".join(plain_digits(text).split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise UsageError("it is not an arithmetic expression.") from None
    level: list[ast.AST] = [tree]
    for _ in range(2 * DEEPEST):
        if not (level := [child for node in level for child in ast.iter_child_nodes(node)]):
            return tree
    raise UsageError(f"it is nested more than {2 * DEEPEST} deep.")


def _value(node: ast.expr, names: Mapping[str, Any]) -> Any:
    """Returns a node's value if it is within the limits. A sequence is flat, so nesting cannot grow it."""
    found = _computed(node, lambda child: _value(child, names), names)
    if not isinstance(found, list | tuple):
        return _number(found) if isinstance(found, int | float | complex) else found
    if len(found) > LONGEST_SEQUENCE or any(isinstance(item, list | tuple | Mapping) for item in found):
        raise UsageError(f"a sequence is flat, and has at most {LONGEST_SEQUENCE} items.")
    return tuple(found)


def _computed(node: ast.expr, value: Callable[[ast.expr], Any], names: Mapping[str, Any]) -> Any:
    match node:
        case ast.Constant(int() | float() | str() | None as constant):
            return constant
        case ast.Name(name):
            return WORDS[name.lower()] if name.lower() in WORDS else _member(names, name)
        case ast.Attribute(owner, name):
            return _member(value(owner), name)
        case ast.Tuple(items) | ast.List(items):
            return tuple(map(value, items))
        case ast.Subscript(owner, index):
            return value(owner)[value(index)]
        case ast.Slice(lower, upper, step):
            return slice(*(part and value(part) for part in (lower, upper, step)))
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](value(operand))
        case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
            return _arithmetic(sign, value(left), value(right))
        case ast.BoolOp(sign, operands):
            return (all if isinstance(sign, ast.And) else any)(map(value, operands))
        case ast.Compare(first, signs, others) if all(type(sign) in _OPERATORS for sign in signs):
            left = value(first)
            for comparison, right in zip(signs, map(value, others)):
                if not _OPERATORS[type(comparison)](left, right):
                    return False
                left = right
            return True
        case ast.IfExp(test, chosen, otherwise):
            return value(chosen if value(test) else otherwise)
        case ast.Call(ast.Name(name), arguments, keywords=[]):
            if name not in FUNCTIONS:
                raise unknown("function", name, FUNCTIONS)
            return FUNCTIONS[name](*map(value, arguments))
    hint = " Write a power as a ** b." if isinstance(getattr(node, "op", None), ast.BitXor) else ""
    raise UsageError(f"{_shortened(ast.unparse(node))!r} is not allowed in an expression.{hint}")


def _arithmetic(sign: ast.operator, left: Any, right: Any) -> Any:
    if isinstance(sign, ast.Add) and isinstance(left, tuple):
        return left + _shape(right)
    if isinstance(sign, ast.Mult) and isinstance(left, tuple):
        return left * min(_number(right), LONGEST_SEQUENCE + 1)
    if isinstance(sign, ast.Pow) and abs(_number(right)) > 128:
        raise UsageError("an exponent may be 128 at most.")
    return _OPERATORS[type(sign)](_number(left), _number(right))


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


def _shape(value: Any) -> tuple[Any, ...]:
    if not isinstance(value, tuple):
        raise UsageError(f"expected a shape, not {value!r}.")
    return value
