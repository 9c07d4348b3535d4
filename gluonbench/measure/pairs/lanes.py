"""Spreads work that needs no clock over several pairs of workers, which run at the same time."""

from __future__ import annotations

import dataclasses
import queue
import threading
from collections import deque
from collections.abc import Callable, Sequence

from gluonbench.cases.case import Case
from gluonbench.cases.pairing import CasePair
from gluonbench.cases.plan import in_order_of_variables
from gluonbench.common import messages
from gluonbench.common.resources import usable_cores
from gluonbench.measure.processes.target import Target, retire_all
from gluonbench.results.observation import Observation

_CASES_FOR_A_LANE = 8  # starting its workers takes as long as several cases


def observe_in_lanes(
    title: str,
    targets: Sequence[Target],
    case_pairs: Sequence[CasePair],
    observe: Callable[[Sequence[Target], CasePair], Observation],
    keep: Callable[[Observation], None],
) -> None:
    """Observes each case in one of the lanes, each of which has its own copy of the targets.

    `keep` is called in this thread. `title` begins each line of progress.
    """
    if not case_pairs:
        return
    by_id = {each.case.id: each for each in case_pairs}
    waiting = deque(by_id[case.id] for case in in_order_of_variables(each.case for each in case_pairs))
    room = workers_at_once(targets, [each.case for each in case_pairs])
    count = max(1, min(room, len(case_pairs) // _CASES_FOR_A_LANE))
    lanes = [[dataclasses.replace(each) for each in targets] for _ in range(count)]
    finished: queue.SimpleQueue[Observation | BaseException] = queue.SimpleQueue()

    def work_off(lane: Sequence[Target]) -> None:
        while True:
            try:
                case_pair = waiting.popleft()
            except IndexError:
                return
            try:
                finished.put(observe(lane, case_pair))
            except BaseException as error:
                return finished.put(error)

    try:
        with messages.progress() as progress:
            progress.begin(title)
            if len(lanes) > 1:
                for lane in lanes:
                    threading.Thread(target=work_off, args=[lane], daemon=True).start()
            for number in range(1, len(case_pairs) + 1):
                # MXNet in this process must be called from this thread.
                seen = finished.get() if len(lanes) > 1 else observe(lanes[0], waiting.popleft())
                if isinstance(seen, BaseException):
                    raise seen
                keep(seen)
                progress.detail(f"[{number}/{len(case_pairs)}] {by_id[seen.id].case.title}")
    finally:
        waiting.clear()
        retire_all(target for lane in lanes for target in lane)


def workers_at_once(targets: Sequence[Target], cases: Sequence[Case]) -> int:
    """Returns how many may run together. A user's class runs alone, as it may need all memory, or a file."""
    is_own = any(case.work.description.source for case in cases)
    if is_own or any(target.is_on_gpu or target.is_in_process for target in targets):
        return 1
    cores = usable_cores()
    threads = max(target.threads or cores // 2 or 1 for target in targets)  # MXNet's own choice is half
    return max(1, cores // threads)
