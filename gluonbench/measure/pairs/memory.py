"""Measures the memory of a check's two sides, and chooses how closely to look at each case."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence

from gluonbench.cases.pairing import CasePair
from gluonbench.common.sides import SIDES
from gluonbench.measure.pairs.lanes import observe_in_lanes
from gluonbench.measure.processes.target import Target, retire_all
from gluonbench.measure.runs import peak_memory
from gluonbench.measure.runs.peak_memory import FINEST_GROWTH, THOROUGH, Weighing, Windows
from gluonbench.options.settings import Settings
from gluonbench.results.observation import Observation
from gluonbench.results.samples import NEW_SHAPES, NEW_THREADS, SAME_SHAPE

_MOST_THOROUGH_CASES = 20  # in a larger check, built-in cases are screened with a few calls first
_SCREEN = Windows([1, 2, 4, 8, 16, 32], 2**14)
_SERVING = {NEW_SHAPES: Windows([2, 4, 8], 2**14), NEW_THREADS: Windows([1, 1], 2**14)}
_MOST_TRIES = 4


def observe_all(
    targets: Sequence[Target],
    case_pairs: Sequence[CasePair],
    settings: Settings,
    keep: Callable[[Observation], None],
) -> None:
    """Measures the memory of each case, and passes its observation to `keep` at once."""
    exact = [each if each.is_in_process else peak_memory.memory_target(each) for each in targets]
    observe = functools.partial(_observe, settings=settings, screens=len(case_pairs) > _MOST_THOROUGH_CASES)
    observe_in_lanes("memory", exact, case_pairs, observe, keep)


def _observe(
    targets: Sequence[Target], case_pair: CasePair, settings: Settings, screens: bool
) -> Observation:
    seen = Observation(case_pair.case.id, is_timed=False)
    if not all(target.is_mxnet for target in targets):
        seen.memory_gaps.append("memory was not compared: only MXNet's can be measured")
        return seen
    cases, is_timed = (case_pair.baseline, case_pair.candidate), case_pair.case.is_timed
    obstacle = next(filter(None, map(peak_memory.why_no_peak, cases, targets)), None)
    weigh = functools.partial(_weigh, is_timed=is_timed, screens=screens, with_peak=is_timed and not obstacle)
    weighing = _confirmed(lambda: weigh(Weighing(targets, cases, settings)), targets)
    _add_fault(seen, weighing)
    if weighing.uses[0].growth is not None:
        seen.memory = dict(zip(SIDES, weighing.uses))
        if obstacle and is_timed:
            seen.memory_gaps.append(f"peak memory was not compared: {obstacle}")
    return seen


def _confirmed(weigh: Callable[[], Weighing], targets: Sequence[Target]) -> Weighing:
    """Returns the last try. A higher peak or a fault must recur in fresh workers, which have no past."""
    is_retried = False
    for _ in range(_MOST_TRIES):
        weighing = weigh()
        baseline_threads, candidate_threads = weighing.threads_started
        # MXNet adds threads for custom operators when it happens to need them, and each takes 5 MiB once.
        if weighing.has_higher_peak and candidate_threads > baseline_threads:
            continue
        if is_retried or not (weighing.has_higher_peak or weighing.has_failed):
            break
        is_retried = True
        retire_all(targets)
    weighing.retire_if_laden()
    return weighing


def _weigh(weighing: Weighing, is_timed: bool, screens: bool, with_peak: bool) -> Weighing:
    """Measures the case under each condition that is safe for it.

    New shapes and threads are for built-in cases that are never timed. Those are tiny, and so cheap to call.
    """
    is_built_in = not any(each.case.work.description.source for each in weighing.sessions)
    is_known = is_built_in and not any(each.target.is_on_gpu for each in weighing.sessions)
    windows = _SCREEN if screens and is_built_in else THOROUGH
    conditions = {SAME_SHAPE: windows}
    if is_known and not is_timed:
        conditions = {SAME_SHAPE: dataclasses.replace(windows, least_growth=FINEST_GROWTH), **_SERVING}
        for use in weighing.uses:
            use.is_tiny = True
    weighing.measure(conditions, with_peak, in_own_thread=with_peak and is_known)
    return weighing


def _add_fault(seen: Observation, weighing: Weighing) -> None:
    """Records why the measurement ended early, if it did.

    The case stays open only if the candidate fails at the usual calls. The baseline makes each call first,
    so a fault of both is the baseline's.
    """
    for side, session in zip(SIDES, weighing.sessions):
        if session.fault is None:
            continue
        said = f"on the {side}, {session.fault.reason}"
        if weighing.uses[0].growth is not None:
            seen.memory_gaps.append(f"memory was not compared with new shapes or threads: {said}")
        elif weighing.has_failed and side == SIDES[1]:
            seen.memory_obstacle = said
        else:
            seen.memory_gaps.append(f"memory was not compared: {said}")
