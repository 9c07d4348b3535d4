"""Searches batch size, processes and threads for the most samples a second within a limit on latency."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass

from gluonbench.commands.capacity.load_generator import Load
from gluonbench.common import resources
from gluonbench.common.errors import CaseError
from gluonbench.common.summary import quantile
from gluonbench.measure.trials import switches
from gluonbench.results.capacity import Capacity, Configuration

_ROUND_S, _LEAST_CALLS = 1.0, 10
_CONFIRMATION_S = 5.0
_CALLS_BEYOND = 5  # a percentile is confirmed on so many calls that this number could lie beyond it
_LEAST_GAIN = 1.03  # in samples a second
_MOST_PROCESSES_ON_A_GPU = 2  # enough to fill it


def layouts(cores: int, threads: int | None, ctx: str) -> list[tuple[int, int]]:
    """Returns the numbers of processes and threads to try.

    Each number of threads is tried in one process, and in as many as fill the cores or the GPU.
    """
    is_on_gpu = ctx.startswith("gpu")
    usual_counts = [1] if is_on_gpu else switches.thread_counts(cores)
    found = []
    for count in [threads] if threads else usual_counts:
        most = min(_MOST_PROCESSES_ON_A_GPU, cores) if is_on_gpu else cores // count
        found.append((1, count))
        if most > 1:
            found.append((most, count))
    return found


@dataclass
class Search:
    """Measures configurations, and records them in `document`. `serve` starts the workers of one."""

    document: Capacity
    serve: Callable[[Configuration], AbstractContextManager[Load]]
    given_batch: int  # a graph may run only with the batch size that it was exported with

    def climb(self, processes: int, threads: int, batches: Iterable[int], may_stop: bool) -> None:
        """Measures one layout briefly at rising batch sizes.

        With `may_stop`, it ends where a larger batch would be too slow, would not fit or would not run,
        or where two sizes in a row have gained nothing.
        """
        rates: list[float] = []
        for batch in batches:
            found = self._measure(Configuration(batch, processes, threads), _LEAST_CALLS, _ROUND_S)
            self.document.configurations.append(found)
            if found.samples_per_s:
                rates.append(found.samples_per_s)
            is_too_slow = found.latency_s.get("p50", 0) > self._tightest_limit_s
            is_flat = len(rates) > 2 and max(rates[-2:]) < _LEAST_GAIN * max(rates[:-2])
            # A GPU that is full merely refuses, where the host would swap or kill a process.
            host_bytes = 0 if self.document.is_gpu_memory else found.memory_bytes or 0
            is_full = 2 * host_bytes > resources.available_memory()
            has_failed = found.reason is not None and (bool(rates) or batch >= self.given_batch)
            if may_stop and (is_too_slow or is_flat or is_full or has_failed):
                return

    def confirm(self) -> None:
        """Measures the leading configurations again for longer, until one holds up, and records it as best.

        The best of many short measurements is partly luck, and a few calls cannot show a high percentile.
        """
        tried = self.document.configurations
        calls_needed = [round(_CALLS_BEYOND / (1 - _share(name))) for name in self.document.limits_s]
        calls = max([_LEAST_CALLS, *calls_needed])
        while promising := [each for each in tried if self._may_keep_limit(each)]:
            leader = max(promising, key=_rate)
            confirmed = max((each for each in promising if each.was_repeated), key=_rate, default=None)
            if confirmed and _rate(confirmed) * _LEAST_GAIN >= _rate(leader):
                self.document.best = confirmed
                self.document.variables = switches.variables_of(
                    switches.threads_switch(confirmed.threads).side
                )
                return
            again = Configuration(leader.batch, leader.processes, leader.threads, was_repeated=True)
            tried[tried.index(leader)] = self._measure(again, calls, _CONFIRMATION_S)

    @property
    def _tightest_limit_s(self) -> float:
        return min(self.document.limits_s.values(), default=math.inf)

    def _may_keep_limit(self, each: Configuration) -> bool:
        """Returns whether a configuration keeps the limits, or might in a longer measurement.

        In a short one the median is enough, since one stall of the machine sets its high percentiles.
        """
        if each.was_repeated or not each.samples_per_s:
            return each.keeps_limit
        return each.keeps_limit or each.latency_s["p50"] <= self._tightest_limit_s

    def _measure(self, found: Configuration, calls: int, seconds: float) -> Configuration:
        """Fills in a configuration from at least `calls` calls in all, and `seconds` in each process."""
        limits_s, wanted_s = self.document.limits_s, seconds * found.processes
        try:
            with self.serve(found) as load:
                while len(load.latencies_s) < calls or load.busy_s < wanted_s:
                    last_call_s = load.latencies_s[-1] if load.latencies_s else 0.0
                    load.run_for(max(_ROUND_S, _LEAST_CALLS * last_call_s))
                    expected_calls = max(calls, len(load.latencies_s) * max(wanted_s / load.busy_s, 1.0))
                    if _has_missed_a_limit(load.latencies_s, limits_s, expected_calls):
                        break
                found.memory_bytes = load.memory_bytes()
        except CaseError as error:
            found.reason = error.reason
            return found
        found.calls = len(load.latencies_s)
        found.samples_per_s = found.batch * found.calls * found.processes / load.busy_s
        found.latency_s = {
            name: quantile(load.latencies_s, _share(name)) for name in ("p50", "p99", *limits_s)
        }
        is_within = all(found.latency_s[name] <= limit_s for name, limit_s in limits_s.items())
        found.keeps_limit = is_within and found.calls >= calls
        return found


def _has_missed_a_limit(
    latencies_s: Sequence[float], limits_s: Mapping[str, float], expected_calls: float
) -> bool:
    """Returns whether too many calls are already past a limit, however fast the rest will be."""
    return any(
        sum(latency_s > limit_s for latency_s in latencies_s) > (1 - _share(name)) * expected_calls + 1
        for name, limit_s in limits_s.items()
    )


def _rate(configuration: Configuration) -> float:
    return configuration.samples_per_s or 0.0


def _share(percentile: str) -> float:
    """Returns 0.99 for `p99`."""
    return float(percentile[1:]) / 100
