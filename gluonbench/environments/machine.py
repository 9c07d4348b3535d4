"""What the driver can tell about this machine, and the record of an environment."""

from __future__ import annotations

import hashlib
import platform
import re
from pathlib import Path
from typing import Any

from gluonbench import __version__
from gluonbench.common.file_digest import file_digest
from gluonbench.common.resources import read_text, usable_cores
from gluonbench.worker.runtimes.installation import Installation


def environment_record(facts: Installation, label: str, ctx: str, threads: int | None) -> dict[str, Any]:
    """`facts` are a worker's; `threads` is what the user asked for."""
    gpus = (facts.cuda or {}).get("gpus", [])
    return {
        "mxnet": facts.mxnet or None,
        **facts.other_runtime,
        **{key: getattr(facts, key) for key in ("features", "library")},
        "library_sha256": file_digest(Path(facts.library)),
        "label": label,
        **{key: getattr(facts, key) for key in ("python", "numpy", "variables", "threads")},
        "threads_asked": threads,
        "ctx": ctx,
        "gpu": gpus[device_index(ctx)]["name"] if gpus else None,
        "processor": processor(),
        "cores": usable_cores(),
        "system": platform.platform(),
        "host": hashlib.sha256(platform.node().encode()).hexdigest()[:8],  # tells machines apart, names none
        "gluonbench": __version__,
    }


def device_index(ctx: str) -> int:
    return int(ctx.partition(":")[2] or 0)


def processor() -> str:
    named = re.search(r"^model name\s*: (.+)", read_text("/proc/cpuinfo"), re.MULTILINE)
    return named[1] if named else platform.processor() or platform.machine()
