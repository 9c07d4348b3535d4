"""How long a worker may take."""

from __future__ import annotations

import time

PATIENCE_S = 300.0


class Deadline:
    """The user's timeout covers a whole case. Without one, only a single request that hangs is given up."""

    def __init__(self, timeout_s: float | None) -> None:
        self._end = None if timeout_s is None else time.monotonic() + timeout_s
        self.reason = (
            f"no answer in {PATIENCE_S:g} s; --timeout allows more"
            if timeout_s is None
            else f"not done within the --timeout of {timeout_s:g} s"
        )

    def left(self) -> float:
        return PATIENCE_S if self._end is None else max(0.0, self._end - time.monotonic())
