"""Captures what native code writes to standard output or standard error."""

from __future__ import annotations

import contextlib
import os
import tempfile
from typing import IO, Iterator

STDOUT, STDERR = 1, 2


@contextlib.contextmanager
def captured(descriptor: int) -> Iterator[IO[bytes]]:
    """Redirects the file descriptor to a temporary file, and yields that file."""
    with tempfile.TemporaryFile() as log:
        usual = os.dup(descriptor)
        os.dup2(log.fileno(), descriptor)
        try:
            yield log
        finally:
            os.dup2(usual, descriptor)
            os.close(usual)
