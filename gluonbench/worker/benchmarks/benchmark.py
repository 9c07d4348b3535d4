"""The base class of every benchmark."""

from __future__ import annotations

import abc
import contextlib
import contextvars
import inspect
import time
from typing import Any, Callable, ContextManager, Iterator, Mapping

from gluonbench.common import identity
from gluonbench.common.errors import UsageError, unknown
from gluonbench.common.parameters import GRAD_REQ, GRAD_REQS, merge, plain, with_universal
from gluonbench.common.tensor_spec import TensorSpec, parse_dtype, parse_shape
from gluonbench.common.validation import require_among, require_count
from gluonbench.results.result import Result
from gluonbench.worker.arrays import tensors, trainers
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.arrays.training import LOSS, Training
from gluonbench.worker.runtimes import compat, numpy_mode
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.hooks import Hooks, State, hooks_of, name_of
from gluonbench.worker.timing.session import Session, reported
from gluonbench.worker.values import verification

# These are not arguments, because a user's constructor would not pass them on to ours.
_SEED: contextvars.ContextVar[int] = contextvars.ContextVar("seed", default=0)
_DESCRIBING: contextvars.ContextVar[bool] = contextvars.ContextVar("describing", default=False)


class Described(BaseException):
    """Stops a constructor once it has stated its defaults. It is no Exception, which the user might catch."""


@contextlib.contextmanager
def constructing(seed: int = 0, describing: bool = False) -> Iterator[None]:
    seed_token, describing_token = _SEED.set(seed), _DESCRIBING.set(describing)
    try:
        yield
    finally:
        _SEED.reset(seed_token)
        _DESCRIBING.reset(describing_token)


def _array_mode(cls: Any) -> ContextManager[None]:
    return numpy_mode.kept(numpy_mode.ON) if cls.array_interface == "np" else contextlib.nullcontext()


class _TimedConstruction(abc.ABCMeta):
    """Times the whole construction. The base constructor cannot see when the subclass's returns."""

    def __call__(cls, *args: Any, **kwargs: Any) -> Any:
        started = time.perf_counter()
        with _array_mode(cls), trainers.made_early():
            benchmark = super().__call__(*args, **kwargs)
        if "__gluonbench__" not in vars(benchmark):
            raise UsageError(f"{cls.__name__}.__init__ must call super().__init__(ctx=ctx, ...).")
        mx.nd.waitall()
        benchmark.__gluonbench__.construction_s = time.perf_counter() - started
        return benchmark


