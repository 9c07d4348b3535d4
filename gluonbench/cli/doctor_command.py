"""Shows what is installed, what is wrong, and the command that mends it."""

from __future__ import annotations

import contextlib
from typing import Any

from gluonbench.cli import printing
from gluonbench.common.errors import CaseError
from gluonbench.common.text import printable
from gluonbench.plan.settings import Settings
from gluonbench.worker.runtimes.installation import Installation, cuda_devices

USAGE = "[--python ENV] [--ctx DEVICE]"
EXAMPLES = """\
  gluonbench doctor
  gluonbench doctor --ctx gpu --python ~/venvs/serving
"""


def execute(python: str = "current", ctx: str = "cpu") -> int:
    from tabulate import tabulate

    from gluonbench.environments import interpreters
    from gluonbench.processes.target import Target

    # Not the stand-in that `run` would build: the question is about this interpreter.
    interpreter = interpreters.current() if python == "current" else interpreters.resolve(python)
    with Target(interpreter, Settings(ctx=ctx).ctx) as target:
        problems = target.problems()
        with contextlib.suppress(CaseError):
            rows = [(name, printable(str(text))) for name, text in _findings(target.launch().facts()) if text]
            printing.write(
                tabulate(rows, tablefmt="plain", maxcolwidths=[None, 86], disable_numparse=True) + "\n\n"
            )
    printing.write(
        "".join(f"Problem: {problem}\n" for problem in problems) or f"Ready to measure on {ctx}.\n"
    )
    return 1 if problems else 0


def _findings(facts: Installation) -> list[tuple[str, Any]]:
    from gluonbench.common.resources import usable_cores
    from gluonbench.environments import machine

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
        ("Variables", " ".join(f"{name}={value}" for name, value in facts.variables.items())),
    ]
