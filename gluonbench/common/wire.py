"""Encodes the messages between the driver and a worker as lines of JSON, which any two Pythons can read."""

from __future__ import annotations

import base64
import io
import json
import os
from typing import Any

from gluonbench.common.parameters import as_numpy, is_array, mxnet_function_name

# The worker's first line. Whatever an interpreter prints before it (sitecustomize, a wrapper) is skipped.
GREETING = b"gluonbench worker\n"


_RECORDS: dict[str, type] = {}


def register(*records: type) -> None:
    """Allows these dataclasses in messages."""
    _RECORDS.update({record.__name__: record for record in records})


def encode(message: Any) -> bytes:
    """Returns one line. Raises TypeError for what cannot be sent, such as a lambda."""
    return json.dumps(message, default=_pack).encode("ascii") + b"\n"


def decode(line: bytes) -> Any:
    return json.loads(line, object_hook=_unpack)


def _pack(value: Any) -> Any:
    if type(value) is _RECORDS.get(type(value).__name__):
        return {"__record__": type(value).__name__, **vars(value)}
    if is_array(value):
        import numpy as np

        buffer = io.BytesIO()
        np.save(buffer, as_numpy(value), allow_pickle=False)
        return {"__npy__": base64.b64encode(buffer.getvalue()).decode("ascii")}
    if hasattr(value, "item") and not isinstance(value, type):
        return value.item()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    name = mxnet_function_name(value)
    if name is None:
        raise TypeError(f"a {type(value).__name__} cannot be sent to another process")
    return name


def _unpack(mapping: dict[str, Any]) -> Any:
    if "__record__" in mapping:
        return _RECORDS[mapping.pop("__record__")](**mapping)
    if "__npy__" not in mapping:
        return mapping
    import numpy as np

    return np.load(io.BytesIO(base64.b64decode(mapping["__npy__"])), allow_pickle=False)
