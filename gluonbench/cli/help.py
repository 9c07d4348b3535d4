"""The text of -h, which has a command's common flags, and that of --help, which has them all."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from gluonbench.cli.commands import COMMANDS, OVERALL
from gluonbench.options.declaration import Option
from gluonbench.options.sides import SIDES_GROUP

_WIDTH, _FLAG_COLUMN = 100, 32
_BRIEF_EXAMPLES = 2


def text(name: str, options: Sequence[Option], is_named: bool, is_full: bool) -> str:
    """Without `is_named`, it is the help of the whole program, whose default command is `name`."""
    command = COMMANDS[name]
    groups = _groups(options, command.own_arguments)
    own = {flag: form for flag, form in OVERALL.items() if flag != "--completion" or not is_named}
    groups["general"] = {"-h, --help": "show the common flags, or all", **_described(own)}
    examples = command.examples.splitlines()
    if command.common and not is_full:
        common = {*command.common.split(), *map(_first, groups["arguments"])}
        rows = {flag: said for each in groups.values() for flag, said in each.items()}
        groups = {"common flags (--help has all)": {k: v for k, v in rows.items() if _first(k) in common}}
        examples = examples[:_BRIEF_EXAMPLES]
    if is_named:
        parts = [f"usage: gluonbench {name} {command.usage}", command.description]
    else:
        overview = [f"  {key:10}{each.job}" for key, each in COMMANDS.items()]
        parts = ["usage: gluonbench [COMMAND] [options]", "\n".join(["commands:", *overview])]
    parts += ["\n".join([f"{title}:", *map(_row, rows.items())]) for title, rows in groups.items() if rows]
    return "\n\n".join([*parts, "\n".join(["examples:", *examples])]) + "\n"


def _groups(options: Sequence[Option], own: Mapping[str, Mapping[str, Any]]) -> dict[str, dict[str, str]]:
    """Returns, under each heading, the description of each flag. The two sides share theirs."""
    groups: dict[str, dict[str, str]] = defaultdict(dict, arguments=_described(own))
    for each in options:
        flags = each.flags
        if each.group == SIDES_GROUP:
            flags = [other.flag for other in options if (other.group, other.help) == (each.group, each.help)]
        value = "" if isinstance(each.default, bool) else each.metavar or _choices(each.choices) or "VALUE"
        more = " ..." if each.many or each.example else ""
        groups[each.group][f"{', '.join(flags)} {value}{more}".strip()] = each.help
    return groups


def _described(arguments: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    return {
        form.get("metavar") or f"{name} {_choices(form.get('choices'))}".strip(): form["help"]
        for name, form in arguments.items()
    }


def _choices(choices: Sequence[str] | None) -> str:
    return "|".join(choices or ())


def _first(flags: str) -> str:
    return flags.split()[0].rstrip(",")


def _row(row: tuple[str, str]) -> str:
    flags, said = row
    indent = " " * _FLAG_COLUMN
    lines = textwrap.fill(
        said, _WIDTH, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False
    )
    head = f"  {flags}  "
    return f"{head}{lines[len(head) :]}" if len(head) <= _FLAG_COLUMN else f"{head.rstrip()}\n{lines}"
