"""Builds a record from the plain data of a result file, and checks its types."""

from __future__ import annotations

from typing import Any, TypeVar

import msgspec

from gluonbench.common.errors import UsageError

Record = TypeVar("Record")


def record_from(kind: type[Record], data: Any, origin: str) -> Record:
    """Keys that the record lacks are ignored, so that a later release may add some."""
    try:
        return msgspec.convert(data, kind, strict=False)
    except msgspec.ValidationError as error:
        raise UsageError(f"{origin} is damaged: {error}.") from None
