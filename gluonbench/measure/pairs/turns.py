"""One case in one pair of processes, which take short turns and never run at once."""

from __future__ import annotations

import contextlib
import dataclasses
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

from gluonbench.cases.case import Case
from gluonbench.common.errors import CaseError
from gluonbench.common.sides import SIDES
from gluonbench.judge.slow_calls import CALLS_IN_A_ROW, TailBudget
from gluonbench.judge.stats.turns import is_precise, time_of_turn
from gluonbench.measure.environments.nvml import ClockWatch
from gluonbench.measure.processes import cores, gpus
from gluonbench.measure.processes.deadline import Deadline
from gluonbench.measure.processes.target import Target
from gluonbench.measure.processes.workers import Worker
from gluonbench.measure.stopping import StoppingRule
from gluonbench.options.settings import Settings
from gluonbench.results.samples import Batch, Prepared
from gluonbench.worker.rpc import protocol
from gluonbench.worker.rpc.protocol import Reply, Request

TURN_S = 0.004  # short, so that both sides meet the same weather
_MOST_IN_A_TURN = 200
_LEAST_TURNS = 4
_GPU_SETTLING_S = 2.0
_SLOW_TURNS_S = 2.0  # two turns that take this long are enough
_WATCHING_BATCH_S = 1.0


@dataclass
class SideSession:
    """One side's worker, holding its case. After a fault it does nothing, and the other side goes on."""

    name: str
    target: Target
    case: Case
    settings: Settings
    fault: CaseError | None = None
    prepared: Prepared = field(default_factory=lambda: Prepared("", 0.0, {}))
    turns: dict[str, list[float]] = field(default_factory=dict)  # each turn's median, by phase
    batches: list[Batch] = field(default_factory=list)  # one a turn
    samples: dict[str, list[float]] = field(default_factory=dict)  # every call after the warm-up, by phase
    is_fresh: bool = False  # its process had served no other case
    uses_tf32: bool = False
    watch: ClockWatch = field(default_factory=lambda: ClockWatch(None))
    _warming: list[Batch] = field(default_factory=list)
    _worker: Worker | None = None
    _awake_s: float = 0.0

    def wait_until_started(self) -> None:
        with self.noting_fault():
            self._worker = self.target.worker(self.case.work.env)
            self._worker.pause()
            self.is_fresh = not self._worker.has_served
            if self.target.is_on_gpu:
                self.uses_tf32 = gpus.uses_tf32(self._worker.facts(), self.target.ctx, self.case.work)
                self.watch = gpus.clock_watch(self._worker.facts(), self.target.ctx)

    def prepare(self) -> None:
        if self.fault is None:
            with self.noting_fault():
                request = self.target.preparing(self.case.work, self.settings)
                self.prepared = self.ask(dataclasses.replace(request, sharers=len(SIDES)))

    def warm_up(self) -> None:
        exact = self.settings.warmup
        if exact is None and self.target.is_on_gpu:  # whose clocks and algorithms take a while to settle
            rule, steps_s = StoppingRule(self.case.work.description.warmup, 1, _GPU_SETTLING_S), list[float]()
            while self.fault is None and (wanted := rule.warmups_wanted(steps_s)):
                steps_s += [step for batch in self._sample(wanted, rule.warmup_s) for step in batch.steps_s]
        elif exact is None:
            self._warming = self._sample(self.case.work.description.warmup or 1, 2 * TURN_S)
        elif exact > 1:  # the first call was one
            self._warming = self._sample(exact - 1, None)

    def fits_one_core(self, heed_warm_up: bool) -> bool:
        if self.fault or self._worker is None:
            return False
        return cores.fits_one_core(
            self._worker.facts(), self.target.ctx, self._warming if heed_warm_up else ()
        )

    def take_turn(self, count: int | None) -> None:
        for batch in self._watched(count or _MOST_IN_A_TURN, None if count else TURN_S):
            self.batches.append(batch)
            self.watch.read()
            for phase, times in batch.samples.items():
                self.turns.setdefault(phase, []).append(time_of_turn(times))

    @property
    def calls(self) -> int:
        return max(map(len, self.samples.values()), default=0)

    def watch_for_slow_calls(self, watch: TailBudget) -> None:
        """Makes further calls outside the turns, which count only for the slow ones among them."""
        step_s = sum(median(times) for times in self.samples.values())
        if (CALLS_IN_A_ROW - self.calls) * step_s > watch.seconds:
            return
        spent_s = 0.0
        while self.fault is None:
            wanted = watch.calls if spent_s < watch.seconds else min(watch.calls, CALLS_IN_A_ROW)
            if self.calls >= wanted:
                return
            self.restart_timeout()  # which is for a hang, and not for the calls that we add
            spent_s += sum(each.wall_s for each in self._watched(wanted - self.calls, _WATCHING_BATCH_S))

    def measure_floor(self) -> float | None:
        with self.noting_fault():
            return self.ask(protocol.MeasureFloor())
        return None

    def restart_timeout(self) -> None:
        self._awake_s = 0.0

    def ask(self, request: Request[Reply]) -> Reply:
        """The worker is awake only meanwhile: its idle threads would spin into the other side's turn."""
        assert self._worker is not None
        # Each side has a timeout of its own, or a hang on one would use up the other's.
        deadline, started = Deadline(self.settings.timeout), time.monotonic()
        left_s = max(0.0, deadline.left() - (self._awake_s if self.settings.timeout else 0.0))
        try:
            return self._worker.ask(request, left_s)
        except CaseError as error:
            if error.status == "timeout":
                raise CaseError("timeout", deadline.reason) from None
            raise
        finally:
            self._worker.pause()
            self._awake_s += time.monotonic() - started

    def release(self) -> None:
        self.target.release()
        if self._worker is not None:
            self._worker.pause()

    def _watched(self, count: int, seconds: float | None) -> list[Batch]:
        batches = self._sample(count, seconds)
        for batch in batches:
            for phase, times in batch.samples.items():
                self.samples.setdefault(phase, []).extend(times)
        return batches

    def _sample(self, count: int, seconds: float | None) -> list[Batch]:
        """One batch, or none after a fault."""
        if self.fault is None:
            with self.noting_fault():
                return [self.ask(protocol.Sample(count, seconds))]
        return []

    @contextlib.contextmanager
    def noting_fault(self) -> Iterator[None]:
        try:
            yield
        except CaseError as error:
            self.fault = error


