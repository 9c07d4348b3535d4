"""All that a command was given, checked, whether as flags or as keywords."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gluonbench.common.errors import UsageError
from gluonbench.plan.options import Option
from gluonbench.plan.selection import Selection
from gluonbench.plan.settings import SMOKE_MAX_TIME_S, Settings
from gluonbench.plan.sides import Side
from gluonbench.results.observation import SIDES


@dataclass(frozen=True)
class Arguments:
    command: str
    selection: Selection = field(default_factory=Selection)
    settings: Settings = field(default_factory=Settings)
    sides: tuple[Side, ...] = ()  # one, or a check's baseline and candidate

    @staticmethod
    def declared(command: str) -> list[Option]:
        sides = [each for name in SIDES for each in Side.options_of(name).values()] * (command == "check")
        return [*sides, *Selection.declared(command), *Settings.declared(command)]

    @classmethod
    def of(cls, command: str, given: Mapping[str, Any]) -> Arguments:
        selection, settings = Selection.of(command, given), Settings.of(command, given)
        if command == "check":
            sides = tuple(Side.named(name, given) for name in SIDES)
            return cls(command, _with_default(selection, sides), settings, sides)
        if selection.preset == "smoke" and settings.max_time is None:
            settings = dataclasses.replace(settings, max_time=SMOKE_MAX_TIME_S)
        return cls(command, selection, settings, (Side(python=settings.python),))


def _with_default(selection: Selection, sides: tuple[Side, ...]) -> Selection:
    if selection.op or selection.suite is not None:
        return selection
    own = [side.op for side in sides if side.op is not None]
    if len(own) == 1:
        raise UsageError("only one side has a benchmark. Name the other's with --op, or with its own flag.")
    if own:
        return dataclasses.replace(selection, op=own[:1])
    return selection if selection.load else dataclasses.replace(selection, suite="release")
