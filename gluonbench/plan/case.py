"""One benchmark with one set of parameters."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gluonbench.common import identity, secrets
from gluonbench.common.parameters import conform, plain
from gluonbench.results.result import Result
from gluonbench.suites.cases.expectations import Expectations
from gluonbench.suites.lookup.names import Description


@dataclass(frozen=True)
class Case:
    description: Description
    parameters: dict[str, Any]  # only those that differ from the defaults
    id: str

    # What a suite may declare.
    mode: str | None = None
    env: dict[str, str] = field(default_factory=dict)
    name: str | None = None
    tags: list[str] = field(default_factory=list)
    provenance: Any = None
    primary: bool = False
    tolerance: dict[str, float] = field(default_factory=dict)
    op: str | None = None
    count: int = 1
    presets: list[str] = field(default_factory=list)
    expectations: Expectations = field(default_factory=Expectations)
    place: tuple[str | int, ...] = ()  # in the suite's file
    as_written: dict[str, Any] = field(default_factory=dict)  # parameters whose paths were made absolute
    stated: tuple[str, ...] = field(default=(), compare=False)  # given parameters, even at their defaults

    replaced: list[str] = field(default_factory=list)  # the parameters in which it departs from its suite
    skip_reason: str | None = None  # why it is not to be measured

    @classmethod
    def of(cls, description: Description, parameters: Mapping[str, Any], **declared: Any) -> Case:
        """Raises UsageError for a parameter that the benchmark lacks, or a value of the wrong form."""
        changed = _changed(description, parameters)
        settings = {key: declared.get(key) for key in ("mode", "env")}
        case_id = identity.case_id(description.name, changed, settings)
        return cls(description, changed, case_id, stated=tuple(parameters), **declared)

    def on_one_side(self, description: Description, parameters: Mapping[str, Any]) -> Case:
        """With what one side of a check sets, which is no part of the id."""
        side = dataclasses.replace(
            self, description=description, parameters=_changed(description, parameters)
        )
        before, after = self.all_parameters, side.all_parameters
        changed = {key for key in {*before, *after} if before.get(key) != after.get(key)}
        changed |= set() if description == self.description else {"benchmark"}
        return dataclasses.replace(side, expectations=self.expectations.after_changing(changed))

    def reading(self, files: Mapping[str, Any]) -> Case:
        """With absolute paths in these parameters. The id keeps the relative ones, which hold anywhere."""
        if not files:
            return self
        as_written = {key: self.parameters[key] for key in files if key in self.parameters}
        return dataclasses.replace(self, parameters={**self.parameters, **files}, as_written=as_written)

    def overridden(self, parameters: Mapping[str, Any]) -> Case:
        """With what --set and --sweep say, which makes it another case."""
        changed = self.on_one_side(self.description, {**self.parameters, **parameters})
        as_written = {key: value for key, value in self.as_written.items() if key not in parameters}
        settings = {"mode": self.mode, "env": self.env}
        case_id = identity.case_id(self.benchmark, {**changed.parameters, **as_written}, settings)
        replaced = identity.changed_parameters(self.all_parameters, changed.all_parameters)
        return dataclasses.replace(changed, id=case_id, as_written=as_written, replaced=replaced)

    @property
    def benchmark(self) -> str:
        return self.description.name

    @property
    def all_parameters(self) -> dict[str, Any]:
        return {**self.description.default_parameters, **plain(self.parameters)}

    def blank_result(self) -> Result:
        return Result(
            self.id,
            self.benchmark,
            {**self.all_parameters, **plain(self.as_written)},
            status="skipped" if self.skip_reason else "ok",
            reason=self.skip_reason,
            changed=list(self.parameters),
            mode=self.mode,
            name=self.name,
            replaced=list(self.replaced),
            tags=list(self.tags),
            env=secrets.masked(self.env),
            provenance=self.provenance,
            primary=self.primary,
            op=self.op,
            count=self.count,
        )

    def conclude(self, result: Result) -> Result:
        """Holds `result` to what the case expects of it."""
        self.expectations.apply(result)
        return result


def _changed(description: Description, parameters: Mapping[str, Any]) -> dict[str, Any]:
    defaults = description.default_parameters
    given = {key: conform(description.name, defaults, key, value) for key, value in parameters.items()}
    return {key: given[key] for key in identity.changed_parameters(defaults, given)}


def grouped_by_variables(cases: Sequence[Case]) -> list[list[Case]]:
    """A worker must restart to change its variables, so cases that share them go together."""
    groups: dict[frozenset[tuple[str, str]], list[Case]] = {frozenset(): []}
    for case in cases:
        groups.setdefault(frozenset(case.env.items()), []).append(case)
    return [group for group in groups.values() if group]