@contextlib.contextmanager
def prepared(sides: list[SideSession]) -> Iterator[None]:
    """Holds both sides' cases, warmed up in the order given."""
    for side in sides:
        with contextlib.suppress(CaseError):  # comes again, and is noted, when we wait for it
            side.target.launch(side.case.work.env)
    for step in (SideSession.wait_until_started, SideSession.prepare, SideSession.warm_up):
        for side in sides:
            step(side)
    yield
    for side in sides:
        side.release()


def pin(sides: list[SideSession], was_pinned: bool | None) -> bool:
    """Holds both sides to the same core, where they fit. The first pair of a case decides for the others."""
    if was_pinned is False or not all(side.fits_one_core(heed_warm_up=was_pinned is None) for side in sides):
        return False
    core = None
    for side in sides:
        with side.noting_fault():
            core = side.ask(protocol.Pin(core))
    return True


def take_turns(sides: list[SideSession], seconds: float) -> None:
    """In the order AB BA AB BA, until the ratio is precise or both together have had `seconds`."""
    runs = sides[0].settings.runs
    for turn, count in enumerate(_exact_counts(runs) if runs else _open_counts(sides, seconds)):
        for side in reversed(sides) if turn % 2 else sides:
            side.take_turn(count)
        if any(side.fault for side in sides):
            return


def _exact_counts(runs: int) -> list[int]:
    turns = min(runs, 16)
    return [len(range(turn, runs, turns)) for turn in range(turns)]


def _open_counts(sides: list[SideSession], seconds: float) -> Iterator[None]:
    turns = 0
    while True:
        yield from (None, None)
        turns += 2
        spent_s = sum(batch.wall_s for side in sides for batch in side.batches)
        if spent_s >= (seconds if turns >= _LEAST_TURNS else max(seconds, _SLOW_TURNS_S)):
            return
        ours, theirs = (side.turns for side in sides)
        if all(is_precise(ours[phase], theirs[phase]) for phase in ours if phase in theirs):
            return
