"""The state that gluonbench keeps on a benchmark, and the hooks through which the worker handles it.

Both are stored under reserved names, so that a subclass of `Benchmark` may use any ordinary one.
"""

from __future__ import annotations

import functools
import inspect
from dataclasses import dataclass, field
from typing import AbstractSet, Any, Callable, Sequence

from gluonbench.common.errors import Unsupported, UsageError
from gluonbench.results.result import Result
from gluonbench.worker.arrays import members, weights
from gluonbench.worker.arrays.arguments import first_fitting, takes, unpacked
from gluonbench.worker.arrays.tensors import Drawing
from gluonbench.worker.arrays.training import LABEL, Training
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.runtimes.refusals import Refusal
from gluonbench.worker.timing.loop import Steps


@dataclass
class State:
    """What gluonbench knows about one instance, which holds it as `__gluonbench__`."""

    seed: int
    defaults: dict[str, Any]
    overridden: set[str]
    has_own_forward: bool
    has_own_reference: bool
    has_own_loop: bool = False  # a run_benchmark() that does its own timing
    training: Training | None = None
    grad_req: str | None = None  # for all that takes a gradient, in place of its own
    notes: Sequence[str] = ()
    repeats: int = 1  # how many times one call does the work
    construction_s: float = 0.0
    drawings: list[Drawing] = field(default_factory=list)
    last_work: Steps | None = None
    last_result: Result | None = None


class Hooks:
    """How the worker calls, hybridizes, verifies and writes out a benchmark.

    A class holds these as `__gluonbench_hooks__`. The defaults serve a user's class, and the catalog
    overrides them.
    """

    prefix = ""  # of the benchmark's name
    aliases: Sequence[str] = ()
    refusals: Sequence[Refusal] = ()
    dtypes: AbstractSet[str] = frozenset()  # those it may use, though no parameter or array shows them
    is_adapted = False  # from a function or a block
    is_built_in = False  # so its inputs may be changed within their declared domains
    tolerance = 0.0  # for work that is inexact by design
    # The others are explained in Description.
    has_blocks = True
    is_routine = False
    is_quantized = False
    multiplies_matrices: bool | dict[str, Any] = True  # any code of a user's might
    cudnn_settings: Sequence[str] = ()
    shares_memory = False
    cached_files: Sequence[str] = ()

    def forward_call(self, benchmark: Any) -> Callable[[], Any]:
        """Returns the forward pass. Its arguments are looked up now, so that the lookup is not timed."""
        state = benchmark.__gluonbench__
        if state.has_own_loop:
            return benchmark.run_benchmark
        call = benchmark.forward if state.has_own_forward else self.block_call(benchmark)
        return state.training.with_loss(call, benchmark) if state.training else call

    def update_call(self, benchmark: Any) -> Callable[[], Any] | None:
        """Returns the update of a training step, if there is one. The weights are initialized by now."""
        training = benchmark.__gluonbench__.training
        return training.update_call(benchmark) if training else None

    def block_call(self, benchmark: Any) -> Callable[[], Any]:
        """Returns a call of `benchmark.block` on the benchmark's arrays."""
        name, block = name_of(type(benchmark)), getattr(benchmark, "block", None)
        if not callable(block):
            raise UsageError(f"{name} has nothing to time. Set self.block, or write a forward method.")
        if inspect.isclass(block):
            raise UsageError(f"self.block is a class. Make an instance: {block.__name__}(...).")
        arguments = members.arguments(benchmark)
        if benchmark.__gluonbench__.training:
            arguments.pop(LABEL, None)
        if not arguments and not takes(block, 0):
            raise UsageError(
                f"{name} has no NDArray to call self.block on. Keep one in an attribute, "
                'such as self.data = self.tensor("data").'
            )
        given = list(arguments.values())
        return functools.partial(block, *first_fitting(block, given, unpacked(given)))

    def trace(self, benchmark: Any) -> Any:
        """Returns the outputs as symbols, once the arrays have been replaced by symbols.

        Returns None where that is unsafe: code that expects an NDArray can take a symbol's handle for
        one, and crash.
        """
        blocks = members.blocks(benchmark).values()
        is_graph = blocks and all(isinstance(block, mx.gluon.HybridBlock) for block in blocks)
        return (
            self.forward_call(benchmark)() if is_graph and not benchmark.__gluonbench__.has_own_loop else None
        )

    def hybridize(self, benchmark: Any, mode: str) -> str | None:
        """Returns the mode that it now runs in, or None if nothing can be hybridized."""
        return weights.hybridize(list(members.blocks(benchmark).values()), mode)

    def graph_with(self, benchmark: Any, mode: str, around: Callable[..., Any]) -> Callable[..., Any]:
        """Returns an operator in a larger graph. `around(function, copy)` gives that graph's function."""
        raise NotImplementedError

    def after_first_call(self, benchmark: Any, work: Any) -> None:
        """Is called once the Workload knows the shapes of outputs and weights."""

    def has_reference(self, benchmark: Any) -> bool:
        return benchmark.__gluonbench__.has_own_reference

    def why_no_reference(self, benchmark: Any) -> str | None:
        return None

    def further_parameters(self) -> list[str]:
        """Returns the parameters that have no default, and count only where they are given."""
        return []

    def variants(self) -> list[dict[str, Any]]:
        """Returns other values of its parameters, each to be laid over the smoke preset."""
        return []

    def comparable(self, benchmark: Any, outputs: list[Any], arrays: dict[str, Any]) -> list[Any]:
        """Returns the NumPy outputs in a canonical form, where several answers are right (ties, signs)."""
        return outputs

    def loss(self, benchmark: Any, arrays: dict[str, Any]) -> Any:
        """Returns the terms whose sum backward differentiates, if the operator ignores its head gradient."""
        return None

    def write_out(self, benchmark: Any, script: Any) -> None:
        """Adds the arrays and a function `forward` to a Script."""
        raise Unsupported("it is more than a call of one of MXNet's operators or blocks")


def hooks_of(benchmark_or_class: Any) -> Hooks:
    return benchmark_or_class.__gluonbench_hooks__


def name_of(cls: type) -> str:
    return hooks_of(cls).prefix + cls.__name__
