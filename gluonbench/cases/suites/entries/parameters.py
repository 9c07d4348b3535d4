"""A parameter's value as a file spells it. What flags and keywords need too is left to `canonical`."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gluonbench.cases.suites.syntax.problems import folded
from gluonbench.cases.suites.syntax.validation import brief, match_name
from gluonbench.common.description import Description
from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import (
    GRADIENTS,
    WORD_KEYS,
    canonical,
    is_numeric,
    is_spec,
    is_tensor,
    whole,
)
from gluonbench.common.tensor_spec import parse_shape
from gluonbench.options.values import parse_value

_TRUTH = {"yes": True, "y": True, "on": True, "no": False, "n": False, "off": False}
# In the catalog, these take one number or several.
_PER_AXIS = re.compile(r"kernel|stride|dilat|pad|adj|axis|axes|factor|pool_size|shape|reps|step")
_ALSO_SEVERAL = ("size", "lrs", "wds")
_ONE_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)


def read_parameter(description: Description, key: str, value: Any) -> Any:
    defaults, is_built_in = description.accepted, description.source is None
    default, takes_shape = defaults[key], is_tensor(defaults, key)
    if isinstance(value, str):
        value = _from_text(description, key, value, takes_shape)
    elif isinstance(value, list | tuple) and (takes_shape or is_numeric(default)):
        value = [parse_value(item) if isinstance(item, str) else item for item in value]
    if isinstance(value, Mapping) and is_spec(defaults, key, value):
        value = _spec(value)
    elif takes_shape and value is not None:
        value = parse_shape(value)
    elif is_built_in and is_numeric(default) and not isinstance(default, bool) and value is not None:
        _require_numbers(key, default, value)
    return canonical(description.name, defaults, key, value, is_built_in)


def with_files_found(key: str, value: Any, folder: Path) -> Any:
    """`value` itself, unless it names a file."""
    if isinstance(value, Mapping) and isinstance(value.get("file"), str):
        return {**value, "file": _found(value["file"], folder)}
    return _found(value, folder) if key.endswith("_file") and isinstance(value, str) and value else value


def _found(name: str, folder: Path) -> str:
    path = folder / name
    with contextlib.suppress(OSError, ValueError):
        if path.is_file():
            return str(path.resolve())
    raise UsageError(f"there is no file {path}. A path is relative to the suite.")


def _spec(value: Mapping[str, Any]) -> Any:
    said = {folded(key): item for key, item in value.items()}
    if len(said) < len(value):
        raise UsageError("a key of this tensor spec is given twice. Keep one.")
    for key, item in said.items():
        if key == "file" and not isinstance(item, str):
            raise UsageError(f"a tensor's file is a path, not {brief(item)}.")
        if key != "file" and isinstance(item, str):
            said[key] = _decimal(item.strip()) if key != "shape" else parse_value(item)
    return said


def _decimal(text: str) -> Any:
    return parse_value(text.replace(",", ".") if _ONE_COMMA.fullmatch(text) else text.lower())


def _from_text(description: Description, key: str, text: str, takes_shape: bool) -> Any:
    default, word = description.accepted[key], text.strip().replace("\u2212", "-")
    if key.endswith("_file"):
        return text
    if key == "dtype" or (description.source is None and key in WORD_KEYS):
        if not key.endswith("layout") and not re.fullmatch(r"\w+", word, re.ASCII):
            raise UsageError(f"{key!r} takes one word, not {brief(text)}.")
        if key == "gradients":
            return match_name("choice of gradients", word, GRADIENTS)
        return None if word.lower() in ("none", "null") and key != "dtype" else word.lower()
    if isinstance(default, bool) and word.lower() in _TRUTH:
        return _TRUTH[word.lower()]
    if isinstance(default, str) and not (key.endswith("initializer") and word.startswith("{")):
        return text
    if _THOUSANDS.fullmatch(word) and not takes_shape and (type(default) is int or "," in word):
        large, small = re.sub("[.,]", "", word), word.replace(",", ".").rstrip("0").rstrip(".")
        raise UsageError(f"{word!r} could be {large} or {small}. Write one of those, or a pair as (a, b).")
    if _ONE_COMMA.fullmatch(word) and not takes_shape:
        return _decimal_or_pair(description, key, word)
    if default is not None or takes_shape or key.endswith("initializer"):
        return parse_value(word)
    # Without a default to go by, only what is plainly numbers or a tensor is not text.
    with contextlib.suppress(UsageError):
        value = parse_value(word) if len(word) < 1000 else text
        items = value if isinstance(value, tuple) else [value]
        is_numbers = bool(items) and all(item is None or is_numeric(item) for item in items)
        return value if is_numbers or (isinstance(value, Mapping) and "shape" in value) else text
    return text


def _decimal_or_pair(description: Description, key: str, word: str) -> Any:
    default = description.accepted[key]
    number, pair = float(word.replace(",", ".")), parse_value(word)
    is_per_axis = _PER_AXIS.search(key) or (description.source is None and key in _ALSO_SEVERAL)
    takes_pair = isinstance(default, list) or (not isinstance(default, float) and is_per_axis)
    if takes_pair and not number.is_integer():
        return pair
    if not takes_pair and default is not None:
        return number
    raise UsageError(f"{word!r} could be {number:g} or {pair}. Write one of those.")


def _require_numbers(key: str, default: Any, value: Any) -> None:
    """Only for the catalog, whose defaults have the types of MXNet's signatures. A test holds them to it."""
    items = value if isinstance(value, list | tuple) else [value]
    takes_several = isinstance(default, list) or key in _ALSO_SEVERAL or _PER_AXIS.search(key)
    expected = None
    if any(isinstance(item, str | Mapping | bool) for item in items):
        expected = "numbers"
    elif items is value and not takes_several:
        expected = "one number"
    elif all(type(each) is int for each in (default if isinstance(default, list) else [default])):
        expected = "whole numbers" if any(isinstance(whole(item), float) for item in items) else None
    if expected:
        raise UsageError(f"{key!r} takes {expected}, like its default {default!r}, not {brief(value)}.")
