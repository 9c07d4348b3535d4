"""The one timing loop. It knows nothing of MXNet, so a fake clock and fake work can test it."""

from __future__ import annotations

import abc
import time
from typing import Any, Callable, ContextManager

from gluonbench.results.samples import Batch
from gluonbench.worker.timing.collector import Collector

Clock = Callable[[], float]
# A shorter step cannot have filled memory that is slow to free, and `finish_freeing` would shift the
# next one's phases by several microseconds.
LONG_STEP_S = 1e-3


class Steps(abc.ABC):
    """Asynchronous work in up to three phases: forward, backward and update.

    Only the phases and `wait` are ever timed.
    """

    forward: Callable[[], Any]
    wait: Callable[[], None]
    collector: Collector
    update: Callable[[], Any] | None = None  # of the weights, after the backward pass
    first_phase = "forward"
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
    work: Steps, times: dict[str, float], clock: Clock = time.perf_counter, follows_short_step: bool = False
) -> None:
    """Times one step. Each phase's seconds go into `times` as it ends, and so outlast a later error."""
    work.reset()
    if not follows_short_step:
        work.finish_freeing()
    forward, wait = work.forward, work.wait
    with work.forward_scope():
        started = clock()
        outputs = forward()  # held until the clock has stopped: freeing them is not the operator's work
        wait()
        times[work.first_phase] = (clock() - started) / work.repeats
    backward = work.backward_for(outputs)
    if backward is not None:
        started = clock()
        backward()
        wait()
        times["backward"] = (clock() - started) / work.repeats
    update = work.update
    if backward is not None and update is not None:
        started = clock()
        update()
        wait()
        times["update"] = (clock() - started) / work.repeats


def sample(
    work: Steps, count: int, seconds: float | None = None, clock: Clock = time.perf_counter
) -> dict[str, list[float]]:
    """Times `count` steps, or fewer (but one at least) if `seconds` pass first."""
    samples: dict[str, list[float]] = {}
    was_short = False
    with work.collector:
        started = clock()
        for _ in range(count):
            times: dict[str, float] = {}
            time_step(work, times, clock, was_short)
            was_short = sum(times.values()) * work.repeats < LONG_STEP_S
            for phase, elapsed in times.items():
                samples.setdefault(phase, []).append(elapsed)
            work.collector.sweep()
            if seconds is not None and clock() - started >= seconds:
                break
    return samples


def batch(work: Steps, count: int, seconds: float | None = None) -> Batch:
    """Returns the times from `sample`, with the wall time and the CPU time that they took in all."""
    cpu_started, started = time.process_time(), time.perf_counter()
    samples = sample(work, count, seconds)
    return Batch(samples, time.perf_counter() - started, time.process_time() - cpu_started)
