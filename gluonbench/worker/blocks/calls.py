"""A call of a block with its real inputs, which can be made again."""

from __future__ import annotations

import contextlib
import inspect
from dataclasses import dataclass, field
from typing import Any, Callable, Container, ContextManager, Iterable, Iterator, Sequence

from gluonbench.common.sizes import dtype_name
from gluonbench.worker.arrays import members
from gluonbench.worker.arrays.random_values import is_float
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx

# Gets a block, its arguments, and the method that would have been called on them.
Interceptor = Callable[[Any, Sequence[Any], Callable[..., Any]], Any]
_CLASSES = (mx.gluon.Block, mx.gluon.HybridBlock, mx.gluon.SymbolBlock)
_METHODS = {inspect.unwrap(cls.__call__) for cls in _CLASSES}
_MOST_ASKED = 32
_interceptors: list[Interceptor] = []  # the last one gets the calls


@dataclass
class Call:
    block: Any
    method: Callable[..., Any]  # Gluon's own `__call__`, below any that the block's class has
    arguments: Any  # their arrays are outside autograd, and keep the layout that oneDNN gave them
    wants_gradient: list[bool]  # for each of those arrays
    is_recorded: bool
    is_training: bool
    root: str
    path: str = ""
    graph_mode: str | None = None  # of the hybridized block in whose graph it runs
    flags: list[tuple[Any, bool, Any]] = field(default_factory=list)  # see `note_modes`
    count: int = 1  # in one call of its parent
    reached: int = 0  # how many of those calls a backward pass went through, for a root
    children: list[Call] = field(default_factory=list)
    has_backward: bool = False
    seconds: dict[str, float] = field(default_factory=dict)  # of one call, by phase
    is_disturbed: bool = False  # other programs have made its time too long
    reason: str | None = None  # why it has none

    @property
    def name(self) -> str:
        return f"{self.root}.{self.path}" if self.path else self.root

    @property
    def arrays(self) -> list[Any]:
        return arrays_in(self.arguments)

    @property
    def mode(self) -> str:
        is_hybrid = isinstance(self.block, mx.gluon.HybridBlock)
        return self.graph_mode or (compat.mode_of(self.block) if is_hybrid else "imperative")

    def arguments_with(self, arrays: Iterable[Any]) -> Any:
        """Returns the arguments with these in place of their arrays."""
        rest = iter(arrays)
        return members.map_arrays(self.arguments, lambda _: next(rest))

    def inputs(self) -> list[Any]:
        """Returns its arrays anew, each with a gradient if the real one needed it."""
        found = [array.detach() for array in self.arrays]
        for array, is_wanted in zip(found, self.wants_gradient):
            if is_wanted:
                array.attach_grad()
        return found

    def note_modes(self) -> None:
        """Notes how its blocks are hybridized, since a script may undo that once it has trained."""
        hybrids = (each for each in compat.all_blocks(self.block) if isinstance(each, mx.gluon.HybridBlock))
        self.flags = [(each, each._active, each._flags) for each in hybrids]

    def restore_modes(self) -> None:
        for block, is_active, flags in self.flags:
            if (block._active, block._flags) != (is_active, flags):
                block._active, block._flags = is_active, flags
                block._clear_cached_op()

    def learns(self, learning: Container[int]) -> bool:
        """Returns whether a backward pass that wrote the Parameters with these ids went through it."""
        trained = [each for each in self.block.collect_params().values() if each.grad_req != "null"]
        is_reached = any(id(each) in learning for each in trained) if trained else any(self.wants_gradient)
        return self.is_recorded and is_reached

    def scope(self) -> ContextManager[Any]:
        return (mx.autograd.record if self.is_recorded else mx.autograd.pause)(self.is_training)


