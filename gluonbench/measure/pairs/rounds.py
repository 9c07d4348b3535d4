"""The rounds of a check. Each round measures the cases that are still open in a fresh pair of workers."""

from __future__ import annotations

import functools
import math
import random
import time
from collections.abc import Callable, Sequence

from gluonbench.cases.pairing import CasePair
from gluonbench.cases.plan import in_order_of_variables
from gluonbench.common import messages
from gluonbench.judge import accept_file, comparisons, slow_calls, times
from gluonbench.judge.accept_file import Accepted
from gluonbench.judge.stats import paired
from gluonbench.measure.pairs.observing import PairBudget, observe
from gluonbench.measure.processes.target import Target, retire_all
from gluonbench.options.settings import DEFAULT_MAX_TIME_S, Settings
from gluonbench.results.comparison import FAULTS, FINDING, OPEN, TIME, Comparison, seeming
from gluonbench.results.observation import Observation

# The time for the turns of one case. Starting a pair costs seconds, so a round of few cases samples longer.
LEAST_SAMPLING_S = 0.08
_MOST_SAMPLING_S, _ROUND_SAMPLING_S = 0.4, 3.0
_LEAST_BUDGET_S = 120.0
_BUSY_STRETCH = 5  # of the default time, where other programs make each pair take that much longer
_SHOW_TIME_LEFT_AFTER_S = 10.0  # most small checks end sooner, and their budget would only alarm the user
_RATIO_NEVER_LEFT_OPEN = 1.5
_PAIRS_FOR_A_FIX = 2  # the baseline must fail in this many, each with its second try

# A case's cutoff is the latest time at which it may begin another pair. These two ignore the clock.
_ALWAYS, _NEVER = math.inf, -math.inf


