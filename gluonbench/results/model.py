"""What `model` saves: a network timed whole and layer by layer, and the settings that speed it up."""

from __future__ import annotations

from dataclasses import dataclass, field

from gluonbench.results.blocks import BlockTime
from gluonbench.results.comparison import Comparison
from gluonbench.results.documents import Document
from gluonbench.results.result import Result

INTERRUPTED = "interrupted"


@dataclass
class Trial:
    """One setting against the best ones before it, in one or two pairs of processes: a hint, no verdict."""

    setting: str
    speedup: float | None = None
    kept: bool = False
    reason: str | None = None  # why it could not be used


@dataclass
class ThreadCount:
    threads: int
    latency_s: float
    samples_per_s: float | None
    samples_per_core_s: float | None
    naive_engine: bool = False


@dataclass
class Tuning:
    """What --tune has found. `variables` and `code` are empty unless `verdict` is `faster`."""

    verdict: str = "nothing helps"  # or faster, "not confirmed", differs, interrupted
    cores: int = 1  # that may be used, within a container's limit
    trials: list[Trial] = field(default_factory=list)
    thread_counts: list[ThreadCount] = field(default_factory=list)
    settings: list[str] = field(default_factory=list)  # of the winner
    speedup: float | None = None  # the defaults' time over the winner's, with its 95% interval
    low: float | None = None
    high: float | None = None
    confirmation: Comparison | None = None  # the defaults are the baseline
    variables: dict[str, str] = field(default_factory=dict)
    code: list[str] = field(default_factory=list)


@dataclass(repr=False)
class Model(Document):
    kind: str = "model"
    name: str = ""
    whole: Result | None = None
    results: list[Result] = field(default_factory=list)  # the distinct layers, each with `op` and `count`
    flops: int | None = None  # of one forward pass
    parameter_count: int | None = None

    inputs: dict[str, list[int]] = field(default_factory=dict)
    batch: int | None = 1  # None where the batch axis is not certain
    has_random_weights: bool = False
    notes: list[str] = field(default_factory=list)
    # Of a whole step: the forward pass, and in training the backward pass too.
    latency_s: dict[str, float] = field(default_factory=dict)  # p50, p90 and p99
    samples_per_s: float | None = None
    layers_s: float | None = None  # the sum of the layers, each as often as it occurs
    tuning: Tuning | None = None
    blocks: list[BlockTime] = field(default_factory=list)  # each before its children; none for a symbol file

    @property
    def exit_status(self) -> int:
        measured = results_of(self)
        if any(result.is_finding for result in measured):
            return 1
        return 0 if self.complete and any(result.status == "ok" for result in measured) else 2


def results_of(document: Document) -> list[Result]:
    """Returns the results of a run, or those of a model with the whole first."""
    whole = getattr(document, "whole", None)
    return [*([whole] if whole else []), *getattr(document, "results", [])]


def seconds_in_model(result: Result) -> float:
    """Returns the time of all phases of a layer, times how often it occurs."""
    return result.count * sum(phase.median_s for phase in result.phases.values())


def seconds_in_layers(whole: Result) -> float:
    """Returns what the layers should add up to: the whole without its update, which no layer has."""
    return sum(phase.median_s for name, phase in whole.phases.items() if name != "update")
