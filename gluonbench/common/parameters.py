"""Gives a parameter's value its canonical form, and describes any value as plain data."""

from __future__ import annotations

import hashlib
import math
import numbers
import posixpath
from typing import Any, Mapping

from gluonbench.common.errors import UsageError, unknown
from gluonbench.common.tensor_spec import parse_dtype, parse_spec

UNIVERSAL = {"dtype": "float32", "run_backward": True}
MODES = ("imperative", "hybrid", "static")
GRAD_REQ, GRAD_REQS = "grad_req", ("write", "add")  # a parameter of every benchmark, with no default
GRADIENTS = ("all", "data", "weights")
# In the catalog these take one word, whose letter case does not matter.
WORD_KEYS = (
    *("out_dtype", "activation", "act_type", "pool_type", "gradients", GRAD_REQ),
    *("layout", "conv_layout", "label_layout"),
)


def with_universal(defaults: Mapping[str, Any]) -> dict[str, Any]:
    return {**defaults, **{key: value for key, value in UNIVERSAL.items() if key not in defaults}}


def merge(benchmark: str, defaults: Mapping[str, Any], custom: Mapping[str, Any]) -> dict[str, Any]:
    """Returns all parameters, with the canonical forms of `custom` in place of their defaults."""
    defaults = with_universal(defaults)
    merged = {
        **defaults,
        **{key: canonical(benchmark, defaults, key, value) for key, value in custom.items()},
    }
    merged["dtype"] = parse_dtype(merged["dtype"])
    return merged


def canonical(
    benchmark: str, defaults: Mapping[str, Any], key: str, value: Any, is_built_in: bool = False
) -> Any:
    """Returns the one form of a value, whether a flag, a file or a keyword gave it.

    A case's id is made of these, so 3.0 and 3, or a list and a tuple, are one case.
    """
    if key not in defaults:
        raise unknown(f"{benchmark} parameter", key, defaults)
    try:
        if key == "dtype":
            return parse_dtype(value)
        value = _like_default(defaults[key], value)
        if isinstance(value, Mapping) and is_spec(defaults, key, value):
            return _canonical_spec(value)
    except UsageError as error:
        raise UsageError(f"{benchmark} parameter {key!r}: {error}") from None
    if type(value) is int and value > 0 and is_tensor(defaults, key):
        return (value,)
    if isinstance(value, str) and is_built_in and key in WORD_KEYS:
        return value.upper() if key.endswith("layout") else value.lower()
    return _portable_path(value) if key.endswith("_file") else value


def _like_default(default: Any, value: Any) -> Any:
    if isinstance(default, bool):
        if not (isinstance(value, numbers.Real) and value in (0, 1)):
            raise UsageError(f"expected true or false, not {value!r}.")
        return bool(value)
    if isinstance(value, str) and is_numeric(default):
        raise UsageError(f"expected numbers like its default {default!r}, not {value!r}.")
    if isinstance(default, float) and isinstance(value, numbers.Real) and not isinstance(value, bool):
        return float(value)
    if isinstance(value, Mapping) and "shape" in value and not isinstance(default, Mapping):
        parse_spec(value)
    has_floats = isinstance(default, (tuple, list)) and any(isinstance(item, float) for item in default)
    return tuple(value) if has_floats and isinstance(value, (tuple, list)) else _with_whole_numbers(value)


def _with_whole_numbers(value: Any) -> Any:
    return tuple(map(_with_whole_numbers, value)) if isinstance(value, (tuple, list)) else whole(value)


def _canonical_spec(value: Mapping[str, Any]) -> Any:
    """Returns the keys that were given, or the bare shape if that is the only one."""
    spec = parse_spec(value)
    given = {name: whole(getattr(spec, name)) for name, item in value.items() if item is not None}
    if "file" in given:
        given["file"] = _portable_path(given["file"])
    return given["shape"] if list(given) == ["shape"] else given


def _portable_path(path: Any) -> Any:
    if not isinstance(path, str) or not path or "://" in path:
        return path
    return posixpath.normpath(path.strip().replace("\\", "/"))


def is_tensor(defaults: Mapping[str, Any], key: str) -> bool:
    """Returns whether a parameter takes a tensor. Only its name and its default can tell."""
    default = defaults[key]
    is_shape = isinstance(default, (tuple, list)) and all(type(side) is int for side in default)
    if is_shape and (key == "data" or ("initializer" in defaults and key in ("lhs", "rhs", "this", "other"))):
        return True
    return f"{key}_initializer" in defaults and (is_shape or default is None)


def is_spec(defaults: Mapping[str, Any], key: str, value: Mapping[str, Any]) -> bool:
    """Returns whether a mapping describes a tensor, and is not a benchmark's own kind of value."""
    if key.endswith("initializer") or is_tensor(defaults, key):
        return True
    return is_numeric(defaults[key]) or (defaults[key] is None and bool({"shape", "values"} & set(value)))


def whole(value: Any) -> Any:
    """Returns 3 for 3.0, and anything else as it is."""
    return int(value) if isinstance(value, float) and value.is_integer() and abs(value) < 2**53 else value


def is_numeric(value: Any) -> bool:
    if isinstance(value, (tuple, list)):
        return bool(value) and all(is_numeric(item) for item in value)
    return isinstance(value, numbers.Real)


def is_array(value: Any) -> bool:
    return hasattr(value, "asnumpy") or (hasattr(value, "tobytes") and getattr(value, "ndim", 0) > 0)


def as_numpy(array: Any) -> Any:
    return array.asnumpy() if hasattr(array, "asnumpy") else array


def mxnet_function_name(value: Any) -> str | None:
    """Returns `normal` for nd.normal or nd.random.normal, and None for what is no function of MXNet."""
    module = getattr(value, "__module__", None) or ""
    # MXNet's generated operators claim the module `ndarray`.
    if callable(value) and module.startswith(("mxnet.ndarray", "ndarray")):
        return getattr(value, "__name__", None)
    return None


def plain(value: Any) -> Any:
    """Returns JSON data that identifies `value`. An array is described by its shape and a digest."""
    if value is None or isinstance(value, (bool, str)):
        return value
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value) if math.isfinite(value) else str(float(value))
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (tuple, list)):
        return [plain(item) for item in value]
    if is_array(value):
        array = as_numpy(value)
        digest = hashlib.sha256(array.tobytes()).hexdigest()[:12]
        return {"shape": list(array.shape), "dtype": array.dtype.name, "sha256": digest}
    if hasattr(value, "__name__"):
        return value.__name__
    # The default repr holds an address, which would give the case another id in every process.
    return type(value).__name__ if " at 0x" in repr(value) else str(value)
