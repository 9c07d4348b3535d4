"""The command with which `git bisect run` narrows a step down to a commit."""

from __future__ import annotations

import shlex

from gluonbench.cases import command_line
from gluonbench.judge.history.nights import Measured
from gluonbench.results.comparison import Comparison
from gluonbench.results.history import MEMORY, Change
from gluonbench.results.result import Result

OLD_BUILD, OWN_FILE = "OLD_BUILD", "YOUR_FILE.py"  # for the user to fill in


def command(
    change: Change,
    case: Result | Comparison,
    before: Measured,
    after: Measured,
    is_own_class: bool,
    build: str,
) -> str | None:
    """It builds the commit, and skips one that does not build.

    It fails from the step on, so the sides are swapped for a speed-up.
    """
    selecting = command_line.selecting_saved(case)
    if selecting is None:
        return None
    old = before.build if before.build not in (None, "current", ".", after.build) else OLD_BUILD
    baseline, candidate = (str(old), ".") if change.ratio > 1 else (".", str(old))
    words = [
        "--baseline",
        baseline,
        "--candidate",
        candidate,
        *["--load", OWN_FILE] * is_own_class,
        *selecting,
    ]
    for name, value in case.env.items():
        words += ["--baseline-env", f"{name}={value}", "--candidate-env", f"{name}={value}"]
    words += ["--ctx", str(after.setup["ctx"])] * (after.setup["ctx"] not in (None, "cpu"))
    threads = getattr(case, "threads", None) or after.setup["threads"]
    words += ["--threads", str(threads)] * bool(threads)
    words += {MEMORY: ["--memory"], "first_call": ["--first-call"]}.get(change.phase, [])
    halfway = 50 * (max(change.ratio, 1 / change.ratio) - 1)
    check = ["gluonbench", "check", *words, "--threshold", f"{max(halfway, 1):.0f}", "--bisect"]
    return shlex.join(["sh", "-c", f'({build}) || exit 125; exec "$@"', "sh", *check])
