"""The base class of every benchmark."""

from __future__ import annotations

import abc
import contextlib
import contextvars
import functools
import inspect
import time
from typing import TYPE_CHECKING, Any, Callable, Iterator, Mapping

from gluonbench.common import identity
from gluonbench.common.checks import require_count
from gluonbench.common.errors import UsageError, unknown
from gluonbench.common.parameters import merge, plain, with_universal
from gluonbench.common.tensor_spec import TensorSpec, parse_dtype, parse_shape
from gluonbench.results.result import Result
from gluonbench.worker.arrays import members, tensors, weights
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.session import Session
from gluonbench.worker.values import verification

if TYPE_CHECKING:
    from gluonbench.worker.timing.workload import Workload

# A constructor that a user wrote passes neither of these on to ours.
_SEED: contextvars.ContextVar[int] = contextvars.ContextVar("seed", default=0)
_DESCRIBING: contextvars.ContextVar[bool] = contextvars.ContextVar("describing", default=False)


class Described(BaseException):
    """Stops a constructor once it has stated its defaults. Not an Exception, which it might catch."""


@contextlib.contextmanager
def constructing(seed: int = 0, describing: bool = False) -> Iterator[None]:
    seed_token, describing_token = _SEED.set(seed), _DESCRIBING.set(describing)
    try:
        yield
    finally:
        _SEED.reset(seed_token)
        _DESCRIBING.reset(describing_token)


