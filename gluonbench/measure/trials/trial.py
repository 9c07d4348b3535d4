"""Tries a setting: first in a few brief pairs of fresh workers, and then by the method of `check`.

The brief pairs only choose what is worth confirming, so their luck does not enter the ratio that is reported.
`--explain` tries each setting alone, and `--tune` each on top of the best ones so far.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from gluonbench.cases.pairing import CasePair
from gluonbench.common import messages
from gluonbench.measure.pairs.observing import PairBudget, observe
from gluonbench.measure.pairs.rounds import LEAST_SAMPLING_S, Checker
from gluonbench.measure.processes.target import Target, retire_all
from gluonbench.options.settings import Settings
from gluonbench.options.sides import Side
from gluonbench.results.comparison import Comparison
from gluonbench.results.observation import Observation


@dataclass(frozen=True)
class Method:
    """How thoroughly a setting is tried."""

    brief_pairs: Sequence[Settings] = ()  # the settings of each
    brief_s: float = LEAST_SAMPLING_S  # for a case's turns in one brief pair
    # Given a case's brief pairs so far, says whether the setting still looks good enough to go on.
    is_promising: Callable[[Sequence[Observation]], bool] = lambda pairs: True
    confirmation: Settings | None = None  # of the check, if one follows
    seeks_gain: bool = False  # the check must show that the candidate is faster


@dataclass
class Outcome:
    """What trying a setting showed about one case."""

    brief_pairs: list[Observation] = field(default_factory=list)
    is_promising: bool = True  # after all of its brief pairs
    confirmation: Comparison | None = None
    confirming_pairs: list[Observation] = field(default_factory=list)


def try_setting(
    name: str,
    sides: Sequence[Side],
    targets: Sequence[Target],
    case_pairs: Sequence[CasePair],
    method: Method,
) -> dict[str, Outcome]:
    """Measures cases with two `sides` laid over the baseline and the candidate. Returns their outcomes by id.

    A case drops out after the first brief pair in which it is not promising. The brief pairs only choose
    what to confirm, so their luck does not enter the confirmed ratio. `name` is for the lines of progress.
    """
    remaining = [
        dataclasses.replace(
            each, baseline=each.baseline.on_side(sides[0]), candidate=each.candidate.on_side(sides[1])
        )
        for each in case_pairs
    ]
    outcomes = {each.case.id: Outcome() for each in remaining}
    with targets[0].on_side(sides[0]) as baseline, targets[1].on_side(sides[1]) as candidate:
        changed = baseline, candidate
        with messages.progress() as progress:
            progress.begin(f"trying {name}")
            for settings in method.brief_pairs:
                for number, case_pair in enumerate(remaining, 1):
                    progress.detail(f"[{number}/{len(remaining)}] {case_pair.case.title}")
                    outcome = outcomes[case_pair.case.id]
                    budget = PairBudget(method.brief_s, tuple(outcome.brief_pairs))
                    outcome.brief_pairs.append(observe(changed, case_pair, settings, budget))
                    outcome.is_promising = method.is_promising(outcome.brief_pairs)
                retire_all(changed)
                remaining = [each for each in remaining if outcomes[each.case.id].is_promising]
        if remaining and method.confirmation:
            checker = Checker(
                changed, remaining, method.confirmation, seeks_gain=method.seeks_gain, title=f"{name}, "
            )
            for comparison in checker.run(lambda seen: outcomes[seen.id].confirming_pairs.append(seen)):
                outcomes[comparison.id].confirmation = comparison
    return outcomes
