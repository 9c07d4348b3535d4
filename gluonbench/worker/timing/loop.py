"""The one timing loop. It knows nothing of MXNet, so a fake clock and fake work can test it."""

from __future__ import annotations

import abc
import contextlib
import time
from typing import Any, Callable, ContextManager, Iterator

from gluonbench.common.resources import IdleCores
from gluonbench.results.samples import Batch, Bounds
from gluonbench.worker.timing.collector import Collector
from gluonbench.worker.timing.run_queue import RunQueue, WallClock

Clock = Callable[[], float]
# A shorter step cannot have filled memory that is slow to free, and `finish_freeing` would shift the
# next one's phases by several microseconds.
LONG_STEP_S = 1e-3
_WALL_CLOCK = WallClock()


class Steps(abc.ABC):
    """Asynchronous work in up to three phases: forward, backward and update.

    Only the phases and `wait` are ever timed.
    """

    forward: Callable[[], Any]
    wait: Callable[[], None]
    collector: Collector
    update: Callable[[], Any] | None = None  # of the weights, after the backward pass
    first_phase = "forward"
    is_on_gpu = False  # which goes on working while the host waits for a core
    repeats = 1  # how many times one call does the work; times are for one of them

    @abc.abstractmethod
    def reset(self) -> None:
        """Undoes what the last step changed, and waits until nothing of it is left to do."""

    @abc.abstractmethod
    def finish_freeing(self) -> None:
        """Hands back the memory of earlier steps, which the next one would otherwise pay for."""

    @abc.abstractmethod
    def forward_scope(self) -> ContextManager[Any]: ...

    @abc.abstractmethod
    def backward_for(self, outputs: Any) -> Callable[[], Any] | None:
        """Returns the backward pass with its arguments bound, or None if there is none to time."""


def time_step(
    work: Steps,
    times: dict[str, float],
    clock: Clock = time.perf_counter,
    follows_short_step: bool = False,
    waits: WallClock = _WALL_CLOCK,
) -> dict[str, Bounds]:
    """Times one step. Each phase's seconds go into `times` as it ends, and so outlast a later error.

    Returns the bounds of the phases that waited for a core. Their time is the upper bound.
    """
    waited, wait = {}, work.wait

    def timed(phase: str, call: Callable[[], Any]) -> Any:
        waits.begin_phase()
        started = clock()
        outputs = call()  # held until the clock has stopped: freeing them is not the operator's work
        wait()
        elapsed_s = clock() - started
        found = waits.end_phase(elapsed_s)
        if found is not None:
            elapsed_s, waited[phase] = found.most_s, found.divided_by(work.repeats)
        times[phase] = elapsed_s / work.repeats
        return outputs

    work.reset()
    if not follows_short_step:
        work.finish_freeing()
    with work.forward_scope():
        outputs = timed(work.first_phase, work.forward)
    backward = work.backward_for(outputs)
    if backward is not None:
        timed("backward", backward)
        if work.update is not None:
            timed("update", work.update)
    return waited


@contextlib.contextmanager
def watched(work: Steps) -> Iterator[Batch]:
    """Yields a batch that ends up with one sample, for all that runs inside."""
    with _metered(work, by_wall_clock=False) as (found, waits):
        waits.begin_phase()
        started = time.perf_counter()
        yield found
        elapsed_s = time.perf_counter() - started
        found.samples, found.bounds = {"all": [elapsed_s]}, {"all": [waits.end_phase(elapsed_s)]}


@contextlib.contextmanager
def _metered(work: Steps, by_wall_clock: bool) -> Iterator[tuple[Batch, WallClock]]:
    found, by_wall_clock = Batch({}, 0.0), by_wall_clock or work.is_on_gpu
    with contextlib.closing(WallClock() if by_wall_clock else RunQueue()) as waits:
        idle, cpu_started, started = IdleCores(), time.process_time(), time.perf_counter()
        yield found, waits
        found.wall_s, found.cpu_s = time.perf_counter() - started, time.process_time() - cpu_started
        if not by_wall_clock:
            found.lost_s, found.others_s = waits.lost_s, idle.busy_s() - found.cpu_s - waits.children_s


def batch(
    work: Steps,
    count: int,
    seconds: float | None = None,
    by_wall_clock: bool = False,
    clock: Clock = time.perf_counter,
) -> Batch:
    """Times `count` steps, or fewer (but one at least) if they have had `seconds` first."""
    with work.collector, _metered(work, by_wall_clock) as (found, waits):
        started, was_short = clock(), False
        for _ in range(count):
            times: dict[str, float] = {}
            waited = time_step(work, times, clock, was_short, waits)
            was_short = sum(times.values()) * work.repeats < LONG_STEP_S
            waits.end_step(was_short)
            for phase, elapsed in times.items():
                found.samples.setdefault(phase, []).append(elapsed)
                found.bounds.setdefault(phase, []).append(waited.get(phase))
            work.collector.sweep()
            if seconds is not None and clock() - started - waits.lost_s >= seconds:
                break
    return found
