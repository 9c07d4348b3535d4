"""What the driver can tell about this machine, and the record of an environment."""

from __future__ import annotations

import hashlib
import platform
import re
from pathlib import Path
from typing import Any

from gluonbench import __version__
from gluonbench.common import secrets
from gluonbench.common.file_digest import code_digest, file_digest
from gluonbench.common.resources import read_text, usable_cores
from gluonbench.measure.environments import nvml
from gluonbench.results.redaction import redacted
from gluonbench.worker.runtimes.installation import Installation

FORK = "github.com/smolix/mxnet"


def environment_record(facts: Installation, label: str, ctx: str, threads: int | None) -> dict[str, Any]:
    """`facts` are a worker's; `threads` is what the user asked for."""
    gpus, marks = (facts.cuda or {}).get("gpus", []), secrets.marks(facts.variables)
    record = {
        "mxnet": facts.mxnet or None,
        **facts.other_runtime,
        **{key: getattr(facts, key) for key in ("features", "library")},
        "library_sha256": file_digest(Path(facts.library)),
        **({"python_sha256": code_digest(Path(facts.package))} if facts.package else {}),
        "label": label,
        **{key: getattr(facts, key) for key in ("python", "numpy", "threads")},
        "variables": secrets.masked(facts.variables),
        **({"hidden_variables": marks} if marks else {}),
        "threads_asked": threads,
        "ctx": ctx,
        "gpu": gpus[device_index(ctx)]["name"] if gpus else None,
        **(_gpu_record(facts, ctx) if gpus else {}),
        "processor": processor(),
        "cores": usable_cores(),
        "system": platform.platform(),
        "host": hashlib.sha256(platform.node().encode()).hexdigest()[:8],  # tells machines apart, names none
        "gluonbench": __version__,
    }
    return redacted(record)


def _gpu_record(facts: Installation, ctx: str) -> dict[str, Any]:
    return {"driver": nvml.driver_version(), **facts.cuda_versions, "tf32": has_tf32(facts, ctx)}


def gpu_of(facts: Installation, ctx: str) -> dict[str, Any] | None:
    gpus = (facts.cuda or {}).get("gpus", []) if ctx.startswith("gpu") else []
    return gpus[device_index(ctx)] if device_index(ctx) < len(gpus) else None


def has_tf32(facts: Installation, ctx: str) -> bool:
    """Whether float32 products keep only ten bits of their inputs, by the rule of MXNet's own tests."""
    gpu = gpu_of(facts, ctx)
    return bool(gpu and gpu["capability"][0] >= 8 and facts.variables.get("NVIDIA_TF32_OVERRIDE") != "0")


def platform_advice() -> str:
    """With a leading space, and empty where MXNet's wheels simply work."""
    is_arm = platform.machine().lower() in ("arm64", "aarch64")
    if platform.system() == "Windows":
        return " MXNet 1.9.1 has no wheel for Windows. Run gluonbench in WSL 2."
    if platform.system() == "Darwin" and is_arm:
        return (
            f" MXNet 1.9.1 has no wheel for Apple Silicon. The fork at {FORK} has one; pass it to --python."
        )
    if is_arm:
        return (
            " MXNet's wheel for aarch64 needs Arm Performance Libraries on LD_LIBRARY_PATH. "
            "Install those, or build MXNet and pass the tree to --python."
        )
    return ""


def device_index(ctx: str) -> int:
    return int(ctx.partition(":")[2] or 0)


def processor() -> str:
    named = re.search(r"^model name\s*: (.+)", read_text("/proc/cpuinfo"), re.MULTILINE)
    return named[1] if named else platform.processor() or platform.machine()
