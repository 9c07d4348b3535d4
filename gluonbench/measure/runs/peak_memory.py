"""Measures a case's peak memory and its growth, in workers other than the timed ones.

The sides of a check make the very same calls, so a busy machine cannot set them apart.
"""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gluonbench.cases.case import Case
from gluonbench.common import resources
from gluonbench.common.errors import CaseError, UsageError
from gluonbench.judge import memory
from gluonbench.measure.processes.deadline import DEFAULT_TIMEOUT_S
from gluonbench.measure.processes.target import Target, retire_all
from gluonbench.measure.session import CaseSession
from gluonbench.options.settings import Settings
from gluonbench.options.sides import Side
from gluonbench.results.result import Result
from gluonbench.results.samples import SAME_SHAPE, MemoryReading, MemoryUse
from gluonbench.worker.rpc import protocol
from gluonbench.worker.rpc.protocol import Reply, Request

_PEAK_CALLS = 16  # windows up to this length count for the peak, as only some calls may take a workspace
_LEAST_WINDOWS = 3  # MXNet fills four workspaces in turn, which until then looks like growth
_BRIEF_S, _LONGEST_S = 0.5, 3.0  # of one side's calls
FINEST_GROWTH = 512  # bytes a call; less than this reads as none
_MOST_GROWN = 2**28
_NEGLIGIBLE_BYTES, _MOST_LEFT_BYTES = 2**19, 2**30


@dataclass(frozen=True)
class Windows:
    """Runs of calls, which go on until one leaves nothing behind. So a cache that fills once is no leak."""

    lengths: Sequence[int]
    least_growth: int  # bytes a call, below which a window has left nothing
    # A leak may come in large pieces far apart. So only a window of this length ends the test, and of the
    # second length while the calls have been brief.
    enough: tuple[int, int] = (1, 1)


THOROUGH = Windows([2**power for power in range(11)], 4096, (16, 128))


