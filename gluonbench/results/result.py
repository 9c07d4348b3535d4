"""One case, measured once. The fields are the keys of the result file; units are seconds and bytes."""

from __future__ import annotations

from dataclasses import dataclass, field
from statistics import median
from typing import Any, Sequence

from gluonbench.common import summary
from gluonbench.results import correction
from gluonbench.results.profile import Profile
from gluonbench.results.samples import Batch, Prepared

WHOLE_CALL = "whole_call"  # the only phase of a class with its own run_benchmark()
PHASES = ("forward", "backward", "update", WHOLE_CALL)
_NOTABLE_LOSS, _NOTABLE_DELAY = 0.15, 1.5
NEAR_FLOOR = 2  # a call is mostly overhead below this multiple of an empty call's time
STATUSES = ("ok", "unsupported", "skipped", "failed", "crashed", "timeout")
FAULTS = ("failed", "crashed", "timeout")
WRONG_VALUES = "wrong values"  # what people are shown for a case that is ok, but fails --verify
NO_REFERENCE = "no reference"
NOT_VERIFIED = "not verified"  # --verify itself failed, crashed or ran out of time


@dataclass
class Phase:
    median_s: float
    samples_s: list[float] = field(default_factory=list, repr=False)
    spread: float = 0.0
    noisy: bool = False
    first_call_s: float | None = None
    flops: int | None = None
    bytes: int | None = None
    process_medians_s: list[float] = field(default_factory=list)
    is_disturbed: bool = False  # by other programs, whose time could not be taken out

    @classmethod
    def of(cls, samples: list[float], process_medians: list[float] | None = None, **details: Any) -> Phase:
        # Each process has one vote, however many samples it needed.
        medians = process_medians or [median(samples)]
        spread = summary.spread(samples)
        noisy = spread > summary.NOISY_SPREAD
        return cls(median(medians), samples, spread, noisy, process_medians_s=medians, **details)

    @property
    def interval_s(self) -> tuple[float, float]:
        """The range of the processes' medians. With one process, the 95% interval of its own."""
        if len(self.process_medians_s) > 1:
            return min(self.process_medians_s), max(self.process_medians_s)
        return summary.median_interval(self.samples_s or [self.median_s])

    def joined(self, other: Phase) -> Phase:
        """Returns the phase with the samples of another process added."""
        return Phase.of(
            self.samples_s + other.samples_s,
            self.process_medians_s + other.process_medians_s,
            first_call_s=self.first_call_s,
            flops=self.flops,
            bytes=self.bytes,
            is_disturbed=self.is_disturbed or other.is_disturbed,
        )


@dataclass
class Verification:
    status: str  # passed, failed, "no reference" or "not verified"
    reason: str | None = None
    error: float | None = None
    gradient_error: float | None = None
    tolerance: float | None = None
    situations: list[str] = field(default_factory=list)  # in which it was checked
    failed_situations: list[str] = field(default_factory=list)


@dataclass
class Result:
    id: str
    benchmark: str
    parameters: dict[str, Any] = field(default_factory=dict)
    status: str = "ok"
    reason: str | None = None
    input_shapes: dict[str, list[int]] = field(default_factory=dict)
    output_shapes: list[list[int]] = field(default_factory=list)
    output_dtypes: list[str] = field(default_factory=list)
    peak_memory_bytes: int | None = None
    memory_growth_bytes: int | None = None  # what stays behind after each call
    verification: Verification | None = None
    phases: dict[str, Phase] = field(default_factory=dict)
    profile: dict[str, Profile] = field(default_factory=dict)  # by phase
    reported: dict[str, Any] = field(default_factory=dict)  # by its own run_benchmark(), in its own units

    changed: list[str] = field(default_factory=list)  # the parameters that differ from the defaults
    mode: str | None = None  # as it really ran: an author may have hybridized the block
    setup_s: float | None = None
    warmup: int | None = None
    cut_short: bool = False
    threads: int | None = None
    cores_used: float | None = None
    uses_tf32: bool = False
    is_quantized: bool = False  # it computes in int8, whatever its dtype
    clock_mhz: list[int] = field(default_factory=list)  # the GPU's lowest and highest
    floor_s: float | None = None  # on a GPU, the time of a call that does nothing
    is_pinned: bool = False  # it was held to one core
    is_corrected: bool = False  # much time that other programs took is left out of its samples
    is_first_call_disturbed: bool = False  # which is never corrected
    is_intermittent: bool = False  # it failed in one process, and ran or failed otherwise in another
    notes: list[str] = field(default_factory=list)

    # What a suite says about the case.
    name: str | None = None
    replaced: list[str] = field(default_factory=list)  # parameters that --set or --sweep has overridden
    tags: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    provenance: Any = None
    primary: bool = False
    expected_failure: bool = False  # it failed, as its suite said it would
    ran_unexpectedly: bool = False  # it counts as failed only because its suite said it would fail
    is_duplicate: bool = False  # it was skipped, since another case does the same work here
    stands_for_file: bool = False  # it is no case, but a file that could not be imported
    metrics: dict[str, float] = field(default_factory=dict)
    op: str | None = None  # for a layer of a model, with how often it occurs there
    count: int = 1

    @property
    def is_finding(self) -> bool:
        if self.expected_failure:
            return False
        return self.status in FAULTS or (
            self.verification is not None and self.verification.status in ("failed", NOT_VERIFIED)
        )

    @property
    def fell_short(self) -> bool:
        """Whether it ran out of time, so that a longer --timeout might mend it."""
        return self.status == "timeout" or bool(
            self.verification and self.verification.status == NOT_VERIFIED
        )

    def record(self, prepared: Prepared, samples: dict[str, list[float]]) -> None:
        """Takes in what a worker said on preparing the case, and the samples that followed."""
        self.mode, self.setup_s = prepared.mode, prepared.setup_s
        self.output_shapes, self.output_dtypes = prepared.output_shapes, prepared.output_dtypes
        self.input_shapes = {name: prepared.shapes[name] for name in prepared.inputs}
        self.notes += prepared.notes
        self.reported = prepared.reported
        for name, times in samples.items():
            cost: dict[str, Any] = prepared.cost.get(name, {})
            self.phases[name] = Phase.of(times, first_call_s=prepared.first_call_s[name], **cost)

    def record_batches(self, prepared: Prepared, batches: Sequence[Batch], with_first_call: bool) -> None:
        """Records the samples without the time of other programs, and says where that was needed."""
        first = {name: [seconds] for name, seconds in prepared.first_call_s.items() if with_first_call}
        later = correction.corrected(batches)
        samples = {name: each.samples for name, each in later.items()}
        self.record(
            prepared, {name: first.get(name, []) + samples.get(name, []) for name in {**first, **later}}
        )
        for name, phase in self.phases.items():
            is_mostly_first = len(phase.samples_s) <= 2 and with_first_call
            phase.is_disturbed = (prepared.leeway if is_mostly_first else later[name].leeway) > 1
        lost_s, wall_s = sum(each.lost_s for each in batches), sum(each.wall_s for each in batches)
        self.is_corrected = lost_s > _NOTABLE_LOSS * wall_s
        self.is_first_call_disturbed = prepared.leeway > _NOTABLE_DELAY
