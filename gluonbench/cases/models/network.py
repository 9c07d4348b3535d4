"""The one description of a network on the driver's side."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from gluonbench.cases.models.inputs import Inputs
from gluonbench.common.errors import UsageError
from gluonbench.common.parameters import plain
from gluonbench.results.samples import BatchAxes
from gluonbench.worker.rpc.protocol import GraphFacts

ASK_FOR_AXIS = (
    "the graph does not show which axis of the first input counts the samples. Name it with --batch-axis N, "
    "which is 0 for NTC and 1 for TNC"
)


@dataclass
class Network:
    """A model as files that any worker can load, with what a worker has found in them."""

    name: str
    files: dict[str, Path]  # by the parameter that takes each
    inputs: Inputs
    train: bool
    facts: GraphFacts
    folder: Path  # of those among its files that were made on the way
    samples: dict[str, Any] = field(default_factory=dict)  # in a check: all those of each batched input

    @property
    def batch(self) -> int | None:
        return self.facts.axes.size if self.facts.axes else None

    @property
    def input_axes(self) -> dict[str, int]:
        return self.facts.axes.inputs if self.facts.axes else {}

    def require_axes(self, purpose: str) -> BatchAxes:
        if self.facts.axes is None:
            raise UsageError(f"{purpose}, but {ASK_FOR_AXIS}.")
        return self.facts.axes

    @property
    def further_samples(self) -> dict[str, Any]:
        """The shape and digest of each input that holds more samples than one batch."""
        axes = self.input_axes
        return plain(
            {name: each for name, each in self.samples.items() if each.shape[axes[name]] != self.batch}
        )

    def file_names(self, suite: Path | None) -> dict[str, str]:
        """Returns what ids and a saved suite call its files. The user's own weights stay where they are."""

        def name(path: Path) -> str:
            if path.parent == self.folder:
                return f"{suite.stem if suite else self.name}.{path.name}"
            return Path(os.path.relpath(path, suite.parent.resolve())).as_posix() if suite else path.name

        return {key: name(path) for key, path in self.files.items()}
