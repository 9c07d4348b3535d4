"""Turns typed text into plain data: `8x3x64x64`, `8,3`, `(8, 3)`, `TRUE`, `1e-5`, `{shape: 8x3}`."""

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
# Spreadsheets group digits with a no-break, narrow or thin space. `8 128` with a plain one may be a shape.
_GROUPED = re.compile(r"(?<![\d.])\d{1,3}([\u00a0\u2007\u2009\u202f]\d{3})+(?!\d)", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_DEEPEST = 20


def parse_value(text: str, depth: int = 0) -> Any:
    """Returns a scalar, a tuple or a dictionary. Any other text stays text, and so does all in quotes."""
    text = text.strip()
    if depth > _DEEPEST:
        raise UsageError(f"a value is nested more than {_DEEPEST} deep.")
    if len(parts := _split(text)) > 1:
        return tuple(parse_value(part, depth + 1) for part in _items(text, parts))
    if text[:1] in _CLOSING and text[-1] == _CLOSING[text[0]]:
        items = _items(text, _split(text[1:-1]))
        if text[0] == "{":
            return dict(_entry(item, depth + 1) for item in items)
        return tuple(parse_value(item, depth + 1) for item in items)
    return parse_scalar(text)


def parse_choices(text: str) -> list[Any]:
    """Returns the values of a sweep, which is written `[A,B]` or `A,B`."""
    text = text.strip()
    inside = text[1:-1] if len(_split(text)) == 1 and text[:1] + text[-1:] == "[]" else text
    return [parse_value(item) for item in _items(text, _split(inside))]


def split_assignment(text: str, example: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise UsageError(f"expected KEY=VALUE, such as {example}, not {text!r}.")
    return key.strip(), value


def parse_scalar(text: str) -> Any:
    if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
        return text[1:-1]
    word = plain_digits(text)
    if _INTEGER.fullmatch(word):
        return int(word)
    if _FLOAT.fullmatch(word):
        return float(word)
    if _CROSSED.fullmatch(word):
        return tuple(int(side) for side in re.findall(r"\d+", word))
    return WORDS.get(text.lower(), text)


def parse_number(text: str, is_whole: bool = False) -> int | float:
    """Returns the one number in `text`, which may have a decimal comma.

    `1,024` is refused as ambiguous, and so is `1.024` where a whole number is expected.
    """
    word = plain_digits(text.strip())
    if _THOUSANDS.fullmatch(word) and (is_whole or "," in word):
        large, small = re.sub("[.,]", "", word), word.replace(",", ".").rstrip("0").rstrip(".")
        raise UsageError(f"{word!r} could be {large} or {small}. Write one of those.")
    value = parse_scalar(word.replace(",", "."))
    if type(value) not in (int, float):
        raise UsageError(f"expected a number, not {text[:60]!r}.")
    return value


def integer(text: str) -> int:
    """Like `int`, for a flag. argparse shows this function's name when it refuses a value."""
    return int(plain_digits(text))


def number(text: str) -> float:
    """Like `float`, for a flag."""
    return float(plain_digits(text))


def plain_digits(text: str) -> str:
    """Returns `text` without the spaces that group digits, and with a hyphen for a typographic minus."""
    if text.isascii():
        return text
    return _GROUPED.sub(lambda found: "".join(found[0].split()), text).replace("\u2212", "-")


def parse_if_text(value: Any) -> Any:
    """Returns what a short text spells, with lists for sequences. Anything else is returned as it is."""
    return _parsed(value) if isinstance(value, str) and len(value) < 1000 else value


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


def _split(text: str) -> list[str]:
    """Splits at the commas outside brackets and quotes."""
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
        elif character == "," and not awaited:
            parts.append(text[start:position])
            start = position + 1
        previous = previous if character.isspace() else character
    if awaited or quote:
        raise UsageError(f"{text!r} lacks a closing {quote or awaited[-1]!r}.")
    return [*parts, text[start:]]
