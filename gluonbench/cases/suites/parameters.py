"""Reads a parameter's value from a suite, where the parameter's default decides what a text means."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gluonbench.cases.suites.syntax.problems import brief, folded
from gluonbench.cases.suites.syntax.schema import TRUTHS, match_name
from gluonbench.common import parameters
from gluonbench.common.description import Description
from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import GRADIENTS, WORD_KEYS, is_numeric, is_tensor, whole
from gluonbench.common.tensor_spec import parse_shape
from gluonbench.options.values import parse_number, parse_value, plain_digits

# In the catalog, these take one number or several.
_PER_AXIS = re.compile(r"kernel|stride|dilat|pad|adj|axis|axes|factor|pool_size|shape|reps|step")
_ALSO_SEVERAL = ("size", "lrs", "wds")
_WITH_SEPARATOR = re.compile(r"[+-]?\d+[.,]\d+([eE][+-]?\d+)?", re.ASCII)


def read_parameter(description: Description, key: str, value: Any) -> Any:
    """Returns the canonical value. A wrong one is refused here, before anything is timed."""
    defaults, is_built_in = description.accepted, description.source is None
    default, takes_shape = defaults[key], is_tensor(defaults, key)
    if isinstance(value, str):
        value = _parse(description, key, value, takes_shape)
    elif isinstance(value, list | tuple) and (takes_shape or is_numeric(default)):
        value = [parse_value(item) if isinstance(item, str) else item for item in value]
    if isinstance(value, Mapping) and parameters.is_spec(defaults, key, value):
        value = _parse_spec_values(value)
    elif takes_shape and value is not None:
        parse_shape(value)
    elif is_built_in and is_numeric(default) and not isinstance(default, bool) and value is not None:
        _require_numbers(key, default, value)
    return parameters.canonical(description.name, defaults, key, value, is_built_in)


def with_absolute_path(key: str, value: Any, folder: Path) -> Any:
    """Returns a value that names a file with that file's absolute path, and any other value itself."""
    if isinstance(value, Mapping) and isinstance(value.get("file"), str):
        return {**value, "file": _existing_file(folder / value["file"])}
    if key.endswith("_file") and isinstance(value, str) and value:
        return _existing_file(folder / value)
    return value


def _existing_file(path: Path) -> str:
    with contextlib.suppress(OSError, ValueError):
        if path.is_file():
            return str(path.resolve())
    raise UsageError(f"there is no file {path}. A path is relative to the suite.")


def _parse(description: Description, key: str, text: str, takes_shape: bool) -> Any:
    default, word = description.accepted[key], text.strip()
    if key.endswith("_file"):
        return text
    if key == "dtype" or (description.source is None and key in WORD_KEYS):
        if not key.endswith("layout") and not re.fullmatch(r"\w+", word, re.ASCII):
            raise UsageError(f"{key!r} takes one word, not {brief(text)}.")
        if key == "gradients":
            return match_name("choice of gradients", word, GRADIENTS)
        return None if word.lower() in ("none", "null") and key != "dtype" else word.lower()
    if isinstance(default, bool) and word.lower() in TRUTHS:
        return TRUTHS[word.lower()]
    if isinstance(default, str) and not (key.endswith("initializer") and word.startswith("{")):
        return text
    if _WITH_SEPARATOR.fullmatch(plain_digits(word)) and not takes_shape:
        return _number_or_pair(description, key, word)
    if default is not None or takes_shape or key.endswith("initializer"):
        return parse_value(word)
    # Without a default to go by, only what is plainly numbers or a tensor is not text.
    with contextlib.suppress(UsageError):
        value = parse_value(word) if len(word) < 1000 else text
        items = value if isinstance(value, tuple) else [value]
        is_numbers = bool(items) and all(item is None or is_numeric(item) for item in items)
        return value if is_numbers or (isinstance(value, Mapping) and "shape" in value) else text
    return text


def _number_or_pair(description: Description, key: str, word: str) -> Any:
    """Returns 1.5 or (1, 5) for `1,5`, whichever the parameter takes, and refuses it if it takes both."""
    default = description.accepted[key]
    is_per_axis = _PER_AXIS.search(key) or (description.source is None and key in _ALSO_SEVERAL)
    takes_pair = isinstance(default, list) or (not isinstance(default, float) and is_per_axis)
    try:
        number = parse_number(word, is_whole=type(default) is int)
    except UsageError as error:
        raise UsageError(f"{error} For a pair, write (a, b).") from None
    if "," not in word or (not takes_pair and default is not None):
        return number
    if takes_pair and number % 1 != 0:
        return parse_value(word)
    raise UsageError(f"{word!r} could be {number:g} or {parse_value(word)}. Write one of those.")


def _parse_spec_values(written: Mapping[str, Any]) -> dict[str, Any]:
    spec = {folded(key): item for key, item in written.items()}
    if len(spec) < len(written):
        raise UsageError("a key of this tensor spec is given twice. Keep one.")
    for key, item in spec.items():
        if key == "file" and not isinstance(item, str):
            raise UsageError(f"a tensor's file is a path, not {brief(item)}.")
        if key != "file" and isinstance(item, str):
            is_number = key != "shape" and _WITH_SEPARATOR.fullmatch(plain_digits(item.strip()))
            spec[key] = parse_number(item) if is_number else parse_value(item.lower())
    return spec


def _require_numbers(key: str, default: Any, value: Any) -> None:
    """Checks a value against a default of the catalog, whose types a test holds to MXNet's signatures."""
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
