"""The cores and the memory that this process may use, within its container's limits."""

from __future__ import annotations

import functools
import math
import os
import re
import sys
import time
from pathlib import Path

# For each version of control groups: the controller, its limit, and the usage that cannot be reclaimed.
_MEMORY_LIMITS = (("", "memory.max", "anon"), ("memory", "memory.limit_in_bytes", "total_rss"))
_UNLIMITED = 2**62  # version 1 writes a number above this


def thread_variables(count: int) -> dict[str, str]:
    return dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), str(count))


def usable_cores(root: str = "") -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [read_text(f"{group}/cpu.max").split() for group in _control_groups(root, "")]
    for group in _control_groups(root, "cpu"):
        quotas.append([read_text(f"{group}/cpu.cfs_{name}_us") for name in ("quota", "period")])
    limits = [int(quota[0]) / int(quota[1]) for quota in quotas if quota and quota[0].isdigit()]
    return max(1, math.floor(min([allowed, *limits])))


class IdleCores:
    """Counts how many of this process's cores have been idle, on average, since this object was made."""

    def __init__(self) -> None:
        self._began, self._idle_s = time.monotonic(), self._idle_since_boot_s()

    def count(self) -> float | None:
        idle_s = self._idle_since_boot_s()
        return round((idle_s - self._idle_s) / (time.monotonic() - self._began), 2) if idle_s else None

    def busy_s(self) -> float:
        """Returns the processor time that all programs have had on these cores, or 0 outside Linux."""
        wall_s, idle_s = time.monotonic() - self._began, self._idle_since_boot_s()
        return len(os.sched_getaffinity(0)) * wall_s - (idle_s - self._idle_s) if idle_s else 0.0

    @staticmethod
    def _idle_since_boot_s() -> float:
        rows = re.findall(r"^cpu(\d+) \d+ \d+ \d+ (\d+) (\d+)", read_text("/proc/stat"), re.MULTILINE)
        cores = os.sched_getaffinity(0) if rows else ()
        ours = [int(idle) + int(io_wait) for core, idle, io_wait in rows if int(core) in cores]
        return sum(ours) / os.sysconf("SC_CLK_TCK") if ours else 0.0


def available_memory(root: str = "") -> int:
    """Returns the bytes that this process could still take. Outside Linux, that is the installed memory."""
    free_kib = _number(r"MemAvailable:", f"{root}/proc/meminfo")
    room = [_installed_memory() if free_kib is None else free_kib * 1024]
    for controller, limit_file, usage in _MEMORY_LIMITS:
        for group in _control_groups(root, controller):
            limit = read_text(f"{group}/{limit_file}")
            if limit.isdigit() and int(limit) < _UNLIMITED:
                room.append(int(limit) - (_number(usage, f"{group}/memory.stat") or 0))
    address_space = _number("Max address space", f"{root}/proc/self/limits")  # ulimit -v
    if address_space is not None:
        room.append(address_space - 1024 * (_number("VmSize:", f"{root}/proc/self/status") or 0))
    return max(0, min(room))


def largest_cache(root: Path = Path("/sys/devices/system/cpu/cpu0/cache")) -> int | None:
    """Returns the size of the processor's largest cache in bytes, or None outside Linux."""
    try:
        sizes = [re.fullmatch(r"(\d+)K\s*", path.read_text()) for path in root.glob("index*/size")]
    except OSError:
        return None
    return max((int(size[1]) * 1024 for size in sizes if size), default=None)


def resident_peak() -> int:
    return 1024 * (_number("VmHWM:", "/proc/self/status") or 0)


def processor_has(feature: str) -> bool:
    """Returns whether /proc/cpuinfo lists a feature, such as avx2."""
    return feature in read_text("/proc/cpuinfo").split()


def read_text(path: str) -> str:
    """Returns the text of a system file, or nothing where this system has no such file."""
    try:
        with open(path, "rb", buffering=0) as file:  # the cheapest way, as this runs for every case
            return file.read().decode(errors="replace").strip()
    except OSError:
        return ""


def _installed_memory() -> int:
    try:
        return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    except (AttributeError, ValueError, OSError):
        return sys.maxsize


@functools.lru_cache(maxsize=None)
def _control_groups(root: str, controller: str) -> list[str]:
    """Returns the folders of this process's group and of those above it. Version 2 names no controller."""
    rows = [line.split(":", 2) for line in read_text(f"{root}/proc/self/cgroup").splitlines()]
    group = Path(next((row[2] for row in rows if controller in row[1].split(",")), "/"))
    return [f"{root}/sys/fs/cgroup/{controller}{folder}" for folder in (group, *group.parents)]


def _number(label: str, path: str) -> int | None:
    found = re.search(rf"^{label}\s+(\d+)", read_text(path), re.MULTILINE)
    return int(found[1]) if found else None
