"""Has Linux kill a worker and its children when the driver dies, even if they are stopped or stuck."""

from __future__ import annotations

import os
import signal
import sys


class OrphanGuard:
    """A pipe that nobody writes to. When the driver's end closes, the kernel sends the reader SIGKILL.

    Unlike PR_SET_PDEATHSIG, this reaches a whole process group, and so a worker behind a wrapper script.
    On other systems it does nothing, and the worker watches the driver from a thread.
    """

    def __init__(self) -> None:
        self._ends = list(os.pipe()) if sys.platform == "linux" else []
        self.worker_fds = self._ends[:1]  # the worker must inherit these

    def arm(self, process_group: int) -> None:
        if sys.platform == "linux":
            import fcntl

            reader = self._ends.pop(0)
            fcntl.fcntl(reader, fcntl.F_SETOWN, -process_group)
            fcntl.fcntl(reader, fcntl.F_SETSIG, signal.SIGKILL)
            fcntl.fcntl(reader, fcntl.F_SETFL, os.O_ASYNC)
            os.close(reader)

    def close(self) -> None:
        while self._ends:
            os.close(self._ends.pop())