class _TimedConstruction(abc.ABCMeta):
    """Set-up ends when the subclass's constructor returns, which the base constructor cannot see."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        started = time.perf_counter()
        benchmark = super().__call__(*args, **kwargs)
        if not hasattr(benchmark, "_defaults"):
            raise UsageError(f"{cls.__name__}.__init__ must call super().__init__(ctx=ctx, ...).")
        mx.nd.waitall()
        benchmark._construction_s = time.perf_counter() - started
        return benchmark


class Benchmark(metaclass=_TimedConstruction):
    """Subclass it, state `default_parameters`, and make the arrays and the block in `build()`."""

    default_parameters: Mapping[str, Any] = {}
    smoke_parameters: Mapping[str, Any] = {}
    warmup = 10
    runs = 50
    train_mode: bool | None = None  # None: train mode exactly when run_backward is true

    block: Any
    ctx: Any
    inputs: dict[str, Any]

    # For the catalog.
    _aliases: tuple[str, ...] = ()
    _notes: tuple[str, ...] = ()
    _refusals: Mapping[str, str] = {}
    _tolerance: float | None = None
    _repeats = 1  # how many times one call does the work
    _construction_s = 0.0

    def __init__(
        self,
        ctx: Any = None,
        warmup: int | None = None,
        runs: int | None = None,
        inputs: Mapping[str, Any] | None = None,
        *,
        default_parameters: Mapping[str, Any] | None = None,
        custom_parameters: Mapping[str, Any] | None = None,
    ) -> None:
        self.warmup = self.warmup if warmup is None else warmup
        self.runs = self.runs if runs is None else runs
        require_count("warmup", self.warmup, least=0, optional=False)
        require_count("runs", self.runs, least=1, optional=False)
        defaults = with_universal({**self.default_parameters, **(default_parameters or {})})
        if _DESCRIBING.get():
            raise Described(defaults, self.warmup, self.runs)
        self._defaults = plain(defaults)
        self._seed = _SEED.get()
        self.__session: Session | None = None
        self.__result: Result | None = None
        self.ctx = compat.parse_context(ctx) if isinstance(ctx, str) else ctx or mx.current_context()
        overrides = {**(inputs or {}), **(custom_parameters or {})}
        self._overridden = set(overrides)
        self.inputs = merge(self._name(), defaults, overrides)
        tensors.restart_random_streams(self._seed)
        with self.ctx:
            self.build()

    def build(self) -> None:
        """Makes the arrays and `self.block` from `self.inputs`."""

    def forward(self) -> Any:
        """The work to time. By default, `self.block` on the arrays in the order they were assigned."""
        return self._block_call()()

    def reference(self, arrays: dict[str, Any]) -> Any:
        """The outputs of `forward`, computed with NumPy from float64 copies of the arrays and weights."""
        return None

    def cost(self) -> Mapping[str, Mapping[str, float | None]]:
        """The work of one call, as `{"forward": {"flops": ..., "bytes": ...}, "backward": {...}}`."""
        return {}

    def tensor(
        self,
        name: str,
        shape: Any = None,
        dtype: Any = None,
        *,
        initializer: Any = None,
        grad: bool = True,
        transform: Callable[[Any], Any] | None = None,
    ) -> Any:
        """A seeded NDArray on `self.ctx`, from the parameter `name` and, where that is silent, the arguments.

        `transform` maps the drawn NumPy values into the operator's domain.
        """
        if name not in self.inputs and shape is None:
            raise UsageError(f"{unknown('parameter', name, self.inputs)} Or pass shape= to tensor().")
        own_dtype = None if dtype is None else parse_dtype(dtype)
        # Zeros and ones are valid both as a mask and as indices.
        fallback = "randint" if own_dtype and not is_float(own_dtype) else self.inputs.get("initializer")
        chosen = [self.inputs.get(f"{name}_initializer"), initializer, fallback]
        try:
            return tensors.make_tensor(
                self.inputs.get(name),
                TensorSpec(
                    None if shape is None else parse_shape(shape),
                    own_dtype or self.inputs["dtype"],
                    grad=grad,
                ),
                next((choice for choice in chosen if choice is not None), None),
                ctx=self.ctx,
                key=(self._seed, name),
                backward=self.inputs["run_backward"],
                transform=transform,
            )
        except UsageError as error:
            raise UsageError(f"tensor {name!r}: {error}") from None

    def run_benchmark(
        self, mode: str = "imperative", verify: bool = False, tolerance: Mapping[str, float] | None = None
    ) -> Result:
        """Measures in this process: exactly `warmup` calls, the first call among them, and then `runs`."""
        if self.__session is not None:
            self.__session.work.reset()
        self.__session = session = Session(self, mode)
        if self.warmup == 0:
            later = session.sample(self.runs - 1)["samples"]
            samples = {
                name: [first, *later.get(name, [])]
                for name, first in session.prepared["first_call_s"].items()
            }
        else:
            session.sample(self.warmup - 1)
            samples = session.sample(self.runs)["samples"]
        changed = identity.changed_parameters(self._defaults, self.inputs)
        case_id = identity.case_id(self._name(), {key: self.inputs[key] for key in changed})
        result = Result(case_id, self._name(), plain(self.inputs), changed=changed, warmup=self.warmup)
        result.record(session.prepared, samples)
        if verify:
            result.verification = verification.verify(session.work, tolerance)
        self.__result = result
        return result

    def get_benchmark_results(self) -> Result:
        if self.__result is None:
            raise UsageError("there is no result yet. Call run_benchmark() first.")
        return self.__result

    def print_benchmark_results(self) -> None:
        from gluonbench.report.run_table import results_table  # needs tabulate, which measuring does not

        print(results_table([self.get_benchmark_results()]))

    @classmethod
    def _name(cls) -> str:
        return cls.__name__

    def _block_call(self) -> Callable[[], Any]:
        if not callable(getattr(self, "block", None)):
            raise UsageError(
                f"{self._name()} has nothing to time. Set self.block, or write a forward method."
            )
        if inspect.isclass(self.block):
            raise UsageError(f"self.block is a class. Make an instance: {self.block.__name__}(...).")
        arguments = members.arguments(self)
        if not arguments and _needs_arguments(getattr(self.block, "forward", self.block)):
            raise UsageError(
                f"{self._name()} has no NDArray to call self.block on. Keep one in an attribute, "
                'such as self.data = self.tensor("data").'
            )
        return functools.partial(self.block, *arguments.values())

    def _bound_forward(self) -> Callable[[], Any]:
        """With the arguments looked up beforehand, outside the clock."""
        return self._block_call() if type(self).forward is Benchmark.forward else self.forward

    def _trace(self) -> Any:
        """The outputs as symbols, once the arrays have been replaced by symbols; None where that is unsafe.

        Code that expects an NDArray can take a symbol's handle for one, and crash.
        """
        blocks = members.blocks(self).values()
        is_graph = blocks and all(isinstance(block, mx.gluon.HybridBlock) for block in blocks)
        return self._bound_forward()() if is_graph else None

    def _hybridize(self, mode: str) -> str | None:
        return weights.hybridize(list(members.blocks(self).values()), mode)

    def _meet(self, work: Workload) -> None:
        """Called after the first call, when the shapes of outputs and weights are known."""

    def _comparable(self, outputs: list[Any], arrays: dict[str, Any]) -> list[Any]:
        """NumPy outputs in a form that is unique, where several answers are right (ties, signs)."""
        return outputs

    def _loss(self, arrays: dict[str, Any]) -> Any:
        """For an operator that ignores its head gradient: the terms whose sum its backward differentiates."""
        return None


def _needs_arguments(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError) as error:  # the latter for a built-in without a signature
        return isinstance(error, TypeError)
    return False
