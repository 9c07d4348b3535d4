"""The rounds of a check: a fresh pair of processes for each, and only for the cases still open."""

from __future__ import annotations

import contextlib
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
from gluonbench.measure.pairs import memory
from gluonbench.measure.pairs.pair import PairBudget, observe
from gluonbench.measure.processes.target import Target
from gluonbench.measure.runs import peak_memory
from gluonbench.options.settings import DEFAULT_MAX_TIME_S, Settings
from gluonbench.results.comparison import FAULTS, FINDING, OPEN, TIME, Comparison, seeming
from gluonbench.results.observation import Observation

# Sampling a case, both sides together. Starting a pair costs seconds, so a small round samples longer.
LEAST_SAMPLING_S, _MOST_SAMPLING_S, _ROUND_SAMPLING_S = 0.08, 0.4, 3.0
_LEAST_BUDGET_S = 120.0
_LONG_CHECK_S = 10.0  # most small checks end sooner, and their budget would only alarm
_NEVER_LEFT_OPEN = 1.5  # a ratio
_PAIRS_FOR_A_FIX = 2  # in which the baseline must fail alike, each with its second try


class Checker:
    """`matches` are those of all shards, which share the promise about false alarms."""

    def __init__(
        self,
        targets: Sequence[Target],
        matches: Sequence[CasePair],
        settings: Settings,
        accepted: Sequence[Accepted] = (),
        seeks_gain: bool = False,
        title: str = "",
    ) -> None:
        self._title = title  # of its lines of progress
        self._seeks_gain = seeks_gain  # so that it is not enough for a case to be not slower
        self._targets, self._settings, self._accepted = targets, settings, accepted
        self._matches = {match.case.id: match for match in matches}
        self._standard = times.DecisionRule(
            paired.rule_for(settings.threshold, len(matches)), settings.max_pairs
        )
        self._seen: dict[str, list[Observation]] = {}
        self._random = random.Random(settings.seed)
        self._limit = "an interruption"
        self._memory_targets: list[Target] = []
        self._memory_s = 0.0
        self.observations: list[Observation] = []

    def add(self, observation: Observation) -> None:
        self.observations.append(observation)
        self._seen.setdefault(observation.id, []).append(observation)

    def comparisons(self) -> list[Comparison]:
        """Of the cases that were measured so far."""
        standard = self._standard.in_view_of(self._seen.values())
        accept = functools.partial(accept_file.apply, self._accepted, threshold=self._settings.threshold)
        return [
            comparisons.judge(match.case.blank_result(), self._seen[key], standard, self._limit, accept)
            for key, match in self._matches.items()
            if key in self._seen
        ]

    def run(
        self, keep: Callable[[Observation], None] = lambda observation: None, ids: Sequence[str] | None = None
    ) -> list[Comparison]:
        """Every case gets three pairs, and an open one more while time lasts or it reads 1.5 times slower."""
        ids = list(self._matches) if ids is None else ids
        limit_s = self._settings.max_time
        budget_s = limit_s * len(ids) if limit_s else max(DEFAULT_MAX_TIME_S * len(ids), _LEAST_BUDGET_S)
        began = self._clock()
        end = began + budget_s
        # Our own failure to compare values gets one more try in each command.
        retried = {key for key, seen in self._seen.items() if _lacks_values(seen)} & set(ids)
        with messages.progress() as progress, contextlib.ExitStack() as stack:
            if self._settings.memory:
                self._memory_targets = [
                    stack.enter_context(peak_memory.memory_target(t)) for t in self._targets
                ]
            while True:
                judged = {each.id: each for each in self.comparisons()}
                ends = {key: self._end_for(key, judged.get(key), end) for key in ids}
                ends.update(dict.fromkeys(retried, math.inf))
                retried = set()
                wanted = self._in_time(ends)
                share = 1 / (paired.LEAST_PAIRS * len(ids) or 1)
                if not wanted:  # the time that is left goes to the cases that were too slow to watch
                    wanted, share = self._in_time(self._ends_for_watching(ids, judged, end)), 1.0
                if not wanted:
                    break
                decided = sum(judged[key].gate != OPEN for key in ids if key in judged)
                standing = f"{decided} of {len(ids)} cases decided"
                if began + _LONG_CHECK_S < self._clock() < end:
                    standing += f", at most about {math.ceil((end - self._clock()) / 60)} min left"
                self._round(wanted, judged, keep, progress, standing, share * (end - self._clock()))
        self._limit = "--max-time"
        return self.comparisons()

    def _clock(self) -> float:
        """Without the time for memory, so that --memory leaves the pairs their budget."""
        return time.monotonic() - self._memory_s

    def _in_time(self, ends: dict[str, float]) -> dict[str, float]:
        return {key: until for key, until in ends.items() if until > self._clock()}

    def _can_go_on(self, key: str) -> bool:
        seen = self._seen.get(key, [])
        return len(seen) < self._settings.max_pairs and not any(each.faults for each in seen)

    def _ends_for_watching(
        self, ids: Sequence[str], judged: dict[str, Comparison], end: float
    ) -> dict[str, float]:
        """Until when each case that has made too few calls could still make a row of them."""
        if self._settings.runs:
            return {}
        return {
            key: end - slow_calls.row_s(judged[key])
            for key in ids
            if judged[key].too_few_calls and judged[key].gate != FINDING and self._can_go_on(key)
        }

    def _end_for(self, key: str, case: Comparison | None, end: float) -> float:
        """Until when the case may begin another pair."""
        seen = self._seen.get(key, [])
        if case and case.verdict == "fixed" and seen[0].retried and len(seen) < _PAIRS_FOR_A_FIX:
            return math.inf
        if not self._can_go_on(key):
            return -math.inf
        if case is None or len(seen) < paired.LEAST_PAIRS:
            return math.inf
        phases = case.phases.values()
        if case.gate == FINDING:  # decided, but a tail would change what the finding says
            return end if any(phase.tail and phase.tail.gate == OPEN for phase in phases) else -math.inf
        # An accepted finding goes on, since it may hide a slowdown that was not accepted.
        undecided = [phase for phase in phases if phase.gate == OPEN and TIME in case.doubts]
        has_crashed = FAULTS in case.doubts and any("candidate" in each.retried for each in seen)
        if has_crashed and len(seen) < paired.PAIRS_FOR_A_FINDING:
            return math.inf
        if any(phase.worst.ratio >= _NEVER_LEFT_OPEN for phase in undecided):
            return math.inf
        unsure = [phase for phase in phases if phase.verdict == "inconclusive"]
        seems_faster = any(seeming(phase, self._settings.threshold) == "faster" for phase in unsure)
        may_be_faster = (
            unsure if self._seeks_gain else seems_faster and len(seen) < paired.PAIRS_FOR_A_FINDING
        )
        return end if undecided or may_be_faster or has_crashed else -math.inf

    def _round(
        self,
        ends: dict[str, float],
        judged: dict[str, Comparison],
        keep: Callable[[Observation], None],
        progress: messages.Progress,
        standing: str,
        watching_s: float,
    ) -> None:
        # Shuffled, so that what one case leaves behind in a process does not always reach the same other.
        cases = [self._matches[key].case for key in self._random.sample(list(ends), len(ends))]
        # But a case that leftovers have slowed goes early, which spares it another restart of the workers.
        cases.sort(key=lambda case: not self._was_slowed(self._matches[case.id]))
        seconds = min(max(_ROUND_SAMPLING_S / len(ends), LEAST_SAMPLING_S), _MOST_SAMPLING_S)
        pair = 1 + max(len(self._seen.get(key, ())) for key in ends)
        progress.begin(f"{self._title}pair {pair}, {standing}")
        for number, case in enumerate(in_order_of_variables(cases), 1):
            if self._clock() >= ends[case.id]:
                continue
            progress.detail(f"[{number}/{len(ends)}] {case.title}")
            match, earlier = self._matches[case.id], self._seen.get(case.id, [])
            budget = PairBudget(
                seconds, earlier, slow_calls.watch_for(earlier, judged.get(case.id), watching_s)
            )
            observation = observe(self._targets, match, self._settings, budget)
            if self._memory_targets and not earlier and not observation.faults:
                began = time.monotonic()
                memory.add_memory(observation, self._memory_targets, match, self._settings)
                self._memory_s += time.monotonic() - began
            self.add(observation)
            keep(observation)
        for target in [*self._targets, *self._memory_targets]:
            target.retire()

    def _was_slowed(self, match: CasePair) -> bool:
        cases = match.baseline, match.candidate
        return any(target.leftovers.have_slowed(case.id) for target, case in zip(self._targets, cases))


def _lacks_values(seen: Sequence[Observation]) -> bool:
    return next((each.values.is_own_failure for each in reversed(seen) if each.values), False)
