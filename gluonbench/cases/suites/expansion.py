"""Expands a suite's entries into cases."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gluonbench.cases.case import Case, Labels, SuiteCase
from gluonbench.cases.expectations import Expectations, amount
from gluonbench.cases.expressions import evaluate
from gluonbench.cases.suites import formulas
from gluonbench.cases.suites.csv_shapes import shape_hint
from gluonbench.cases.suites.entry import CASE, Entry
from gluonbench.cases.suites.matrix import Matrix
from gluonbench.cases.suites.parameters import read_parameter, with_absolute_path
from gluonbench.cases.suites.syntax.problems import Problems, folded
from gluonbench.cases.suites.syntax.schema import match_name
from gluonbench.cases.work import Work
from gluonbench.common.description import Description
from gluonbench.common.errors import UsageError, unknown
from gluonbench.common.parameters import MODES, is_tensor, whole
from gluonbench.common.tensor_spec import parse_dtype, parse_shape
from gluonbench.options.values import parse_if_text

Find = Callable[[str | None], Sequence[Description]]  # given None, the benchmarks that --op names
_ANY_OUTPUT = (2,) * 8  # a shape on which to try a metric before the real one is known


def expand(entries: Sequence[Entry], find: Find, folder: Path, problems: Problems) -> list[SuiteCase]:
    return [case for entry in entries for case in _Expansion(entry, find, folder, problems).cases()]


class _Expansion:
    """Makes the cases of one entry. A `point` has a value for each axis, and expressions read `names`."""

    def __init__(self, entry: Entry, find: Find, folder: Path, problems: Problems) -> None:
        self._entry, self._find, self._folder, self._problems = entry, find, folder, problems
        self._matrix = Matrix(entry, problems)
        self._read_names = formulas.names_read(entry) if entry.matrix else set()
        self._is_sound = True  # whether the current point is free of problems

    @contextlib.contextmanager
    def _at(self, *steps: str | int) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            self._is_sound = False
            self._problems.add(self._entry.at(*steps), error)

    def _computed(self, value: Any, names: dict[str, Any]) -> Any:
        return value if self._entry.is_literal else formulas.computed(value, names)

    def _on_axis(self, axis: str) -> Any:
        return self._at("matrix", self._matrix.keys[axis])

    def cases(self) -> Iterator[SuiteCase]:
        for point in self._matrix.points():
            self._is_sound = True
            names = {axis: parse_if_text(value) for axis, value in point.items()}
            for key, value in self._entry.vars.items():
                with self._at("vars", key):
                    if key not in point:
                        names[key] = parse_if_text(self._computed(value, names))
            if not self._is_sound or self._is_excluded(names):
                continue
            for description in self._benchmarks(point, names):
                if case := self._case(description, point, names):
                    yield case

    def _is_excluded(self, names: dict[str, Any]) -> bool:
        for index, condition in enumerate(self._entry.exclude):
            with self._at("exclude", index):
                if isinstance(condition, str) and evaluate(condition.removeprefix("="), names):
                    return True
        return False

    def _benchmarks(self, point: dict[str, Any], names: dict[str, Any]) -> Sequence[Description]:
        axis = next((axis for axis in point if folded(axis) == "benchmark"), None)
        with self._on_axis(axis) if axis else self._at("benchmark"):
            name = point[axis] if axis else self._computed(self._entry.benchmark or self._entry.op, names)
            return self._find(None if name is None else str(name))
        return ()

    def _case(
        self, description: Description, point: dict[str, Any], names: dict[str, Any]
    ) -> SuiteCase | None:
        entry, mode = self._entry, None
        with self._at("mode"):
            mode = self._computed(entry.mode, names)
            mode = None if mode is None else match_name("mode", mode, MODES)
        parameters = self._parameters(description, names)
        for axis, value in point.items():
            with self._on_axis(axis):
                if folded(axis) == "mode" and (folded(value) in MODES or "mode" not in description.accepted):
                    mode = match_name("mode", value, MODES)
                elif folded(axis) != "benchmark":
                    self._set_from_axis(description, axis, value, parameters)
        if not self._is_sound:
            return None
        names = {**description.default_parameters, **parameters, **names}
        presets = self._words("preset", names)
        env, tags = self._env(names), list(dict.fromkeys([*self._words("tags", names), *presets]))
        expectations = self._expectations(names, {**description.default_parameters, **parameters})
        counterpart = None
        with self._at("candidate"):
            if entry.candidate is not None:
                counterpart, *others = self._find(str(self._computed(entry.candidate, names)))
                if others:
                    raise UsageError(f"this matches {1 + len(others)} benchmarks. Name one.")
        with self._at("name"):
            name = formulas.case_name(entry, point, names)
        if not self._is_sound:
            return None
        op = entry.op if entry.benchmark or point.get("benchmark") else None
        labels = Labels(name, tags, entry.provenance, entry.primary, op, entry.count)
        paths = {key: with_absolute_path(key, value, self._folder) for key, value in parameters.items()}
        located = {key: value for key, value in paths.items() if value is not parameters[key]}
        small = {} if entry.timed else description.smoke_parameters
        work = Work(description, {**small, **parameters}, mode, env, located)
        case = Case(work, labels, expectations, counterpart=counterpart, is_timed=entry.timed)
        return SuiteCase(case, presets, entry.place)

    def _parameters(self, description: Description, names: dict[str, Any]) -> dict[str, Any]:
        found = {}
        for written, value in self._entry.parameters.items():
            if not self._is_known_column(description, written):
                continue
            with self._at("parameters", written):
                key = _parameter_name(description, written)
                if key in found:
                    raise UsageError(f"the parameter {key!r} is given twice. Keep one.")
                with formulas.hinting_at_equals(value, names):
                    found[key] = self._read(description, key, self._computed(value, names))
        return found

    def _is_known_column(self, description: Description, title: str) -> bool:
        """Reports a table's column that is no parameter once, at the header, and not in every row."""
        defaults, header = description.accepted, self._entry.header
        if header is None or title in defaults or folded(title) in map(folded, defaults):
            return True
        self._is_sound = False
        if folded(title) == "mode":  # the column is right, and this row's word is none of the modes
            with self._at("parameters", title):
                raise unknown("mode", self._entry.parameters[title], MODES)
        elif (*header, title) not in self._problems:
            hint = shape_hint([key for key in defaults if is_tensor(defaults, key)])
            self._problems.add(
                (*header, title), f"{unknown(f'{description.name} parameter', title, defaults)}{hint}"
            )
        return False

    def _set_from_axis(self, description: Description, axis: str, value: Any, found: dict[str, Any]) -> None:
        """Sets the parameter that an axis names. An axis wins over `defaults`, but not over the case."""
        if axis in self._read_names and axis not in description.accepted:
            return
        key, entry = _parameter_name(description, axis), self._entry
        inherited = [written for written in entry.parameters if ("parameters", written) in entry.moved]
        if key not in found or folded(key) in map(folded, inherited):
            found[key] = self._read(description, key, value)
        elif axis not in self._read_names:
            raise UsageError(f"{key!r} is both an axis and a parameter. Keep one.")

    def _read(self, description: Description, key: str, value: Any) -> Any:
        value = read_parameter(description, key, value)
        with_absolute_path(key, value, self._folder)  # so that a missing file is reported at this key
        return value

    def _words(self, key: str, names: dict[str, Any]) -> list[str]:
        with self._at(key):
            values = [self._computed(word, names) for word in getattr(self._entry, key)]
            words = [word for value in values for word in (value if isinstance(value, tuple) else [value])]
            return [str(word).strip() for word in words if word not in (None, "")]
        return []

    def _env(self, names: dict[str, Any]) -> dict[str, str]:
        found = {}
        for key, written in self._entry.env.items():
            with self._at("env", key):
                value = self._computed(written, names)
                if not re.fullmatch(r"[A-Za-z_]\w*", key.strip(), re.ASCII) or "\0" in str(value):
                    raise UsageError(f"{key!r} cannot be set. A variable's name is letters, digits and `_`.")
                if value is not None:  # MXNet reads 1 and 0, but not true and false
                    found[key.strip()] = str(int(value) if isinstance(value, bool) else whole(value))
        return found

    def _expectations(self, names: dict[str, Any], parameters: dict[str, Any]) -> Expectations:
        expect = self._entry.expect
        listed = expect.get("outputs", [])
        outputs = [self._output(each, names, "outputs", index) for index, each in enumerate(listed)]
        if "shape" in expect or "dtype" in expect:
            with self._at("expect", "outputs"):
                if outputs:
                    raise UsageError("give either `outputs`, or `shape` and `dtype` for the first of them.")
            outputs = [self._output(expect, names)]
        failure = False
        with self._at("expect", "failure"):
            failure = self._computed(expect.get("failure"), names) or False
        metrics = {}
        if self._entry.metrics:
            names = self._entry.metric_names or {**names, "args": names, "shapes": _shapes(parameters)}
        for name, text in self._entry.metrics.items():
            with self._at("metrics", name):
                amount(text.removeprefix("="), names, (outputs and outputs[0][0]) or _ANY_OUTPUT)
                metrics[folded(name)] = text.removeprefix("=")
        tolerance = self._entry.tolerance
        return Expectations(
            tuple(outputs), bool(listed), failure, tolerance, metrics, names if metrics else {}
        )

    def _output(self, output: dict[str, Any], names: dict[str, Any], *steps: str | int) -> tuple[Any, Any]:
        shape = dtype = None
        with self._at("expect", *steps, "shape"):
            if "shape" in output:
                sides = parse_if_text(self._computed(output["shape"], names))
                shape = parse_shape(list(map(parse_if_text, sides)) if isinstance(sides, list) else sides)
        with self._at("expect", *steps, "dtype"):
            if "dtype" in output:
                dtype = parse_dtype(folded(self._computed(output["dtype"], names)))
        return shape, dtype


def _parameter_name(description: Description, written: str) -> str:
    known = description.accepted
    if written in CASE.schemas and written not in map(folded, known):
        raise UsageError(
            f"{written!r} is no parameter of {description.name}. It is a key of the case itself."
        )
    return written if written in known else match_name(f"{description.name} parameter", written, known)


def _shapes(parameters: Mapping[str, Any]) -> dict[str, Any]:
    shapes = {key: v.get("shape") if isinstance(v, Mapping) else v for key, v in parameters.items()}
    return {key: shape for key, shape in shapes.items() if isinstance(shape, list | tuple)}
