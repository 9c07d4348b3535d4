"""The part of a check that needs no clock: each case in its situations, and a second look at differences."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence

from gluonbench.cases.pairing import CasePair
from gluonbench.cases.situations import AS_TIMED
from gluonbench.measure.pairs import lanes, recurrence, steadiness
from gluonbench.measure.pairs.situations import CaseInSituations
from gluonbench.measure.processes.target import Target
from gluonbench.options.settings import Settings
from gluonbench.results.observation import Observation


def observe_all(
    targets: Sequence[Target],
    pairs: Sequence[CasePair],
    settings: Settings,
    covering: Collection[str],
    suspects: Collection[str],
    keep: Callable[[Observation], None],
) -> None:
    """Passes each case's observation to `keep`.

    The cases in `covering` also try their benchmark's other arguments. `suspects` differed when timed.
    """
    cases: dict[str, CaseInSituations] = {}
    of_users: list[steadiness.Suspect] = []
    built_in: list[tuple[Observation, CaseInSituations]] = []

    def observe(lane: Sequence[Target], pair: CasePair) -> Observation:
        case = cases[pair.case.id] = CaseInSituations(lane[:-1], lane[-1], pair, settings)
        try:
            return case.observe(pair.case.id in covering)
        finally:
            for target in lane:
                target.release()
                target.pause()

    def keep_or_hold(seen: Observation) -> None:
        case = cases.pop(seen.id)
        if case.is_built_in and (case.differing or case.fixed):
            built_in.append((seen, case))
        elif not case.is_built_in and (case.differing or seen.id in suspects):
            of_users.append(steadiness.Suspect(seen, case.pair.baseline, [*case.differing, AS_TIMED][0]))
        else:
            keep(seen)

    title = "comparing values in each situation" if settings.values else "running each case"
    lanes.observe_in_lanes(title, [*targets, targets[0]], pairs, observe, keep_or_hold)
    recurrence.confirm(targets, built_in, keep)
    steadiness.look_for_variation(targets[0], of_users, settings)
    for suspect in of_users:
        keep(suspect.seen)
