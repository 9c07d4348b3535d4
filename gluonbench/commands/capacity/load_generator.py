"""Keeps several fresh workers busy with one model at the same time."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import TypeVar

from gluonbench.cases.case import Case
from gluonbench.measure.processes.target import Target
from gluonbench.measure.session import CaseSession
from gluonbench.measure.stopping import WARMUPS_FOR_LOAD
from gluonbench.measure.trials import switches
from gluonbench.options.settings import Settings
from gluonbench.worker.rpc import protocol

_UNLIMITED_CALLS = 10**6
T = TypeVar("T")


@dataclass
class Load:
    """The workers of one configuration, and the calls that they have made."""

    sessions: Sequence[CaseSession]
    pool: Executor
    latencies_s: list[float] = field(default_factory=list)
    busy_s: float = 0.0  # of all workers together

    def run_for(self, seconds: float) -> None:
        for batch in self.in_all(
            lambda session: session.sample(_UNLIMITED_CALLS, seconds, by_wall_clock=True)
        ):
            self.latencies_s += batch.samples["forward"]
            self.busy_s += batch.wall_s

    def memory_bytes(self) -> int | None:
        """Returns all that is taken on the GPU, or else the sum of the workers' peaks, if that is known."""
        readings = self.in_all(lambda session: session.ask(protocol.ReadMemoryInUse()))
        return (max(readings) if self.sessions[0].target.is_on_gpu else sum(readings)) or None

    def in_all(self, step: Callable[[CaseSession], T]) -> list[T]:
        """Takes a step in all workers at once, and waits for them. Each step gets the whole --timeout."""
        for session in self.sessions:
            session.restart_timeout()
        return list(self.pool.map(step, self.sessions))


@contextlib.contextmanager
def serving(target: Target, case: Case, settings: Settings, processes: int, threads: int) -> Iterator[Load]:
    """Yields a load of `processes` warm workers with `threads` threads each. Raises CaseError."""
    side = switches.threads_switch(threads).side
    sessions = [CaseSession(target.on_side(side), case, settings) for _ in range(processes)]
    # The workers must end before the pool does, or an interruption would wait for their answers.
    with ThreadPoolExecutor(processes) as pool, contextlib.ExitStack() as stack:
        for session in sessions:
            stack.enter_context(session.target).launch(case.work.env)
        for session in sessions:
            session.start()
        load = Load(sessions, pool)
        load.in_all(CaseSession.prepare)
        for rule in WARMUPS_FOR_LOAD:
            load.in_all(functools.partial(CaseSession.warm_up, rule=rule))
        yield load
