"""The command that checks one case again."""

from __future__ import annotations

import dataclasses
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
from gluonbench.options.network import NetworkChoice
from gluonbench.options.selection import Selection
from gluonbench.options.settings import Settings
from gluonbench.options.sides import Side
from gluonbench.options.values import parse_value
from gluonbench.results.comparison import Comparison
from gluonbench.results.result import Result


class _Untypable(Exception):
    """Such as an array given from Python."""


# These would hide the finding, change no verdict, or are an average over many cases.
_NOT_REPEATED = ("accept", "strict", "max_time", "explain", "reproducer", "reproducer_data", "label")


def command_for(match: CasePair, arguments: Arguments) -> str | None:
    """None where no command line can say it."""
    sides, works = arguments.sides, (match.baseline.work, match.candidate.work)
    try:
        words = [word for named in zip(SIDES, sides, works) for word in _side(*named)]
        if arguments.network.model is None:
            words += _selecting(match, arguments.selection, has_own_op=any(side.ops for side in sides))
        elif match.outputs is None:  # a layer is timed only after its whole
            return None
        else:
            words += _network(arguments.network)
        words += _settings(arguments)
    except _Untypable:
        return None
    return shlex.join(["gluonbench", "check", *words])


def run_command_for(case: Case, arguments: Arguments) -> str | None:
    try:
        words = _selecting(CasePair(case, case, case), arguments.selection, has_own_op=False)
        return shlex.join(
            ["gluonbench", *words, *_flag("--threads", case.work.threads), *_settings(arguments)]
        )
    except _Untypable:
        return None


def selecting_saved(case: Result | Comparison) -> list[str] | None:
    """The flags for a case of a result file, which need not have its suite."""
    try:
        changed = _assignments("--set", {key: case.parameters.get(key) for key in case.changed})
    except _Untypable:
        return None
    return ["--op", case.benchmark, *changed, *_flag("--mode", case.mode != "imperative" and case.mode)]


def _settings(arguments: Arguments) -> list[str]:
    words = []
    for option in Settings.declared(arguments.command):
        value = getattr(arguments.settings, option.keyword)
        if isinstance(value, Mapping):
            words += _assignments(option.flag, value)
        elif value != option.default and option.keyword not in _NOT_REPEATED:
            words += _flag(
                option.flag, isinstance(option.default, bool) or secrets.without_credentials(str(value))
            )
    return words


def _side(name: str, side: Side, work: Work) -> list[str]:
    python = secrets.without_credentials(os.fspath(side.python))
    variables = [f"{key}={value}" for key, value in secrets.masked(side.env).items()]
    own = {key: value for key, value in side.set.items() if key in work.parameters}
    return [
        *_flag(f"--{name}", None if python == "current" else python),
        *_flag(f"--{name}-op", work.benchmark if side.ops else None),
        *([f"--{name}-env", *variables] if variables else []),
        *_assignments(f"--{name}-set", own),
        *_flag(f"--{name}-mode", side.mode),
        *_flag(f"--{name}-threads", side.threads),
        *(
            word
            for key in ("params", "precision", "onnx")
            for word in _flag(f"--{name}-{key}", getattr(side, key))
        ),
    ]


def _network(choice: NetworkChoice) -> list[str]:
    named = (
        choice.input
        if isinstance(choice.input, Mapping)
        else {"data": choice.input}
        if choice.input is not None
        else {}
    )
    if not isinstance(choice.model, str | os.PathLike):
        raise _Untypable
    inputs = [
        f"{key}={said if isinstance(said, str | os.PathLike) else _typed(said)}"
        for key, said in named.items()
    ]
    keys = ("model", "params", "cut", "batch", "batch_axis", "min_top1", "calibration")
    others = [_flag(f"--{key.replace('_', '-')}", getattr(choice, key)) for key in keys]
    return [*(word for flag in others for word in flag), *(["--input", *inputs] if inputs else [])]


def _selecting(match: CasePair, selection: Selection, has_own_op: bool) -> list[str]:
    case = match.origin or match.case
    files = [each.work.description.source for each in (case, match.baseline, match.candidate)]
    if any(file and sources.is_local(file) for file in files):
        raise _Untypable
    loaded = [os.fspath(path) for path in selection.load]
    if selection.suite is None:
        loaded = loaded or list(dict.fromkeys(file for file in files if file))
    words = ["--load", *loaded] if loaded else []
    if selection.suite is not None:
        sweeps = [f"{key}=[{','.join(map(_typed, values))}]" for key, values in selection.sweep.items()]
        return [
            *words,
            *_flag("--suite", os.fspath(selection.suite)),
            *(["--op", *map(plain, selection.op)] if selection.op else []),
            *_flag("--preset", selection.preset),
            *(["--tag", *selection.tag] if selection.tag else []),
            *_assignments("--set", selection.set),
            *(["--sweep", *sweeps] if sweeps else []),
            *_flag("--case", dataclasses.replace(case.work, env=case.work.own_env, threads=None).id),
        ]
    # The other benchmark has other defaults, and a small size of its own.
    asked = {key: case.work.parameters[key] for key in (*selection.set, *selection.sweep) if has_own_op}
    shared = {k: v for k, v in case.work.changed.items() if not has_own_op or k in asked}
    preset = _flag("--preset", selection.preset if has_own_op else None)
    return [*words, "--op", case.work.benchmark, *preset, *_assignments("--set", {**asked, **shared})]


def _flag(flag: str, value: Any) -> list[str]:
    if value is None or value is False:
        return []
    return [flag] if value is True else [flag, str(value)]


def _assignments(flag: str, values: Mapping[str, Any]) -> list[str]:
    return [flag, *(f"{key}={_typed(value)}" for key, value in values.items())] if values else []


def _typed(value: Any) -> str:
    if not is_array(value):
        for text in (value_text(plain(value)), f'"{value}"'):
            try:
                if plain(parse_value(text)) == plain(value):
                    return text
            except UsageError:
                continue
    raise _Untypable
