"""Validates data against a pydantic model, forgiving the spelling of keys and naming every fault."""

from __future__ import annotations

import difflib
import functools
from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import pydantic

from gluonbench.cases.suites.syntax.problems import Place, Problems, folded
from gluonbench.common.errors import UsageError, unknown

Model = TypeVar("Model", bound=pydantic.BaseModel)
_CAUSES = {
    "missing": "this key is missing.",
    "model_type": "expected keys with values, not {input}.",
    "dict_type": "expected keys with values, not {input}.",
    "list_type": "expected a list, not {input}.",
    "too_short": "this may not be empty.",
    "string_type": "expected text, not {input}.",
}


def match_name(what: str, name: object, known: Iterable[str]) -> str:
    """The known name that `name` spells, whatever its letter case and spaces."""
    known = list(known)
    found = [each for each in known if each == name] or [e for e in known if folded(e) == folded(name)]
    if len(found) != 1:
        raise unknown(what, name, known)
    return found[0]


def validated(
    model: type[Model],
    data: Any,
    place: Place,
    problems: Problems,
    ignore_unknown: bool = False,
    elsewhere: Mapping[str, str] | None = None,
) -> Model | None:
    """`elsewhere` says, for folded keys that are right in another place, where that is."""
    if not isinstance(data, Mapping):
        problems.add(place, _CAUSES["model_type"].format(input=brief(data)))
        return None
    given = known_keys(_keys(model), data, place, problems, ignore_unknown, elsewhere)
    try:
        return model.model_validate(given)
    except pydantic.ValidationError as error:
        for fault in error.errors(include_url=False):
            problems.add((*place, *_within(given, fault["loc"])), _cause(fault))
    return None


def known_keys(
    known: tuple[str, ...],
    data: Mapping[str, Any],
    place: Place,
    problems: Problems,
    ignore: bool = False,
    elsewhere: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Under their proper names. A key without a value counts as not given."""
    found: dict[str, Any] = {}
    for key, value in data.items():
        if ignore and folded(key) not in known:
            continue
        with problems.at((*place, key)):
            if elsewhere and folded(key) not in known:
                _refuse_misplaced(key, known, elsewhere)
            name = key if key in known else match_name("key", key, known)
            if name in found:
                raise UsageError(f"the key {name!r} is given twice. Keep one.")
            found[name] = value
    return {key: value for key, value in found.items() if value is not None}


def _refuse_misplaced(key: str, known: tuple[str, ...], elsewhere: Mapping[str, str]) -> None:
    for nearest in difflib.get_close_matches(folded(key), [*known, *elsewhere], n=1, cutoff=0.8):
        if nearest not in known:
            said = (
                repr(key) if nearest == folded(key) else f"unknown key {key!r}. If you mean {nearest!r}, that"
            )
            raise UsageError(f"{said} belongs {elsewhere[nearest]}.")


def brief(value: Any) -> str:
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:60]}..."


@functools.cache
def _keys(model: type[pydantic.BaseModel]) -> tuple[str, ...]:
    return tuple(field.alias or name for name, field in model.model_fields.items())


def _within(data: Any, steps: Place) -> Place:
    """Without the names of a union's members, which pydantic appends."""
    for position, step in enumerate(steps):
        if not (isinstance(data, dict) and step in data) and not (
            isinstance(data, list) and isinstance(step, int)
        ):
            return steps[: position or 1]
        data = data[step]  # type: ignore[index]
    return steps


def _cause(fault: Mapping[str, Any]) -> str:
    if fault["type"] == "value_error":
        return str(fault["ctx"]["error"])
    if fault["type"] in _CAUSES:
        return _CAUSES[fault["type"]].format(input=brief(fault["input"]))
    return f"{fault['msg'].replace('Input should be', 'expected')}, not {brief(fault['input'])}."
