"""The table of settings that are known to change MXNet's speed, for --explain, --tune and `capacity`.

The variables come from MXNet's env_var.md and from the libraries that it uses.
"""

from __future__ import annotations

import dataclasses
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from gluonbench.common.resources import processor_has, thread_variables
from gluonbench.common.units import counted
from gluonbench.measure.trials.conditions import Suspect, TunedModel
from gluonbench.options.sides import Side

NAIVE_ENGINE = {"MXNET_ENGINE_TYPE": "NaiveEngine"}
# glibc then keeps freed memory, so a call does not page-fault its buffers in again.
_KEEP_FREED_MEMORY = {
    "MALLOC_MMAP_THRESHOLD_": str(2**25),  # the most that it accepts
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
    "MALLOC_TOP_PAD_": str(2**28),
}
_FUSION = "subgraph fusion"
# The operators on which a switch may bear, as patterns for their names in MXNet's profiler.
_SUMS = r"(?i)embedding|take|sum|mean|norm|softmax|broadcast"
_PRODUCTS = r"(?i)dot|matmul|linalg|fullyconnected|convolution|einsum|rnn"


@dataclass(frozen=True)
class Switch:
    """A setting, and when to try it."""

    side: Side  # what it changes
    # --explain tries it on a slower case for which this holds. Where it is already set, it tries `opposite`.
    suspect_if: Callable[[Suspect], bool] = lambda case: False
    opposite: Side | None = None
    # --tune tries those that have an order, the lowest first, on a model for which `tune_if` holds.
    tune_order: int | None = None
    tune_if: Callable[[TunedModel], bool] = lambda model: True
    name: str = ""  # in the report of --tune
    replaces: str | None = None  # the name of a switch that it cannot be combined with


def _toggle(variable: str, value: str, opposite: str, suspect_if: Callable[[Suspect], bool]) -> Switch:
    """Returns a switch of one variable with two values, which only --explain tries."""
    return Switch(Side(env={variable: value}), suspect_if, Side(env={variable: opposite}))


def _onednn_switches(library: str) -> list[Switch]:
    """Returns the switches of oneDNN for the builds that call it `library`."""
    enabled = f"MXNET_{library}_ENABLED"
    return [
        Switch(
            Side(env={enabled: "0"}),
            suspect_if=lambda case: case.uses_onednn(library),
            opposite=Side(env={enabled: "1"}),
            tune_order=3,
            tune_if=lambda model: model.has_onednn(library),
            name="oneDNN off",
            replaces=_FUSION,
        ),
        Switch(
            Side(env={enabled: "1"}),
            tune_order=2,
            tune_if=lambda model: model.has_onednn(library) and model.variables.get(enabled) == "0",
            name="oneDNN on",
        ),
        Switch(
            Side(set={"fusion": True}, mode="static"),  # unless static, fusion slows ResNet-18 by a quarter
            tune_order=2,
            tune_if=lambda model: (
                model.has_onednn(library) and model.variables.get(enabled) != "0" and not model.trains
            ),
            name=_FUSION,
        ),
        _toggle(
            f"MXNET_USE_{library}_RNN", "0", "1", lambda case: case.uses_onednn(library) and case.calls("RNN")
        ),
        _toggle(
            f"MXNET_{library}_FORCE_FC_AB_FORMAT",
            "1",
            "0",
            lambda case: (
                case.uses_onednn(library) and case.calls("FullyConnected") and processor_has("avx512_vnni")
            ),
        ),
    ]


