"""What a case needs when its worker is on a GPU. On the CPU, none of it changes anything."""

from __future__ import annotations

from collections.abc import Iterable

from gluonbench.cases.work import Work
from gluonbench.measure.environments import machine, nvml
from gluonbench.worker.runtimes.installation import Installation

_TF32_TOLERANCE = 1e-2  # errors are near 1e-3; MXNet's own tests treat TF32 as float16


def uses_tf32(facts: Installation, ctx: str, work: Work) -> bool:
    """Returns whether a case may multiply float32 matrices in TF32, as Ampere and later cards do."""
    return (
        work.description.multiplies_matrices_with(work.parameters)
        and work.parameters.get("dtype") == "float32"
        and machine.has_tf32(facts, ctx)
    )


def tolerances(uses: Iterable[bool]) -> dict[str, float]:
    """Returns the tolerances that replace the default ones, given whether each side uses TF32."""
    return {"float32": _TF32_TOLERANCE} if any(uses) else {}


def clock_watch(facts: Installation, ctx: str) -> nvml.ClockWatch:
    return nvml.ClockWatch((machine.gpu_of(facts, ctx) or {}).get("bus"))
