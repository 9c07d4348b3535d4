"""The rounds of a check: a fresh pair of processes for each, and only for the cases still open."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Sequence

from gluonbench.checks.judge import Evidence
from gluonbench.checks.pair import Errand, observe
from gluonbench.common import messages
from gluonbench.plan.matches import Match
from gluonbench.plan.plan import in_order_of_variables
from gluonbench.plan.settings import DEFAULT_MAX_TIME_S, Settings
from gluonbench.processes.target import Target
from gluonbench.results.comparison import Comparison
from gluonbench.results.observation import Observation
from gluonbench.stats import paired

# Sampling a case, both sides together. Starting a pair costs seconds, so a small round samples longer.
_LEAST_SAMPLING_S, _MOST_SAMPLING_S, _ROUND_SAMPLING_S = 0.12, 0.4, 3.0
_LEAST_FURTHER_S, _LEAST_OVERTIME_S = 60.0, 120.0
_BESIDE_SUSPECTS = 25  # other open cases in their round, so that it is worth starting the processes


class Checker:
    """`matches` are those of all shards, which share the promise about false alarms."""

    def __init__(self, targets: Sequence[Target], matches: Sequence[Match], settings: Settings) -> None:
        self._targets, self._settings = targets, settings
        self._matches = {match.case.id: match for match in matches}
        rule = paired.rule_for(settings.threshold, len(matches), settings.max_pairs)
        self._all = {case_id: Evidence(rule, settings.max_pairs) for case_id in self._matches}
        self._evidence = self._all  # of the cases to measure
        self.observations: list[Observation] = []
        self._random = random.Random(settings.seed)
        self._started = time.monotonic()

    def add(self, observation: Observation) -> None:
        self.observations.append(observation)
        self._all[observation.id].add(observation)

    def run(
        self, keep: Callable[[Observation], None] = lambda observation: None, ids: Sequence[str] | None = None
    ) -> list[Comparison]:
        self._evidence = self._all if ids is None else {key: self._all[key] for key in ids}
        self._started = time.monotonic()
        with messages.progress() as progress:
            while chosen := [key for key, each in self._evidence.items() if each.lacks_least_pairs]:
                self._round(chosen, keep, progress)
            # A likely slowdown that is left open lets the check pass, so it may outlast the usual time.
            for wanted, ending in (
                (self._most_wanted, self._end_of_budget),
                (self._suspects, self._end_of_overtime),
            ):
                end = ending()
                while time.monotonic() < end and (chosen := wanted()):
                    self._round(chosen, keep, progress, end)
        return self.comparisons()

    def _suspects(self) -> list[str]:
        return [key for key, each in self._evidence.items() if each.is_open and each.hint == "slower"]

    def _most_wanted(self) -> list[str]:
        """The open cases. Those that seem slower come first, and then those that seem faster."""
        hints = {key: each.hint for key, each in self._evidence.items() if each.is_open}
        if not any(hints.values()):
            return list(hints)
        suspects = [key for key, hint in hints.items() if hint == "slower"]
        others = [key for key, hint in hints.items() if hint != "slower"]
        others.sort(key=lambda key: (hints[key] is None, len(self._evidence[key].observations)))
        return suspects + others[:_BESIDE_SUSPECTS]

    def comparisons(self) -> list[Comparison]:
        """Of the cases that were measured so far."""
        return [
            evidence.comparison(self._matches[case_id].case.blank_result())
            for case_id, evidence in self._all.items()
            if evidence.observations
        ]

    def _end_of_budget(self) -> float:
        if self._settings.max_time is not None:
            return self._started + self._settings.max_time * len(self._evidence)
        # A check of a few cases, or of slow ones, is past the usual time by now, and still needs some.
        now = time.monotonic()
        usual = self._started + DEFAULT_MAX_TIME_S * len(self._evidence)
        return max(usual, now + max((now - self._started) / 2, _LEAST_FURTHER_S))

    def _end_of_overtime(self) -> float:
        """None is granted past a --max-time that the user set."""
        now = time.monotonic()
        is_limited = self._settings.max_time is not None
        return now if is_limited else now + max((now - self._started) / 2, _LEAST_OVERTIME_S)

    def _round(
        self,
        ids: list[str],
        keep: Callable[[Observation], None],
        progress: messages.Progress,
        end: float = float("inf"),
    ) -> None:
        # Shuffled, so that what one case leaves behind in a process does not always reach the same other.
        cases = [self._matches[case_id].case for case_id in self._random.sample(ids, len(ids))]
        # But a case that leftovers have slowed goes early, which spares it another restart of the worker.
        cases.sort(
            key=lambda case: not any(target.leftovers.have_slowed(case.id) for target in self._targets)
        )
        ordered = in_order_of_variables(cases)
        seconds = min(max(_ROUND_SAMPLING_S / len(ids), _LEAST_SAMPLING_S), _MOST_SAMPLING_S)
        pair = 1 + max(len(self._evidence[case_id].observations) for case_id in ids)
        progress.begin(f"pair {pair}, for {len(ids)} of {len(self._evidence)} cases")
        for number, case in enumerate(ordered, 1):
            if time.monotonic() >= end:
                break
            progress.detail(f"[{number}/{len(ids)}] {case.title}")
            done = len(self._evidence[case.id].observations)
            errand = Errand(
                seconds, candidate_first=done % 2 == 1, with_values=self._settings.values and not done
            )
            observation = observe(self._targets, self._matches[case.id], self._settings, errand)
            self.add(observation)
            keep(observation)
        for target in self._targets:
            target.retire()
