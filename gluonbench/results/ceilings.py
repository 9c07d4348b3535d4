"""The most that a machine was seen to do, at a run's thread count."""

from __future__ import annotations

from dataclasses import dataclass, field

from gluonbench.results.result import Result

TF32 = "tf32"


@dataclass
class Ceiling:
    flops_per_s: float | None = None  # None where the build has no matrix product for the dtype
    bytes_per_s: float | None = None  # read and written
    cases: list[str] = field(default_factory=list)  # the ids of the cases that reached them


@dataclass
class Ceilings:
    dtypes: dict[str, Ceiling] = field(default_factory=dict)
    cache_bytes: int | None = None  # the largest cache, where it is known


def arithmetic_of(result: Result) -> str:
    """Returns the dtype whose ceiling applies to a case."""
    if result.is_quantized:
        return "int8"
    return TF32 if result.uses_tf32 else str(result.parameters.get("dtype", "float32"))
