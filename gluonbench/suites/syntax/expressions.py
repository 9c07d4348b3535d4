"""Arithmetic over numbers and shapes. There are no loops, and every result is bounded, so it ends quickly."""

from __future__ import annotations

import ast
import functools
import math
import operator
import warnings
from collections.abc import Callable, Mapping
from typing import Any

from gluonbench.common.errors import UsageError, unknown
from gluonbench.suites.syntax.limits import DEEPEST, LARGEST_NUMBER, LONGEST_EXPRESSION, LONGEST_SEQUENCE
from gluonbench.suites.syntax.values import WORDS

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
        return _value(_parsed(text), names)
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


def _value(node: ast.expr, names: Mapping[str, Any]) -> Any:
    found = _unchecked(node, names)
    if isinstance(found, list | tuple):
        # Flat and short, so that neither repeating nor nesting can make it grow.
        if len(found) > LONGEST_SEQUENCE or any(isinstance(item, list | tuple | Mapping) for item in found):
            raise UsageError(f"a sequence is flat, and has at most {LONGEST_SEQUENCE} items.")
        return tuple(found)
    return _number(found) if isinstance(found, int | float | complex) else found


def _unchecked(node: ast.expr, names: Mapping[str, Any]) -> Any:
    def of(part: ast.expr) -> Any:
        return _value(part, names)

    match node:
        case ast.Constant(value=int() | float() | str() | None):
            return node.value
        case ast.Name(id=name):
            return WORDS[name.lower()] if name.lower() in WORDS else _member(names, name)
        case ast.Attribute(value=owner, attr=name):
            return _member(of(owner), name)
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(map(of, items))
        case ast.Subscript(value=owner, slice=ast.Slice(lower=lower, upper=upper, step=None)):
            start, stop = (None if end is None else of(end) for end in (lower, upper))
            return _sequence(of(owner))[start:stop]
        case ast.Subscript(value=owner, slice=index):
            return _sequence(of(owner))[of(index)]
        case ast.IfExp(test=test, body=body, orelse=otherwise):
            return of(body if of(test) else otherwise)
        case ast.BoolOp(op=kind, values=parts):
            return (all if isinstance(kind, ast.And) else any)(map(of, parts))
        case ast.UnaryOp(op=sign, operand=operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)](of(operand))
        case ast.BinOp(left=left, op=sign, right=right) if type(sign) in _OPERATORS:
            return _combined(sign, of(left), of(right))
        case ast.Compare(left=left, ops=signs, comparators=rest) if set(map(type, signs)) <= set(_OPERATORS):
            terms = [of(left), *map(of, rest)]
            return all(_OPERATORS[type(sign)](a, b) for sign, a, b in zip(signs, terms, terms[1:]))
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            if name not in FUNCTIONS:
                raise unknown("function", name, FUNCTIONS)
            return FUNCTIONS[name](*map(of, arguments))
    hint = " Write a power as a ** b." if isinstance(getattr(node, "op", None), ast.BitXor) else ""
    raise UsageError(f"{_shortened(ast.unparse(node))!r} is not allowed in an expression.{hint}")


def _combined(sign: ast.operator, left: Any, right: Any) -> Any:
    if isinstance(sign, ast.Add) and isinstance(left, tuple):
        return left + _sequence(right)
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


def _sequence(value: Any) -> tuple[Any, ...]:
    if not isinstance(value, tuple):
        raise UsageError(f"expected a shape, not {value!r}.")
    return value
