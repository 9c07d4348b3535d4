"""YAML and JSON as plain data, within limits, with repeated keys noticed and lines known.

PyYAML's own loader would read `1e-5` as text, `off` as false and `8:30` as 510, let the later of two equal
keys win, and follow aliases without bound. So the data is built here from its parser's events.
ruamel.yaml is no substitute: in Python it refuses a tab after a value, and in C `8:30` between braces.
"""

from __future__ import annotations

import collections
import contextlib
import functools
import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from gluonbench.cases.limits import DEEPEST, MOST_VALUES
from gluonbench.cases.suites.syntax.problems import Place, Problems, dotted, folded
from gluonbench.common.errors import UsageError
from gluonbench.options.values import parse_scalar

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TEXT_KEYS = ("name", "tags", "preset", "op", "description")
_FACE = re.compile(r"[:;]-?\((?=\s|$)")
_TOO_DEEP = f"it is nested more than {DEEPEST} deep."
_TOO_MANY = f"it holds more than {MOST_VALUES:,} values, with any aliases written out."
_TWICE = "the key {!r} is given twice. Keep one."


def parse_yaml(text: str, problems: Problems) -> Any:
    _teach_lines(text, problems)
    try:
        return _Builder(text, problems).document()
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml reads ahead, and may reach its own limit first
            raise problems.stop((), _TOO_DEEP) from None
        mark = error.problem_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        has_tab = mark and "\t" in "".join(text.split("\n")[mark.line : mark.line + 1])
        hint = " Indent with spaces, not tabs." if has_tab else ""
        raise problems.stop((), f"{place}not valid YAML: {error.problem}.{hint}") from None
    except yaml.YAMLError as error:
        raise problems.stop((), f"not valid YAML: {str(error).splitlines()[0]}.") from None


def parse_json(text: str, problems: Problems) -> Any:
    _teach_lines(text, problems)
    try:
        return _from_pairs(json.loads(text, object_pairs_hook=tuple), (), problems)
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}."
        is_habit = text[error.pos : error.pos + 1] in ("/", "#", "'", "]", "}", ",")
        hint = " JSON has no comments, single quotes or trailing commas." if is_habit else ""
        raise problems.stop((), cause + hint) from None
    except RecursionError:
        raise problems.stop((), _TOO_DEEP) from None
    except UsageError:
        raise
    except ValueError:
        raise problems.stop((), "it holds a number with thousands of digits.") from None


def _from_pairs(value: Any, place: Place, problems: Problems) -> Any:
    if len(place) > DEEPEST:
        raise problems.stop((), _TOO_DEEP)
    if isinstance(value, list):
        return [_from_pairs(item, (*place, index), problems) for index, item in enumerate(value)]
    if not isinstance(value, tuple):
        return value
    found = {}
    for key, item in value:
        if key in found:
            problems.add((*place, key), _TWICE.format(key))
        found[key] = _from_pairs(item, (*place, key), problems)
    return found


def _teach_lines(text: str, problems: Problems) -> None:
    """Lines are looked up only for a message. JSON is YAML too, as far as that needs."""

    @functools.cache
    def lines() -> dict[Place, int]:
        found: dict[Place, int] = {}
        with contextlib.suppress(yaml.YAMLError, UsageError):
            _Builder(text, Problems(""), found).document()
        return found

    def where(place: Place) -> str:
        wanted = _comparable(place)
        known = [lines()[wanted[:end]] for end in range(1, len(place) + 1) if wanted[:end] in lines()]
        return f"line {known[-1]}, {dotted(place)}" if known else dotted(place)

    problems.where = where


def _comparable(place: Place) -> Place:
    return tuple(step if isinstance(step, int) else folded(step) for step in place)


def _unclosed(text: str) -> int:
    return text.count("(") - text.count(")")


