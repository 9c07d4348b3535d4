"""Builds a record from the plain data of a result file, and checks its types."""

from __future__ import annotations

from typing import Any, TypeVar

import msgspec

from gluonbench.common.errors import UsageError

Record = TypeVar("Record")


def record_from(kind: type[Record], data: Any, origin: str) -> Record:
    """Returns the record. A key that it does not have is ignored, so that a later release may add some.

    A field that the data lacks keeps its default as a class attribute, and so is not in `vars(record)`.
    """
    try:
        return msgspec.convert(data, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"{origin} is damaged: {error}.") from None
