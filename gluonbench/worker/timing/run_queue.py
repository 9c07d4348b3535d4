"""Measures how long a timed phase had to wait for a core that other programs held. See docs/method.md."""

from __future__ import annotations

import collections
import contextlib
import glob
import os
import time
from dataclasses import astuple, dataclass

from gluonbench.common.resources import read_text
from gluonbench.results.samples import Bounds

# The scheduler's slices are longer, so a shorter phase has lost none. A reading is good for as long.
_BRIEF_S = 250e-6
_LEAST_S = 1e-6
# A reading slows the next call by some microseconds. So while the machine is quiet, short steps are read only
# this often, and one by one for this long after a loss.
_GLANCE_S, _ALERT_S = 0.002, 0.05
_WITHOUT_POOL = 2  # threads: that of Python, and that of the engine


@dataclass
class _Thread:
    schedstat: int  # a file descriptor
    clock: int | None  # only this process's own threads have one
    ran_s: float = 0.0
    waited_s: float = 0.0

    def since_last_reading(self) -> tuple[float, float]:
        """Returns for how long it has run and waited. Raises OSError if it has ended."""
        # The file lags by up to a tick while the thread runs. The clock is cheaper, and brings it up to date.
        if self.clock is not None and time.clock_gettime_ns(self.clock) / 1e9 == self.ran_s:
            return 0.0, 0.0
        ran_s, waited_s = (int(word) / 1e9 for word in os.pread(self.schedstat, 64, 0).split()[:2])
        found = ran_s - self.ran_s, waited_s - self.waited_s
        self.ran_s, self.waited_s = ran_s, waited_s
        return found


class WallClock:
    """Knows of no waits."""

    lost_s = 0.0  # surely, so far
    children_s = 0.0  # the processor time of child processes

    def begin_phase(self) -> None:
        pass

    def end_phase(self, elapsed_s: float) -> Bounds | None:
        """Returns what the phase would have taken without other programs, unless it never waited."""
        return None

    def end_step(self, is_short: bool) -> None:
        pass

    def close(self) -> None:
        pass


class RunQueue(WallClock):
    """Reads Linux's accounts of each thread, also of child processes. Without them, it is the wall clock."""

    _alert_until = 0.0  # for the whole process, since a batch may be short

    def __init__(self) -> None:
        self._reads_each_phase = True
        self._threads: list[_Thread] = []
        self._read_at = self._cpu_s = self._ended_s = 0.0
        for process in _family() if os.path.exists("/proc/self/schedstat") else ():
            for path in glob.glob(f"/proc/{process}/task/*"):
                clock = ~int(os.path.basename(path)) << 3 | 6  # as pthread_getcpuclockid has it
                with contextlib.suppress(OSError):  # it has just ended
                    schedstat = os.open(f"{path}/schedstat", os.O_RDONLY)
                    self._threads.append(_Thread(schedstat, clock if process == os.getpid() else None))
        self._read()
        self.children_s = 0.0

    def close(self) -> None:
        while self._threads:
            os.close(self._threads.pop().schedstat)

    def begin_phase(self) -> None:
        if self._reads_each_phase:  # what was lost between the phases must not count as sampling either
            self._account_for(time.perf_counter() - self._read_at)

    def end_phase(self, elapsed_s: float) -> Bounds | None:
        return self._account_for(elapsed_s) if self._reads_each_phase else None

    def end_step(self, is_short: bool) -> None:
        unread_s = time.perf_counter() - self._read_at
        if not self._reads_each_phase and unread_s > _GLANCE_S:
            self._account_for(unread_s)
        self._reads_each_phase = not is_short or time.perf_counter() < RunQueue._alert_until

    def _account_for(self, elapsed_s: float) -> Bounds | None:
        if elapsed_s <= _BRIEF_S or not self._threads:
            return None
        read_at, cpu_s, children_s = self._read_at, self._cpu_s, self.children_s
        threads = self._read()
        if not any(waited_s for _, waited_s in threads):
            return None
        window_s, children_s = self._read_at - read_at, self.children_s - children_s
        has_one_core = len(os.sched_getaffinity(0)) == 1 and not children_s
        found = bounds(window_s, self._cpu_s - cpu_s + children_s, threads, has_one_core)
        found = Bounds(*(max(each - (window_s - elapsed_s), _LEAST_S) for each in astuple(found)))
        self.lost_s += elapsed_s - found.most_s
        if elapsed_s - found.most_s > 2 * _BRIEF_S:
            RunQueue._alert_until = self._read_at + _ALERT_S
        return found

    def _read(self) -> list[tuple[float, float]]:
        """Returns for how long each thread has run and waited since the last reading."""
        found, self._read_at = [], time.perf_counter()
        for thread in self._threads:
            with contextlib.suppress(OSError):
                found.append(thread.since_last_reading())
                self.children_s += found[-1][0] if thread.clock is None else 0.0
        if self._threads:
            ended_s, self._ended_s = self._ended_s, _time_of_ended_children()
            self.children_s += self._ended_s - ended_s
        self._cpu_s = time.process_time()  # which also has the threads that began or ended meanwhile
        return [each for each in found if each[0]]


def bounds(wall_s: float, cpu_s: float, threads: list[tuple[float, float]], has_one_core: bool) -> Bounds:
    """Returns what would be left of `wall_s` without other programs.

    `threads` has the seconds that each thread ran and waited for a core. They also wait for each other, so
    a thread's wait is surely lost only as far as it is longer than all the others ran. A sleep is no wait.
    """
    computing_s = min(cpu_s if has_one_core else max(ran_s for ran_s, _ in threads), wall_s)
    most_s = max(wall_s - max(max(map(sum, threads)) - cpu_s, 0.0), computing_s)
    needed_s = cpu_s
    if not has_one_core:  # a pool's threads spin at its barriers, and so run without getting on
        needed_s = max(threads, key=lambda each: each[1])[0] if len(threads) <= _WITHOUT_POOL else 0.0
    least_s = max(wall_s - sum(waited_s for _, waited_s in threads), needed_s)
    return Bounds(min(least_s, most_s), most_s, computing_s)


def _time_of_ended_children() -> float:
    """Includes the processes that a call starts and waits for, which are never among the threads."""
    import resource  # Windows lacks it

    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _family() -> list[int]:
    """Returns this process and its descendants, whose work belongs to the call."""
    found = [os.getpid()]
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return found
    children = collections.defaultdict(list)
    for path in glob.glob("/proc/[0-9]*"):
        fields = read_text(f"{path}/stat").rpartition(")")[2].split()
        if fields:
            children[int(fields[1])].append(int(os.path.basename(path)))
    for process in found:
        found += children[process]
    return found
