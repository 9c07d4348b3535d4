"""Prints what `doctor` has found, and the outcome of its self-test."""

from __future__ import annotations

from typing import Any

from gluonbench import __version__
from gluonbench.cli import printing


def execute(python: str = "current", ctx: str = "cpu", self_test: bool = False, **flags: Any) -> int:
    from gluonbench.commands import doctor
    from gluonbench.reports.formats.terminal import text_table

    facts, problems = doctor.examine(python, ctx, **flags)
    if facts:
        printing.write(f"{text_table(facts, 86)}\n\n")
    printing.write(
        "".join(f"Problem: {problem}\n" for problem in problems) or f"Ready to measure on {ctx}.\n"
    )
    if self_test and not any(problem.blocks for problem in problems):
        return _self_test(python, ctx) or int(bool(problems))
    return 1 if problems else 0


def _self_test(python: str, ctx: str) -> int:
    from gluonbench.commands import self_test
    from gluonbench.reports.formats.terminal import text_table

    done = list(self_test.trials(python, ctx))
    table = text_table([("Trial", "Outcome", "Measured"), *done], 60, has_header=True)
    printing.write(
        f"\nSelf-test of gluonbench {__version__} on {ctx}\n\n{table}\n\n{self_test.conclusion(done)}\n"
    )
    return int(any(trial.outcome == self_test.FAILED for trial in done))
