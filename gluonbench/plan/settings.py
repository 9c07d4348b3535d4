"""How cases are measured, as opposed to which, and where."""

from __future__ import annotations

import time
from dataclasses import dataclass, field
from typing import Any

from gluonbench.common.checks import require_among, require_count, require_positive
from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import MODES
from gluonbench.common.tensor_spec import FLOATS
from gluonbench.plan.case import Case

DEFAULT_MAX_TIME_S = 3.0
SMOKE_MAX_TIME_S = 0.25  # such small calls are mostly overhead, and not worth pinning down
DEFAULT_STEP_TIMEOUT_S = 300.0


@dataclass(frozen=True)
class Settings:
    mode: str | None = None  # None: the case's own, or imperative
    seed: int = 0
    warmup: int | None = None
    runs: int | None = None
    max_time: float | None = None
    timeout: float | None = None
    verify: bool = False
    tolerance: dict[str, float] = field(default_factory=dict)
    memory: bool = False
    processes: int = 1

    def __post_init__(self) -> None:
        require_among("mode", self.mode, MODES)
        for name, least in (("seed", 0), ("warmup", 0), ("runs", 1), ("processes", 1)):
            require_count(name, getattr(self, name), least, optional=name in ("warmup", "runs"))
        if self.seed >= 2**31:
            raise UsageError(f"seed must be below {2**31}.")
        require_positive("max-time", self.max_time)
        require_positive("timeout", self.timeout)
        for dtype, tolerance in self.tolerance.items():
            require_among("dtype for a tolerance", dtype, FLOATS)
            require_positive("tolerance", tolerance)

    def job(self, case: Case, ctx: str) -> dict[str, Any]:
        """The arguments of a worker's `prepare`."""
        return {
            "benchmark": case.benchmark,
            "source": case.description.source,
            "parameters": case.parameters,
            "ctx": ctx,
            "mode": case.mode or self.mode or "imperative",
            "seed": self.seed,
        }


class Deadline:
    """The user's timeout covers a whole case. Without one, only a single request that hangs is given up."""

    def __init__(self, timeout_s: float | None) -> None:
        self._end = None if timeout_s is None else time.monotonic() + timeout_s
        self.reason = (
            f"no answer in {DEFAULT_STEP_TIMEOUT_S:g} s; --timeout allows more"
            if timeout_s is None
            else f"not done within the --timeout of {timeout_s:g} s"
        )

    def left(self) -> float:
        return DEFAULT_STEP_TIMEOUT_S if self._end is None else max(0.0, self._end - time.monotonic())
