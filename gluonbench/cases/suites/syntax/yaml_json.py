"""Parses YAML and JSON into plain data, refuses repeated keys, and finds the line of a problem.

YAML is loaded without the types of YAML 1.1, in which `1e-5` is text, `off` is false and `8:30` is 510.
An unquoted value means what it means on the command line.
"""

from __future__ import annotations

import contextlib
import functools
import json
import re
from collections.abc import Callable, Iterator
from typing import Any

import yaml

from gluonbench.cases.limits import DEEPEST, MOST_VALUES
from gluonbench.cases.suites.syntax.problems import Place, Problems, dotted, folded
from gluonbench.common.errors import UsageError
from gluonbench.options.values import parse_scalar

_TEXT_KEYS = ("name", "tags", "preset", "op", "description", "case", "reason")  # there, 1.10 is not 1.1
_SMILEY = re.compile(r"[:;]-?\((?=\s|$)")
_MOST_PIECES = 500  # of one value that YAML has cut at its commas
_TOO_DEEP = f"it is nested more than {DEEPEST} deep."


class _Unquoted(str):
    """A YAML value whose type depends on its text and on its key."""

    __slots__ = ()


class _Loader(getattr(yaml, "CBaseLoader", yaml.BaseLoader)):  # type: ignore[misc]
    """Gives a mapping as a tuple of pairs, so that a repeated key is not lost."""


def parse_yaml(text: str, problems: Problems) -> Any:
    problems.where = _line_finder(text)
    try:
        _require_small(text, problems)
        documents = [_as_data(each, (), problems) for each in yaml.load_all(text, _Loader)]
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
    documents = [each for each in documents if each is not None]
    if len(documents) > 1:
        raise problems.stop((), "it holds several YAML documents. Remove the `---` between them.")
    return documents[0] if documents else None


def parse_json(text: str, problems: Problems) -> Any:
    problems.where = _line_finder(text)
    try:
        loaded = json.loads(text, object_pairs_hook=tuple)
    except json.JSONDecodeError as error:
        cause = f"line {error.lineno}, column {error.colno}: not valid JSON: {error.msg}."
        is_habit = text[error.pos : error.pos + 1] in ("/", "#", "'", "]", "}", ",")
        hint = " JSON has no comments, single quotes or trailing commas." if is_habit else ""
        raise problems.stop((), cause + hint) from None
    except RecursionError:
        raise problems.stop((), _TOO_DEEP) from None
    except ValueError:
        raise problems.stop((), "it holds a number with thousands of digits.") from None
    return _as_data(loaded, (), problems)


def _as_data(loaded: Any, place: Place, problems: Problems) -> Any:
    """Turns tuples of pairs into dictionaries, and gives unquoted values their types."""
    if len(place) > DEEPEST:
        raise problems.stop((), _TOO_DEEP)
    if isinstance(loaded, _Unquoted):
        return _typed(str(loaded), place)
    if isinstance(loaded, list):
        return [_as_data(item, (*place, index), problems) for index, item in enumerate(loaded)]
    if not isinstance(loaded, tuple):
        return loaded
    found = {}
    for key, item in loaded:
        if not isinstance(key, str):
            raise problems.stop(place, "a key must be a name. Put text with braces in quotes.")
        if key in found:
            problems.add((*place, key), f"the key {key!r} is given twice. Keep one.")
        found[str(key)] = _as_data(item, (*place, key), problems)
    merged = found.pop("<<", [])
    for base in merged if isinstance(merged, list) else [merged]:
        if not isinstance(base, dict):
            raise problems.stop((*place, "<<"), "only mappings can be merged.")
        found = {**base, **found}
    return found


def _typed(text: str, place: Place) -> Any:
    if text in ("", "~", "null"):
        return None
    value = parse_scalar(text)
    if isinstance(value, str | tuple):
        return text
    keys = [folded(step) for step in place if isinstance(step, str)] or [""]
    is_text = keys[-1] in _TEXT_KEYS or (keys[-2:-1] == ["env"] and type(value) is float)
    return text if is_text and "parameters" not in keys else value


