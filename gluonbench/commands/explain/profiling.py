"""Profiles the slower cases on both sides, in turns and in fresh pairs of processes, as they were timed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from gluonbench.cases.pairing import CasePair
from gluonbench.common.errors import CaseError
from gluonbench.common.sides import SIDES
from gluonbench.measure.pairs import turns
from gluonbench.measure.pairs.turns import SideSession
from gluonbench.measure.processes.target import Target
from gluonbench.measure.runs.profiles import for_profiling
from gluonbench.options.settings import Settings
from gluonbench.results.profile import Profile, typical
from gluonbench.worker.rpc import protocol

Pair = Sequence[Mapping[str, Profile]]  # the baseline's and the candidate's, by phase
_TURNS, _TURN_S = 4, 0.01


def profile_pair(targets: Sequence[Target], match: CasePair, settings: Settings, is_pinned: bool) -> Pair:
    """Raises CaseError."""
    sides = [
        SideSession(name, target, for_profiling(case, settings), settings)
        for name, target, case in zip(SIDES, targets, (match.baseline, match.candidate))
    ]
    taken: dict[str, list[dict[str, Profile]]] = {name: [] for name in SIDES}
    with turns.prepared(sides):
        turns.pin(sides, is_pinned)
        for side in sides:
            side.take_turn(None)
        is_slowed = any(s.target.leftovers.may_have_slowed(s.case.id, s.prepared, s.batches) for s in sides)
        for turn in range(0 if is_slowed else _TURNS):
            for side in (side for side in (sides[::-1] if turn % 2 else sides) if not side.fault):
                with side.noting_fault():
                    taken[side.name].append(side.ask(protocol.TakeProfile(_TURN_S)))
    for side in sides:
        if side.fault:
            raise CaseError(side.fault.status, f"on the {side.name}, {side.fault.reason}")
    if not is_slowed:
        return [typical(each) for each in taken.values()]
    for target in targets:
        target.retire()
    return profile_pair(targets, match, settings, is_pinned)
