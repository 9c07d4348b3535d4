"""Prints what `doctor` has found, and the outcome of its self-test."""

from __future__ import annotations

from gluonbench import __version__
from gluonbench.cli import printing
from gluonbench.common.text import printable


def execute(python: str = "current", ctx: str = "cpu", self_test: bool = False) -> int:
    from tabulate import tabulate

    from gluonbench.commands import doctor

    facts, problems = doctor.examine(python, ctx)
    if facts:
        table = tabulate(facts, tablefmt="plain", maxcolwidths=[None, 86], disable_numparse=True)
        printing.write(f"{table}\n\n")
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
