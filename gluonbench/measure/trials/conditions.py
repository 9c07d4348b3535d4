"""What the table of switches may ask about a slower case, and about a model that is being tuned."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.results.explanation import Explanation
from gluonbench.results.profile import OVERHEAD, Profile

_TELLING_PAGE_FAULTS = 16  # more in each call


@dataclass(frozen=True)
class Suspect:
    """A case that is slower on the candidate, and has been profiled."""

    environment: Mapping[str, Any]  # the candidate's
    explanation: Explanation
    is_hybridized: bool
    variables: Mapping[str, str]  # those that the case has on the candidate

    @property
    def is_on_gpu(self) -> bool:
        return str(self.environment["ctx"]).startswith("gpu")

    @property
    def is_mxnet_2(self) -> bool:
        return not str(self.environment["mxnet"]).startswith("1.")

    @property
    def has_several_threads(self) -> bool:
        return (self.environment["threads"] or 1) > 1

    @property
    def is_overhead(self) -> bool:
        """Whether the added time lies outside the operators."""
        return self.explanation.cause == OVERHEAD

    @property
    def has_more_page_faults(self) -> bool:
        return self.profile().page_faults >= self.profile("baseline").page_faults + _TELLING_PAGE_FAULTS

    def profile(self, side: str = "candidate") -> Profile:
        """Returns a side's profile of the slower phase."""
        return self.explanation.profiles[side][self.explanation.phase or ""]

    def calls(self, pattern: str) -> bool:
        """Returns whether an operator whose name matches may be to blame."""
        return not self.is_overhead and any(re.search(pattern, name) for name in self.profile().operators_s)

    def uses_onednn(self, library: str) -> bool:
        """Returns whether oneDNN may be to blame, in a build that calls it `library`.

        Kernels on either side count, since the candidate may have oneDNN turned off.
        """
        has_kernels = any(self.profile(side).kernels for side in self.explanation.profiles)
        return library in self.environment["features"] and has_kernels and not self.is_overhead


@dataclass(frozen=True)
class TunedModel:
    whole: Case
    is_on_gpu: bool
    onednn_name: str | None  # MKLDNN or ONEDNN, or None in a build without it
    variables: Mapping[str, str]  # those that are already set

    @property
    def trains(self) -> bool:
        return bool(self.whole.work.parameters.get("run_backward"))

    def has_onednn(self, library: str) -> bool:
        """Returns whether the model could run on oneDNN, in a build that calls it `library`."""
        return self.onednn_name == library and not self.is_on_gpu