def _require_small(text: str, problems: Problems) -> None:
    """Checks the limits before loading, since PyYAML follows any depth and any number of aliases."""
    count = 0
    sizes: dict[str | None, int] = {}  # by anchor
    # The anchor of each open collection, and the count before it.
    enclosing: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, _Loader):
        if isinstance(event, yaml.ScalarEvent):
            count, sizes[event.anchor] = count + 1, 1
        elif isinstance(event, yaml.CollectionStartEvent):
            enclosing.append((event.anchor, count))
            count += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = enclosing.pop()
            sizes[anchor] = count - before
        elif isinstance(event, yaml.AliasEvent):
            if event.anchor not in sizes:
                raise _invalid(f"no anchor &{event.anchor} is complete before this alias", event)
            count += sizes[event.anchor]
        if len(enclosing) > DEEPEST + 1:
            raise problems.stop((), _TOO_DEEP)
        if count > MOST_VALUES:
            raise problems.stop(
                (), f"it holds more than {MOST_VALUES:,} values, with any aliases written out."
            )


def _invalid(cause: str, at: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=cause, problem_mark=at.start_mark)


def _line_finder(text: str) -> Callable[[Place], str]:
    """Returns a function that names a place with its line. It also serves JSON, which parses as YAML."""

    @functools.cache
    def documents() -> list[yaml.Node]:
        with contextlib.suppress(yaml.YAMLError, UsageError):
            _require_small(text, Problems(""))
            return [node for node in yaml.compose_all(text, _Loader) if node.value]
        return []

    def where(place: Place) -> str:
        node, line = next(iter(documents()), None), None
        for step in place:
            if isinstance(node, yaml.MappingNode):
                found = [pair for pair in node.value if folded(pair[0].value) == folded(step)]
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                found = [(item, item) for item in node.value[step : step + 1]]
            else:
                break
            if not found:
                break
            start, node = found[-1]
            line = start.start_mark.line + 1
        return f"line {line}, {dotted(place)}" if line else dotted(place)

    return where


def _sequence(loader: _Loader, node: yaml.Node) -> list[Any]:
    items = loader.construct_sequence(node)
    return [item for _, item in _rejoined(items, items)] if node.flow_style else items  # type: ignore[attr-defined]


def _mapping(loader: _Loader, node: yaml.Node) -> tuple[Any, ...]:
    pairs = loader.construct_pairs(node)
    if not node.flow_style:  # type: ignore[attr-defined]
        return tuple(pairs)
    bare_keys = [key if isinstance(value, _Unquoted) and not value else None for key, value in pairs]
    return tuple((pairs[index][0], value) for index, value in _rejoined([v for _, v in pairs], bare_keys))


def _rejoined(values: list[Any], pieces: list[Any]) -> Iterator[tuple[int, Any]]:
    """Yields the values with their positions, and joins a value such as `(8, 3)` that YAML cut at its comma.

    `pieces` has, for each position, the text that could continue an earlier value: a list's item, or a
    mapping's key that has no value. A stray `(` joins nothing.
    """
    start = 0
    while start < len(values):
        value, end = values[start], start + 1
        unclosed = _unclosed(_SMILEY.sub("", value)) if isinstance(value, _Unquoted) else 0
        while unclosed > 0 and end < min(len(values), start + _MOST_PIECES) and isinstance(pieces[end], str):
            unclosed += _unclosed(pieces[end]) if isinstance(pieces[end], _Unquoted) else 0
            end += 1
        if unclosed <= 0 and end > start + 1:
            rest = [each if isinstance(each, _Unquoted) else repr(each) for each in pieces[start + 1 : end]]
            yield start, ", ".join([value, *rest])
            start = end
        else:
            yield start, value
            start += 1


def _unclosed(text: str) -> int:
    return text.count("(") - text.count(")")


def _refuse_tag(loader: _Loader, node: yaml.Node) -> None:
    raise _invalid(f"the YAML tag {node.tag} has no meaning here. Remove or quote it", node)


_Loader.add_implicit_resolver("unquoted", re.compile(""), None)
_Loader.add_constructor("unquoted", lambda loader, node: _Unquoted(node.value))
_Loader.add_constructor(_Loader.DEFAULT_SCALAR_TAG, _Loader.construct_scalar)
_Loader.add_constructor(_Loader.DEFAULT_SEQUENCE_TAG, _sequence)
_Loader.add_constructor(_Loader.DEFAULT_MAPPING_TAG, _mapping)
_Loader.add_constructor(None, _refuse_tag)
