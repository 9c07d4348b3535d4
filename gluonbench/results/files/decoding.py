"""Builds a record from the plain data of a result file, and checks its types."""

from __future__ import annotations

import functools
from typing import Any, TypeVar

from gluonbench.common.errors import UsageError

Record = TypeVar("Record")


def record_from(kind: type[Record], data: Any, origin: str) -> Record:
    import pydantic

    try:
        return _adapter(kind).validate_python(data)  # type: ignore[arg-type]
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise UsageError(
            f"{origin} is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}."
        ) from None


@functools.cache
def _adapter(kind: type) -> Any:
    import pydantic

    return pydantic.TypeAdapter(kind)