SWITCHES = [
    Switch(
        Side(mode="static"),
        tune_order=1,
        tune_if=lambda model: model.whole.work.mode != "static",
        name="static allocation and shapes",
    ),
    *_onednn_switches("MKLDNN"),
    *_onednn_switches("ONEDNN"),
    _toggle("MXNET_SAFE_ACCUMULATION", "0", "1", lambda case: case.calls(_SUMS) and case.is_mxnet_2),
    _toggle("MXNET_SAFE_ACCUMULATION", "1", "0", lambda case: case.calls(_SUMS) and not case.is_mxnet_2),
    # An OpenBLAS that is older than the processor falls back to kernels without AVX.
    Switch(
        Side(env={"OPENBLAS_CORETYPE": "Haswell"}),
        suspect_if=lambda case: (
            case.calls(_PRODUCTS) and not (case.is_on_gpu or case.profile().kernels) and processor_has("avx2")
        ),
    ),
    _toggle(
        "MXNET_CPU_MEM_POOL_TYPE", "Unpooled", "Naive", lambda case: case.is_mxnet_2 and not case.is_on_gpu
    ),
    Switch(
        Side(env=_KEEP_FREED_MEMORY),
        suspect_if=lambda case: case.has_more_page_faults and sys.platform == "linux",
        tune_order=5,
        tune_if=lambda model: not model.is_on_gpu and sys.platform == "linux",
        name="the allocator's thresholds",
    ),
    _toggle("MXNET_USE_OPERATOR_TUNING", "0", "1", lambda case: case.has_several_threads),
    Switch(
        Side(env=NAIVE_ENGINE),
        suspect_if=lambda case: case.is_overhead,
        opposite=Side(env={"MXNET_ENGINE_TYPE": "ThreadedEnginePerDevice"}),
        tune_order=4,
        name="the naive engine",
    ),
    _toggle("MXNET_GPU_MEM_POOL_TYPE", "Round", "Naive", lambda case: case.is_on_gpu),
    Switch(
        Side(env={"MXNET_CUDNN_AUTOTUNE_DEFAULT": "2"}),
        suspect_if=lambda case: case.is_on_gpu and case.calls("onvolution"),
        opposite=Side(env={"MXNET_CUDNN_AUTOTUNE_DEFAULT": "1"}),
        tune_order=5,
        tune_if=lambda model: model.is_on_gpu,
        name="cuDNN's fastest algorithms",
    ),
    _toggle("MXNET_CUDA_ALLOW_TENSOR_CORE", "0", "1", lambda case: case.is_on_gpu and case.calls(_PRODUCTS)),
    _toggle("MXNET_USE_FUSION", "0", "1", lambda case: case.is_on_gpu and case.is_hybridized),
]


def for_explaining(case: Suspect) -> list[Side]:
    """Returns the settings that might remedy a slower case."""
    suspected = [switch for switch in SWITCHES if switch.suspect_if(case)]
    sides = [each.opposite if _is_set(each, case.variables) else each.side for each in suspected]
    return [side for side in sides if side is not None]


def for_tuning(model: TunedModel) -> list[Switch]:
    """Returns the switches that might speed a model up, in the order in which to try them."""
    fitting = [
        switch
        for switch in SWITCHES
        if switch.tune_order and switch.tune_if(model) and not _is_set(switch, model.variables)
    ]
    return sorted(fitting, key=lambda switch: switch.tune_order or 0)


def _is_set(switch: Switch, variables: Mapping[str, str]) -> bool:
    return bool(switch.side.env) and switch.side.env.items() <= variables.items()


def thread_counts(cores: int) -> list[int]:
    """Returns the numbers of threads that are worth trying: the powers of two, and all the cores."""
    return sorted({*(2**power for power in range(cores.bit_length())), cores})


def threads_switch(count: int, with_naive_engine: bool = False) -> Switch:
    name = counted(count, "thread")
    if with_naive_engine:
        return Switch(Side(threads=count, env=NAIVE_ENGINE), name=f"{name} and the naive engine")
    return Switch(Side(threads=count), name=name)


def combined(switches: Iterable[Switch]) -> Side:
    """Returns the side that has all these switches, each laid over those before it."""
    side = Side()
    for switch in switches:
        side = dataclasses.replace(
            side,
            env={**side.env, **switch.side.env},
            set={**side.set, **switch.side.set},
            mode=switch.side.mode or side.mode,
            threads=switch.side.threads or side.threads,
        )
    return side


def variables_of(side: Side) -> dict[str, str]:
    """Returns the variables that a user must export to get a side's threads and `env`."""
    return {**side.env, **thread_variables(side.threads)} if side.threads else dict(side.env)
