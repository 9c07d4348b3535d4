"""Checks a file's data against a schema, forgives the spelling of keys, and records every problem.

A schema is one of these:

    a function     takes one value and returns it in its proper form, or raises UsageError
    [schema]       a list of such values
    {str: schema}  a mapping from any names to such values
    Keys(...)      a mapping with known keys
"""

from __future__ import annotations

import difflib
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from gluonbench.cases.suites.syntax.problems import Place, Problems, brief, folded
from gluonbench.common.errors import UsageError, unknown
from gluonbench.options.values import parse_number

INVALID: Any = object()
TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "on", "1", "1.0"), True),
    **dict.fromkeys(("false", "f", "no", "n", "off", "0", "0.0"), False),
}


@dataclass(frozen=True)
class Keys:
    """A mapping with known keys. A key without a value counts as not given."""

    schemas: Mapping[str, Any]
    required: tuple[str, ...] = ()
    noun: str = "key"
    ignores_unknown: bool = False
    elsewhere: Mapping[str, str] = field(default_factory=dict)  # for keys of other places, where they belong

    def proper_name(self, key: str) -> str:
        if self.elsewhere and folded(key) not in self.schemas:
            nearest = difflib.get_close_matches(folded(key), [*self.schemas, *self.elsewhere], 1, cutoff=0.8)
            if nearest and nearest[0] not in self.schemas:
                guess = "" if nearest[0] == folded(key) else f" is unknown. If you mean {nearest[0]!r}, that"
                raise UsageError(f"{key!r}{guess} belongs {self.elsewhere[nearest[0]]}.")
        return match_name(self.noun, key, self.schemas)


def checked(schema: Any, value: Any, place: Place, problems: Problems) -> Any:
    """Returns `value` in the form that `schema` gives it, or INVALID if any part of it is wrong.

    An unknown key is recorded and left out. The rest stays valid, so that its own problems are found too.
    """
    with problems.at(place):
        if callable(schema):
            return schema(value)
        if isinstance(schema, list):
            items = [checked(schema[0], v, (*place, i), problems) for i, v in enumerate(a_list(value))]
            return INVALID if INVALID in items else items
        if not isinstance(value, dict):
            raise UsageError(f"expected keys with values, not {brief(value)}.")
        if isinstance(schema, Keys):
            found = _checked_keys(schema, value, place, problems)
        else:
            found = {key: checked(schema[str], v, (*place, key), problems) for key, v in value.items()}
        return INVALID if INVALID in found.values() else found
    return INVALID


def _checked_keys(keys: Keys, data: dict[str, Any], place: Place, problems: Problems) -> dict[str, Any]:
    given = {}
    for key, value in data.items():
        if folded(key) in keys.schemas or not keys.ignores_unknown:
            with problems.at((*place, key)):
                name = keys.proper_name(key)
                if name in given:
                    raise UsageError(f"the {keys.noun} {name!r} is given twice. Keep one.")
                given[name] = value
    found = {k: checked(keys.schemas[k], v, (*place, k), problems) for k, v in given.items() if v is not None}
    for name in keys.required:
        if name not in found:
            problems.add((*place, name), f"this {keys.noun} is missing.")
            found[name] = INVALID
    return found


def match_name(what: str, name: object, known: Iterable[str]) -> str:
    """Returns the known name that `name` spells, whatever its letter case, spaces and hyphens."""
    known = list(known)
    found = [each for each in known if each == name] or [e for e in known if folded(e) == folded(name)]
    if len(found) != 1:
        raise unknown(what, name, known)
    return found[0]


def anything(value: Any) -> Any:
    return value


def a_list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise UsageError(f"expected a list, not {brief(value)}.")
    return value


def filled_list(value: Any) -> list[Any]:
    if not a_list(value):
        raise UsageError("this may not be empty.")
    return value


def text(value: Any) -> str:
    if type(value) not in (str, int, float):
        raise UsageError(f"expected text, not {brief(value)}.")
    return str(value)


def truth(value: Any) -> bool:
    if folded(value) not in TRUTHS:
        raise UsageError(f"expected true or false, not {brief(value)}.")
    return TRUTHS[folded(value)]


def number(value: Any) -> float:
    found = float(parse_number(str(value)))
    if not math.isfinite(found):
        raise UsageError(f"expected a finite number, not {brief(value)}.")
    return found


def number_above(bound: float) -> Callable[[Any], float]:
    def bounded(value: Any) -> float:
        if (found := number(value)) <= bound:
            raise UsageError(f"expected a number greater than {bound:g}, not {brief(value)}.")
        return found

    return bounded


def count(value: Any) -> int:
    found = parse_number(str(value), is_whole=True)
    if found < 1 or found % 1 != 0:
        raise UsageError(f"expected a whole number greater than or equal to 1, not {brief(value)}.")
    return int(found)
