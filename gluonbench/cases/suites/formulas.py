"""Fills an entry's axes and variables into values that begin with `=`, and into `{axis}` in its name."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from gluonbench.cases.expressions import evaluate, names_in
from gluonbench.cases.suites.entry import Entry
from gluonbench.common.errors import UsageError, unknown
from gluonbench.options.values import parse_if_text

_PLACEHOLDER = re.compile(r"\{(\w+)\}")


def computed(value: Any, names: Mapping[str, Any]) -> Any:
    if isinstance(value, str) and value.startswith("="):
        return value[1:] if value.startswith("==") else evaluate(value[1:], names)
    if isinstance(value, list):
        return [computed(item, names) for item in value]
    if isinstance(value, dict):
        return {key: computed(item, names) for key, item in value.items()}
    return value


@contextlib.contextmanager
def hinting_at_equals(value: Any, names: Mapping[str, Any]) -> Iterator[None]:
    """Adds the likely cause to an error about a value that holds the bare name of an axis or variable."""
    try:
        yield
    except UsageError as error:
        bare = next((text for text in _texts(value) if text in names), None)
        if bare is None:
            raise
        raise UsageError(f"{error} For the value of {bare}, write ={bare}.") from None


def names_read(entry: Entry) -> set[str]:
    """Returns the names in the expressions that decide the work. Any other axis must be a parameter."""
    texts = _texts([entry.parameters, entry.vars, entry.env, entry.benchmark, entry.candidate, entry.mode])
    read = {name for text in texts if text.startswith("=") for name in names_in(text[1:])}
    # Beside other axes in one key, an axis may be only a label for the name.
    linked = {name.strip() for key in entry.matrix if "," in key for name in key.split(",")}
    return read | (linked & set(_PLACEHOLDER.findall(entry.name or "")))


def case_name(entry: Entry, point: Mapping[str, Any], names: Mapping[str, Any]) -> str | None:
    """Returns the name with its placeholders filled, or with the values of the axes appended."""
    if not entry.name or not (entry.matrix or entry.vars):
        return (entry.name or "").strip() or None
    if not _PLACEHOLDER.search(entry.name):
        words = [_word(axis, parse_if_text(value)) for axis, value in sorted(point.items())]
        return "-".join([entry.name.strip(), *words])

    def filled(found: re.Match[str]) -> str:
        if found[1] not in names:
            raise unknown("axis or variable", found[1], names)
        return _word(found[1], names[found[1]])

    return _PLACEHOLDER.sub(filled, entry.name.strip())


def _word(axis: str, value: Any) -> str:
    if isinstance(value, bool):
        return axis if value else f"not_{axis}"
    if isinstance(value, Mapping):
        return "_".join(_word(key, item) for key, item in value.items())
    if isinstance(value, list | tuple):
        return "x".join(_word(axis, item) for item in value)
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "none" if value is None else str(value)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item)
