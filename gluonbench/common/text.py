"""Fits users' text and values into a line."""

from __future__ import annotations

import json
from typing import Any


def printable(text: str) -> str:
    """Spells out control characters and line breaks, so that they cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def value_text(value: Any) -> str:
    """Writes a value as `--set` reads it."""
    if isinstance(value, (list, tuple)):
        if len(value) > 1 and all(type(item) is int and item >= 0 for item in value):
            return "x".join(map(str, value))
        return f"({','.join(map(value_text, value))})"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{value_text(item)}" for key, item in value.items()) + "}"
    return value if isinstance(value, str) else json.dumps(value).replace("null", "none")
