"""The command with which `git bisect run` narrows a step down to a commit."""

from __future__ import annotations

import shlex

from gluonbench.cases import command_line
from gluonbench.judge.history.nights import Measured
from gluonbench.options.arguments import Arguments
from gluonbench.options.selection import Selection
from gluonbench.options.settings import Settings
from gluonbench.options.sides import Side
from gluonbench.results.comparison import FIRST_CALL, Comparison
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
    """Returns a command that builds a commit, skips one that does not build, and checks the case.

    It must fail from the step on, so the sides are swapped for a speed-up.
    """
    old = before.build if before.build not in (None, "current", ".", after.build) else OLD_BUILD
    builds = (str(old), ".") if change.ratio > 1 else (".", str(old))
    selection = Selection(
        op=[case.benchmark],
        load=[OWN_FILE] if is_own_class else [],
        set={key: case.parameters.get(key) for key in case.changed},
    )
    halfway = 50 * (max(change.ratio, 1 / change.ratio) - 1)
    flags = dict(
        ctx=after.setup["ctx"] or "cpu",
        threads=getattr(case, "threads", None) or after.setup["threads"],
        mode=case.mode if case.mode in ("hybrid", "static") else None,
        memory=change.phase == MEMORY,
        first_call=change.phase == FIRST_CALL,
        threshold=round(max(halfway, 1)),
    )
    settings = Settings.of("check", flags)
    sides = tuple(Side(python=each, env=case.env) for each in builds)
    check = command_line.words_for(Arguments("check", selection, settings, sides))
    if check is None:
        return None
    return shlex.join(["sh", "-c", f'({build}) || exit 125; exec "$@"', "sh", *check, "--bisect"])
