"""Profiles a case on both sides in the way that it was timed: in turns, in one pair of workers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from gluonbench.cases.pairing import CasePair
from gluonbench.common.errors import CaseError
from gluonbench.common.sides import SIDES
from gluonbench.measure.pairs import turns
from gluonbench.measure.pairs.turns import SideSession
from gluonbench.measure.processes.target import Target, retire_all
from gluonbench.measure.runs.profiles import for_profiling
from gluonbench.options.settings import Settings
from gluonbench.results.profile import Profile, typical
from gluonbench.worker.rpc import protocol

PairProfiles = Sequence[Mapping[str, Profile]]  # the baseline's and the candidate's, each by phase
_TURNS, _TURN_S = 4, 0.01


def profile_pair(
    targets: Sequence[Target], case_pair: CasePair, settings: Settings, is_pinned: bool
) -> PairProfiles:
    """Returns each side's typical profile over a few turns. Raises CaseError if either side fails."""
    sides = [
        SideSession(name, target, for_profiling(case, settings), settings)
        for name, target, case in zip(SIDES, targets, (case_pair.baseline, case_pair.candidate))
    ]
    taken: dict[str, list[dict[str, Profile]]] = {name: [] for name in SIDES}
    with turns.prepared(sides):
        turns.pin(sides, is_pinned)
        for side in sides:
            side.take_turn()
        is_slowed = turns.needs_fresh_workers(sides)
        for turn in range(0 if is_slowed else _TURNS):
            for side in reversed(sides) if turn % 2 else sides:
                with side.recording_fault():
                    taken[side.name].append(side.ask(protocol.TakeProfile(_TURN_S)))
    for side in sides:
        if side.fault:
            raise CaseError(side.fault.status, f"on the {side.name}, {side.fault.reason}")
    if is_slowed:
        retire_all(targets)
        return profile_pair(targets, case_pair, settings, is_pinned)
    return [typical(profiles) for profiles in taken.values()]
