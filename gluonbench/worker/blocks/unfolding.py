"""Finds the calls within a call, by making it once without hybridizing."""

from __future__ import annotations

from typing import Any, Callable, Iterator, Sequence

from gluonbench.worker.blocks import calls
from gluonbench.worker.blocks.calls import Call, CallLog
from gluonbench.worker.runtimes import compat
from gluonbench.worker.runtimes.compat import mx


def unfold(root: Call) -> None:
    """Fills in the children of `root`, at any depth. Raises whatever the block raises."""
    unfolding = _Unfolding()
    calls.resetter(root.block)()
    arguments = root.arguments_with(root.inputs())
    end = calls.intercept(unfolding.called)
    try:
        with root.scope():
            unfolding.enter(root, arguments)
        mx.nd.waitall()
    finally:
        end()


class _Unfolding:
    def __init__(self) -> None:
        self._open: list[tuple[Call, CallLog, str]] = []  # each with its children so far, and its mode
        self._paths: dict[int, dict[int, str]] = {}  # by the ids of a block and of one within it
        self._is_repeating = False

    def enter(self, call: Call, arguments: Sequence[Any]) -> Any:
        log = CallLog()
        self._open.append((call, log, call.mode))
        try:
            with calls.unhybridized(call.block):
                return call.method(call.block, *arguments)
        finally:
            self._open.pop()
            call.children = log.calls

    def called(self, block: Any, arguments: Sequence[Any], method: Callable[..., Any]) -> Any:
        parent, log, mode = self._open[-1]
        if self._is_repeating or block is parent.block or not calls.arrays_in(arguments):
            with calls.unhybridized(block):
                return method(block, *arguments)
        path = ".".join(filter(None, [parent.path, self._path(parent.block, block)]))
        call = log.add(block, arguments, method, parent.root, path)
        call.graph_mode = None if mode == "imperative" else mode
        if call.count == 1:
            return self.enter(call, arguments)
        self._is_repeating = True  # its children are known
        try:
            return self.called(block, arguments, method)
        finally:
            self._is_repeating = False

    def _path(self, parent: Any, block: Any) -> str:
        if id(parent) not in self._paths:
            self._paths[id(parent)] = {id(each): path for path, each in reversed(list(descendants(parent)))}
        paths = self._paths[id(parent)]
        if id(block) not in paths and block.collect_params().keys():  # it was passed in, or is a global
            paths[id(block)] = f"{type(block).__name__}#{len(paths)}"
        return paths.get(id(block), type(block).__name__)


def descendants(block: Any) -> Iterator[tuple[str, Any]]:
    """Yields the blocks within a block with their paths, the nearest first."""
    waiting, seen = [("", block)], {id(block)}
    for path, parent in waiting:
        held = dict(compat.named_children(parent))
        for name, value in vars(parent).items():  # Gluon does not know of those in a plain list
            if isinstance(value, (list, tuple)) and not name.startswith("_"):
                held.update((f"{name}.{n}", each) for n, each in enumerate(value) if _is_block(each))
        for name, child in sorted(held.items(), key=lambda named: named[0].isdigit()):
            if id(child) not in seen:
                seen.add(id(child))
                waiting.append((f"{path}.{name}" if path else name, child))
                yield waiting[-1]


def _is_block(value: Any) -> bool:
    return isinstance(value, mx.gluon.Block)
