"""Finds the settings that take away at least half of the time that a slower case has added."""

from __future__ import annotations

import dataclasses
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from gluonbench.cases.pairing import CasePair
from gluonbench.judge.stats import paired
from gluonbench.measure.processes.target import Target
from gluonbench.measure.trials import switches
from gluonbench.measure.trials.conditions import Suspect
from gluonbench.measure.trials.trial import Method, Outcome, try_setting
from gluonbench.options.settings import Settings
from gluonbench.options.sides import Side
from gluonbench.results.comparison import FIRST_CALL, Comparison
from gluonbench.results.explanation import Explanation, Remedy
from gluonbench.results.observation import Observation

_CONTROLS = 3  # pairs without the setting


@dataclass(frozen=True)
class Slowdown:
    """A case that a check found slower in `phase`, with the pairs that showed it."""

    case_pair: CasePair
    comparison: Comparison
    phase: str
    observations: Sequence[Observation]

    @property
    def id(self) -> str:
        return self.comparison.id

    def is_helped(self, before: Mapping[str, float], after: Mapping[str, float]) -> bool:
        """Returns whether a setting halves the added time without moving it to another phase.

        Both mappings have the ratios to the baseline, by phase.
        """
        phases = {name: each for name, each in self.comparison.phases.items() if name != FIRST_CALL}
        if not phases.keys() <= before.keys() & after.keys():
            return False
        saved_s = sum(
            (before[name] - after[name]) * (each.baseline_s or 0.0) for name, each in phases.items()
        )
        return after[self.phase] <= (1 + before[self.phase]) / 2 and saved_s > 0


def add_remedies(
    explanations: Mapping[str, Explanation],
    slowdowns: Sequence[Slowdown],
    targets: Sequence[Target],
    environment: Mapping[str, Any],
    settings: Settings,
) -> None:
    """Tries the suspected switches on the candidate, whose `environment` is given.

    Each case's explanation gets the settings that were tried, and the confirmed remedies, the best first.
    """
    trials: dict[str, tuple[Side, list[Slowdown]]] = {}  # the cases of one setting share their workers
    for case in slowdowns:
        variables = {**case.case_pair.candidate.work.env, **environment["variables"]}
        suspect = Suspect(environment, explanations[case.id], case.comparison.mode != "imperative", variables)
        for side in switches.for_explaining(suspect):
            setting = as_typed(side)
            trials.setdefault(setting, (side, []))[1].append(case)
            explanations[case.id].tried.append(setting)

    check = dataclasses.replace(
        settings, memory=False, first_call=False, max_pairs=paired.PAIRS_FOR_A_FINDING
    )
    brief = dataclasses.replace(check, values=False)
    for setting, (side, cases) in trials.items():
        if not (cases := _promising(setting, side, cases, targets[1], brief)):
            continue
        # The check's own ratio may be from another day, or from a busier machine.
        case_pairs = [case.case_pair for case in cases]
        controls = try_setting(
            "no setting", (Side(), Side()), targets, case_pairs, Method([brief] * _CONTROLS)
        )
        outcomes = try_setting(setting, (Side(), side), targets, case_pairs, Method(confirmation=check))
        for case in cases:
            if remedy := _remedy(setting, case, controls[case.id], outcomes[case.id], settings.threshold):
                explanations[case.id].remedies.append(remedy)
    for explanation in explanations.values():
        explanation.remedies.sort(key=lambda each: (each.values == "differ", not each.restores, each.ratio))


def as_typed(side: Side) -> str:
    """Returns a side's variables as one would type them in a shell."""
    return shlex.join(f"{name}={value}" for name, value in switches.variables_of(side).items())


def _promising(
    setting: str, side: Side, cases: Sequence[Slowdown], candidate: Target, brief: Settings
) -> list[Slowdown]:
    """Returns the cases in which the candidate with the setting is enough faster than without it."""
    by_id = {case.id: case for case in cases}

    def is_promising(pairs: Sequence[Observation]) -> bool:
        case, gains = by_id[pairs[-1].id], pairs[-1].phases
        before = {name: each.ratio for name, each in case.comparison.phases.items() if name in gains}
        return case.is_helped(before, {name: ratio * gains[name].ratio for name, ratio in before.items()})

    alone = [dataclasses.replace(case.case_pair, baseline=case.case_pair.candidate) for case in cases]
    method = Method(brief_pairs=(brief, brief), is_promising=is_promising)
    outcomes = try_setting(setting, (Side(), side), (candidate, candidate), alone, method)
    return [case for case in cases if outcomes[case.id].is_promising]


def _remedy(
    setting: str, case: Slowdown, control: Outcome, outcome: Outcome, threshold: float
) -> Remedy | None:
    """Returns the remedy if the check confirmed that it helps, even at the slow end of its interval."""
    confirmation, limit = outcome.confirmation, 1 + threshold / 100
    if confirmation is None or confirmation.verdict == "broke" or case.phase not in confirmation.phases:
        return None
    phase, controls = confirmation.phases[case.phase], [seen.phases for seen in control.brief_pairs]
    before = {
        name: median(each[name].ratio / each[name].candidate_leeway for each in controls)
        for name in confirmation.phases
        if all(name in each for each in controls)
    }
    after = {name: each.ratio for name, each in confirmation.phases.items()}
    if not case.is_helped(before, {**after, case.phase: phase.high}) or before[case.phase] <= limit:
        return None
    values = _effect_on_values(confirmation, case.observations, outcome.confirming_pairs)
    restores = phase.ratio <= limit
    return Remedy(
        setting, phase.ratio, phase.low, phase.high, case.phase, restores, values, before[case.phase]
    )


def _effect_on_values(
    confirmation: Comparison, before: Sequence[Observation], after: Sequence[Observation]
) -> str:
    if confirmation.values is None:
        return "not compared"
    if confirmation.values.status != "agree":
        return confirmation.values.status
    was, now = ({repr(each.fingerprint) for each in seen if each.fingerprint} for seen in (before, after))
    # A change in the last digits shows only if the candidate had the same ones in every process.
    return "rounded differently" if len(was) == 1 and now != was else "same"
