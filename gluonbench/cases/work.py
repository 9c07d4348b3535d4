"""What a case runs: a benchmark with its parameters, its mode and its environment variables."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gluonbench.common import identity
from gluonbench.common.description import Description
from gluonbench.common.parameters import canonical, plain
from gluonbench.common.resources import thread_variables


@dataclass(frozen=True)
class Work:
    """Making one raises UsageError for a parameter that the benchmark lacks, or a value of the wrong form."""

    description: Description
    given: Mapping[str, Any] = field(default_factory=dict)  # parameters, even those equal to their defaults
    mode: str | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    # Parameters with their paths made absolute. The id keeps the relative ones, which hold anywhere.
    located: Mapping[str, Any] = field(default_factory=dict)
    threads: int | None = None  # where it is one of several counts, and so among `env`

    def __post_init__(self) -> None:
        name, defaults = self.description.name, self.description.accepted
        is_built_in = self.description.source is None
        given = {key: canonical(name, defaults, key, value, is_built_in) for key, value in self.given.items()}
        object.__setattr__(self, "given", given)

    @property
    def benchmark(self) -> str:
        return self.description.name

    @functools.cached_property
    def changed(self) -> dict[str, Any]:
        keys = identity.changed_parameters(self.description.default_parameters, self.given)
        return {key: self.given[key] for key in keys}

    @functools.cached_property
    def id(self) -> str:
        declared = {
            "mode": self.mode,
            "env": self.own_env,
            "threads": self.threads and f"{self.threads}-thread",
        }
        return identity.case_id(self.benchmark, self.changed, declared)

    @property
    def own_env(self) -> dict[str, str]:
        ours = thread_variables(self.threads) if self.threads else {}
        return {name: value for name, value in self.env.items() if name not in ours}

    def with_threads(self, count: int) -> Work:
        return dataclasses.replace(self, env={**self.env, **thread_variables(count)}, threads=count)

    @property
    def parameters(self) -> dict[str, Any]:
        """All parameters with their defaults, as plain data."""
        return {**self.description.default_parameters, **self._plain_changes}

    @functools.cached_property
    def _plain_changes(self) -> dict[str, Any]:
        return plain(self.changed)

    @property
    def overrides(self) -> dict[str, Any]:
        """What the benchmark's constructor gets."""
        return {**self.changed, **self.located}

    def overridden(self, parameters: Mapping[str, Any]) -> Work:
        located = {key: value for key, value in self.located.items() if key not in parameters}
        return dataclasses.replace(self, given={**self.given, **parameters}, located=located)

    def departures(self, other: Work) -> list[str]:
        """Returns the parameters that both have, with different values."""
        ours, theirs = self.parameters, other.parameters
        return [key for key in ours if key in theirs and ours[key] != theirs[key]]
