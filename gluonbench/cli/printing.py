"""Writes to standard output, which may be closed early or unable to show every character."""

from __future__ import annotations

import sys

from gluonbench.common import messages
from gluonbench.common.errors import UsageError


def write(text: str) -> None:
    if sys.stdout is None:
        return
    encoding = sys.stdout.encoding or "utf-8"
    try:
        sys.stdout.write(text.encode(encoding, "backslashreplace").decode(encoding))
        sys.stdout.flush()
    except OSError as error:
        messages.silence(sys.stdout)
        if not isinstance(error, BrokenPipeError):  # as with `| head`, which has seen enough
            raise UsageError(f"cannot write to standard output: {error.strerror}.") from None
