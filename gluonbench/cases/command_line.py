"""Writes the command that measures one case again. Its flags follow from the declared options."""

from __future__ import annotations

import dataclasses
import numbers
import os
import shlex
from collections.abc import Mapping
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.cases.lookup import sources
from gluonbench.cases.pairing import CasePair
from gluonbench.cases.work import Work
from gluonbench.common import secrets
from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import is_array, plain
from gluonbench.common.sides import SIDES
from gluonbench.common.text import value_text
from gluonbench.options.arguments import Arguments
from gluonbench.options.declaration import Option, listed
from gluonbench.options.selection import Selection
from gluonbench.options.sides import Side
from gluonbench.options.values import parse_choices, parse_value


class _Untypable(Exception):
    """Raised for a value that no flag can give, such as an array from Python."""


def command_for(pair: CasePair, arguments: Arguments) -> str | None:
    """Returns the command that checks one case, or None where no command line can say it."""
    if arguments.network.model is not None and pair.outputs is None:
        return None  # a layer is timed only after its whole model
    sides = tuple(map(_for_work, arguments.sides, (pair.baseline.work, pair.candidate.work)))
    try:
        return shlex.join(_words(_for_case(pair, dataclasses.replace(arguments, sides=sides))))
    except _Untypable:
        return None


def run_command_for(case: Case, arguments: Arguments) -> str | None:
    """Returns the command that runs one case, or None where no command line can say it."""
    settings = dataclasses.replace(
        arguments.settings, threads=case.work.threads or arguments.settings.threads
    )
    try:
        own = _for_case(CasePair(case, case, case), dataclasses.replace(arguments, settings=settings))
        return shlex.join(_words(own))
    except _Untypable:
        return None


def words_for(arguments: Arguments) -> list[str] | None:
    """Returns the whole command as words, or None where no command line can say it."""
    try:
        return _words(arguments)
    except _Untypable:
        return None


def _for_work(side: Side, work: Work) -> Side:
    """Narrows a side to the benchmark that it runs in one case, and to that one's parameters."""
    own = {key: value for key, value in side.set.items() if key in work.parameters}
    return dataclasses.replace(side, op=work.benchmark if side.ops else None, set=own)


def _for_case(pair: CasePair, arguments: Arguments) -> Arguments:
    """Narrows the selection to one case. A model needs none."""
    if arguments.network.model is not None:
        return arguments
    case, selection = pair.origin or pair.case, arguments.selection
    described = (each.work.description for each in (case, pair.baseline, pair.candidate))
    files = list(dict.fromkeys(each.source for each in described if each.source))
    if any(map(sources.is_local, files)):
        raise _Untypable
    if selection.suite is not None:
        case_id = dataclasses.replace(case.work, env=case.work.own_env, threads=None).id
        own = dataclasses.replace(selection, op=plain(selection.op), case=[case_id], dtype=None, shard=None)
    else:
        parameters, preset = case.work.changed, None
        if any(side.ops for side in arguments.sides):
            # The other side's benchmark has other defaults, and a small size of its own.
            asked = {key: case.work.parameters[key] for key in (*selection.set, *selection.sweep)}
            parameters, preset = {key: parameters.get(key, asked[key]) for key in asked}, selection.preset
        own = Selection(
            op=[case.work.benchmark], load=selection.load or [*files], preset=preset, set=parameters
        )
    return dataclasses.replace(arguments, selection=own)


def _words(arguments: Arguments) -> list[str]:
    command = arguments.command
    words = ["gluonbench"] if command == "run" else ["gluonbench", command]
    if command == "check":
        for name, side in zip(SIDES, arguments.sides):
            for field, option in Side.options_of(name).items():
                words += _flag(option, secrets.masked(side.env) if field == "env" else getattr(side, field))
    for options in (arguments.selection, arguments.network, arguments.settings):
        for option in options.declared(command):
            words += _flag(option, getattr(options, option.keyword))
    return words


def _flag(option: Option, value: Any) -> list[str]:
    """Returns the words that give an option this value, and none for its default."""
    if value is None or not option.is_repeated:
        return []
    if option.example:
        named = value if isinstance(value, Mapping) else {"data": value}  # as for --input
        texts = [f"{key}={_assigned(option, each)}" for key, each in named.items()]
    elif value == option.default:
        return []
    elif isinstance(value, bool):
        return [option.flag]
    else:
        texts = list(map(_text, listed(option.keyword, value)))
    return [option.flag, *texts] if texts else []


def _text(value: Any) -> str:
    if not isinstance(value, str | os.PathLike | numbers.Real):
        raise _Untypable
    return secrets.without_credentials(str(value))


def _assigned(option: Option, value: Any) -> str:
    """Returns the VALUE of KEY=VALUE, in the form that the option parses."""
    if option.parse is parse_choices:
        return f"[{','.join(map(_typed, value))}]"
    if option.parse is str and isinstance(value, str | os.PathLike):
        return str(value)
    return _typed(value)


def _typed(value: Any) -> str:
    """Returns text that parses to this value."""
    if not is_array(value):
        for text in (value_text(plain(value)), f'"{value}"'):
            try:
                if plain(parse_value(text)) == plain(value):
                    return text
            except UsageError:
                continue
    raise _Untypable
