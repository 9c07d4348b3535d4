"""The one timing loop. It knows nothing of MXNet, so a fake clock and fake work can test it."""

from __future__ import annotations

import abc
import contextlib
import gc
import time
from typing import Any, Callable, ContextManager, Iterator

Clock = Callable[[], float]


class Work(abc.ABC):
    """Asynchronous work in one or two phases. Only `forward`, `backward` and `wait` are ever timed."""

    forward: Callable[[], Any]
    wait: Callable[[], None]
    repeats = 1  # how many times one call does the work; times are for one of them

    @abc.abstractmethod
    def reset(self) -> None:
        """Undoes what the last step changed, and waits until nothing of it is left to do."""

    @abc.abstractmethod
    def forward_scope(self) -> ContextManager[Any]: ...

    @abc.abstractmethod
    def backward_for(self, outputs: Any) -> Callable[[], Any] | None:
        """The backward pass with all it needs at hand, or None where there is none to time."""


def time_step(work: Work, times: dict[str, float], clock: Clock = time.perf_counter) -> None:
    """Writes each phase's seconds into `times` as it ends, so that an error in one keeps the other."""
    work.reset()
    forward, wait = work.forward, work.wait
    with work.forward_scope():
        started = clock()
        outputs = forward()  # held until the clock has stopped: freeing them is not the operator's work
        wait()
        times["forward"] = (clock() - started) / work.repeats
    backward = work.backward_for(outputs)
    if backward is not None:
        started = clock()
        backward()
        wait()
        times["backward"] = (clock() - started) / work.repeats


def sample(
    work: Work, count: int, seconds: float | None = None, clock: Clock = time.perf_counter
) -> dict[str, list[float]]:
    """Times `count` steps, or fewer (but one at least) if `seconds` pass first."""
    samples: dict[str, list[float]] = {}
    with collector_paused():
        started = clock()
        for _ in range(count):
            times: dict[str, float] = {}
            time_step(work, times, clock)
            for phase, elapsed in times.items():
                samples.setdefault(phase, []).append(elapsed)
            gc.collect(0)  # outputs caught in a cycle would otherwise pile up
            if seconds is not None and clock() - started >= seconds:
                break
    return samples


@contextlib.contextmanager
def collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
