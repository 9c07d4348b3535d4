"""Finds the native functions in which a case spends its time, with Linux's perf."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections import Counter
from typing import Sequence

from gluonbench.worker.profiles.phases import metered_step
from gluonbench.worker.timing.workload import Workload

_HOTTEST, _LEAST_SHARE, _LEAST_SAMPLES = 3, 0.05, 20
_LEAST_S, _STEPS = 0.15, 3
# cpu-clock needs no hardware counters, and CLOCK_MONOTONIC is the clock of time.monotonic.
_RECORD = "record -q -e cpu-clock -F 2000 -k CLOCK_MONOTONIC --no-buildid --no-buildid-cache --no-bpf-event"
_SAMPLE = re.compile(r"^\s*([\d.]+):\s+[0-9a-f]+ (.*) \((.*)\)$", re.MULTILINE)


def hottest(work: Workload) -> dict[str, dict[str, float]]:
    """Returns each phase's hottest functions with their shares, or nothing if perf is missing or refused."""
    perf = shutil.which("perf")
    if perf is None:
        return {}
    spans: dict[str, list[tuple[float, float]]] = {}

    def step() -> float:
        found = metered_step(work, time.monotonic, lambda start: (start, time.monotonic()))
        for phase, (_, span) in found.items():
            spans.setdefault(phase, []).append(span)
        return sum(seconds for seconds, _ in found.values()) * work.repeats

    with tempfile.TemporaryDirectory(prefix="gluonbench-") as folder:
        data, seconds = os.path.join(folder, "perf.data"), max(_LEAST_S, _STEPS * step())
        record = [perf, *_RECORD.split(), "-o", data, "-p", str(os.getpid()), "--", "sleep", f"{seconds:f}"]
        with subprocess.Popen(record, stdout=subprocess.DEVNULL) as recording:
            while recording.poll() is None:
                step()
        script = [perf, "script", "-i", data, "-F", "time,ip,sym,dso"]
        samples = parsed(subprocess.run(script, stdout=subprocess.PIPE).stdout.decode(errors="replace"))
    return {phase: _shares(samples, during) for phase, during in spans.items()}


def parsed(text: str) -> list[tuple[float, str]]:
    """Returns each sample's time and symbol. Code without one, such as oneDNN's, is named by its file."""
    return [(float(when), _name(symbol, file)) for when, symbol, file in _SAMPLE.findall(text)]


def _name(symbol: str, file: str) -> str:
    if symbol != "[unknown]":
        return re.sub(r"\b(\w+::)+(?=\w+[<,>])|\b(mxnet|mshadow|op|mxnet_op)::", "", symbol)
    is_generated = re.fullmatch(r"/tmp/perf-\d+\.map|//anon", file)
    return "generated code" if is_generated else f"code in {os.path.basename(file)}"


def _shares(samples: Sequence[tuple[float, str]], spans: Sequence[tuple[float, float]]) -> dict[str, float]:
    inside = [name for when, name in samples if any(start <= when <= end for start, end in spans)]
    if len(inside) < _LEAST_SAMPLES:
        return {}
    shares = {name: count / len(inside) for name, count in Counter(inside).most_common(_HOTTEST)}
    return {name: share for name, share in shares.items() if share >= _LEAST_SHARE}