class Weighing:
    """One case in one worker for each side, and what has been measured of it."""

    def __init__(self, targets: Sequence[Target], cases: Sequence[Case], settings: Settings) -> None:
        self.sessions = [CaseSession(t, case, settings, pauses=True) for t, case in zip(targets, cases)]
        self.uses = [MemoryUse(None, None) for _ in targets]
        self.threads_started = [0 for _ in targets]  # while the peak was measured
        self._targets, self._settings = targets, settings
        self._hides_next_peak = False
        self._first_peaks: dict[int, int] = {}  # by side

    def measure(
        self, conditions: Mapping[str, Windows], with_peak: bool, in_own_thread: bool = False
    ) -> None:
        """Measures the growth under each condition. An error ends that, and is its session's `fault`.

        The other arguments are those of `protocol.WatchMemory`.
        """
        self._hides_next_peak = with_peak and not in_own_thread
        try:
            self._build(with_peak, in_own_thread)
            for condition, windows in conditions.items():
                self._add_growth(condition, windows)
        except CaseError:
            if self.has_failed:
                retire_all(self._targets)
            for target in self._targets:
                target.release()
            return
        try:
            for session, use in zip(self.sessions, self.uses):
                use.left = session.worker.ask(protocol.EndWatch(), DEFAULT_TIMEOUT_S)
        except CaseError:  # the worker is damaged, but what it has measured holds
            retire_all(self._targets)

    def retire_if_laden(self) -> None:
        """Retires workers that hold too much, or a workspace that the next case would use uncounted."""
        most = min(_MOST_LEFT_BYTES, resources.available_memory() // 16)
        if max(use.left for use in self.uses) > (_NEGLIGIBLE_BYTES if self._hides_next_peak else most):
            retire_all(self._targets)

    @property
    def has_higher_peak(self) -> bool:
        """Whether there is a candidate, and its peak is too high."""
        return len(self.uses) == 2 and "peak" in memory.of_sides(*self.uses).heavier

    @property
    def has_failed(self) -> bool:
        """Whether a side has a fault, other than a refusal or a lack of memory."""
        faults = [session.fault for session in self.sessions if session.fault]
        return any(fault.status not in ("unsupported", "skipped") for fault in faults)

    def _build(self, with_peak: bool, in_own_thread: bool) -> None:
        for session in self.sessions:  # so that they start at the same time
            session.target.launch(session.case.work.env)
        for session in self.sessions:
            target = session.target
            with session.recording_fault():
                session.start()
            case = replace(target.prepare_request(session.case.work, self._settings), sharers=len(self.uses))
            is_shared = target.is_on_gpu or target.is_in_process
            _ask(session, protocol.WatchMemory(case, with_peak, in_own_thread, is_shared))

    def _add_growth(self, condition: str, windows: Windows) -> None:
        """Sets each side's growth under a condition, unless that does not apply to the case."""
        # The last window alone may hold the end of a cache's filling, or one lone allocation.
        growths = [min(rates[-2:]) for rates in zip(*self._rates(windows, condition))]
        for use, growth in zip(self.uses, growths):
            is_sure = max(growths) >= windows.least_growth and growth >= FINEST_GROWTH
            setattr(use, condition, growth if is_sure else 0)
        if any(use.growth for use in self.uses):  # later peaks would only show the leak once more
            for side, peak in self._first_peaks.items():
                self.uses[side].peak = peak

    def _rates(self, windows: Windows, condition: str) -> Iterator[list[int]]:
        """Yields, for each window, the bytes that each side has kept in a call."""
        seconds, grown = 0.0, 0
        for number, calls in enumerate(windows.lengths, 1):
            readings = self._read(condition, calls)
            if not readings:
                return
            seconds += max(each.seconds for each in readings)
            kept = max(each.kept for each in readings)
            grown += kept
            yield [each.kept // calls for each in readings]
            is_late = seconds > min(_LONGEST_S, (self._settings.timeout or _LONGEST_S * 4) / 4)
            if number >= _LEAST_WINDOWS and (is_late or grown > _MOST_GROWN):
                return
            # A peak can depend on how the engine's threads interleave, and settles with more calls.
            is_unsure = self.has_higher_peak and calls < _PEAK_CALLS
            is_enough = calls >= windows.enough[seconds < _BRIEF_S] and not is_unsure
            if kept < windows.least_growth * calls and (is_enough or is_late):
                return

    def _read(self, condition: str, calls: int) -> list[MemoryReading]:
        """Returns each side's reading after the calls, or none if the condition does not apply to both."""
        readings = []
        for side, (session, use) in enumerate(zip(self.sessions, self.uses)):
            reading = _ask(session, protocol.MeasureMemory(condition, calls))
            if reading is None:
                return []
            if reading.peak is not None and calls <= _PEAK_CALLS:
                use.peak = max(use.peak or 0, reading.peak)
                self._first_peaks.setdefault(side, reading.peak)
                self.threads_started[side] = reading.threads_started
            readings.append(reading)
        return readings


def _ask(session: CaseSession, request: Request[Reply]) -> Reply:
    session.restart_timeout()
    try:
        return session.ask(request)
    except CaseError as error:
        session.fault = error
        raise


def memory_target(timed: Target) -> Target:
    """Returns the same MXNet with a malloc that gives freed memory back at once, which slows it down.

    MXNet's own pool stays as the user has it.
    """
    if timed.is_in_process:
        raise UsageError("peak memory needs a worker process. Define the class in a file, and import it.")
    given = {**os.environ, **timed.variables}.get("GLIBC_TUNABLES")
    tunables = ":".join(filter(None, [given, "glibc.malloc.tcache_count=0"]))
    return timed.on_side(Side(env={"MALLOC_MMAP_THRESHOLD_": "65536", "GLIBC_TUNABLES": tunables}))


def add_peak_memory(target: Target, case: Case, settings: Settings, result: Result) -> None:
    """Adds the peak and the growth to a run's result. `target` is a `memory_target`."""
    obstacle = why_no_peak(case, target)
    weighing = Weighing([target], [case], settings)
    weighing.measure({SAME_SHAPE: THOROUGH}, with_peak=not obstacle)
    weighing.retire_if_laden()
    [use], [session] = weighing.uses, weighing.sessions
    if session.fault:
        obstacle = session.fault.reason
    else:
        result.peak_memory_bytes, result.memory_growth_bytes = use.peak, use.growth
    if obstacle:
        result.notes.append(f"no peak memory: {obstacle}")


def why_no_peak(case: Case, target: Target) -> str | None:
    """Returns why the case's peak cannot be measured truly, or None if it can."""
    if case.work.description.shares_memory:
        return "a layer's worker also holds what the layers before it left"
    if target.is_in_process:
        return "it needs a worker process, so define the class in a file"
    if target.is_on_gpu:
        return None
    if set(case.work.description.cached_files) & set(case.work.changed):
        return "the worker holds a second copy of the weights or inputs that come from a file"
    return None if os.access("/proc/self/clear_refs", os.W_OK) else "it needs Linux's /proc/self/clear_refs"
