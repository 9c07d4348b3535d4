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
    """Returns a ceiling for each dtype that the cases compute in. `known` ones are not measured again."""
    cache_bytes = None if target.is_on_gpu else resources.largest_cache()
    ceilings = Ceilings(dict(known.dtypes) if known else {}, cache_bytes)
    with messages.progress() as progress:
        probes = _Probes(target, cache_bytes, progress)
        for dtype in dict.fromkeys(map(probes.dtype_of, cases)):
            if dtype not in ceilings.dtypes:
                flops_per_s, product_ids = _best("flops", dtype, probes.products(dtype))
                bytes_per_s, copy_ids = _best("bytes", dtype, probes.copies(dtype))
                ceilings.dtypes[dtype] = Ceiling(flops_per_s, bytes_per_s, product_ids + copy_ids)
    target.retire()  # the run's own cases start in a fresh worker, as they do without a roofline
    return ceilings


class _Probes:
    """Measures the cases that come closest to the machine's limits, each only once."""

    def __init__(self, target: Target, cache_bytes: int | None, progress: messages.Progress) -> None:
        self._target, self._progress = target, progress
        self._catalog = {description.name: description for description in target.describe(None)}
        self._facts = target.worker().facts()
        self._matrix_side, self._copy_bytes = _sizes(target, cache_bytes)
        self._results: dict[str, Result] = {}

    def dtype_of(self, case: Case) -> str:
        """Returns the dtype whose ceiling applies to a case."""
        result = case.blank_result()
        result.uses_tf32 = gpus.uses_tf32(self._facts, self._target.ctx, case.work)
        return arithmetic_of(result)

    def products(self, dtype: str) -> list[Result]:
        """Times nd.dot, which uses the BLAS library, and nn.Dense, which uses oneDNN. Either may win."""
        if "float" not in dtype and dtype != TF32:
            return []
        side = self._matrix_side
        return [
            self._measure("nd.dot", dtype, lhs=(side, side)),
            self._measure("nn.Dense", dtype, data=(side, side), units=side, activation=None, use_bias=False),
        ]

    def copies(self, dtype: str) -> list[Result]:
        """Times a copy in this dtype and in float32, since MXNet can copy narrow types far more slowly."""
        results = []
        for each in ("float32" if dtype == TF32 else dtype, "float32"):
            shape = (self._copy_bytes // size_in_bytes((4096,), each), 4096)
            results.append(
                self._measure(
                    "nd.copyto", each, data=shape, data_initializer="ones", other_initializer="ones"
                )
            )
        return results

    def _measure(self, benchmark: str, dtype: str, **parameters: Any) -> Result:
        env = {}
        if dtype == "float32" and machine.has_tf32(self._facts, self._target.ctx):
            env = {"NVIDIA_TF32_OVERRIDE": "0"}  # or a product would reach the tensor cores' ceiling
        given = {**parameters, "dtype": "float32" if dtype == TF32 else dtype, "run_backward": False}
        case = Case(Work(self._catalog[benchmark], given, env=env))
        if case.id not in self._results:
            self._progress.begin(f"[ceiling] {case.id}")
            self._results[case.id] = measure(self._target, case, _SETTINGS, self._progress)
        return self._results[case.id]


def _best(amount: str, dtype: str, results: Sequence[Result]) -> tuple[float | None, list[str]]:
    """Returns the highest rate of `flops` or `bytes`, and the id of the case that reached it.

    It takes each case's fastest sample, since other load on the machine must not lower a ceiling.
    """
    phases = {result.id: result.phases["forward"] for result in results if result.status == "ok"}
    rates = {case_id: getattr(phase, amount) / min(phase.samples_s) for case_id, phase in phases.items()}
    if rates:
        return max(rates.values()), [max(rates, key=lambda case_id: rates[case_id])]
    if results:
        bound = "compute" if amount == "flops" else "memory"
        messages.warn(f"no {bound} ceiling for {dtype}: {results[0].reason}")
    return None, []


def _sizes(target: Target, cache_bytes: int | None) -> tuple[int, int]:
    """Returns the side of the matrices, and the bytes to copy, which are far more than the cache holds."""
    if target.is_on_gpu:
        return 8192, 2**29
    side = 2048 if (target.threads or resources.usable_cores()) <= 4 else 4096
    wanted_bytes = max(_LEAST_COPY_BYTES, min(4 * (cache_bytes or 0), 2**30))
    return side, min(wanted_bytes, resources.available_memory() // 8)
