"""The cases that began to break or differ. Unlike a step, that needs no second night."""

from __future__ import annotations

import copy
import dataclasses
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from gluonbench.checks import accept_file, outcomes
from gluonbench.checks.accept_file import Accepted
from gluonbench.results.comparison import CLEARED, FAULTS, OPEN, TIME, Comparison, ValueComparison
from gluonbench.results.history import Breakage, History
from gluonbench.results.result import Result

if TYPE_CHECKING:
    from gluonbench.history.nights import Heap, Measured

Trouble = tuple[str, str]  # a case's id, and a verdict or `open`


def troubles_of(case: Result | Comparison) -> Iterator[tuple[Trouble, Comparison | None]]:
    """Each trouble that this record can tell of, with the case if it has that trouble, and else None."""
    if isinstance(case, Result):
        case = _as_comparison(case)
    doubts = {kind: text for kind, text in case.doubts.items() if kind != TIME}
    is_known = {
        "broke": case.verdict != "not comparable",
        "differs": case.values is not None and case.values.status != "not compared",
        "heavier": case.memory is not None,
        OPEN: True,
    }
    is_amiss = {
        "broke": case.verdict == "broke",
        "differs": case.values is not None and case.values.status == "differ",
        "heavier": bool(case.memory and case.memory.heavier),
        OPEN: bool(doubts),
    }
    for kind in (kind for kind in is_known if is_known[kind]):
        if not is_amiss[kind] or (case.accepted is not None and kind != OPEN):
            yield (case.id, kind), None
            continue
        # Each trouble is accepted by itself, and the times have their own series.
        yield (
            (case.id, kind),
            dataclasses.replace(
                case,
                verdict="inconclusive" if kind == OPEN else kind,
                phases={},
                values=case.values if kind == "differs" else None,
                memory=case.memory if kind == "heavier" else None,
                doubts=doubts if kind == OPEN else {},
            ),
        )


def _as_comparison(result: Result) -> Comparison:
    found, verification = outcomes.blank_comparison(result), result.verification
    if result.expected_failure or result.ran_unexpectedly or result.is_duplicate:
        return found
    if result.status in ("unsupported", "skipped"):
        found.doubts[FAULTS] = f"{result.status}: {result.reason}"
    elif result.status != "ok":
        found.verdict, found.reason = "broke", f"{result.status}: {result.reason}"
    elif verification and verification.status == "failed":
        found.verdict, found.values = "differs", outcomes.wrong_values(verification)
    elif verification and result.is_finding:
        found.verdict, found.reason = "broke", f"{verification.status}: {verification.reason}"
    else:
        found.verdict = "same"
        found.values = ValueComparison("agree") if verification and verification.status == "passed" else None
    return found


def find(heap: Heap, history: History, accepted: Sequence[Accepted]) -> list[Breakage]:
    """The newest first. A setup that has not met a case yet goes on from the last one that has."""
    found: list[Breakage] = []
    last: dict[tuple[int | str, Trouble], tuple[Measured, Breakage | None]] = {}
    setups_seen = set()
    imported = dict.fromkeys((name, "broke") for name in heap.failed_files)  # unless a night says otherwise
    for night, record in zip(heap.nights, history.nights):
        for trouble, case in {**imported, **night.troubles}.items():
            own, shared = (record.setup, trouble), (night.setup["kind"], trouble)
            before, standing = last.get(own) or last.get(shared) or (None, None)
            if case is None or _is_accepted(case, accepted):
                if standing and own in last:
                    standing.is_undone = True
                standing = None
            elif standing is None or standing.is_undone:
                standing = _breakage(case, trouble[1], before, night)
                # What a history begins with is an old finding, and what never ran has not stopped.
                standing.is_new = bool(before) or (record.setup in setups_seen and trouble[1] != OPEN)
                if standing.is_new or trouble[1] != OPEN:
                    found.append(standing)
            last[own] = last[shared] = night, standing
        setups_seen.add(record.setup)
    return found[::-1]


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
