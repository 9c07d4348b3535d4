"""Judges the times of one case from its pairs: the typical call of each phase, and the slow ones."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, median

from gluonbench.judge.slow_calls import TELLING_TAIL
from gluonbench.judge.stats import paired
from gluonbench.judge.stats.verdicts import Estimate, Rule
from gluonbench.options.settings import MOST_PAIRS
from gluonbench.results.comparison import CLEARED, FINDING, FIRST_CALL, OPEN, PhaseComparison, Tail
from gluonbench.results.observation import Observation, PairTimes

_TAIL_DEVIATION, _FIRST_CALL_DEVIATION = 0.1, 0.15  # the usual decision deviations of a pair's log ratio
LEAST_FIRST_CALL_THRESHOLD = 25.0  # percent: a process has only one first call, so it is known far less well


@dataclass(frozen=True)
class DecisionRule:
    """The threshold, the numbers of pairs and the typical noise by which one check judges its cases."""

    rule: Rule
    most_pairs: int = MOST_PAIRS
    deviation: float = paired.USUAL_DEVIATION
    first_call_deviation: float = _FIRST_CALL_DEVIATION

    def in_view_of(self, cases: Iterable[Sequence[Observation]]) -> DecisionRule:
        """Returns this rule with the decision deviations that are typical of these cases."""
        phases = [item for seen in cases for item in _by_phase(seen).items()]
        cold, warm = (
            [[pair.ratio for pair in pairs] for name, pairs in phases if (name == FIRST_CALL) == is_cold]
            for is_cold in (True, False)
        )
        deviations = paired.typical_deviation(warm), paired.typical_deviation(cold, _FIRST_CALL_DEVIATION)
        return DecisionRule(self.rule, self.most_pairs, *deviations)

    @property
    def pairs_for_a_finding(self) -> int:
        return min(paired.PAIRS_FOR_A_FINDING, self.most_pairs)

    def decide(self, estimate: Estimate, pairs: int, least_threshold: float = 0.0) -> tuple[str, str]:
        """Returns the verdict and the gate. With too few pairs, the case stays open."""
        rule = Rule(max(self.rule.threshold_percent, least_threshold), self.rule.tests)
        verdict = rule.verdict(estimate)
        if pairs < (self.pairs_for_a_finding if verdict == "slower" else paired.LEAST_PAIRS):
            return "inconclusive", OPEN
        if verdict == "slower":
            return verdict, FINDING
        return verdict, CLEARED if rule.clears(estimate) else OPEN


@dataclass(frozen=True)
class _Bracket:
    """An estimate, and the same with the least and the most that other programs leave possible."""

    least: Estimate
    usual: Estimate
    most: Estimate

    @classmethod
    def of(cls, ratios: Sequence[float], pairs: Sequence[PairTimes], deviation: float) -> _Bracket:
        least = [ratio / pair.candidate_leeway for ratio, pair in zip(ratios, pairs)]
        most = [ratio * pair.baseline_leeway for ratio, pair in zip(ratios, pairs)]
        return cls(*(paired.estimate(each, deviation) for each in (least, ratios, most)))

    @property
    def figures(self) -> tuple[float, float, float]:
        """The ratio and its interval."""
        ends = [end for each in (self.least, self.usual, self.most) for end in each.interval]
        return self.usual.ratio, min(ends), max(ends)

    def decide(self, decision: DecisionRule, pairs: int, least_threshold: float) -> tuple[str, str]:
        """A finding must hold for the least ratio, and anything else for the most."""
        at_least, at_most = (
            decision.decide(each, pairs, least_threshold) for each in (self.least, self.most)
        )
        if at_least[1] == FINDING:
            return at_least
        verdict = at_most[0] if at_most[0] in ("faster", at_least[0]) else "inconclusive"
        return verdict, CLEARED if at_most[1] == CLEARED else OPEN


def phases_of(observations: Sequence[Observation], decision: DecisionRule) -> dict[str, PhaseComparison]:
    return {name: _phase(name, pairs, decision) for name, pairs in _by_phase(observations).items()}


def _by_phase(observations: Sequence[Observation]) -> dict[str, list[PairTimes]]:
    found: dict[str, list[PairTimes]] = {}
    for seen in observations:
        for name, pair in seen.phases.items():
            found.setdefault(name, []).append(pair)
    return found


def _phase(name: str, pairs: list[PairTimes], decision: DecisionRule) -> PhaseComparison:
    ratios, is_cold = [pair.ratio for pair in pairs], name == FIRST_CALL
    bracket = _Bracket.of(ratios, pairs, decision.first_call_deviation if is_cold else decision.deviation)
    estimate = bracket.usual
    verdict, gate = bracket.decide(decision, len(pairs), LEAST_FIRST_CALL_THRESHOLD if is_cold else 0.0)
    tail = None if is_cold else _tail(pairs, decision)
    if tail and gate != FINDING and tail.gate != CLEARED:
        verdict, gate = "slower" if tail.gate == FINDING else "inconclusive", tail.gate
    baseline_s = median([pair.baseline_s for pair in pairs])
    return PhaseComparison(
        *bracket.figures,
        verdict,
        baseline_s,
        baseline_s * estimate.ratio,  # its own median has noise that could contradict the ratio
        estimate.p_value,
        ratios,
        gate,
        median([pair.candidate_s for pair in pairs]),
        tail,
        is_disturbed=2 * sum(pair.baseline_leeway * pair.candidate_leeway > 1 for pair in pairs)
        >= len(pairs),
    )


def _weighted_mean(values: list[float], calls: list[int]) -> float:
    return sum(value * count for value, count in zip(values, calls)) / sum(calls)


def _tail(pairs: list[PairTimes], decision: DecisionRule) -> Tail | None:
    """Compares the total times, slow calls included.

    Returns None where the candidate has no slow calls, or surely not many more than the baseline.
    """
    calls = [pair.calls for pair in pairs]
    if not sum(calls) or _weighted_mean([p.tail * p.baseline_tail for p in pairs], calls) < TELLING_TAIL:
        return None
    # A pair with few calls may have met no slow one.
    long = [pair for pair in pairs if pair.calls >= fmean(calls) / 2]
    bracket = _Bracket.of([pair.ratio * pair.tail for pair in long], long, _TAIL_DEVIATION)
    _, gate = bracket.decide(decision, len(long), 100 * (TELLING_TAIL - 1))
    if gate == CLEARED and _weighted_mean([pair.tail for pair in pairs], calls) < TELLING_TAIL:
        return None
    if gate == CLEARED and not decision.rule.clears(bracket.most):
        gate = OPEN  # further pairs will show whether the slow calls keep coming
    return Tail(*bracket.figures, gate, sum(pair.slow_calls for pair in pairs) / sum(calls))
