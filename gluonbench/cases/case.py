"""A case: its work, the labels that it is shown with, and what is expected of it."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import Any

from gluonbench.cases.expectations import Expectations
from gluonbench.cases.work import Work
from gluonbench.common import secrets
from gluonbench.common.description import Description
from gluonbench.options.sides import Side
from gluonbench.results.result import Result


@dataclass(frozen=True)
class Labels:
    """How a case is shown. Each field is also a field of its result."""

    name: str | None = None
    tags: list[str] = field(default_factory=list)
    provenance: Any = None
    primary: bool = False
    op: str | None = None
    count: int = 1
    replaced: list[str] = field(default_factory=list)  # the parameters in which it departs from its suite


@dataclass(frozen=True)
class Case:
    work: Work
    labels: Labels = field(default_factory=Labels)
    expectations: Expectations = field(default_factory=Expectations)
    skip_reason: str | None = None  # why it need not be measured
    counterpart: Description | None = None  # the benchmark that its suite holds against it
    is_timed: bool = True  # False for one that only a check takes, for its values and its memory

    @property
    def id(self) -> str:
        return self.work.id

    @property
    def title(self) -> str:
        return self.labels.name or self.id

    def with_work(self, work: Work) -> Case:
        """Returns the case with other work, and without the expectations that may not hold for that."""
        changes = set(self.work.departures(work))
        if work.description != self.work.description:
            changes.add("benchmark")
        return dataclasses.replace(self, work=work, expectations=self.expectations.after_changing(changes))

    def on_side(self, side: Side) -> Case:
        """Returns the case with the side's parameters and mode."""
        known = self.work.description.accepted
        work = self.work.overridden({key: value for key, value in side.set.items() if key in known})
        return self.with_work(dataclasses.replace(work, mode=side.mode or work.mode))

    def blank_result(self) -> Result:
        return Result(
            self.id,
            self.work.benchmark,
            self.work.parameters,
            status="skipped" if self.skip_reason else "ok",
            reason=self.skip_reason,
            changed=list(self.work.changed),
            mode=self.work.mode,
            env=secrets.masked(self.work.own_env),
            threads=self.work.threads,
            stands_for_file=self.work.description.stands_for_file,
            is_quantized=self.work.description.is_quantized,
            is_duplicate=self.skip_reason is not None,
            **vars(self.labels),
        )


@dataclass(frozen=True)
class SuiteCase:
    """A case with its presets and its place in a suite, which only the planner needs."""

    case: Case
    presets: list[str]
    place: tuple[str | int, ...]  # in the suite's file
