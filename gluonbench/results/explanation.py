"""Why a case is a finding, as far as that was measured."""

from __future__ import annotations

from dataclasses import dataclass, field

from gluonbench.results.profile import Profile


@dataclass
class OperatorTimes:
    name: str  # on the candidate, or `overhead`
    baseline_s: float
    candidate_s: float
    phase: str
    baseline_name: str | None = None  # where it was renamed

    @property
    def added_s(self) -> float:
        return self.candidate_s - self.baseline_s


@dataclass
class Remedy:
    """A setting that helps a slower case. The ratio is the candidate with it over the baseline without."""

    setting: str  # as a shell takes it
    ratio: float
    low: float
    high: float
    phase: str
    restores: bool  # the phase reads within the threshold; otherwise it loses at least half of what it added
    values: str = "same"  # or "rounded differently", "differ", "not compared"
    control: float | None = None  # the ratio without the setting, measured just before


@dataclass
class Explanation:
    summary: str
    phase: str | None = None  # the one that added the most time
    cause: str | None = None  # an operator's name, `overhead`, or None where nothing stands out
    share: float | None = None  # the cause's, of the time added
    operators: list[OperatorTimes] = field(default_factory=list)  # the most added time first
    remedies: list[Remedy] = field(default_factory=list)  # the best first
    tried: list[str] = field(default_factory=list)  # every setting, whether it helped or not
    profiles: dict[str, dict[str, Profile]] = field(default_factory=dict)  # by side and phase
    reference: dict[str, str] = field(default_factory=dict)  # for `differs`: what --verify says of each side
