"""How near a case comes to what this machine can do, and what holds it back.

The roofline model: a call needs at least its FLOPs over the compute ceiling, and at least its bytes
over the memory ceiling. The larger of the two times is its limit.
"""

from __future__ import annotations

from dataclasses import dataclass

from gluonbench.common import units
from gluonbench.results.ceilings import Ceilings, arithmetic_of
from gluonbench.results.result import Phase, Result

IN_CACHE, ABOVE = "in cache", ">100%"
REMARKS = {
    IN_CACHE: "the data fits in the processor's cache, which is faster than the memory ceiling.",
    ABOVE: "faster than the product or the copy that set the ceiling, through a better kernel, fewer "
    "operations than counted, reads that cost less than writes, or a cache.",
}


@dataclass(frozen=True)
class Standing:
    bound: str  # compute or memory
    limit_s: float
    median_s: float
    fits_cache: bool

    @property
    def share(self) -> float | None:
        """The limit over the time, or None where the case beats the ceiling, which then is not its limit."""
        return self.limit_s / self.median_s if self.limit_s <= self.median_s else None

    @property
    def gain_s(self) -> float:
        return max(0.0, self.median_s - self.limit_s)

    @property
    def text(self) -> str:
        if self.share is None:
            return IN_CACHE if self.bound == "memory" and self.fits_cache else ABOVE
        return "<1%" if self.share < 0.01 else f"{self.share:.0%}"


def standing(ceilings: Ceilings | None, result: Result, phase: Phase) -> Standing | None:
    """Holds a phase against its limit. Returns None where its work or the ceiling for it is unknown.

    That includes a phase without bytes, since FLOPs alone cannot tell which ceiling binds.
    """
    ceiling = ceilings.dtypes.get(arithmetic_of(result)) if ceilings else None
    has_own_threads = any("THREADS" in name for name in result.env)
    if not (ceilings and ceiling) or has_own_threads or phase.median_s <= 0 or phase.bytes is None:
        return None
    needs = {"compute": (phase.flops, ceiling.flops_per_s), "memory": (phase.bytes, ceiling.bytes_per_s)}
    times = {bound: amount / rate for bound, (amount, rate) in needs.items() if amount and rate}
    if not times or any(amount and not rate for amount, rate in needs.values()):
        return None
    bound = max(times, key=lambda name: times[name])
    return Standing(bound, times[bound], phase.median_s, (phase.bytes or 0) <= (ceilings.cache_bytes or 0))


def summary(ceilings: Ceilings) -> str:
    def rate(value: float | None, unit: str, otherwise: str) -> str:
        return f"{units.three_digits(value / 1e9)} {unit}" if value else otherwise

    parts = [
        f"{dtype} {rate(each.flops_per_s, 'GFLOP/s', 'no matrix product')}, "
        f"{rate(each.bytes_per_s, 'GB/s', 'no copy')}"
        for dtype, each in ceilings.dtypes.items()
    ]
    cache = [f"cache {units.memory(ceilings.cache_bytes)}"] if ceilings.cache_bytes else []
    return f"Ceilings: {'; '.join([*parts, *cache]) or 'none'}."
