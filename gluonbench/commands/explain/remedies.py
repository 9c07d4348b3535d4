"""Tries a setting on the candidate as a side of its own: first briefly, and then in fresh pairs."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from gluonbench.cases.pairing import CasePair
from gluonbench.common import messages
from gluonbench.judge.stats import paired
from gluonbench.measure.pairs.pair import PairBudget, observe
from gluonbench.measure.pairs.rounds import LEAST_SAMPLING_S, Checker
from gluonbench.measure.processes.target import Target
from gluonbench.options.settings import Settings
from gluonbench.results.comparison import FIRST_CALL, Comparison
from gluonbench.results.explanation import Remedy
from gluonbench.results.observation import Observation

_BRIEF_PAIRS = 2


@dataclass(frozen=True)
class Slowdown:
    match: CasePair
    comparison: Comparison
    phase: str
    observations: Sequence[Observation]

    @property
    def halfway(self) -> float:
        """The ratio at which half of the added time is gone."""
        return (1 + self.comparison.phases[self.phase].ratio) / 2

    def is_helped_by(self, ratios: Mapping[str, float]) -> bool:
        """It is no remedy to move the time to the other phase."""
        phases = {name: each for name, each in self.comparison.phases.items() if name != FIRST_CALL}
        if not phases.keys() <= ratios.keys():
            return False
        saved_s = sum((each.ratio - ratios[name]) * (each.baseline_s or 0.0) for name, each in phases.items())
        return ratios[self.phase] <= self.halfway and saved_s > 0


def confirmed(
    targets: Sequence[Target],
    setting: str,
    variables: Mapping[str, str],
    cases: Sequence[Slowdown],
    usual: Settings,
) -> dict[str, Remedy]:
    """By id. The brief pairs only choose what to confirm, so that their luck is not in its ratio."""
    settings = dataclasses.replace(
        usual, memory=False, first_call=False, max_pairs=paired.PAIRS_FOR_A_FINDING
    )
    baseline, candidate = targets
    with baseline, dataclasses.replace(candidate, variables={**candidate.variables, **variables}) as changed:
        for _ in range(_BRIEF_PAIRS):
            cases = _promising((baseline, changed), setting, cases, settings)
        if not cases:
            return {}
        checker = Checker((baseline, changed), [case.match for case in cases], settings, title=f"{setting}, ")
        judged = {each.id: each for each in checker.run()}
    found = {}
    for case in cases:
        again = judged[case.comparison.id]
        phase, ratios = (
            again.phases.get(case.phase),
            {name: each.ratio for name, each in again.phases.items()},
        )
        if phase and again.verdict != "broke" and case.is_helped_by({**ratios, case.phase: phase.high}):
            seen = [each for each in checker.observations if each.id == again.id]
            restores = phase.ratio <= 1 + settings.threshold / 100
            values = _values(again, seen, case.observations)
            found[again.id] = Remedy(
                setting, phase.ratio, phase.low, phase.high, case.phase, restores, values
            )
    return found


def _promising(
    targets: Sequence[Target], setting: str, cases: Sequence[Slowdown], settings: Settings
) -> list[Slowdown]:
    found, without_values = [], dataclasses.replace(settings, values=False)
    with messages.progress() as progress:
        for number, case in enumerate(cases, 1):
            progress.begin(f"trying {setting}: [{number}/{len(cases)}] {case.match.case.title}", number == 1)
            seen = observe(targets, case.match, without_values, PairBudget(LEAST_SAMPLING_S))
            if case.is_helped_by({name: times.ratio for name, times in seen.phases.items()}):
                found.append(case)
    for target in targets:
        target.retire()
    return found


def _values(again: Comparison, now: Sequence[Observation], before: Sequence[Observation]) -> str:
    if again.values is None or again.values.status != "agree":
        return again.values.status if again.values else "not compared"
    was, got = ({repr(each.fingerprint) for each in seen if each.fingerprint} for seen in (before, now))
    # A candidate that does not repeat its own last digits cannot show a change in them.
    return "rounded differently" if len(was) == 1 and got != was else "same"
