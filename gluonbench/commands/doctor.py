"""The command `doctor`, which finds out what is installed and what is wrong with it."""

from __future__ import annotations

from typing import Any

from gluonbench.commands import targets
from gluonbench.common import secrets
from gluonbench.common.errors import CaseError
from gluonbench.common.resources import usable_cores
from gluonbench.measure.environments import interpreters, machine, nvml
from gluonbench.measure.environments.diagnosis import Problem
from gluonbench.measure.processes.target import Target
from gluonbench.options.arguments import Arguments
from gluonbench.options.settings import Settings
from gluonbench.worker.runtimes.cuda import cuda_devices
from gluonbench.worker.runtimes.installation import Installation


def examine(python: str, ctx: str, **flags: Any) -> tuple[list[tuple[str, str]], list[Problem]]:
    """Returns named facts about an installation, and its problems."""
    # Not the stand-in that `run` would build: the question is about this interpreter.
    if python == "current" and not flags:
        interpreter = interpreters.current()
    else:
        [interpreter] = targets.interpreters_of(Arguments.of("doctor", {"python": python, **flags}))
    with Target(interpreter, Settings(ctx=ctx).ctx) as target:
        problems = target.problems()
        try:
            found = _facts(target.launch().facts())
        except CaseError:  # the worker did not start, which is among the problems
            found = []
    return [(name, secrets.without_home(str(text))) for name, text in found if text], problems


def _facts(facts: Installation) -> list[tuple[str, Any]]:

    cuda = facts.cuda or cuda_devices()
    gpus = ", ".join(f"{gpu['name']} ({'.'.join(map(str, gpu['capability']))})" for gpu in cuda["gpus"])
    installed = f" (installed as {', '.join(facts.distributions)})" if facts.distributions else ""
    return [
        ("Python", f"{facts.python}, {facts.executable}"),
        ("NumPy", facts.numpy or "none"),
        ("MXNet", (facts.mxnet or ("does not import" if facts.has_mxnet else "none")) + installed),
        ("Library", facts.library),
        ("Features", " ".join(facts.features)),
        ("Processor", f"{machine.processor()}, {usable_cores()} usable cores"),
        ("Threads", facts.threads),
        ("GPU", gpus or ("none" if cuda["driver"] else "no NVIDIA driver")),
        (
            "Driver",
            cuda["driver"] and f"{nvml.driver_version() or 'unknown'}, for CUDA up to {cuda['newest_cuda']}",
        ),
        ("CUDA", ", ".join(f"{name} {version}" for name, version in facts.cuda_versions.items())),
        ("Variables", " ".join(f"{name}={value}" for name, value in secrets.masked(facts.variables).items())),
    ]