class CallLog:
    """The calls of one step, or within one block. Those that do the same work are kept once, and counted."""

    def __init__(self) -> None:
        self._calls: dict[Any, Call] = {}
        self._answers: dict[tuple[str, str, int], list[bool]] = {}  # by root, path and argument

    @property
    def calls(self) -> list[Call]:
        return list(self._calls.values())

    def add(self, block: Any, arguments: Sequence[Any], method: Any, root: str, path: str = "") -> Call:
        arrays, is_recorded = arrays_in(arguments), mx.autograd.is_recording()
        wants = [is_recorded and self._wants((root, path, place), each) for place, each in enumerate(arrays)]
        kept = members.map_arrays(tuple(arguments), lambda array: array.detach())
        call = Call(block, method, kept, wants, is_recorded, mx.autograd.is_training(), root, path)
        key = (call.name, _signature(kept), *wants, is_recorded, call.is_training)
        if key in self._calls:
            self._calls[key].count += 1
        return self._calls.setdefault(key, call)

    def _wants(self, place: tuple[str, str, int], array: Any) -> bool:
        """Asks only in a block's first calls, since in a recurrent loop each answer takes longer."""
        answers = self._answers.setdefault(place, [])
        if len(answers) < _MOST_ASKED:
            answers.append(needs_gradient(array))
        return answers[-1]


def _signature(value: Any) -> Any:
    if isinstance(value, mx.nd.NDArray):
        return value.shape, dtype_name(value.dtype), value.stype, str(compat.context_of(value))
    if isinstance(value, (list, tuple, dict)):
        return tuple(map(_signature, value.values() if isinstance(value, dict) else value))
    return value if isinstance(value, (int, str)) else type(value)


def arrays_in(value: Any) -> list[Any]:
    """Returns the arrays that `members.map_arrays` would replace, in its order."""
    found: list[Any] = []
    members.map_arrays(tuple(value), found.append)
    return found


def needs_gradient(array: Any) -> bool:
    """Returns whether autograd has seen the array come from one that takes a gradient."""
    if not is_float(dtype_name(array.dtype)):
        return False
    try:
        sources = mx.autograd.get_symbol(array).list_inputs()
    except mx.base.MXNetError:  # it was not recorded
        return False
    return any(name.startswith("var") for name in sources)  # the others are named null0, null1 and so on


def intercept(interceptor: Interceptor) -> Callable[[], None]:
    """Sends every call of any block to `interceptor`. Returns the function that ends that.

    Gluon's hooks will not do, since they belong to single blocks, and make `hybridize` warn.
    """
    classes = [mx.gluon.Block]
    for cls in classes:  # `use_np` gives each class that it decorates a `__call__` of its own
        classes += type.__subclasses__(cls)
    own = {cls: vars(cls)["__call__"] for cls in classes if "__call__" in vars(cls)}
    methods = {cls: method for cls, method in own.items() if inspect.unwrap(method) in _METHODS}
    for cls, method in methods.items():
        cls.__call__ = _diverted(method)
    _interceptors.append(interceptor)

    def end() -> None:
        _interceptors.pop()
        for cls, method in methods.items():
            cls.__call__ = method

    return end


def _diverted(method: Callable[..., Any]) -> Callable[..., Any]:
    def __call__(block: Any, *arguments: Any) -> Any:
        return _interceptors[-1](block, arguments, method) if _interceptors else method(block, *arguments)

    return __call__


@contextlib.contextmanager
def unhybridized(block: Any) -> Iterator[None]:
    """Has the block run its own Python code. Its graph is kept, and its children stay as they are."""
    was_active = getattr(block, "_active", False) and not isinstance(block, mx.gluon.SymbolBlock)
    if was_active:
        block._active = False
    try:
        yield
    finally:
        if was_active:
            block._active = True


def resetter(block: Any) -> Callable[[], None]:
    """Returns a function that has the block's cells forget their last output, as `unroll` does."""
    cells = [each for each in compat.all_blocks(block) if isinstance(each, mx.gluon.rnn.RecurrentCell)]

    def reset() -> None:
        for cell in cells:
            cell.reset()

    return reset


def all_calls(calls: Iterable[Call], times: int = 1) -> Iterator[tuple[Call, int]]:
    """Yields each call before those within it, with how often it is made in a step."""
    for call in calls:
        yield call, times * call.count
        yield from all_calls(call.children, times * call.count)
