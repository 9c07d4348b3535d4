"""Takes secrets and the home folder out of a record before it is written. Driver's side only."""

from __future__ import annotations

import copy
import dataclasses
import re
import shlex
from typing import Any, TypeVar, cast

from gluonbench.common import secrets
from gluonbench.common.sides import SIDES

Record = TypeVar("Record")
_HEADER = ("environment", "baseline_environment", "settings")
_ASSIGNMENT = re.compile(r"""(?<= )(?='?[A-Z]\w+=)([^\s'"\\]|'[^']*'|"'")+""")  # as shlex.quote writes one


def redacted(record: Record) -> Record:
    """Returns a copy with `~` for the home folder, and without the secrets that older files hold in full."""
    return cast(Record, _copied(record))


def with_redacted_header(document: Record) -> Record:
    """Redacts only the header, which is enough to compare a document with one from a file."""
    found = copy.copy(document)
    vars(found).update(_fields({name: item for name, item in vars(document).items() if name in _HEADER}))
    return found


def _copied(value: Any) -> Any:
    if isinstance(value, str):
        return secrets.without_home(value)
    if isinstance(value, dict):
        return {_copied(key): _copied(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        is_samples = bool(value) and isinstance(value[0], float) and isinstance(value[-1], float)
        return value if is_samples else type(value)(map(_copied, value))
    if not dataclasses.is_dataclass(value):
        return value
    record = copy.copy(value)
    vars(record).update(_fields(vars(value)))
    return record


def _fields(given: dict[str, Any]) -> dict[str, Any]:
    fields = {name: _copied(item) for name, item in given.items()}
    settings = fields["settings"] if isinstance(fields.get("settings"), dict) else {}
    holders = [(fields.get(name), "variables") for name in _HEADER]
    holders += [(holder, "env") for holder in (fields, *map(settings.get, SIDES))]
    for holder, key in holders:
        if isinstance(holder, dict) and isinstance(holder.get(key), dict):
            holder[key] = secrets.masked({name: str(value) for name, value in holder[key].items()})
    if isinstance(fields.get("command"), str):
        fields["command"] = _ASSIGNMENT.sub(_masked_assignment, fields["command"])
    return fields


def _masked_assignment(word: re.Match[str]) -> str:
    name, _, value = "".join(shlex.split(word[0])).partition("=")
    shown = secrets.masked(secrets.relevant_variables({name: value})).get(name, value)
    return word[0] if shown == value else shlex.quote(f"{name}={shown}")
