"""Parameter values as people type them: `8x3x64x64`, `8,3`, `(8, 3)`, `TRUE`, `1e-5`, `{shape: 8x3}`."""

from __future__ import annotations

import functools
import re
from typing import Any

from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import plain

WORDS = {"true": True, "false": False, "none": None, "null": None}
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_INTEGER = re.compile(r"[+-]?\d{1,30}", re.ASCII)
_FLOAT = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_CROSSED = re.compile(r"\d{1,30}(\s*[x\u00d7]\s*\d{1,30})+", re.ASCII | re.IGNORECASE)
_DEEPEST = 20


def parse_value(text: str, depth: int = 0) -> Any:
    """Sequences become tuples. What is nothing else stays text, and quotes make anything text."""
    text = text.strip()
    if depth > _DEEPEST:
        raise UsageError(f"a value is nested more than {_DEEPEST} deep.")
    if len(parts := _split(text, ",")) > 1:
        return tuple(parse_value(part, depth + 1) for part in _items(text, parts))
    if text[:1] in _CLOSING and text[-1] == _CLOSING[text[0]]:
        items = _items(text, _split(text[1:-1], ","))
        if text[0] == "{":
            return dict(_entry(item, depth + 1) for item in items)
        return tuple(parse_value(item, depth + 1) for item in items)
    return parse_scalar(text)


def parse_choices(text: str) -> list[Any]:
    """The values of a sweep: `[A,B]`, or just `A,B`."""
    text = text.strip()
    inside = text[1:-1] if len(_split(text, ",")) == 1 and text[:1] + text[-1:] == "[]" else text
    return [parse_value(item) for item in _items(text, _split(inside, ","))]


def split_assignment(text: str, example: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise UsageError(f"expected KEY=VALUE, such as {example}, not {text!r}.")
    return key.strip(), value


def parse_scalar(text: str) -> Any:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    if _CROSSED.fullmatch(text):
        return tuple(int(side) for side in re.findall(r"\d+", text))
    return WORDS.get(text.lower(), text)


def as_data(value: Any) -> Any:
    """Text that spells numbers, a shape or a truth value becomes that, for expressions and exclusions."""
    if isinstance(value, str) and len(value) < 1000:
        return _parsed(value)
    return value


@functools.lru_cache(maxsize=4096)
def _parsed(text: str) -> Any:
    try:
        return plain(parse_value(text))
    except UsageError:
        return text


def _entry(text: str, depth: int) -> tuple[str, Any]:
    found = re.fullmatch(r"\s*(['\"]?)(\w+)\1\s*[:=](.*)", text, re.DOTALL)
    if not found:
        raise UsageError(f"expected KEY: VALUE between braces, not {text.strip()!r}. Write a shape as 8x3.")
    return found[2], parse_value(found[3], depth)


def _items(text: str, parts: list[str]) -> list[str]:
    items = parts if parts[-1].strip() else parts[:-1]  # a comma may end the list, as in (8,)
    if not all(item.strip() for item in items):
        raise UsageError(f"{text!r} has an empty item.")
    return items


def _split(text: str, separator: str) -> list[str]:
    """At the separators outside brackets and quotes."""
    parts, start, quote, previous = [], 0, "", ","
    awaited: list[str] = []
    for position, character in enumerate(text):
        if quote:
            quote = "" if character == quote else quote
        elif character in "'\"" and previous in ",:=([{":
            quote = character
        elif character in _CLOSING:
            awaited.append(_CLOSING[character])
        elif character in _CLOSING.values() and (not awaited or awaited.pop() != character):
            raise UsageError(f"{text!r} has a stray {character!r}. Put text in quotes.")
        elif character == separator and not awaited:
            parts.append(text[start:position])
            start = position + 1
        previous = previous if character.isspace() else character
    if awaited or quote:
        raise UsageError(f"{text!r} lacks a closing {quote or awaited[-1]!r}.")
    return [*parts, text[start:]]
