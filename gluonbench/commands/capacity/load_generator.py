"""Keeps several fresh processes busy with one model at the same time."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.measure.processes.deadline import Deadline
from gluonbench.measure.processes.target import Target
from gluonbench.options.settings import Settings
from gluonbench.worker.rpc import protocol

_WARMUP_CALLS, _WARMUP_S = 3, 0.2
_MANY = 10**6


@dataclass
class Load:
    _ask_all: Callable[[protocol.Request[Any]], list[Any]]
    latencies_s: list[float] = field(default_factory=list)
    busy_s: float = 0.0  # of all processes together

    def go_on(self, seconds: float) -> None:
        for batch in self._ask_all(protocol.Sample(_MANY, seconds)):
            self.latencies_s += batch.samples["forward"]
            self.busy_s += batch.wall_s

    def memory_bytes(self) -> int | None:
        return sum(self._ask_all(protocol.ReadResidentPeak())) or None


@contextlib.contextmanager
def serving(target: Target, case: Case, settings: Settings, processes: int, threads: int) -> Iterator[Load]:
    """Warmed up. Raises CaseError."""
    targets: Sequence[Target] = [dataclasses.replace(target, threads=threads) for _ in range(processes)]
    # The workers end first, or an interruption would wait for their answers.
    with ThreadPoolExecutor(processes) as pool, contextlib.ExitStack() as stack:
        for each in targets:
            stack.enter_context(each).launch()
        workers = [each.worker() for each in targets]

        def ask_all(request: protocol.Request[Any]) -> list[Any]:
            return list(
                pool.map(lambda worker: worker.ask(request, Deadline(settings.timeout).left()), workers)
            )

        ask_all(target.preparing(case.work, settings))
        ask_all(protocol.Sample(_WARMUP_CALLS))
        ask_all(protocol.Sample(_MANY, _WARMUP_S))
        yield Load(ask_all)
