"""What `capacity` saves: ways to serve a model here, and the best that keeps a limit on latency."""

from __future__ import annotations

from dataclasses import dataclass, field

from gluonbench.common.units import counted
from gluonbench.results.documents import Document


@dataclass
class Configuration:
    batch: int
    processes: int
    threads: int  # in each process
    samples_per_s: float | None = None  # of all processes together
    latency_s: dict[str, float] = field(default_factory=dict)  # of a batch, by percentile
    calls: int = 0  # on which the percentiles rest
    memory_bytes: int | None = None  # the most that all processes together held
    keeps_limit: bool = False
    was_repeated: bool = False  # these figures are from a second, longer measurement in fresh processes
    reason: str | None = None  # why it could not run

    @property
    def title(self) -> str:
        return (
            f"batch {self.batch}, {counted(self.processes, 'process')} of {counted(self.threads, 'thread')}"
        )


@dataclass(repr=False)
class Capacity(Document):
    kind: str = "capacity"
    name: str = ""
    inputs: dict[str, list[int]] = field(default_factory=dict)
    has_random_weights: bool = False
    is_gpu_memory: bool = False  # each `memory_bytes` is all that was taken on the card, and not the host's
    limits_s: dict[str, float] = field(default_factory=dict)  # by percentile
    configurations: list[Configuration] = field(default_factory=list)
    best: Configuration | None = None
    variables: dict[str, str] = field(default_factory=dict)  # for each process of the best

    @property
    def exit_status(self) -> int:
        if self.best is not None:
            return 0 if self.complete else 2
        return 1 if any(each.samples_per_s for each in self.configurations) else 2
