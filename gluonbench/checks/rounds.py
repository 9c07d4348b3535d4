"""The rounds of a check: a fresh pair of processes for each, and only for the cases still open."""

from __future__ import annotations

import random
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from gluonbench.checks.judge import Evidence
from gluonbench.checks.pair import Plan, observe
from gluonbench.common import messages
from gluonbench.common.checks import require_count, require_positive
from gluonbench.common.errors import UsageError
from gluonbench.plan.case import grouped_by_variables
from gluonbench.plan.match import Match
from gluonbench.plan.settings import DEFAULT_MAX_TIME_S, Settings
from gluonbench.processes.target import Target
from gluonbench.results.comparison import DEFAULT_THRESHOLD, Comparison
from gluonbench.results.observation import Observation
from gluonbench.stats import paired
from gluonbench.stats.paired import LEAST_PAIRS, MOST_PAIRS

# Sampling a case, both sides together. Starting a pair costs seconds, so a small round samples longer.
_LEAST_SAMPLING_S, _MOST_SAMPLING_S, _ROUND_SAMPLING_S = 0.12, 0.4, 3.0
_LEAST_FURTHER_S, _LEAST_OVERTIME_S = 60.0, 120.0
_BESIDE_SUSPECTS = 25  # other open cases in their round, so that it is worth starting the processes


@dataclass(frozen=True)
class Standard:
    """What it takes to reach a verdict."""

    threshold: float = DEFAULT_THRESHOLD
    max_pairs: int = MOST_PAIRS
    values: bool = True

    def __post_init__(self) -> None:
        if self.threshold is None or self.max_pairs is None:
            raise UsageError("threshold and max_pairs must be numbers. Leave them out for the defaults.")
        require_positive("threshold", self.threshold)
        require_count("max-pairs", self.max_pairs, LEAST_PAIRS)


class Checker:
    """`family` is the number of cases that share the promise about false alarms: those of all shards."""

    def __init__(
        self,
        targets: tuple[Target, Target],
        matches: Sequence[Match],
        settings: Settings,
        standard: Standard,
        family: int | None = None,
    ) -> None:
        self._targets, self._settings, self._standard = targets, settings, standard
        self._matches = {match.case.id: match for match in matches}
        rule = paired.rule_for(standard.threshold, family or len(matches), standard.max_pairs)
        self._evidence = {case_id: Evidence(rule, standard.max_pairs) for case_id in self._matches}
        self._random = random.Random(settings.seed)
        self._started = time.monotonic()

    def add(self, observation: Observation) -> None:
        self._evidence[observation.id].add(observation)

    def run(self, keep: Callable[[Observation], None] = lambda observation: None) -> list[Comparison]:
        self._started = time.monotonic()
        with messages.progress() as progress:
            while ids := [key for key, each in self._evidence.items() if each.lacks_least_pairs]:
                self._round(ids, keep, progress)
            # A likely slowdown that is left open lets the check pass, so it may outlast the usual time.
            for wanted, ending in (
                (self._most_wanted, self._end_of_budget),
                (self._suspects, self._end_of_overtime),
            ):
                end = ending()
                while time.monotonic() < end and (ids := wanted()):
                    self._round(ids, keep, progress, end)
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
            for case_id, evidence in self._evidence.items()
            if evidence.observations
        ]

    def _end_of_budget(self) -> float:
        if self._settings.max_time is not None:
            return self._started + self._settings.max_time * len(self._matches)
        # A check of a few cases, or of slow ones, is past the usual time by now, and still needs some.
        now = time.monotonic()
        usual = self._started + DEFAULT_MAX_TIME_S * len(self._matches)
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
        ordered = [case for group in grouped_by_variables(cases) for case in group]
        seconds = min(max(_ROUND_SAMPLING_S / len(ids), _LEAST_SAMPLING_S), _MOST_SAMPLING_S)
        pair = 1 + max(len(self._evidence[case_id].observations) for case_id in ids)
        progress.begin(f"pair {pair}, for {len(ids)} of {len(self._matches)} cases")
        for number, case in enumerate(ordered, 1):
            if time.monotonic() >= end:
                break
            progress.detail(f"[{number}/{len(ids)}] {case.name or case.id}")
            done = len(self._evidence[case.id].observations)
            plan = Plan(
                seconds, candidate_first=done % 2 == 1, with_values=self._standard.values and not done
            )
            observation = observe(self._targets, self._matches[case.id], self._settings, plan)
            self.add(observation)
            keep(observation)
        for target in self._targets:
            target.retire()
