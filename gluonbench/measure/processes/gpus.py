"""What a case needs when its worker is on a GPU. On the CPU, none of it changes anything."""

from __future__ import annotations

import re
from collections.abc import Iterable

from gluonbench.cases.work import Work
from gluonbench.measure.environments import machine, nvml
from gluonbench.worker.runtimes.installation import Installation

_TF32_TOLERANCE = 1e-2  # errors are near 1e-3; MXNet's own tests treat TF32 as float16
# The built-in benchmarks that may call cuBLAS or cuDNN for a product. The others keep their tolerance.
_PRODUCTS = re.compile(
    r"conv|dense|connected|dot|matmul|einsum|inner|outer|kron|linalg|rnn|lstm|gru|cell|sequential"
    r"|concatenate|sdml|correl|cov|graph|grid|transformer|multivariate",
    re.IGNORECASE,
)


def uses_tf32(facts: Installation, ctx: str, work: Work) -> bool:
    may_multiply = work.description.source is not None or bool(_PRODUCTS.search(work.benchmark))
    return may_multiply and work.parameters.get("dtype") == "float32" and machine.has_tf32(facts, ctx)


def tolerances(uses: Iterable[bool]) -> dict[str, float]:
    """In place of the defaults, given whether each side uses TF32."""
    return {"float32": _TF32_TOLERANCE} if any(uses) else {}


def clock_watch(facts: Installation, ctx: str) -> nvml.ClockWatch:
    return nvml.ClockWatch((machine.gpu_of(facts, ctx) or {}).get("bus"))
