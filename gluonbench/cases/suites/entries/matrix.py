"""An entry's matrix: counted first, then walked."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

from gluonbench.cases.suites.formats.own_format import Placed
from gluonbench.cases.suites.syntax.problems import Problems
from gluonbench.cases.suites.syntax.validation import brief, match_name
from gluonbench.common.errors import UsageError
from gluonbench.options.values import as_data


def count(placed: Placed) -> int:
    """Before exclusions, which only a walk could count."""
    return math.prod(len(values) for values in placed.entry.matrix.values())


class Matrix:
    def __init__(self, placed: Placed, problems: Problems) -> None:
        self.keys: dict[str, str] = {}  # for each axis, the key that declares it
        self._groups: list[list[dict[str, Any]]] = []
        self._excluded: list[dict[str, Any]] = []
        for key, values in placed.entry.matrix.items():
            names = [name.strip() for name in key.split(",")]
            for name in names:
                if name in self.keys:
                    problems.add(placed.at("matrix", key), f"the axis {name!r} is given twice. Keep one.")
                self.keys[name] = key
            self._groups.append([])
            for index, value in enumerate(values):
                with problems.at(placed.at("matrix", key, index)):
                    self._groups[-1].append(_row(names, value))
        for index, exclusion in enumerate(placed.entry.exclude):
            if isinstance(exclusion, dict):
                with problems.at(placed.at("exclude", index)):
                    self._excluded.append(dict(self._on_axis(*pair) for pair in exclusion.items()))

    def _on_axis(self, key: str, value: Any) -> tuple[str, Any]:
        name = match_name("axis", key, self.keys)
        values = [as_data(row[name]) for group in self._groups for row in group if name in row]
        if as_data(value) not in values:
            raise UsageError(f"the axis {name!r} has no value {brief(value)}. It has {brief(values)}.")
        return name, as_data(value)

    def points(self) -> Iterator[dict[str, Any]]:
        for rows in itertools.product(*self._groups):
            point = {name: value for row in rows for name, value in row.items()}
            if not any(all(as_data(point[k]) == v for k, v in left.items()) for left in self._excluded):
                yield point


def _row(names: list[str], value: Any) -> dict[str, Any]:
    if len(names) == 1:
        return {names[0]: value}
    value = as_data(value)
    if not isinstance(value, list) or len(value) != len(names):
        raise UsageError(f"expected {len(names)} values, for {', '.join(names)}, not {brief(value)}.")
    return dict(zip(names, value))