class Checker:
    """Measures cases in rounds until each is decided or the time is up.

    `case_pairs` must hold the cases of all shards, because their number sets how much evidence a finding
    needs. With `seeks_gain`, a case that is not slower goes on until it is known whether it is faster.
    `title` begins each line of progress.
    """

    def __init__(
        self,
        targets: Sequence[Target],
        case_pairs: Sequence[CasePair],
        settings: Settings,
        accepted: Sequence[Accepted] = (),
        seeks_gain: bool = False,
        title: str = "",
    ) -> None:
        self._targets, self._settings, self._accepted = targets, settings, accepted
        self._seeks_gain, self._title = seeks_gain, title
        self._case_pairs = {each.case.id: each for each in case_pairs}
        self._rule = times.DecisionRule(
            paired.rule_for(settings.threshold, sum(each.case.is_timed for each in case_pairs) or 1),
            settings.max_pairs,
        )
        self._seen: dict[str, list[Observation]] = {}  # the timed pairs, by id
        self._untimed: dict[str, list[Observation]] = {}
        self._random = random.Random(settings.seed)
        self._stopped_by = "an interruption"  # for the reason of a case that is left open
        self.observations: list[Observation] = []

    def add(self, observation: Observation) -> None:
        self.observations.append(observation)
        kept = self._seen if observation.is_timed else self._untimed
        kept.setdefault(observation.id, []).append(observation)

    def comparisons(self) -> list[Comparison]:
        """Judges the cases that have been measured so far."""
        rule = self._rule.in_view_of(self._seen.values())
        accept = functools.partial(accept_file.apply, self._accepted, threshold=self._settings.threshold)
        return [
            comparisons.judge(each.case.blank_result(), seen, rule, self._stopped_by, accept)
            for case_id, each in self._case_pairs.items()
            if (seen := [*self._seen.get(case_id, ()), *self._untimed.get(case_id, ())])
        ]

    def run(
        self, keep: Callable[[Observation], None] = lambda observation: None, ids: Sequence[str] | None = None
    ) -> list[Comparison]:
        """Measures the cases with these ids, or all, and passes each observation to `keep` at once.

        Every case gets three pairs. An open one gets more while the time lasts, and even after that while
        it reads 1.5 times slower.
        """
        ids = list(self._case_pairs) if ids is None else ids
        began = time.monotonic()
        # Where gluonbench itself failed to compare the values, a resumed check tries once more.
        to_retry = [case_id for case_id in ids if _lacks_values(self._seen.get(case_id, []))]
        with messages.progress() as progress:
            while True:
                end = began + self._budget_s(len(ids))
                judged = {each.id: each for each in self.comparisons()}
                cutoffs = {case_id: self._cutoff(case_id, judged.get(case_id), end) for case_id in ids}
                cutoffs = self._not_passed(cutoffs | dict.fromkeys(to_retry, _ALWAYS))
                to_retry = []
                tail_share = 1 / (paired.LEAST_PAIRS * len(ids) or 1)
                if not cutoffs:  # the time that is left goes to looking for slow calls in slow cases
                    cutoffs, tail_share = self._not_passed(self._cutoffs_for_tails(ids, judged, end)), 1.0
                if not cutoffs:
                    break
                self._announce_round(progress, cutoffs, [judged.get(case_id) for case_id in ids], began, end)
                self._round(cutoffs, judged, tail_share * (end - time.monotonic()), keep, progress)
        self._stopped_by = "--max-time"
        return self.comparisons()

    def _budget_s(self, cases: int) -> float:
        if self._settings.max_time:
            return self._settings.max_time * cases
        busy = [seen.was_busy for pairs in self._seen.values() for seen in pairs]
        stretch = _BUSY_STRETCH if 2 * sum(busy) > len(busy) else 1
        return stretch * max(DEFAULT_MAX_TIME_S * cases, _LEAST_BUDGET_S)

    def _not_passed(self, cutoffs: dict[str, float]) -> dict[str, float]:
        return {case_id: cutoff for case_id, cutoff in cutoffs.items() if cutoff > time.monotonic()}

    def _can_go_on(self, case_id: str) -> bool:
        seen = self._seen.get(case_id, [])
        return len(seen) < self._settings.max_pairs and not any(each.faults for each in seen)

    def _cutoff(self, case_id: str, case: Comparison | None, end: float) -> float:
        """Returns the latest time at which a case may begin another pair. `end` is that of the check."""
        seen = self._seen.get(case_id, [])
        if case and case.verdict == "fixed" and seen[0].retried and len(seen) < _PAIRS_FOR_A_FIX:
            return _ALWAYS
        if not self._can_go_on(case_id):
            return _NEVER
        if case is None or len(seen) < paired.LEAST_PAIRS:
            return _ALWAYS
        phases = case.phases.values()
        if case.gate == FINDING:  # it is decided, but slow calls would change what the finding says
            return end if any(phase.tail and phase.tail.gate == OPEN for phase in phases) else _NEVER
        # An accepted finding goes on, since it may hide a slowdown that was not accepted.
        undecided = [phase for phase in phases if phase.gate == OPEN and TIME in case.doubts]
        has_crashed = FAULTS in case.doubts and any("candidate" in each.retried for each in seen)
        has_few_pairs = len(seen) < paired.PAIRS_FOR_A_FINDING
        if has_crashed and has_few_pairs:
            return _ALWAYS
        if any(phase.worst.ratio >= _RATIO_NEVER_LEFT_OPEN and not phase.is_disturbed for phase in undecided):
            return _ALWAYS
        unsure = [phase for phase in phases if phase.verdict == "inconclusive"]
        seems_faster = any(seeming(phase, self._settings.threshold) == "faster" for phase in unsure)
        may_be_faster = bool(unsure) if self._seeks_gain else seems_faster and has_few_pairs
        return end if undecided or may_be_faster or has_crashed else _NEVER

    def _cutoffs_for_tails(
        self, ids: Sequence[str], judged: dict[str, Comparison], end: float
    ) -> dict[str, float]:
        """Returns the cutoffs of the cases that have made too few calls to show slow ones."""
        if self._settings.runs:
            return {}
        return {
            case_id: end - slow_calls.row_s(judged[case_id])
            for case_id in ids
            if judged[case_id].too_few_calls and judged[case_id].gate != FINDING and self._can_go_on(case_id)
        }

    def _announce_round(
        self,
        progress: messages.Progress,
        cutoffs: dict[str, float],
        cases: Sequence[Comparison | None],
        began: float,
        end: float,
    ) -> None:
        pair = 1 + max(len(self._seen.get(case_id, ())) for case_id in cutoffs)
        decided = sum(case is not None and case.gate != OPEN for case in cases)
        text = f"{self._title}pair {pair}, {decided} of {len(cases)} cases decided"
        if began + _SHOW_TIME_LEFT_AFTER_S < time.monotonic() < end:
            text += f", at most about {math.ceil((end - time.monotonic()) / 60)} min left"
        progress.begin(text)

    def _round(
        self,
        cutoffs: dict[str, float],
        judged: dict[str, Comparison],
        tail_s: float,
        keep: Callable[[Observation], None],
        progress: messages.Progress,
    ) -> None:
        """Gives each case in `cutoffs` one pair, in which it may spend `tail_s` looking for slow calls."""
        # Shuffled, so that what one case leaves in a worker does not always reach the same other case.
        cases = [
            self._case_pairs[case_id].case for case_id in self._random.sample(list(cutoffs), len(cutoffs))
        ]
        # A case that a stale heap has slowed goes early, which saves restarting the workers for it.
        cases.sort(key=lambda case: not self._was_slowed(self._case_pairs[case.id]))
        seconds = min(max(_ROUND_SAMPLING_S / len(cases), LEAST_SAMPLING_S), _MOST_SAMPLING_S)
        for number, case in enumerate(in_order_of_variables(cases), 1):
            if time.monotonic() >= cutoffs[case.id]:
                continue
            progress.detail(f"[{number}/{len(cases)}] {case.title}")
            case_pair, earlier = self._case_pairs[case.id], self._seen.get(case.id, [])
            budget = PairBudget(seconds, earlier, slow_calls.watch_for(earlier, judged.get(case.id), tail_s))
            observation = observe(self._targets, case_pair, self._settings, budget)
            self.add(observation)
            keep(observation)
        retire_all(self._targets)

    def _was_slowed(self, case_pair: CasePair) -> bool:
        cases = case_pair.baseline, case_pair.candidate
        return any(target.stale_heap.has_slowed(case.id) for target, case in zip(self._targets, cases))


def _lacks_values(seen: Sequence[Observation]) -> bool:
    """Returns whether the last comparison of a case's values failed through gluonbench's own fault."""
    return next((each.values.is_own_failure for each in reversed(seen) if each.values), False)
