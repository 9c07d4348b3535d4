"""How an option is declared: once, as a field, from which its flag, its keyword and its record all follow."""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gluonbench.common.validation import require_among


class Kind(enum.Enum):
    """What a setting changes. One that has a kind is recorded in the result file."""

    MEASUREMENT = enum.auto()
    EFFORT = enum.auto()
    JUDGEMENT = enum.auto()


@dataclass(frozen=True)
class Option:
    """One flag of the command line, which is also a keyword. A default of True or False makes it a switch."""

    default: Any
    help: str
    commands: str  # their names, with spaces between
    group: str  # its heading in --help
    kind: Kind | None = None
    read: Callable[[str, Any], Any] = lambda name, value: value  # checks a value, and gives it one form
    choices: Sequence[str] | None = None

    # On the command line.
    metavar: str | None = None
    parse: Callable[[str], Any] = str
    many: bool = False
    has_both_flags: bool = False  # a switch that is spelled both --name and --no-name
    example: str | None = None  # of KEY=VALUE, for one that gathers those into a dictionary

    is_repeated: bool = True  # in the command that measures one case again
    differs_in: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # by command
    keyword: str = ""

    @property
    def name(self) -> str:
        """A keyword that Python reserves, such as `with_`, ends in an underscore that its flag lacks."""
        return self.keyword.rstrip("_").replace("_", "-")

    @property
    def flag(self) -> str:
        """The flag that departs from the default, such as --verify or --no-values."""
        return f"--no-{self.name}" if self.default is True else f"--{self.name}"

    @property
    def flags(self) -> list[str]:
        return [f"--{self.name}", f"--no-{self.name}"] if self.has_both_flags else [self.flag]


def option(*positional: Any, **named: Any) -> Any:
    """Returns a dataclass field that declares an Option. It takes the arguments of that class."""
    declared = Option(*positional, **named)
    return field(default=declared.default, metadata={"option": declared})


@dataclass(frozen=True)
class Options:
    """The base of a dataclass whose fields are options. Making one checks its values."""

    def __post_init__(self) -> None:
        for each in self.declared():
            value = each.read(each.name, getattr(self, each.keyword))
            object.__setattr__(self, each.keyword, value)

    @classmethod
    def declared(cls, command: str | None = None) -> list[Option]:
        """Returns all options, or those of one command, with that command's defaults and help."""
        return [
            dataclasses.replace(found, keyword=each.name, **found.differs_in.get(command or "", {}))
            for each in dataclasses.fields(cls)
            if (found := each.metadata.get("option"))
            and (command is None or command in found.commands.split())
        ]

    @classmethod
    def of(cls, command: str, given: Mapping[str, Any], **fixed: Any) -> Any:
        """Takes a command's options out of `given`. `fixed` sets fields that are no options of it."""
        values = {}
        for each in cls.declared(command):
            values[each.keyword] = given.get(each.keyword, each.default)
            if each.choices:
                require_among(each.keyword, values[each.keyword], each.choices)
        return cls(**values, **fixed)


def path(name: str, value: Any) -> Path | None:
    return None if value is None else Path(value)


def listed(name: str, value: Any) -> list[Any]:
    """Returns a list for one value, for several, or for None."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]
