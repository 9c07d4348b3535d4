"""Users' text and values, fit for a line."""

from __future__ import annotations

import json
from typing import Any


def printable(text: str) -> str:
    """Control characters and line breaks spelled out, so that they cannot steer a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def value_text(value: Any) -> str:
    """As `--set` reads it."""
    if isinstance(value, (list, tuple)):
        if len(value) > 1 and all(type(item) is int and item >= 0 for item in value):
            return "x".join(map(str, value))
        return f"({','.join(map(value_text, value))})"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{value_text(item)}" for key, item in value.items()) + "}"
    return value if isinstance(value, str) else json.dumps(value).replace("null", "none")
