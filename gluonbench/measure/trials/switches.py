"""The environment variables that are known to change MXNet's speed, from its env_var.md and its libraries."""

from __future__ import annotations

import re
import shlex
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from gluonbench.common.resources import processor_has
from gluonbench.results.explanation import Explanation
from gluonbench.results.profile import OVERHEAD, Profile

# glibc then keeps freed memory, and a call does not fault its buffers in afresh.
KEEP_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(2**25),  # the most that it accepts
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "MALLOC_TOP_PAD_": str(2**28),
}
NAIVE_ENGINE = {"MXNET_ENGINE_TYPE": "NaiveEngine"}
_TELLING_FAULTS = 16  # a call


@dataclass(frozen=True)
class Suspect:
    """A slower case on the candidate, as the table of switches sees it."""

    environment: Mapping[str, Any]
    explanation: Explanation
    is_graph: bool

    @property
    def is_on_gpu(self) -> bool:
        return str(self.environment["ctx"]).startswith("gpu")

    @property
    def is_mxnet_2(self) -> bool:
        return not str(self.environment["mxnet"]).startswith("1.")

    @property
    def is_overhead(self) -> bool:
        return self.explanation.cause == OVERHEAD

    def profile(self, side: str = "candidate") -> Profile:
        return self.explanation.profiles[side][self.explanation.phase or ""]

    def calls(self, pattern: str) -> bool:
        """Whether an operator like this may be to blame."""
        return not self.is_overhead and any(re.search(pattern, name) for name in self.profile().operators_s)

    def uses_onednn(self, name: str) -> bool:
        """On either side, since the candidate may have it switched off."""
        has_kernels = any(self.profile(side).kernels for side in self.explanation.profiles)
        return name in self.environment["features"] and has_kernels and not self.is_overhead

    def faults_more(self) -> bool:
        return self.profile().page_faults >= self.profile("baseline").page_faults + _TELLING_FAULTS


@dataclass(frozen=True)
class Switch:
    """Where the candidate already has `variables`, it is tried with `otherwise`."""

    variables: Mapping[str, str]
    could_apply: Callable[[Suspect], bool]
    otherwise: Mapping[str, str] | None = None


def _toggle(name: str, value: str, default: str, could_apply: Callable[[Suspect], bool]) -> Switch:
    return Switch({name: value}, could_apply, {name: default})


def _of_onednn(name: str) -> list[Switch]:
    return [
        _toggle(f"MXNET_{name}_ENABLED", "0", "1", lambda s: s.uses_onednn(name)),
        _toggle(f"MXNET_USE_{name}_RNN", "0", "1", lambda s: s.uses_onednn(name) and s.calls("RNN")),
        _toggle(
            f"MXNET_{name}_FORCE_FC_AB_FORMAT",
            "1",
            "0",
            lambda s: s.uses_onednn(name) and s.calls("FullyConnected") and processor_has("avx512_vnni"),
        ),
    ]


_SUMS = r"(?i)embedding|take|sum|mean|norm|softmax|broadcast"
_PRODUCTS = r"(?i)dot|matmul|linalg|fullyconnected|convolution|einsum|rnn"
SWITCHES = [
    *_of_onednn("MKLDNN"),
    *_of_onednn("ONEDNN"),
    _toggle("MXNET_SAFE_ACCUMULATION", "0", "1", lambda s: s.calls(_SUMS) and s.is_mxnet_2),
    _toggle("MXNET_SAFE_ACCUMULATION", "1", "0", lambda s: s.calls(_SUMS) and not s.is_mxnet_2),
    # An OpenBLAS that is older than the processor falls back to kernels without AVX.
    Switch(
        {"OPENBLAS_CORETYPE": "Haswell"},
        lambda s: (
            s.calls(_PRODUCTS) and not s.is_on_gpu and not s.profile().kernels and processor_has("avx2")
        ),
    ),
    _toggle("MXNET_CPU_MEM_POOL_TYPE", "Unpooled", "Naive", lambda s: s.is_mxnet_2 and not s.is_on_gpu),
    Switch(KEEP_MEMORY, lambda s: s.faults_more() and sys.platform == "linux"),
    _toggle("MXNET_USE_OPERATOR_TUNING", "0", "1", lambda s: (s.environment["threads"] or 1) > 1),
    _toggle("MXNET_ENGINE_TYPE", "NaiveEngine", "ThreadedEnginePerDevice", lambda s: s.is_overhead),
    _toggle("MXNET_GPU_MEM_POOL_TYPE", "Round", "Naive", lambda s: s.is_on_gpu),
    _toggle("MXNET_CUDNN_AUTOTUNE_DEFAULT", "2", "1", lambda s: s.is_on_gpu and s.calls("onvolution")),
    _toggle("MXNET_CUDA_ALLOW_TENSOR_CORE", "0", "1", lambda s: s.is_on_gpu and s.calls(_PRODUCTS)),
    _toggle("MXNET_USE_FUSION", "0", "1", lambda s: s.is_on_gpu and s.is_graph),
]


def settings_to_try(suspect: Suspect, variables: Mapping[str, str]) -> dict[str, Mapping[str, str]]:
    """By how a shell takes them. `variables` are those that the case has on the candidate."""
    applying = [switch for switch in SWITCHES if switch.could_apply(suspect)]
    chosen = [
        each.otherwise if each.variables.items() <= variables.items() else each.variables for each in applying
    ]
    return {shlex.join(f"{name}={value}" for name, value in each.items()): each for each in chosen if each}
