"""All that pairs of processes have shown about one case, and the comparison that follows from it."""

from __future__ import annotations

import math
from statistics import median

from gluonbench.checks import outcomes
from gluonbench.results.comparison import Comparison, PhaseComparison, seeming
from gluonbench.results.observation import Observation
from gluonbench.results.result import Result
from gluonbench.stats import paired
from gluonbench.stats.verdicts import Rule

_WIDEST_USEFUL_THRESHOLD = 25


class Evidence:
    def __init__(self, rule: Rule, most_pairs: int) -> None:
        self._rule, self._most_pairs = rule, most_pairs
        self.observations: list[Observation] = []

    def add(self, observation: Observation) -> None:
        self.observations.append(observation)

    @property
    def lacks_least_pairs(self) -> bool:
        return len(self.observations) < paired.LEAST_PAIRS and not self._has_fault

    @property
    def is_open(self) -> bool:
        """Whether another pair is allowed, and could change what is said about the times."""
        if self._has_fault or len(self.observations) >= self._most_pairs:
            return False
        return self.lacks_least_pairs or any(
            each.verdict == "inconclusive" for each in self._phases().values()
        )

    @property
    def hint(self) -> str | None:
        """The worst that an undecided phase seems to be."""
        undecided = [each for each in self._phases().values() if each.verdict == "inconclusive"]
        hints = [seeming(each, self._rule.threshold_percent) for each in undecided]
        return next((hint for hint in ("slower", "faster") if hint in hints), None)

    @property
    def _has_fault(self) -> bool:
        return any(seen.faults for seen in self.observations)

    def comparison(self, case: Result) -> Comparison:
        """`case` says which case this is."""
        found, first = outcomes.blank_comparison(case), self.observations[0]
        found.mode = first.mode or found.mode
        found.notes = list(dict.fromkeys(note for seen in self.observations for note in seen.notes))
        faults = next((seen.faults for seen in self.observations if seen.faults), None)
        if faults:
            verdict, reason = outcomes.of_faults(faults)
            if first.faults or verdict == "broke":
                outcomes.conclude_from_faults(found, faults)
                return found
            # A baseline that ran before was not mended, and what the earlier pairs showed still stands.
            found.notes.append(f"in a later pair {reason}")
        found.phases, found.values = self._phases(), first.values
        outcomes.conclude(found, first.lacks_backward)
        if found.verdict == "inconclusive":
            found.reason = (
                "a fault ended its pairs early" if faults else self._what_would_settle(found.phases)
            )
        return found

    def _phases(self) -> dict[str, PhaseComparison]:
        names = dict.fromkeys(name for seen in self.observations for name in seen.phases)
        found = {}
        for name in names:
            pairs = [seen.phases[name] for seen in self.observations if name in seen.phases]
            ratios = [pair.ratio for pair in pairs]
            estimate = paired.estimate(ratios)
            verdict = self._rule.verdict(estimate) if len(pairs) >= paired.LEAST_PAIRS else "inconclusive"
            baseline_s = median([pair.baseline_s for pair in pairs])
            found[name] = PhaseComparison(
                estimate.ratio,
                *estimate.interval,
                verdict,
                baseline_s,
                baseline_s * estimate.ratio,  # its own median met other weather, and would belie the ratio
                estimate.p_value,
                ratios,
            )
        return found

    def _what_would_settle(self, phases: dict[str, PhaseComparison]) -> str:
        done = len(self.observations)
        undecided = [phase.pair_ratios for phase in phases.values() if phase.verdict == "inconclusive"]
        if min(map(len, undecided)) < paired.LEAST_PAIRS:
            return f"a verdict needs {paired.LEAST_PAIRS} pairs of processes; --resume goes on"
        needed = [paired.pairs_to_settle(ratios, self._rule) for ratios in undecided]
        reach = math.ceil(max(paired.estimate(ratios).reach_percent for ratios in undecided))
        wider = f"; --threshold {reach} would call it the same" * (reach <= _WIDEST_USEFUL_THRESHOLD)
        if None in needed:
            return f"too noisy, or too near the threshold, for {done} pairs; try a quieter machine{wider}"
        most = max(pairs for pairs in needed if pairs)
        flag = "--max-pairs" if most > self._most_pairs else "--max-time"
        return f"about {most} pairs, not {done}, would settle it (raise {flag}){wider}"
