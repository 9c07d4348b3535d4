"""Finds the settings that take away at least half of the time that a slower case has added."""

from __future__ import annotations

import dataclasses
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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

    def is_helped_by(self, ratios: Mapping[str, float]) -> bool:
        """Returns whether these ratios, by phase, halve the added time without moving it to another phase."""
        phases = {name: each for name, each in self.comparison.phases.items() if name != FIRST_CALL}
        if not phases.keys() <= ratios.keys():
            return False
        halfway = (1 + phases[self.phase].ratio) / 2
        saved_s = sum((each.ratio - ratios[name]) * (each.baseline_s or 0.0) for name, each in phases.items())
        return ratios[self.phase] <= halfway and saved_s > 0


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

    method = _method(slowdowns, settings)
    for setting, (side, cases) in trials.items():
        outcomes = try_setting(setting, (Side(), side), targets, [case.case_pair for case in cases], method)
        for case in cases:
            if remedy := _remedy(setting, case, outcomes[case.id], settings.threshold):
                explanations[case.id].remedies.append(remedy)
    for explanation in explanations.values():
        explanation.remedies.sort(key=lambda each: (each.values == "differ", not each.restores, each.ratio))


def as_typed(side: Side) -> str:
    """Returns a side's variables as one would type them in a shell."""
    return shlex.join(f"{name}={value}" for name, value in switches.variables_of(side).items())


def _method(slowdowns: Sequence[Slowdown], usual: Settings) -> Method:
    by_id = {case.id: case for case in slowdowns}

    def is_promising(pairs: Sequence[Observation]) -> bool:
        last = pairs[-1]
        return by_id[last.id].is_helped_by({name: times.ratio for name, times in last.phases.items()})

    check = dataclasses.replace(usual, memory=False, first_call=False, max_pairs=paired.PAIRS_FOR_A_FINDING)
    brief = dataclasses.replace(check, values=False)
    return Method(brief_pairs=(brief, brief), is_promising=is_promising, confirmation=check)


def _remedy(setting: str, case: Slowdown, outcome: Outcome, threshold: float) -> Remedy | None:
    """Returns the remedy if the check confirmed that it helps, even at the slow end of its interval."""
    confirmation = outcome.confirmation
    if confirmation is None or confirmation.verdict == "broke" or case.phase not in confirmation.phases:
        return None
    phase = confirmation.phases[case.phase]
    ratios = {name: each.ratio for name, each in confirmation.phases.items()}
    if not case.is_helped_by({**ratios, case.phase: phase.high}):
        return None
    restores = phase.ratio <= 1 + threshold / 100
    values = _effect_on_values(confirmation, case.observations, outcome.confirming_pairs)
    return Remedy(setting, phase.ratio, phase.low, phase.high, case.phase, restores, values)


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
