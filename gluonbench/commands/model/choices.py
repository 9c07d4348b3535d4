"""The settings that `--tune` tries, and how a user applies them."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field

from gluonbench.cases.case import Case
from gluonbench.common.resources import thread_variables
from gluonbench.common.units import counted
from gluonbench.measure.trials.switches import KEEP_MEMORY, NAIVE_ENGINE
from gluonbench.options.sides import Side

_FUSION = "subgraph fusion"


@dataclass(frozen=True)
class Option:
    name: str
    variables: Mapping[str, str] = field(default_factory=dict)
    mode: str | None = None
    fusion: bool = False
    excludes: str | None = None  # an option that it cannot go with


@dataclass(frozen=True)
class Choice:
    """Options laid over the defaults."""

    options: tuple[Option, ...] = ()

    def plus(self, option: Option) -> Choice:
        return Choice((*(each for each in self.options if each.name != option.excludes), option))

    @property
    def variables(self) -> dict[str, str]:
        return {name: value for option in self.options for name, value in option.variables.items()}

    @property
    def side(self) -> Side:
        mode = next((option.mode for option in self.options if option.mode), None)
        fusion = {"fusion": True} if any(option.fusion for option in self.options) else {}
        return Side(env=self.variables, set=fusion, mode=mode)

    def code(self, default: Case, backend: str | None, version: str) -> list[str]:
        """For a Gluon block `net`, and an example `inputs` for it."""
        work = default.on_side(self.side).work
        flags = ["static_alloc=True", "static_shape=True"] if work.mode == "static" else []
        hybridize = f"net.hybridize({', '.join(flags)})"
        if not work.parameters.get("fusion"):
            return [hybridize]
        if not version.startswith(("1.6.", "1.7.", "1.8.")):  # their optimize_for cannot do it
            return [f"net.optimize_for({', '.join(['*inputs', f'backend={backend!r}', *flags])})"]
        return [
            "names = [mx.sym.var(f'data{i}') for i in range(len(inputs))]",
            "outputs = net(*names)",
            "graph = mx.sym.Group(outputs) if isinstance(outputs, (list, tuple)) else outputs",
            f"net = mx.gluon.SymbolBlock(graph.get_backend_symbol({backend!r}), names, net.collect_params())",
            hybridize,
        ]


def options_for(whole: Case, ctx: str, backend: str | None, variables: Mapping[str, str]) -> list[Option]:
    """In the order to try them. `backend` is the build's name for oneDNN; `variables` are already set."""
    found = []
    if whole.work.mode != "static":
        found.append(Option("static allocation and shapes", mode="static"))
    if backend and ctx.startswith("cpu"):
        switch = f"MXNET_{backend}_ENABLED"
        if variables.get(switch) == "0":
            found.append(Option("oneDNN on", {switch: "1"}))
        else:
            if not whole.work.parameters.get("run_backward"):
                # Always static: without that, fusion makes ResNet-18 a quarter slower.
                found.append(Option(_FUSION, mode="static", fusion=True))
            found.append(Option("oneDNN off", {switch: "0"}, excludes=_FUSION))
    found.append(Option("the naive engine", NAIVE_ENGINE))
    if ctx.startswith("gpu"):
        found.append(Option("cuDNN's fastest algorithms", {"MXNET_CUDNN_AUTOTUNE_DEFAULT": "2"}))
    elif sys.platform == "linux":
        found.append(Option("the allocator's thresholds", KEEP_MEMORY))
    return [each for each in found if not each.variables or not each.variables.items() <= variables.items()]


def thread_counts(cores: int) -> list[int]:
    """The powers of two, and all the cores."""
    return sorted({*(2**power for power in range(cores.bit_length())), cores})


def threads_option(count: int, with_naive_engine: bool) -> Option:
    name, variables = counted(count, "thread"), thread_variables(count)
    if with_naive_engine:
        return Option(f"{name} and the naive engine", {**variables, **NAIVE_ENGINE})
    return Option(name, variables)
