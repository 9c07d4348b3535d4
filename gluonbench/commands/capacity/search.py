"""Searches batch size, processes and threads for the most samples a second within a limit on latency."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from gluonbench.commands.model.choices import thread_counts
from gluonbench.common import resources
from gluonbench.common.errors import CaseError
from gluonbench.common.summary import quantile
from gluonbench.results.capacity import Capacity, Configuration

_ROUND_S, _LEAST_CALLS = 1.0, 10
_CALLS_BEYOND, _REPEAT_S = 5, 5.0  # a percentile is confirmed once this many calls could lie beyond it
_WORTH_GOING_ON = 1.03


def layouts(cores: int, threads: int | None, ctx: str) -> list[tuple[int, int]]:
    """Of processes and threads: one process, and as many as the cores hold. Two suffice to fill a GPU."""
    is_on_gpu = ctx.startswith("gpu")
    counts = [threads] if threads else [1] if is_on_gpu else thread_counts(cores)
    most = {count: max(1, min(2, cores) if is_on_gpu else cores // count) for count in counts}
    return [(processes, count) for count in counts for processes in sorted({1, most[count]})]


@dataclass
class Search:
    document: Capacity
    serve: Callable[[Configuration], AbstractContextManager[Any]]
    given_batch: int  # a graph may run only with the one that it was exported with

    def climb(self, processes: int, threads: int, batches: Iterable[int], may_stop: bool) -> None:
        """Ends where a larger batch would be too slow, would not fit, or has twice gained nothing."""
        rates: list[float] = []
        for batch in batches:
            found = self._measured(Configuration(batch, processes, threads), _LEAST_CALLS, _ROUND_S)
            self.document.configurations.append(found)
            rates += [found.samples_per_s] if found.samples_per_s else []
            is_hopeless = found.latency_s.get("p50", 0) > min(
                self.document.limits_s.values(), default=math.inf
            )
            is_flat = len(rates) > 2 and max(rates[-2:]) < _WORTH_GOING_ON * max(rates[:-2])
            is_full = 2 * (found.memory_bytes or 0) > resources.available_memory()
            has_failed = found.reason is not None and (bool(rates) or batch >= self.given_batch)
            if may_stop and (is_hopeless or is_flat or is_full or has_failed):
                return

    def confirm(self) -> None:
        """The best of many short measurements is partly luck, and a few calls cannot show a percentile."""
        tried = self.document.configurations
        calls = max(
            [_LEAST_CALLS, *(round(_CALLS_BEYOND / (1 - _share(name))) for name in self.document.limits_s)]
        )
        while promising := [each for each in tried if self._may_keep_limit(each)]:
            best = max(promising, key=lambda each: each.samples_per_s or 0.0)
            confirmed = [each for each in promising if each.was_repeated]
            fastest = max(confirmed, key=lambda each: each.samples_per_s or 0.0, default=None)
            if fastest and (fastest.samples_per_s or 0.0) * _WORTH_GOING_ON >= (best.samples_per_s or 0.0):
                self.document.best = fastest
                return
            again = Configuration(best.batch, best.processes, best.threads, was_repeated=True)
            tried[tried.index(best)] = self._measured(again, calls, _REPEAT_S)

    def _may_keep_limit(self, each: Configuration) -> bool:
        """Among a few calls, one stall of the machine sets the high percentiles."""
        if each.was_repeated or not each.samples_per_s:
            return each.keeps_limit
        return (
            each.latency_s["p50"] <= min(self.document.limits_s.values(), default=math.inf)
            or each.keeps_limit
        )

    def _measured(self, found: Configuration, calls: int, seconds: float) -> Configuration:
        limits = self.document.limits_s
        try:
            with self.serve(found) as running:
                while len(running.latencies_s) < calls or running.busy_s < seconds * found.processes:
                    running.go_on(max(_ROUND_S, _LEAST_CALLS * max(running.latencies_s[-1:], default=0.0)))
                    if _is_lost(
                        running.latencies_s, limits, calls, seconds * found.processes / running.busy_s
                    ):
                        break
                found.memory_bytes = running.memory_bytes()
        except CaseError as error:
            found.reason = error.reason
            return found
        found.calls = len(running.latencies_s)
        found.samples_per_s = found.batch * found.calls * found.processes / running.busy_s
        found.latency_s = {
            name: quantile(running.latencies_s, _share(name)) for name in ("p50", "p99", *limits)
        }
        found.keeps_limit = found.calls >= calls and all(
            found.latency_s[n] <= most for n, most in limits.items()
        )
        return found


def _is_lost(latencies_s: Sequence[float], limits: Mapping[str, float], calls: int, to_come: float) -> bool:
    """Whether too many calls are already past a limit, however fast the rest will be."""
    total = max(calls, len(latencies_s) * max(to_come, 1.0))
    return any(
        sum(each > most for each in latencies_s) > (1 - _share(name)) * total + 1
        for name, most in limits.items()
    )


def _share(percentile: str) -> float:
    return float(percentile[1:]) / 100
