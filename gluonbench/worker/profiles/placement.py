"""Finds the work that a GPU's case does on the host, from the profile of one step."""

from __future__ import annotations

import json

from gluonbench.common.errors import UsageError
from gluonbench.results.result import WHOLE_CALL
from gluonbench.worker.profiles import operators
from gluonbench.worker.profiles.phases import metered_step
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.workload import Workload

_TO_HOST = {"CopyGPU2CPU", "SyncCopyGPU2CPU"}
_TO_GPU = {"CopyCPU2GPU", "SyncCopyCPU2GPU"}
_NAMED_AT_MOST = 3


def notes_on_host_work(work: Workload) -> list[str]:
    """Raises UsageError if the case computes on the host alone, since its time would pass for the GPU's."""
    if work.first_phase == WHOLE_CALL:  # its own loop says what it times
        return []
    ran = _operators(work)
    names = {name for _, name in ran}
    computed = [(device, name) for device, name in ran if name not in _TO_HOST | _TO_GPU]
    on_host = ", ".join(sorted({name for device, name in computed if device == "cpu"})[:_NAMED_AT_MOST])
    if not any(device == "gpu" for device, _ in computed):
        if on_host or (names & _TO_HOST and names & _TO_GPU):
            raise UsageError(
                f"it computes on the host, and {work.ctx} only copies. "
                "Keep its arrays on the GPU, or use --ctx cpu."
            )
        return ["the GPU computes nothing for it, so this is the time of the host and of any copies"]
    if on_host:
        return [f"part of this time is the host's, which runs {on_host}"]
    return ["it copies to the host, and that time counts too"] if names & _TO_HOST else []


def _operators(work: Workload) -> list[tuple[str, str]]:
    """Returns the kind of device and the name of each operator in a step."""
    with operators.profiler() as path:
        metered_step(work, lambda: mx.profiler.set_state("run"), lambda _: mx.profiler.set_state("stop"))
        mx.profiler.dump()
        with open(path, encoding="utf-8") as file:
            events = json.load(file)["traceEvents"]
    devices = {each["pid"]: each["args"]["name"][:3] for each in events if each["ph"] == "M"}  # as gpu/0
    found = [
        (devices[each["pid"]], operators.operator_name(each["name"]))
        for each in events
        if each["ph"] == "B" and each["cat"] == "operator"
    ]
    return [(device, name) for device, name in found if name not in operators.BOOKKEEPING]
