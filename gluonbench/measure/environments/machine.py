"""Describes this machine and its MXNet, for result files and for advice."""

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
    """Returns the `environment` of a result file. `threads` is the number that the user asked for."""
    gpu = gpu_of(facts, ctx)
    record: dict[str, Any] = {
        "mxnet": facts.mxnet or None,
        **facts.other_runtime,
        "features": facts.features,
        "library": facts.library,
        "library_sha256": file_digest(Path(facts.library)),
        "label": label,
        "python": facts.python,
        "numpy": facts.numpy,
        "threads": facts.threads,
        "variables": secrets.masked(facts.variables),
        "threads_asked": threads,
        "ctx": ctx,
        "gpu": gpu["name"] if gpu else None,
        "processor": processor(),
        "cores": usable_cores(),
        "system": platform.platform(),
        "host": hashlib.sha256(platform.node().encode()).hexdigest()[:8],  # tells machines apart, names none
        "gluonbench": __version__,
    }
    if facts.package:
        record["python_sha256"] = code_digest(Path(facts.package))
    if marks := secrets.marks(facts.variables):
        record["hidden_variables"] = marks
    if gpu:
        record.update(driver=nvml.driver_version(), **facts.cuda_versions, tf32=has_tf32(facts, ctx))
    return redacted(record)


def gpu_of(facts: Installation, ctx: str) -> dict[str, Any] | None:
    """Returns the name, capability and bus of the card that `ctx` names, or None if there is none."""
    gpus = (facts.cuda or {}).get("gpus", []) if ctx.startswith("gpu") else []
    return gpus[device_index(ctx)] if device_index(ctx) < len(gpus) else None


def has_tf32(facts: Installation, ctx: str) -> bool:
    """Returns whether float32 products keep only ten bits of precision, by the rule of MXNet's tests."""
    gpu = gpu_of(facts, ctx)
    return bool(gpu and gpu["capability"][0] >= 8 and facts.variables.get("NVIDIA_TF32_OVERRIDE") != "0")


def platform_advice() -> str:
    """Returns what to do on a platform that MXNet's wheels do not simply work on, or else nothing."""
    is_arm = platform.machine().lower() in ("arm64", "aarch64")
    if platform.system() == "Windows":
        return "MXNet 1.9.1 has no wheel for Windows. Run gluonbench in WSL 2."
    if platform.system() == "Darwin" and is_arm:
        return f"MXNet 1.9.1 has no wheel for Apple Silicon. The fork at {FORK} has one; pass it to --python."
    if is_arm:
        return (
            "MXNet's wheel for aarch64 needs Arm Performance Libraries on LD_LIBRARY_PATH. "
            "Install those, or build MXNet and pass the tree to --python."
        )
    return ""


def device_index(ctx: str) -> int:
    return int(ctx.partition(":")[2] or 0)


def processor() -> str:
    named = re.search(r"^model name\s*: (.+)", read_text("/proc/cpuinfo"), re.MULTILINE)
    return named[1] if named else platform.processor() or platform.machine()