class _Builder:
    def __init__(self, text: str, problems: Problems, lines: dict[Place, int] | None = None) -> None:
        self._events: Iterator[Any] = yaml.parse(text, _LOADER)
        self._ahead: collections.deque[Any] = collections.deque()  # events that were looked at and put back
        self._problems, self._lines = problems, lines
        self._anchors: dict[str, tuple[Any, int, int]] = {}  # the value, its count of values, its height
        self._count = self._deepest = 0

    def document(self) -> Any:
        starts = (event for event in self._events if isinstance(event, yaml.DocumentStartEvent))
        found = [data for _ in starts if (data := self._value(next(self._events), ())) is not None]
        if len(found) > 1:
            raise self._problems.stop((), "it holds several YAML documents. Remove the `---` between them.")
        return found[0] if found else None

    def _next(self) -> Any:
        return self._ahead.popleft() if self._ahead else next(self._events)

    def _value(self, event: Any, place: Place, flow: str = "") -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._problems.stop(place, f"no anchor &{event.anchor} is complete before this alias.")
            value, count, height = self._anchors[event.anchor]
            self._spend(count, len(place) + height)
            return value
        before, deepest_before, self._deepest = self._count, self._deepest, 0
        self._spend(1, len(place))
        if event.tag not in (None, "!", "tag:yaml.org,2002:str"):
            self._problems.add(place, f"the YAML tag {event.tag} has no meaning here. Remove or quote it.")
        if isinstance(event, yaml.ScalarEvent):
            value = self._scalar(event, place, flow)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(place, "sequence" if event.flow_style else "")
        else:
            value = self._mapping(place, "mapping" if event.flow_style else "")
        if event.anchor:
            self._anchors[event.anchor] = value, self._count - before, self._deepest - len(place)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _spend(self, count: int, depth: int) -> None:
        self._count, self._deepest = self._count + count, max(self._deepest, depth)
        if depth > DEEPEST or self._count > MOST_VALUES:
            raise self._problems.stop((), _TOO_DEEP if depth > DEEPEST else _TOO_MANY)

    def _scalar(self, event: Any, place: Place, flow: str) -> Any:
        if event.style or event.tag:
            return event.value
        text = self._with_rest_of_parentheses(event.value, flow) if flow else event.value
        if text in ("", "~"):
            return None
        value = parse_scalar(text)
        if isinstance(value, str | tuple):
            return text
        keys = [folded(step) for step in place if isinstance(step, str)] or [""]
        is_text = keys[-1] in _TEXT_KEYS or (keys[-2:-1] == ["env"] and type(value) is float)
        return text if is_text and text != "null" and "parameters" not in keys else value

    def _with_rest_of_parentheses(self, text: str, flow: str) -> str:
        """Between brackets or braces, YAML cuts `(8, 3)` at the comma. A stray `(` joins nothing."""
        if self._ahead or "(" not in text:
            return text
        pieces, unclosed = [text], _unclosed(_FACE.sub("", text))
        while unclosed > 0:
            self._ahead.append(event := next(self._events))
            if not isinstance(event, yaml.ScalarEvent):
                return text
            if flow == "mapping":  # there the rest arrives as keys without values
                self._ahead.append(value := next(self._events))
                if not isinstance(value, yaml.ScalarEvent) or value.value or value.style:
                    return text
            pieces.append(repr(event.value) if event.style else event.value)
            unclosed += 0 if event.style else _unclosed(event.value)
        self._ahead.clear()
        return ", ".join(pieces)

    def _sequence(self, place: Place, flow: str) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := self._next(), yaml.SequenceEndEvent):
            items.append(self._value(event, self._noted((*place, len(items)), event), flow))
        return items

    def _mapping(self, place: Place, flow: str) -> dict[str, Any]:
        found: dict[str, Any] = {}
        while not isinstance(event := self._next(), yaml.MappingEndEvent):
            if not isinstance(event, yaml.ScalarEvent):
                raise self._problems.stop(place, "a key must be a name. Put text with braces in quotes.")
            inner = self._noted((*place, event.value), event)
            if event.value in found:
                self._problems.add(inner, _TWICE.format(event.value))
            found[event.value] = self._value(self._next(), inner, flow)
        merged = found.pop("<<", [])
        for base in merged if isinstance(merged, list) else [merged]:
            if not isinstance(base, dict):
                raise self._problems.stop((*place, "<<"), "only mappings can be merged.")
            found = {**base, **found}
        return found

    def _noted(self, place: Place, event: Any) -> Place:
        if self._lines is not None:
            self._lines[_comparable(place)] = event.start_mark.line + 1
        return place
