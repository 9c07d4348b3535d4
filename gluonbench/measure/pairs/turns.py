"""Times one case in a pair of workers, which take short turns and never run at once."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from gluonbench.cases.case import Case
from gluonbench.cases.pairing import CasePair
from gluonbench.common.errors import CaseError
from gluonbench.common.sides import SIDES
from gluonbench.judge.slow_calls import CALLS_IN_A_ROW, TailBudget
from gluonbench.judge.stats.turns import is_precise, time_of_turn
from gluonbench.measure.pairs import lanes
from gluonbench.measure.processes.target import Target
from gluonbench.measure.session import CaseSession
from gluonbench.measure.stopping import warmup_for_turns
from gluonbench.options.settings import Settings
from gluonbench.results import correction

_TURN_S = 0.004  # short, so that both sides meet the same load on the machine
_MOST_CALLS_IN_A_TURN = 200
_LEAST_TURNS = 4
_SLOW_TURNS_S = 2.0  # two turns that take this long are enough
_MOST_TURNS_FOR_EXACT_RUNS = 16
_BUSY_SAMPLING_S = 0.4  # other programs make turns uneven, and more turns cost less than more pairs
_WATCHING_BATCH_S = 1.0


class SideSession(CaseSession):
    """The session of the baseline or the candidate. After a fault it does nothing, and the other goes on."""

    def __init__(self, name: str, target: Target, case: Case, settings: Settings) -> None:
        super().__init__(target, case, settings, pauses=True)
        self.name = name
        self._turns = 0  # the first so many batches

    @property
    def turns(self) -> dict[str, list[float]]:
        """The typical time of each turn, by phase."""
        return {
            phase: [time_of_turn(times) for times in each.by_batch[: self._turns]]
            for phase, each in correction.corrected(self.batches).items()
        }

    @property
    def calls(self) -> int:
        """The number of timed calls so far."""
        return sum(max(map(len, batch.samples.values()), default=0) for batch in self.batches)

    def leeway(self, phase: str) -> float:
        return correction.corrected(self.batches)[phase].leeway

    def take_turn(self, calls: int | None = None) -> None:
        """Times exactly `calls` calls, or by default as many as fit into a turn."""
        with self.recording_fault():
            self.sample(calls or _MOST_CALLS_IN_A_TURN, None if calls else _TURN_S)
            self._turns += 1

    def watch_for_slow_calls(self, budget: TailBudget) -> None:
        """Makes further calls after the turns. They do not enter the ratio, and only show rare slow calls."""
        step_s = sum(median(times) for times in self.samples.values())
        if (CALLS_IN_A_ROW - self.calls) * step_s > budget.seconds:
            return
        spent_s, wanted = 0.0, budget.calls
        with self.recording_fault():
            while True:
                if spent_s >= budget.seconds:  # out of time: stop at the least number that is of use
                    wanted = min(wanted, CALLS_IN_A_ROW)
                if self.calls >= wanted:
                    return
                self.restart_timeout()  # --timeout is meant for a hang, not for the calls that we add
                spent_s += self.sample(wanted - self.calls, _WATCHING_BATCH_S).own_s


def sessions_of(targets: Sequence[Target], pair: CasePair, settings: Settings) -> list[SideSession]:
    return [
        SideSession(name, target, case, settings)
        for name, target, case in zip(SIDES, targets, (pair.baseline, pair.candidate))
    ]


@contextlib.contextmanager
def prepared(sides: Sequence[SideSession]) -> Iterator[None]:
    """Starts, prepares and warms up both sides in the order given, and releases their cases at the end."""
    for side in sides:  # so that the two workers start at the same time
        with contextlib.suppress(CaseError):  # `start` meets the error again, and records it
            side.target.launch(side.case.work.env)
    for side in sides:
        with side.recording_fault():
            side.start()
    _for_each(sides, lambda side: side.prepare(sharers=len(SIDES)))
    for side in sides:
        with side.recording_fault():
            usual = side.case.work.description.warmup
            side.warm_up(warmup_for_turns(side.settings.warmup, usual, side.target.is_on_gpu))
    yield
    _for_each(sides, SideSession.release)


def _for_each(sides: Sequence[SideSession], step: Callable[[SideSession], None]) -> None:
    """Takes an untimed step on both sides, and on both at once where they cannot hinder each other."""

    def take(side: SideSession) -> None:
        with side.recording_fault():
            step(side)

    room = lanes.workers_at_once([side.target for side in sides], [side.case for side in sides])
    if room < len(sides) or sides[0].settings.first_call:
        for side in sides:
            take(side)
        return
    pool = ThreadPoolExecutor(len(sides))
    try:
        list(pool.map(take, sides))
    finally:
        pool.shutdown(wait=False)  # after an interruption, its threads end with the workers


def pin(sides: Sequence[SideSession], was_pinned: bool | None) -> bool:
    """Pins both sides to the same core if they fit on one, and returns whether it did.

    `was_pinned` is what the case's first pair decided, which holds for its later pairs. It is None in the
    first pair.
    """
    if was_pinned is False or any(side.fault for side in sides):
        return False
    if not all(side.fits_one_core(by_warmup_too=was_pinned is None) for side in sides):
        return False
    core = None
    for side in sides:
        with side.recording_fault():
            core = side.pin(core)
    return True


def take_turns(sides: Sequence[SideSession], seconds: float) -> None:
    """Times the sides in the order AB BA AB BA, until the ratio is precise or they have used `seconds`.

    With --runs, each side makes exactly that many calls instead, spread evenly over the turns.
    """
    runs = sides[0].settings.runs
    for turn, calls in enumerate(_spread_over_turns(runs) if runs else itertools.repeat(None)):
        for side in reversed(sides) if turn % 2 else sides:
            side.take_turn(calls)
        if any(side.fault for side in sides):
            return
        if not runs and turn % 2 and _have_had_enough(sides, turn + 1, seconds):
            return


def was_busy(sides: Sequence[SideSession]) -> bool:
    return correction.was_busy([batch for side in sides for batch in side.batches])


def needs_fresh_workers(sides: Sequence[SideSession]) -> bool:
    """Returns whether the heap that earlier cases left may have slowed the turns of either side."""
    slowed = [  # a list, since each side's detector must see its batches
        side.target.stale_heap.needs_fresh_worker(side.case.id, side.prepared, side.batches) for side in sides
    ]
    return any(slowed)


def _spread_over_turns(calls: int) -> list[int]:
    turns = min(calls, _MOST_TURNS_FOR_EXACT_RUNS)
    return [len(range(turn, calls, turns)) for turn in range(turns)]


def _have_had_enough(sides: Sequence[SideSession], turns: int, seconds: float) -> bool:
    spent_s = sum(batch.own_s for side in sides for batch in side.batches)
    if was_busy(sides):
        seconds = max(seconds, _BUSY_SAMPLING_S)
    if spent_s >= (seconds if turns >= _LEAST_TURNS else max(seconds, _SLOW_TURNS_S)):
        return True
    first, second = (side.turns for side in sides)
    return all(is_precise(first[phase], second[phase]) for phase in first if phase in second)
