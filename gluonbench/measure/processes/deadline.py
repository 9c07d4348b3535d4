"""How long to wait for a worker's answers."""

from __future__ import annotations

from dataclasses import dataclass

DEFAULT_TIMEOUT_S = 300.0  # for one request


@dataclass
class Deadline:
    """What is left of the user's --timeout, which covers all requests about a case together.

    Without a --timeout, each request may take DEFAULT_TIMEOUT_S, so that only a hang ends the case.
    """

    timeout_s: float | None
    spent_s: float = 0.0

    def left(self) -> float:
        return DEFAULT_TIMEOUT_S if self.timeout_s is None else max(0.0, self.timeout_s - self.spent_s)

    @property
    def reason(self) -> str:
        """What to tell the user when the time has run out."""
        if self.timeout_s is None:
            return f"no answer in {DEFAULT_TIMEOUT_S:g} s; --timeout allows more"
        return f"not done within the --timeout of {self.timeout_s:g} s"
