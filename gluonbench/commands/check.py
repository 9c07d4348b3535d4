"""`gluonbench check` as a function."""

from __future__ import annotations

import functools
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from gluonbench.cases.models import comparing, conversions
from gluonbench.cases.plan import make_plan
from gluonbench.commands import targets
from gluonbench.commands.documents import Check
from gluonbench.commands.explain.explain import explain
from gluonbench.commands.keywords import outputs_of, with_keywords
from gluonbench.commands.reproducers import folder
from gluonbench.common import messages
from gluonbench.common.description import Description
from gluonbench.common.errors import UsageError
from gluonbench.common.sides import SIDES
from gluonbench.judge import accept_file
from gluonbench.measure.pairs.check import carry_out
from gluonbench.measure.processes.target import Target
from gluonbench.options.arguments import Arguments
from gluonbench.results.files.recorder import Recorder

Named = str | os.PathLike[str] | Callable[..., Any]


@with_keywords
def check(baseline: Named = "current", candidate: Named | Sequence[Named] = "current", **flags: Any) -> Check:
    """Measures two sides in turns, and judges.

    A side is an environment, or a class, function or block to run in this one. The candidate may be a list
    of those. The keywords are the command's flags; `values=False` is `--no-values`.
    """
    arguments = Arguments.of("check", {"baseline": baseline, "candidate": candidate, **flags})
    accepted = accept_file.read(arguments.settings.accept)
    outputs = outputs_of(
        flags, read=[arguments.selection.suite, arguments.settings.accept, arguments.network.model]
    )
    folder.require_usable(arguments.settings.reproducer)
    recorder = Recorder(outputs, flags.get("resume", False))
    conversions.require_usable(arguments, list(outputs.formats))
    with targets.started(arguments) as sides, tempfile.TemporaryDirectory(prefix="gluonbench-") as scratch:
        environments = list(map(_environment, SIDES, sides))
        if arguments.network.model is None:
            plan = make_plan(arguments, functools.partial(_describe, sides), messages.warn)
        else:
            plan = comparing.make_plan(arguments, sides, Path(scratch))
        for environment, side in zip(environments, sides):
            environment.update(side.imported_code(plan.own_files, arguments.settings.timeout))
        with outputs.held():
            document = carry_out(plan, sides, environments, accepted, recorder)
            if arguments.settings.explain:
                with recorder.amending():
                    explain(document, plan, sides)
            if arguments.settings.reproducer is not None:
                with recorder.amending():
                    folder.for_check(document, plan, sides)
            return Check(**vars(document))


def _environment(name: str, target: Target) -> dict[str, Any]:
    try:
        return target.environment()
    except UsageError as error:
        raise UsageError(f"the {name}: {error}") from None


def _describe(sides: Sequence[Target], source: str | None) -> list[Description]:
    """A file that only one side can load makes its cases `broke` or `fixed`, and is no reason to stop."""
    try:
        return sides[0].describe(source)
    except UsageError:
        return sides[1].describe(source)
