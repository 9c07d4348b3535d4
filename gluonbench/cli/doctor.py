"""Shows what is installed, what is wrong, and the command that mends it."""

from __future__ import annotations

import contextlib
from typing import Any

from gluonbench import __version__
from gluonbench.cli import printing
from gluonbench.common import secrets
from gluonbench.common.errors import CaseError
from gluonbench.common.text import printable
from gluonbench.options.settings import Settings
from gluonbench.worker.runtimes.cuda import cuda_devices
from gluonbench.worker.runtimes.installation import Installation


def execute(python: str = "current", ctx: str = "cpu", self_test: bool = False) -> int:
    from tabulate import tabulate

    from gluonbench.measure.environments import interpreters
    from gluonbench.measure.processes.target import Target

    # Not the stand-in that `run` would build: the question is about this interpreter.
    interpreter = interpreters.current() if python == "current" else interpreters.resolve(python)
    with Target(interpreter, Settings(ctx=ctx).ctx) as target:
        problems = target.problems()
        with contextlib.suppress(CaseError):
            found = _findings(target.launch().facts())
            rows = [(name, printable(secrets.without_home(str(text)))) for name, text in found if text]
            printing.write(
                tabulate(rows, tablefmt="plain", maxcolwidths=[None, 86], disable_numparse=True) + "\n\n"
            )
    printing.write(
        "".join(f"Problem: {problem}\n" for problem in problems) or f"Ready to measure on {ctx}.\n"
    )
    if self_test and not any(problem.blocks for problem in problems):
        return _self_test(python, ctx) or int(bool(problems))
    return 1 if problems else 0


def _self_test(python: str, ctx: str) -> int:
    from tabulate import tabulate

    from gluonbench.commands import self_test

    done = list(self_test.trials(python, ctx))
    rows = [[printable(cell) for cell in trial] for trial in done]
    table = tabulate(rows, ("Trial", "Outcome", "Measured"), maxcolwidths=[None, None, 60])
    printing.write(
        f"\nSelf-test of gluonbench {__version__} on {ctx}\n\n{table}\n\n{self_test.conclusion(done)}\n"
    )
    return int(any(trial.outcome == self_test.FAILED for trial in done))


def _findings(facts: Installation) -> list[tuple[str, Any]]:
    from gluonbench.common.resources import usable_cores
    from gluonbench.measure.environments import machine, nvml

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