class Benchmark(metaclass=_TimedConstruction):
    """Subclass it, state `default_parameters`, and make the arrays and the block in `build()`."""

    default_parameters: Mapping[str, Any] = {}
    smoke_parameters: Mapping[str, Any] = {}
    warmup = 10
    runs = 50
    train_mode: bool | None = None  # None: train mode exactly when run_backward is true
    array_interface = "nd"  # or "np", for mx.np arrays and NumPy mode

    block: Any
    ctx: Any
    inputs: dict[str, Any]

    __gluonbench_hooks__ = Hooks()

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
        self.ctx = compat.parse_context(ctx) if isinstance(ctx, str) else ctx or mx.current_context()
        overrides = {**(inputs or {}), **(custom_parameters or {})}
        further = [key for key in overrides if key not in defaults]
        known = [GRAD_REQ, *hooks_of(self).further_parameters()] if further else []
        defaults.update(dict.fromkeys(key for key in further if key in known))
        own = [getattr(type(self), name) is not getattr(Benchmark, name) for name in ("forward", "reference")]
        self.__gluonbench__ = State(_SEED.get(), plain(defaults), set(overrides), own[0], own[1])
        if _overriding_loops(type(self)) and not hasattr(self, "results"):
            self.results: Any = {}
        self.__gluonbench__.has_own_loop = not all(map(_only_wraps, _overriding_loops(type(self))))
        self.inputs = merge(name_of(type(self)), defaults, overrides)
        if GRAD_REQ in further:  # a class that declares it applies it itself
            require_among(GRAD_REQ, self.inputs[GRAD_REQ], GRAD_REQS)
            self.__gluonbench__.grad_req = self.inputs[GRAD_REQ]
        tensors.restart_random_streams(self.__gluonbench__.seed)
        with compat.default_context(self.ctx):
            self.build()

    def build(self) -> None:
        """Makes the arrays and `self.block` from `self.inputs`."""

    def forward(self) -> Any:
        """Does the work to time. By default it calls `self.block` on the arrays, in the order assigned."""
        return hooks_of(self).block_call(self)()

    def reference(self, arrays: dict[str, Any]) -> Any:
        """Returns the outputs of `forward`, computed with NumPy from float64 copies of all arrays."""
        return None

    def cost(self) -> Mapping[str, Mapping[str, float | None]]:
        """Returns the work of one call, as `{"forward": {"flops": ..., "bytes": ...}, "backward": {...}}`."""
        return {}

    def tensor(
        self,
        name: str,
        shape: Any = None,
        dtype: Any = None,
        *,
        initializer: Any = None,
        grad: bool = True,
        stype: str | None = None,
        transform: Callable[[Any], Any] | None = None,
    ) -> Any:
        """Returns a seeded NDArray on `self.ctx`, as the parameter `name` describes it.

        The other arguments apply where the parameter does not say. `transform` maps the drawn NumPy values
        into the operator's domain.
        """
        if name not in self.inputs and shape is None:
            raise UsageError(f"{unknown('parameter', name, self.inputs)} Or pass shape= to tensor().")
        own_dtype = None if dtype is None else parse_dtype(dtype)
        # Zeros and ones are valid both as a mask and as indices.
        fallback = "randint" if own_dtype and not is_float(own_dtype) else self.inputs.get("initializer")
        chosen = [self.inputs.get(f"{name}_initializer"), initializer, fallback]
        try:
            made = tensors.make_tensor(
                self.inputs.get(name),
                TensorSpec(
                    None if shape is None else parse_shape(shape),
                    own_dtype or self.inputs["dtype"],
                    grad=grad,
                    stype=stype,
                ),
                next((choice for choice in chosen if choice is not None), None),
                ctx=self.ctx,
                key=(self.__gluonbench__.seed, name),
                backward=self.inputs["run_backward"],
                transform=transform,
                note=self.__gluonbench__.drawings.append,
            )
        except UsageError as error:
            raise UsageError(f"tensor {name!r}: {error}") from None
        return made.as_np_ndarray() if self.array_interface == "np" and made.stype == "default" else made

    def train_with(self, loss: Callable[..., Any], optimizer: Any, **optimizer_parameters: Any) -> None:
        """Call it in `build()` to time a training step: forward with the loss, backward, and update.

        `loss` gets the output and `self.label`. `optimizer` is a name, an Optimizer or a Trainer.
        """
        if inspect.isclass(loss) or not callable(loss):
            raise UsageError(f"the loss must be a block or a function, such as L2Loss(), not {loss!r}.")
        if optimizer_parameters and not isinstance(optimizer, str):
            raise UsageError("an optimizer's parameters go with its name, and not with one that is made.")
        setattr(self, LOSS, loss)
        self.__gluonbench__.training = Training(optimizer, optimizer_parameters)

    def run_benchmark(
        self, mode: str = "imperative", verify: bool = False, tolerance: Mapping[str, float] | None = None
    ) -> Result:
        """Measures in this process: exactly `warmup` calls, the first call among them, and then `runs`."""
        with _array_mode(self):
            return _measure(self, mode, verify, tolerance)

    def get_benchmark_results(self) -> Any:
        """Returns the last Result, or `self.results` if the class has its own `run_benchmark()`."""
        result = self.__gluonbench__.last_result
        if result is None and self.__gluonbench__.has_own_loop and self.results:
            return self.results
        if result is None:
            raise UsageError("there is no result yet. Call run_benchmark() first.")
        return result

    def print_benchmark_results(self) -> None:
        from gluonbench.reports.benchmark_table import (
            results_table,
        )  # only here, since a worker lacks its dependencies

        found, name = self.get_benchmark_results(), name_of(type(self))
        if not isinstance(found, Result):
            found = Result(name, name, plain(self.inputs), reported=reported(found))
        print(results_table([found]))


def _overriding_loops(cls: type) -> list[Any]:
    return [
        vars(each)["run_benchmark"]
        for each in cls.__mro__
        if each is not Benchmark and "run_benchmark" in vars(each)
    ]


def _only_wraps(run_benchmark: Any) -> bool:
    """Returns whether an override just calls the base method, judged by the names that its code uses."""
    codes = [getattr(inspect.unwrap(run_benchmark), "__code__", None)]
    names: set[str] = set()
    for code in codes:
        names.update(getattr(code, "co_names", ()))
        codes += filter(inspect.iscode, getattr(code, "co_consts", ()))
    return "run_benchmark" in names and "results" not in names


def _measure(benchmark: Benchmark, mode: str, verify: bool, tolerance: Mapping[str, float] | None) -> Result:
    state, own_name = benchmark.__gluonbench__, name_of(type(benchmark))
    if state.last_work is not None:
        state.last_work.reset()
    is_own, state.has_own_loop = state.has_own_loop, False  # its own loop may be what called ours
    try:
        session = Session(benchmark, mode)
    finally:
        state.has_own_loop = is_own
    state.last_work = session.work
    if benchmark.warmup:
        session.sample(benchmark.warmup - 1)
    batch = session.sample(benchmark.runs if benchmark.warmup else benchmark.runs - 1)
    changed = identity.changed_parameters(state.defaults, benchmark.inputs)
    case_id = identity.case_id(own_name, {key: benchmark.inputs[key] for key in changed})
    result = Result(case_id, own_name, plain(benchmark.inputs), changed=changed, warmup=benchmark.warmup)
    result.record_batches(session.prepared, [batch], with_first_call=not benchmark.warmup)
    if verify:
        result.verification = verification.verify_two_steps(session.work, tolerance)
    state.last_result = result
    return result
