"""Splits a running script into steps, and each step into its parts.

MXNet works asynchronously, so the watcher waits for it wherever one part ends and another begins. Some steps
run without those waits, to show how much the parts overlap. After the first steps, it only counts them.
"""

from __future__ import annotations

import contextlib
import functools
import os
import threading
import time
from typing import Any, Callable, Iterator, Sequence

from gluonbench.common.sizes import dtype_name, size_in_bytes
from gluonbench.common.units import counted
from gluonbench.results.blocks import BACKWARD, DATA, FORWARD, OTHER, UPDATE, Recording
from gluonbench.worker.blocks import calls
from gluonbench.worker.recording import steps
from gluonbench.worker.recording.loop_head import LoopHead
from gluonbench.worker.recording.roots import Roots
from gluonbench.worker.recording.steps import IN_BLOCKS, Step
from gluonbench.worker.runtimes import compat, failures
from gluonbench.worker.runtimes.compat import mx

_MOST_STEPS, _LEAST_STEPS, _ENOUGH_S = 40, 9, 10.0
_STEPS_WITH_INPUTS = 2
_MOST_INPUT_BYTES = 2**30  # of one step
_ENDINGS = (FORWARD, BACKWARD, UPDATE)  # a step ends with the last of these that the script has


class Watcher:
    def __init__(
        self, recording: Recording, save: Callable[[], None], limit: int | None, stop: Callable[[], None]
    ) -> None:
        """Fills in `recording` and calls `save` after each step. Calls `stop` after `limit` steps."""
        self._recording, self._save, self._limit, self._stop = recording, save, limit, stop
        self._roots, self._loop_head = Roots(), LoopHead(self._begin_waiting_for_data)
        self._is_on, self._has_trainer, self._has_other_threads = True, False, False
        self._thread: int | None = None  # the first that runs a network
        self._inside = threading.local()  # `block` is set during the call of one

        self._parts: list[str] = []  # those that have begun and not ended, the innermost last
        self._between = OTHER  # the part in which the time outside them counts
        self._since = time.perf_counter()

        self._ending, self._is_over = FORWARD, False
        self._leader: Any = None  # the root or the Trainer that comes once in each step
        self._step: Step | None = None
        self._steps: list[Step] = []
        self._count = 0
        self._has_enough = False

        self._watch_mxnet()
        os.register_at_fork(after_in_child=self._switch_off)

    def _watch_mxnet(self) -> None:
        calls.intercept(self._call)
        for owner, name in ((mx.nd.NDArray, "backward"), (mx.autograd, "backward"), (mx.autograd, "grad")):
            _wrap(owner, name, self._backward)
        for name in ("step", "update", "allreduce_grads"):
            _wrap(mx.gluon.Trainer, name, self._update)
        _wrap(mx.gluon.Trainer, "__init__", self._make_trainer)
        _wrap(mx.autograd._RecordingStateScope, "__enter__", self._enter_scope)
        _wrap(mx.autograd._RecordingStateScope, "__exit__", self._leave_scope)

    def _switch_off(self) -> None:
        self._is_on = False
        self._loop_head.stop()

    @property
    def _is_watching(self) -> bool:
        is_elsewhere = self._thread not in (None, threading.get_ident())
        return self._is_on and not is_elsewhere and not getattr(self._inside, "block", False)

    @property
    def _is_splitting(self) -> bool:
        return self._step is None or self._step.is_split

    # What the script calls.

    def _call(self, block: Any, arguments: Sequence[Any], method: Callable[..., Any]) -> Any:
        if not self._is_on or getattr(self._inside, "block", False):
            return method(block, *arguments)
        name = self._roots.name_of(block) if calls.arrays_in(arguments) else None
        self._has_other_threads |= name is not None and not self._is_watching
        with self._root(name, block, arguments, method) if name and self._is_watching else _NOTHING:
            self._inside.block = True
            try:
                return method(block, *arguments)
            finally:
                self._inside.block = False

    @contextlib.contextmanager
    def _root(self, name: str, block: Any, arguments: Sequence[Any], method: Any) -> Iterator[None]:
        is_recorded = mx.autograd.is_recording()
        if self._ending == FORWARD and self._step and not is_recorded and (name, False) in self._step.called:
            self._leader = self._leader or name
            self._is_over = name == self._leader
        with self._part(FORWARD):
            assert self._step is not None
            self._step.called.add((name, is_recorded))
            if self._step.log is not None:
                self._wait()
                self._charge()
                self._keep(self._step, name, block, arguments, method)
                self._since = time.perf_counter()
            with self._part(IN_BLOCKS):
                yield

    def _enter_scope(self, enter: Callable[..., Any], scope: Any) -> Any:
        scope.is_watched = bool(scope._enter_is_record) and self._is_watching
        if scope.is_watched:
            self._begin(FORWARD)
        return enter(scope)

    def _leave_scope(self, leave: Callable[..., Any], scope: Any, *error: Any) -> Any:
        leave(scope, *error)
        if getattr(scope, "is_watched", False) and self._is_on:
            self._end(waits=error[0] is None)

    def _backward(self, backward: Callable[..., Any], *arguments: Any, **keywords: Any) -> Any:
        if not self._is_watching or self._step is None:
            return backward(*arguments, **keywords)
        with self._part(BACKWARD):
            returned = backward(*arguments, **keywords)
        self._step.add_backward()
        self._since = time.perf_counter()
        self._reach(BACKWARD)
        self._is_over |= self._ending == BACKWARD
        return returned

    def _make_trainer(self, make: Callable[..., Any], *arguments: Any, **keywords: Any) -> None:
        self._has_trainer = True
        make(*arguments, **keywords)

    def _update(self, update: Callable[..., Any], trainer: Any, *arguments: Any, **keywords: Any) -> Any:
        if not self._is_watching or self._step is None:
            return update(trainer, *arguments, **keywords)
        with self._part(UPDATE):
            returned = update(trainer, *arguments, **keywords)
        self._reach(UPDATE)
        # By its first weight, since a script may make a new Trainer for each epoch.
        self._leader = self._leader or trainer._params[:1]
        self._is_over |= self._leader == trainer._params[:1]
        return returned

    # The parts of a step.

    @contextlib.contextmanager
    def _part(self, part: str) -> Iterator[None]:
        self._begin(part)
        try:
            yield
        except BaseException:
            self._end(waits=False)
            raise
        self._end()

    def _begin(self, part: str) -> None:
        self._thread = threading.get_ident()
        self._loop_head.stop()
        is_first = part == FORWARD and not self._parts and (self._is_over or self._step is None)
        if self._parts[-1:] != [part]:
            self._wait(ends_step=is_first)
        self._charge()
        if is_first:
            self._next_step()
        self._parts.append(part)

    def _end(self, waits: bool = True) -> None:
        try:
            if waits and self._parts[-2:-1] != self._parts[-1:]:
                self._wait()
        finally:
            self._charge()
            self._parts.pop()
            self._between = OTHER
        if not self._parts and self._is_splitting:
            self._loop_head.look_out()

    def _begin_waiting_for_data(self) -> None:
        self._wait()
        self._charge()
        self._between = DATA

    def _wait(self, ends_step: bool = False) -> None:
        if self._is_splitting or (ends_step and not self._has_enough):
            started = time.perf_counter()
            mx.nd.waitall()
            if self._step is not None:
                self._step.waits_s[self._running] += time.perf_counter() - started

    @property
    def _running(self) -> str:
        return self._parts[-1] if self._parts else self._between

    def _charge(self) -> None:
        """Adds the time that has passed to the part that is running."""
        now = time.perf_counter()
        if self._step is not None:
            self._step.seconds[self._running] += now - self._since
        self._since = now

    def _keep(self, step: Step, name: str, block: Any, arguments: Sequence[Any], method: Any) -> None:
        call = step.log.add(block, arguments, method, name)
        step.add_call(call)
        if call.count > 1:
            return
        call.note_modes()
        ctx = compat.context_of(call.arrays[0])
        if ctx.device_type == "gpu":
            self._recording.ctx = f"gpu:{ctx.device_id}" if ctx.device_id else "gpu"
        arrays = [array for each in step.log.calls[1:] for array in each.arrays]
        if sum(size_in_bytes(each.shape, dtype_name(each.dtype)) for each in arrays) > _MOST_INPUT_BYTES:
            step.drop_inputs()

    # The steps.

    def _reach(self, ending: str) -> None:
        """Starts afresh when the script turns out to train, since what came before was only preparation."""
        if _ENDINGS.index(ending) > _ENDINGS.index(self._ending):
            self._ending, self._leader, self._is_over = ending, None, False
            self._steps, self._count, self._has_enough = [], 0, False
            self._recording.is_training = True

    def _next_step(self) -> None:
        if self._step is not None and self._step.called:
            self._count += 1
            if not self._has_enough:
                self._add(self._step)
        self._step, self._is_over = None, False
        if self._count == self._limit and (self._ending == UPDATE or not self._has_trainer):
            self._stop()
        is_split = not self._has_enough and steps.is_split(len(self._steps))
        self._step = Step(is_split, log=calls.CallLog() if is_split else None)
        self._loop_head.note_first_forward()
        self._since = time.perf_counter()

    def _add(self, step: Step) -> None:
        if not (step.is_split or self._steps):  # it began before the script turned out to train
            return
        self._steps.append(step)
        for each in steps.by_likeness(self._steps)[_STEPS_WITH_INPUTS:]:
            each.drop_inputs()
        usual = steps.typical(self._steps)
        steps.summarize(usual, self._recording)
        self._save()
        is_late = sum(each.total_s for each in usual) > _ENOUGH_S
        self._has_enough = len(self._steps) >= (_LEAST_STEPS if is_late else _MOST_STEPS)

    def finish(self) -> Step | None:
        """Stops watching, and returns the most typical step whose inputs were kept."""
        self._switch_off()
        failures.drain()
        last, warnings = self._step, self._recording.warnings
        if last is not None and last.called and len(self._steps) < 2:
            is_whole = self._is_over or (self._ending == FORWARD and not self._recording.error)
            if is_whole or not self._steps:
                last.seconds.update({DATA: 0.0, OTHER: 0.0})  # no step follows, to show where it ends
                self._add(last)
        if len(self._steps) == 1:
            warnings.append("there was only one step, so its parts include what a first call sets up")
        others = len(self._steps[1:]) - self._recording.steps
        if others > 0:
            warnings.append(f"{counted(others, 'step')} called other blocks than most, and did not count")
        if self._has_other_threads:
            warnings.append("blocks were called in several threads, and only the first of those was watched")
        return next(iter(steps.by_likeness(self._steps)), None) if self._steps else None


_NOTHING = contextlib.nullcontext()


def _wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Replaces a function by `wrapper`, which gets that function as its first argument."""
    function = getattr(owner, name)

    @functools.wraps(function)
    def wrapped(*arguments: Any, **keywords: Any) -> Any:
        return wrapper(function, *arguments, **keywords)

    setattr(owner, name, wrapped)
