"""Measures the roofline's ceilings as ordinary cases: a large matrix product and a large copy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.cases.work import Work
from gluonbench.common import messages, resources
from gluonbench.common.sizes import size_in_bytes
from gluonbench.measure.environments import machine
from gluonbench.measure.processes import gpus
from gluonbench.measure.processes.target import Target
from gluonbench.measure.runs.measurement import measure
from gluonbench.options.settings import Settings
from gluonbench.results.ceilings import TF32, Ceiling, Ceilings, arithmetic_of
from gluonbench.results.result import Result

_SETTINGS = Settings(warmup=2, max_time=1.0)
_LEAST_COPY_BYTES = 128 * 2**20


def measure_ceilings(target: Target, cases: Sequence[Case], known: Ceilings | None) -> Ceilings:
    """For each dtype among `cases`, but for those `known` from the run that this one resumes."""
    by_name = {description.name: description for description in target.describe(None)}
    cache_bytes = None if target.is_on_gpu else resources.largest_cache()
    ceilings = Ceilings(dict(known.dtypes) if known else {}, cache_bytes)
    side, copy_bytes = _sizes(target, cache_bytes)
    results: dict[str, Result] = {}
    facts = target.worker().facts()

    def probe(name: str, dtype: str, **parameters: Any) -> Result:
        # With TF32 on, a float32 product would give the ceiling of the tensor cores.
        env = (
            {"NVIDIA_TF32_OVERRIDE": "0"}
            if dtype == "float32" and machine.has_tf32(facts, target.ctx)
            else {}
        )
        given = {**parameters, "dtype": "float32" if dtype == TF32 else dtype, "run_backward": False}
        case = Case(Work(by_name[name], given, env=env))
        if case.id not in results:
            progress.begin(f"[ceiling] {case.id}")
            results[case.id] = measure(target, case, _SETTINGS, progress)
        return results[case.id]

    def products(dtype: str) -> list[Result]:
        """nd.dot goes to the BLAS library and nn.Dense to oneDNN; either may be the faster."""
        return [
            probe("nd.dot", dtype, lhs=(side, side)),
            probe("nn.Dense", dtype, data=(side, side), units=side, activation=None, use_bias=False),
        ]

    def copy(dtype: str) -> Result:
        shape = (copy_bytes // size_in_bytes((4096,), dtype), 4096)
        return probe("nd.copyto", dtype, data=shape, data_initializer="ones", other_initializer="ones")

    def arithmetic(case: Case) -> str:
        result = case.blank_result()
        result.uses_tf32 = gpus.uses_tf32(facts, target.ctx, case.work)
        return arithmetic_of(result)

    with messages.progress() as progress:
        for dtype in dict.fromkeys(map(arithmetic, cases)):
            if dtype not in ceilings.dtypes:
                flops, product_ids = _best(
                    "flops", dtype, products(dtype) if "float" in dtype or dtype == TF32 else []
                )
                # Bytes move as fast whatever they hold, but MXNet's copy of narrow ones can be far slower.
                moved, copy_ids = _best(
                    "bytes", dtype, [copy("float32" if dtype == TF32 else dtype), copy("float32")]
                )
                ceilings.dtypes[dtype] = Ceiling(flops, moved, product_ids + copy_ids)
    target.retire()  # the run's own cases start in a fresh worker, as they do without a roofline
    return ceilings


def _best(work: str, dtype: str, results: Sequence[Result]) -> tuple[float | None, list[str]]:
    """By the fastest sample, since a neighbour's load must not lower a ceiling."""
    phases = {result.id: result.phases["forward"] for result in results if result.status == "ok"}
    rates = {case_id: getattr(phase, work) / min(phase.samples_s) for case_id, phase in phases.items()}
    if rates:
        return max(rates.values()), [max(rates, key=lambda case_id: rates[case_id])]
    if results:
        bound = "compute" if work == "flops" else "memory"
        messages.warn(f"no {bound} ceiling for {dtype}: {results[0].reason}")
    return None, []


def _sizes(target: Target, cache_bytes: int | None) -> tuple[int, int]:
    """The side of the matrices, and the bytes of each of the copy's arrays, far more than the cache holds."""
    if target.is_on_gpu:
        return 8192, 2**29
    side = 2048 if (target.threads or resources.usable_cores()) <= 4 else 4096
    wanted_bytes = max(_LEAST_COPY_BYTES, min(4 * (cache_bytes or 0), 2**30))
    return side, min(wanted_bytes, resources.available_memory() // 8)
