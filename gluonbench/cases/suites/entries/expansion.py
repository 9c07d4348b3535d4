"""From a suite's entries to its cases."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from gluonbench.cases.case import Case, Labels, SuiteCase
from gluonbench.cases.expectations import Expectations, amount
from gluonbench.cases.expressions import evaluate
from gluonbench.cases.limits import MOST_EXPANDED_CHARACTERS
from gluonbench.cases.suites.entries import formulas, matrix
from gluonbench.cases.suites.entries.parameters import read_parameter, with_files_found
from gluonbench.cases.suites.formats.csv_shapes import shape_hint
from gluonbench.cases.suites.formats.own_format import Placed, require_few
from gluonbench.cases.suites.formats.schema import Entry, Output
from gluonbench.cases.suites.syntax.problems import Place, Problems, folded
from gluonbench.cases.suites.syntax.validation import match_name
from gluonbench.cases.work import Work
from gluonbench.common.description import Description
from gluonbench.common.errors import UsageError, unknown
from gluonbench.common.parameters import MODES, is_tensor, whole
from gluonbench.common.tensor_spec import FLOATS, parse_dtype, parse_shape
from gluonbench.options.values import as_data

Find = Callable[[str | None], Sequence[Description]]  # given None, the benchmarks that --op names
_ANY_OUTPUT = (2,) * 8


def require_small(entries: Sequence[Placed], problems: Problems) -> None:
    cases = characters = 0
    for placed in entries:
        count = matrix.count(placed)
        cases += count
        require_few(cases, problems, placed.at("matrix") if count > 1 else placed.place)
        if count > 1 or placed.inherited:
            said = {key: getattr(placed.entry, key) for key in placed.entry.model_fields_set - {"matrix"}}
            longest = sum(max(len(str(value)) for value in axis) for axis in placed.entry.matrix.values())
            characters += count * (len(str(said)) + longest)
        if characters > MOST_EXPANDED_CHARACTERS:
            cause = f"written out, its cases would pass {MOST_EXPANDED_CHARACTERS:,} characters. Split it up."
            raise problems.stop((), cause)


def expand(entries: Sequence[Placed], find: Find, folder: Path, problems: Problems) -> list[SuiteCase]:
    return [case for placed in entries for case in _Expansion(placed, find, folder, problems).cases()]


class _Expansion:
    def __init__(self, placed: Placed, find: Find, folder: Path, problems: Problems) -> None:
        self._placed, self._entry, self._find = placed, placed.entry, find
        self._folder, self._problems = folder, problems
        self._matrix = matrix.Matrix(placed, problems)
        self._read_names = formulas.names_read(placed.entry) if placed.entry.matrix else set()
        self._is_sound = True

    @contextlib.contextmanager
    def _at(self, *steps: str | int) -> Iterator[None]:
        try:
            yield
        except UsageError as error:
            self._is_sound = False
            self._problems.add(self._placed.at(*steps), error)

    def _computed(self, value: Any, names: dict[str, Any]) -> Any:
        return value if self._placed.literal else formulas.computed(value, names)

    def _on_axis(self, axis: str) -> Any:
        return self._at("matrix", self._matrix.keys[axis])

    def cases(self) -> Iterator[SuiteCase]:
        for point in self._matrix.points():
            self._is_sound = True
            names = {axis: as_data(value) for axis, value in point.items()}
            for key, value in self._entry.vars.items():
                with self._at("vars", key):
                    if key not in point:
                        names[key] = as_data(self._computed(value, names))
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
        given = self._parameters(description, names)
        for axis, value in point.items():
            with self._on_axis(axis):
                if folded(axis) == "mode" and (folded(value) in MODES or "mode" not in description.accepted):
                    mode = match_name("mode", value, MODES)
                elif folded(axis) != "benchmark":
                    self._set_from_axis(description, axis, value, given)
        if not self._is_sound:
            return None
        parameters = {key: value for key, (value, _, _) in given.items()}
        names = {**description.default_parameters, **parameters, **names}
        presets = self._words("preset", names)
        env, tags = self._env(names), list(dict.fromkeys([*self._words("tags", names), *presets]))
        expectations = self._expectations(names, {**description.default_parameters, **parameters})
        counterpart = None
        with self._at("candidate"):
            if entry.candidate is not None:
                [counterpart] = self._find(str(self._computed(entry.candidate, names)))
        with self._at("name"):
            name = formulas.case_name(entry, point, names)
        if not self._is_sound:
            return None
        op = entry.op if entry.benchmark or point.get("benchmark") else None
        labels = Labels(name, tags, entry.provenance, entry.primary, op, entry.count)
        located = {key: found for key, (value, found, _) in given.items() if found is not value}
        work = Work(description, parameters, mode, env, located)
        return SuiteCase(
            Case(work, labels, expectations, counterpart=counterpart), presets, self._placed.place
        )

    def _parameters(
        self, description: Description, names: dict[str, Any]
    ) -> dict[str, tuple[Any, Any, bool]]:
        """For each: its value, that with its file found, and whether an axis may not replace it."""
        given: dict[str, tuple[Any, Any, bool]] = {}
        for written, value in self._entry.parameters.items():
            if self._placed.header and not self._is_column(description, written, self._placed.header):
                continue
            is_shared = ("parameters", written) in self._placed.inherited
            with self._at("parameters", written):
                key = _parameter_name(description, written)
                if key in given:
                    raise UsageError(f"the parameter {key!r} is given twice. Keep one.")
                with formulas.hinting_at_equals(value, names):
                    given[key] = (*self._read(description, key, self._computed(value, names)), not is_shared)
        return given

    def _is_column(self, description: Description, title: str, header: Place) -> bool:
        defaults = description.accepted
        if title in defaults or folded(title) in map(folded, defaults):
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

    def _set_from_axis(self, description: Description, axis: str, value: Any, given: dict[str, Any]) -> None:
        if axis in self._read_names and axis not in description.accepted:
            return
        key = _parameter_name(description, axis)
        if key not in given or not given[key][2]:
            given[key] = (*self._read(description, key, value), True)
        elif axis not in self._read_names:
            raise UsageError(f"{key!r} is both an axis and a parameter. Keep one.")

    def _read(self, description: Description, key: str, value: Any) -> tuple[Any, Any]:
        value = read_parameter(description, key, value)
        return value, with_files_found(key, value, self._folder)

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

    def _tolerance(self) -> dict[str, float]:
        found = {}
        for dtype, tolerance in self._entry.tolerance.items():
            with self._at("tolerance", dtype):
                found[match_name("dtype for a tolerance", dtype, FLOATS)] = tolerance
        return found

    def _expectations(self, names: dict[str, Any], parameters: dict[str, Any]) -> Expectations:
        expect = self._entry.expect
        outputs = [self._output(each, names, "outputs", i) for i, each in enumerate(expect.outputs)]
        if expect.shape is not None or expect.dtype is not None:
            with self._at("expect", "outputs"):
                if outputs:
                    raise UsageError("give either `outputs`, or `shape` and `dtype` for the first of them.")
            outputs = [self._output(expect, names)]
        failure = expect.failure
        with self._at("expect", "failure"):
            failure = self._computed(failure, names) or False
        metrics = {}
        if self._entry.metrics:
            names = self._placed.metric_names or {**names, "args": names, "shapes": _shapes(parameters)}
        for name, text in self._entry.metrics.items():
            with self._at("metrics", name):
                amount(text.removeprefix("="), names, (outputs and outputs[0][0]) or _ANY_OUTPUT)
                metrics[folded(name)] = text.removeprefix("=")
        return Expectations(
            tuple(outputs),
            bool(expect.outputs),
            failure,
            self._tolerance(),
            metrics,
            names if metrics else {},
        )

    def _output(self, output: Output, names: dict[str, Any], *steps: str | int) -> tuple[Any, Any]:
        shape = dtype = None
        with self._at("expect", *steps, "shape"):
            if output.shape is not None:
                shape = parse_shape(as_data(self._computed(output.shape, names)))
        with self._at("expect", *steps, "dtype"):
            if output.dtype is not None:
                dtype = parse_dtype(folded(self._computed(output.dtype, names)))
        return shape, dtype


def _parameter_name(description: Description, written: str) -> str:
    known = description.accepted
    if written in Entry.model_fields and written not in map(folded, known):
        raise UsageError(
            f"{written!r} is no parameter of {description.name}. It is a key of the case itself."
        )
    return written if written in known else match_name(f"{description.name} parameter", written, known)


def _shapes(parameters: Mapping[str, Any]) -> dict[str, Any]:
    shapes = {key: v.get("shape") if isinstance(v, Mapping) else v for key, v in parameters.items()}
    return {key: shape for key, shape in shapes.items() if isinstance(shape, list | tuple)}
