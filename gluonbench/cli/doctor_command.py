"""Shows what is installed, what is wrong, and the command that mends it."""

from __future__ import annotations

import argparse
import contextlib
from typing import Any

from gluonbench.cli import options, printing
from gluonbench.common.errors import CaseError
from gluonbench.report.text import printable

USAGE = "[--python ENV] [--ctx DEVICE]"
EXAMPLES = """\
  gluonbench doctor
  gluonbench doctor --ctx gpu --python ~/venvs/serving
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_python(parser)
    parser.add_argument("--ctx", metavar="DEVICE", help="the device that must work; cpu by default")


def execute(python: str = "current", ctx: str = "cpu") -> int:
    from tabulate import tabulate

    from gluonbench.environments import interpreters
    from gluonbench.processes.target import Target, parse_ctx

    # Not the stand-in that `run` would build: the question is about this interpreter.
    interpreter = interpreters.current() if python == "current" else interpreters.resolve(python)
    with Target(interpreter, parse_ctx(ctx)) as target:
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


def _findings(facts: dict[str, Any]) -> list[tuple[str, Any]]:
    from gluonbench.common.resources import usable_cores
    from gluonbench.environments import machine
    from gluonbench.worker.runtimes.installation import cuda_devices

    cuda = facts["cuda"] or cuda_devices()
    gpus = ", ".join(f"{gpu['name']} ({'.'.join(map(str, gpu['capability']))})" for gpu in cuda["gpus"])
    installed = f" (installed as {', '.join(facts['distributions'])})" if facts["distributions"] else ""
    return [
        ("Python", f"{facts['python']}, {facts['executable']}"),
        ("NumPy", facts["numpy"] or "none"),
        ("MXNet", facts.get("mxnet", "does not import" if facts["has_mxnet"] else "none") + installed),
        ("Library", facts.get("library")),
        ("Features", " ".join(facts.get("features", []))),
        ("Processor", f"{machine.processor()}, {usable_cores()} usable cores"),
        ("Threads", facts.get("threads")),
        ("GPU", gpus or ("none" if cuda["driver"] else "no NVIDIA driver")),
        ("Variables", " ".join(f"{name}={value}" for name, value in facts["variables"].items())),
    ]
