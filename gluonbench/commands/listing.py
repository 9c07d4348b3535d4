"""The command `list`, which finds benchmarks or cases without measuring them."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.cases.lookup import sources
from gluonbench.cases.lookup.library import Library
from gluonbench.cases.plan import make_plan
from gluonbench.commands import targets
from gluonbench.common import messages
from gluonbench.common.description import Description
from gluonbench.options.arguments import Arguments


def cases(flags: Mapping[str, Any]) -> list[Case]:
    """Returns the cases that `run` would measure with these flags."""
    arguments = Arguments.of("list", flags)
    with targets.started(arguments) as [target]:
        target.environment()  # raises if this MXNet is unusable
        return make_plan(arguments, target.describe, messages.warn).cases


def benchmarks(flags: Mapping[str, Any]) -> list[Description]:
    """Returns the benchmarks that are named, or else the loaded ones, or else the whole catalog."""
    arguments = Arguments.of("list", flags)
    with targets.started(arguments) as [target]:
        target.environment()
        library = Library.of(target.describe, sources.python_files(arguments.selection.load))
        own = library.loaded or library.functions
        wanted = arguments.selection.op or ([] if own else ["*"])
        found = [each for name in wanted for each in library.matching(name)] or own
    return list({each.name: each for each in found}.values())
