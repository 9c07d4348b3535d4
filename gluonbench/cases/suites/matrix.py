"""The combinations of an entry's matrix."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from gluonbench.cases.suites.entry import Entry
from gluonbench.cases.suites.syntax.problems import Problems, brief
from gluonbench.cases.suites.syntax.schema import match_name
from gluonbench.common.errors import UsageError
from gluonbench.options.values import parse_if_text


class Matrix:
    def __init__(self, entry: Entry, problems: Problems) -> None:
        self.keys: dict[str, str] = {}  # for each axis, the key that declares it
        self._groups: list[list[dict[str, Any]]] = []  # for each key, the values of its axes
        self._excluded: list[dict[str, Any]] = []
        for key, values in entry.matrix.items():
            names = [name.strip() for name in key.split(",")]
            for name in names:
                if name in self.keys:
                    problems.add(entry.at("matrix", key), f"the axis {name!r} is given twice. Keep one.")
                self.keys[name] = key
            self._groups.append([])
            for index, value in enumerate(values):
                with problems.at(entry.at("matrix", key, index)):
                    self._groups[-1].append(_row(names, value))
        for index, exclusion in enumerate(entry.exclude):
            if isinstance(exclusion, dict):
                with problems.at(entry.at("exclude", index)):
                    self._excluded.append(dict(self._excluded_value(*pair) for pair in exclusion.items()))

    def _excluded_value(self, key: str, value: Any) -> tuple[str, Any]:
        name = match_name("axis", key, self.keys)
        values = [parse_if_text(row[name]) for group in self._groups for row in group if name in row]
        if parse_if_text(value) not in values:
            raise UsageError(f"the axis {name!r} has no value {brief(value)}. It has {brief(values)}.")
        return name, parse_if_text(value)

    def points(self) -> Iterator[dict[str, Any]]:
        """Yields the value of every axis, for each combination that is not excluded by its values."""
        for rows in itertools.product(*self._groups):
            point = {name: value for row in rows for name, value in row.items()}
            if not any(all(parse_if_text(point[k]) == v for k, v in left.items()) for left in self._excluded):
                yield point


def _row(names: list[str], value: Any) -> dict[str, Any]:
    if len(names) == 1:
        return {names[0]: value}
    value = parse_if_text(value)
    if not isinstance(value, list) or len(value) != len(names):
        raise UsageError(f"expected {len(names)} values, for {', '.join(names)}, not {brief(value)}.")
    return dict(zip(names, value))
