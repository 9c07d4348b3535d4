"""Adds a command's options to its parser. A flag that is not given stays None, so that its default holds."""

from __future__ import annotations

import argparse
from collections.abc import Iterable
from typing import Any

from gluonbench import reports
from gluonbench.common.errors import UsageError
from gluonbench.options.declaration import Option
from gluonbench.options.values import split_assignment

# These steer only what the command prints and how it exits, so the functions do not have them.
PRINTING = [
    Option(
        False,
        "exit with 125 if git bisect should skip this commit",
        "check compare",
        "verdict",
        keyword="bisect",
    ),
    Option(
        "table",
        "the format of standard output (default: table)",
        "run check model profile capacity compare history report",
        "output",
        choices=tuple(reports.FORMATS),
        keyword="format",
    ),
]


def add(parser: argparse.ArgumentParser, options: Iterable[Option]) -> None:
    for each in options:
        parser.add_argument(each.flags[0], dest=each.keyword, help=each.help, **_form(each))


def _form(option: Option) -> dict[str, Any]:
    if option.has_both_flags:
        return {"action": argparse.BooleanOptionalAction}
    if isinstance(option.default, bool):
        return {"action": "store_const", "const": not option.default}
    if option.example:
        return {"nargs": "+", "action": _gathering(option), "metavar": option.metavar}
    several = {"nargs": "+", "action": "extend"} if option.many else {}
    return {"type": option.parse, "choices": option.choices, "metavar": option.metavar, **several}


def _gathering(option: Option) -> type[argparse.Action]:
    """Returns the action that gathers a repeatable KEY=VALUE flag into a dictionary."""

    class Gather(argparse.Action):
        def __call__(self, parser: Any, namespace: Any, values: Any, _flag: str | None = None) -> None:
            gathered = getattr(namespace, self.dest) or {}
            for text in values:
                key, value = split_assignment(text, f"{option.flag} {option.example}")
                if key in gathered:
                    raise UsageError(f"{option.flag} gives {key!r} twice.")
                gathered[key] = option.parse(value)
            setattr(namespace, self.dest, gathered)

    return Gather
