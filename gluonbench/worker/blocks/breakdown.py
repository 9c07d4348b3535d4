"""Times all the blocks of one step, and sums their calls up as a tree."""

from __future__ import annotations

import contextlib
import io
import time
import warnings
from collections import OrderedDict
from typing import Any, Container, Iterator, Sequence

from gluonbench.results.blocks import BlockTime, Breakdown
from gluonbench.worker.blocks import calls, replay, unfolding
from gluonbench.worker.blocks.calls import Call
from gluonbench.worker.runtimes import compat, failures
from gluonbench.worker.runtimes.compat import mx

_ROOTS_S, _CHILDREN_S = 1.0, 4.0  # of sampling, shared among them
_MOST_CHILD_S = 0.1
_AGREEING, _MORE_TRIES, _MORE_TRIES_S = 0.1, 3, 8.0


def of_step(roots: Sequence[Call], learning: Container[int], roots_s: float = _ROOTS_S) -> Breakdown:
    """Times the calls that a step makes, and those within them. This changes their running statistics.

    `learning` has the ids of the Parameters that the step gave a gradient.
    """
    found = Breakdown()
    with undisturbed(roots):
        for root in roots:
            root.restore_modes()
            try:
                unfolding.unfold(root)
            except Exception as error:  # the user's code, which may raise anything
                root.children = []
                found.notes.append(f"{root.name} is not split up. Without hybridizing: {_reason(error)}")
        every = [call for call, _ in calls.all_calls(roots)]
        child_s = min(_CHILDREN_S / len(every), _MOST_CHILD_S)

        def measure(call: Call) -> None:
            """Keeps the quickest try, since other programs can only slow a call down."""
            try:
                if call.path:
                    seconds = replay.time_in_parent(call, child_s)
                else:
                    samples = replay.sample(call, roots_s / len(roots))
                    seconds = replay.medians(samples)
                    found.samples = found.samples or samples
            except Exception as error:
                call.reason = _reason(error)
            else:
                call.seconds = {phase: min(s, call.seconds.get(phase, s)) for phase, s in seconds.items()}

        for root in roots:
            for call, _ in calls.all_calls([root]):
                call.has_backward = bool(root.reached) and call.learns(learning)
                measure(call)
        end = time.monotonic() + _MORE_TRIES_S
        for call in (each for _ in range(_MORE_TRIES) for each in _doubtful(roots)):
            if time.monotonic() > end:
                break
            measure(call)
    found.blocks = _tree(roots)
    return found


def _doubtful(level: Sequence[Call]) -> Iterator[Call]:
    """Yields the slower of a parent and its children wherever they disagree, from the top down."""
    while level:
        for call in (each for each in level if each.children and each.seconds):
            children_s = sum(child.count * sum(child.seconds.values()) for child in call.children)
            share = children_s / sum(call.seconds.values())
            if abs(share - 1) > _AGREEING:
                yield from call.children if share > 1 else [call]
        level = [child for call in level for child in call.children]


def _reason(error: Exception) -> str:
    failures.drain()
    return failures.explain(error)[1]


@contextlib.contextmanager
def undisturbed(roots: Sequence[Call]) -> Iterator[None]:
    """Silences the blocks, and takes their hooks off, which may write to the script's logs."""
    blocks = {id(each): each for root in roots for each in compat.all_blocks(root.block)}.values()
    hooks = [(each, each._forward_pre_hooks, each._forward_hooks) for each in blocks]
    for each in blocks:
        each._forward_pre_hooks, each._forward_hooks = OrderedDict(), OrderedDict()
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(), mx.autograd.pause():
            warnings.simplefilter("ignore")
            yield
    finally:
        for each, *own in hooks:
            each._forward_pre_hooks, each._forward_hooks = own


def _tree(roots: Sequence[Call]) -> list[BlockTime]:
    """Returns one entry for each path. A container that is never called itself sums up its children."""
    found: dict[tuple[str, str], BlockTime] = {}

    def entry(call: Call, path: str, block: Any) -> BlockTime:
        return found.setdefault((call.root, path), BlockTime(call.root, path, type(block).__name__))

    def add(call: Call, count: int) -> dict[str, float]:
        own = entry(call, call.path, call.block)
        own.calls += count
        own.input_shapes = own.input_shapes or [list(array.shape) for array in call.arrays]
        own.reason = own.reason or call.reason
        own.is_disturbed |= call.is_disturbed
        within = dict(unfolding.descendants(call.block)) if call.children else {}
        of_children = {"forward": 0.0, "backward": 0.0}
        for child in call.children:
            names = child.path[len(call.path) :].lstrip(".").split(".")
            paths = [".".join(names[:length]) for length in range(1, len(names))]
            between = [entry(call, f"{call.path}.{each}".lstrip("."), within.get(each, [])) for each in paths]
            seconds = add(child, count * child.count)
            for container in between:
                _add_seconds(container, seconds)
            of_children = {phase: total + seconds.get(phase, 0.0) for phase, total in of_children.items()}
        seconds = of_children if call.reason else {phase: count * s for phase, s in call.seconds.items()}
        _add_seconds(own, seconds)
        return seconds

    for root in roots:
        add(root, root.count)
    return _depth_first(found)


def _add_seconds(block: BlockTime, seconds: dict[str, float]) -> None:
    block.forward_s += seconds.get("forward", 0.0)
    block.backward_s += seconds.get("backward", 0.0)


def _depth_first(blocks: dict[tuple[str, str], BlockTime]) -> list[BlockTime]:
    """Puts each block's children right after it, in the order of their first calls."""
    order = {key: place for place, key in enumerate(blocks)}

    def places(block: BlockTime) -> list[int]:
        names = block.path.split(".") if block.path else []
        return [order[block.root, ".".join(names[:length])] for length in range(len(names) + 1)]

    return sorted(blocks.values(), key=places)
