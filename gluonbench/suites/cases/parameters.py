"""A parameter's value as a file has it, read in the light of the benchmark's default."""

from __future__ import annotations

import contextlib
import posixpath
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gluonbench.common import parameters
from gluonbench.common.description import Description
from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import GRADIENTS, conform, is_numeric, whole
from gluonbench.common.tensor_spec import parse_spec
from gluonbench.suites.syntax.problems import folded
from gluonbench.suites.syntax.validation import brief, match_name
from gluonbench.suites.syntax.values import parse_value

_TRUTH = {"yes": True, "y": True, "on": True, "no": False, "n": False, "off": False}
_LOWER_CASE = ("dtype", "out_dtype", "activation", "act_type", "pool_type", "gradients")
# In the catalog, these take one number or several.
_PER_AXIS = re.compile(r"kernel|stride|dilat|pad|adj|axis|axes|factor|pool_size|shape|reps|step")
_ONE_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?", re.ASCII)
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)


def read_parameter(description: Description, key: str, value: Any) -> Any:
    defaults = description.default_parameters
    default, is_tensor = defaults[key], parameters.is_tensor(defaults, key)
    if isinstance(value, str):
        value = _from_text(description, key, value, is_tensor)
    elif isinstance(value, list | tuple) and (is_tensor or is_numeric(default)):
        value = [parse_value(item) if isinstance(item, str) else item for item in value]
    is_spec = isinstance(value, Mapping) and (is_tensor or _looks_like_spec(default, value))
    if is_spec or (isinstance(value, Mapping) and key.endswith("initializer")):
        value = _spec(value)
    elif is_tensor and value is not None:
        value = parse_spec(value).shape
    elif is_numeric(default) and not isinstance(default, bool) and value is not None:
        _require_numbers(description, key, value)
    return conform(description.name, defaults, key, value)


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


def _portable(path: str) -> str:
    return posixpath.normpath(path.strip().replace("\\", "/")) if path else path


def _looks_like_spec(default: Any, value: Mapping[str, Any]) -> bool:
    return is_numeric(default) or (default is None and "shape" in value)


def _spec(value: Mapping[str, Any]) -> Any:
    said = {folded(key): item for key, item in value.items()}
    if len(said) < len(value):
        raise UsageError("a key of this tensor spec is given twice. Keep one.")
    for key, item in said.items():
        if key == "file":
            if not isinstance(item, str):
                raise UsageError(f"a tensor's file is a path, not {brief(item)}.")
            said[key] = _portable(item)
        elif isinstance(item, str):
            said[key] = _decimal(item.strip()) if key != "shape" else parse_value(item)
    spec = parse_spec(said)
    said = {key: whole(getattr(spec, key)) for key, item in said.items() if item is not None}
    return said["shape"] if list(said) == ["shape"] else said


def _decimal(text: str) -> Any:
    return parse_value(text.replace(",", ".") if _ONE_COMMA.fullmatch(text) else text.lower())


def _from_text(description: Description, key: str, text: str, is_tensor: bool) -> Any:
    default, word = description.default_parameters[key], text.strip().replace("\u2212", "-")
    if key.endswith("_file"):
        return _portable(text)
    if key == "dtype" or (description.source is None and key in _LOWER_CASE):
        if not re.fullmatch(r"\w+", word, re.ASCII):
            raise UsageError(f"{key!r} takes one word, not {brief(text)}.")
        if key == "gradients":
            return match_name("choice of gradients", word, GRADIENTS)
        return None if word.lower() in ("none", "null") and key != "dtype" else word.lower()
    if description.source is None and key.endswith("layout"):
        return None if word.lower() in ("none", "null") else word.upper()
    if isinstance(default, bool) and word.lower() in _TRUTH:
        return _TRUTH[word.lower()]
    if isinstance(default, str) and not (key.endswith("initializer") and word.startswith("{")):
        return text
    if _THOUSANDS.fullmatch(word) and not is_tensor and (type(default) is int or "," in word):
        large, small = re.sub("[.,]", "", word), word.replace(",", ".").rstrip("0").rstrip(".")
        raise UsageError(f"{word!r} could be {large} or {small}. Write one of those, or a pair as (a, b).")
    if _ONE_COMMA.fullmatch(word) and not is_tensor:
        return _decimal_or_pair(key, default, word)
    if default is not None or is_tensor or key.endswith("initializer"):
        return parse_value(word)
    # Without a default to go by, only what is plainly numbers is not text.
    with contextlib.suppress(UsageError):
        value = parse_value(word) if len(word) < 1000 else text
        return value if value is None or is_numeric(value) else text
    return text


def _decimal_or_pair(key: str, default: Any, word: str) -> Any:
    number, pair = float(word.replace(",", ".")), parse_value(word)
    takes_pair = isinstance(default, list) or (not isinstance(default, float) and _PER_AXIS.search(key))
    if takes_pair and not number.is_integer():
        return pair
    if not takes_pair and default is not None:
        return number
    raise UsageError(f"{word!r} could be {number:g} or {pair}. Write one of those.")


def _require_numbers(description: Description, key: str, value: Any) -> None:
    default = description.default_parameters[key]
    items = value if isinstance(value, list | tuple) else [value]
    is_built_in = description.source is None
    expected = None
    if any(isinstance(item, str | Mapping) or (is_built_in and isinstance(item, bool)) for item in items):
        expected = "numbers"
    elif is_built_in and not isinstance(default, list) and items is value and not _PER_AXIS.search(key):
        expected = "one number"
    elif is_built_in and all(type(d) is int for d in (default if isinstance(default, list) else [default])):
        expected = "whole numbers" if any(isinstance(whole(item), float) for item in items) else None
    if expected:
        raise UsageError(f"{key!r} takes {expected}, like its default {default!r}, not {brief(value)}.")
