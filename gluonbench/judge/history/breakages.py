"""Finds the nights on which cases began to break or differ. Unlike a step, that needs no second night."""

from __future__ import annotations

import copy
from collections.abc import Sequence

from gluonbench.judge import accept_file, failures
from gluonbench.judge.accept_file import Accepted
from gluonbench.judge.history.nights import Measured, ResultSet
from gluonbench.judge.history.troubles import Trouble
from gluonbench.results.comparison import CLEARED, OPEN, PLAIN, Comparison
from gluonbench.results.history import Breakage, History


def find(files: ResultSet, history: History, accepted: Sequence[Accepted]) -> list[Breakage]:
    """Returns the breakages, newest first. A case that is new to a setup continues from its last setup."""
    found: list[Breakage] = []
    last: dict[tuple[int | str, Trouble], tuple[Measured, Breakage | None]] = {}
    setups_seen, situations_seen = set(), {PLAIN}
    imported = dict.fromkeys((name, "broke") for name in files.failed_files)  # unless a night says otherwise
    for night, record in zip(files.nights, history.nights):
        # The first night with situations also has the catalog's untimed cases for the first time.
        is_wider = situations_seen == {PLAIN} and not night.situations <= situations_seen
        for trouble, case in {**imported, **night.troubles}.items():
            own, shared = (record.setup, trouble), (night.setup["kind"], trouble)
            before, standing = last.get(own) or last.get(shared) or (None, None)
            if case is None or _is_accepted(case, accepted):
                if standing and own in last:
                    standing.is_undone = True
                standing = None
            elif standing is None or standing.is_undone:
                standing = _breakage(case, trouble[1], before, night)
                # A trouble in a setup's first night is not new, nor is a doubt about a case that never ran.
                is_known = bool(before) or (
                    record.setup in setups_seen and trouble[1] != OPEN and not is_wider
                )
                standing.is_new = is_known and _was_looked_for(case, situations_seen)
                if standing.is_new or trouble[1] != OPEN:
                    found.append(standing)
            last[own] = last[shared] = night, standing
        setups_seen.add(record.setup)
        situations_seen |= night.situations
    return found[::-1]


def _was_looked_for(case: Comparison, situations_seen: set[str]) -> bool:
    """Returns False for a trouble that shows only in situations that no earlier night has tried."""
    amiss = failures.of_case(case, "broke", "differs", OPEN)
    return not amiss or any(each.situation in situations_seen for each in amiss)


def _is_accepted(case: Comparison, accepted: Sequence[Accepted]) -> bool:
    judged = copy.deepcopy(case)
    accept_file.apply(accepted, judged, threshold=0)
    return judged.gate == CLEARED


def _breakage(case: Comparison, kind: str, before: Measured | None, after: Measured) -> Breakage:
    reasons = [case.values.reason if case.values else None, *case.doubts.values(), case.reason]
    return Breakage(
        id=case.id,
        verdict=kind,
        reason=next(filter(None, reasons), None),
        before=next(iter(before.parts)) if before else None,
        after=next(iter(after.parts)),
        before_label=before.label if before else None,
        after_label=after.label,
        created=after.created.isoformat(),
        name=case.name,
    )
