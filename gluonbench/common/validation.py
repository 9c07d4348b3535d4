"""Checks the value of a setting, and raises UsageError for a wrong one. None means that none was given."""

from __future__ import annotations

import math
import numbers
from typing import Any, Sequence

from gluonbench.common.errors import UsageError, unknown


def require_count(name: str, value: Any, least: int, optional: bool = True) -> None:
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise UsageError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def require_positive(name: str, value: Any, optional: bool = True) -> None:
    if value is None and optional:
        return
    if not (isinstance(value, numbers.Real) and 0 < float(value) < math.inf):
        raise UsageError(f"{name} must be a positive number, not {value!r}.")


def require_among(what: str, value: Any, choices: Sequence[str]) -> None:
    if value is not None and value not in choices:
        raise unknown(what, value, choices)
