"""Compares two sides' profiles operator by operator, to find where the time was added."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from gluonbench.results.explanation import OperatorTimes
from gluonbench.results.profile import OVERHEAD, Profile

Profiles = Mapping[str, Profile]  # by phase
LEAST_SHARE = 0.5  # of the added time, for an operator to be named as the cause
# What MXNet's NumPy interface calls the same arithmetic.
_SPELLINGS = {"plus": "add", "minus": "subtract", "sub": "subtract", "mul": "multiply", "div": "divide"}
_SPELLINGS |= {"abs": "absolute", "concat": "concatenate", "swapaxis": "swapaxes"}
_IGNORED_WORDS = ("np", "npi", "npx", "contrib", "elemwise", "broadcast", "true")


def family(name: str) -> str:
    """Returns one key for an operator's names in 1.x and 2.0, such as `where` and `_npi_where`."""
    words = [word for word in re.split(r"_+", name.lower()) if word not in ("", *_IGNORED_WORDS)]
    words.sort(key=lambda word: word != "backward")
    return " ".join(_SPELLINGS.get(word, word) for word in words)


def side_by_side(baseline: Profiles, candidate: Profiles) -> list[OperatorTimes]:
    """Returns both sides' times for each operator and phase, with the most added time first."""
    rows = [
        row for name in baseline if name in candidate for row in _rows(name, baseline[name], candidate[name])
    ]
    return sorted(rows, key=lambda row: -row.added_s)


def _rows(phase: str, baseline: Profile, candidate: Profile) -> Iterable[OperatorTimes]:
    """Pairs operators by name, and those that only one side has by their family."""
    was, now = baseline.operators_s, candidate.operators_s
    groups: dict[tuple[bool, str], list[str]] = {}
    for name in {**now, **was}:
        is_shared = name in was and name in now
        groups.setdefault((is_shared, name if is_shared else family(name)), []).append(name)
    for names in groups.values():
        old, new = (" + ".join(sorted(name for name in names if name in side)) for side in (was, now))
        was_s, now_s = (sum(side.get(name, 0.0) for name in names) for side in (was, now))
        yield OperatorTimes(new or old, was_s, now_s, phase, old if old and new and old != new else None)
    yield OperatorTimes(OVERHEAD, max(baseline.overhead_s, 0.0), max(candidate.overhead_s, 0.0), phase)


def added_s(rows: Sequence[OperatorTimes], row: OperatorTimes) -> float:
    """Returns the time that an operator added. A new one is credited with those that it may have replaced."""
    gone = [
        each for each in rows if each.phase == row.phase and not each.candidate_s and each.name != OVERHEAD
    ]
    is_new = not row.baseline_s and row.name != OVERHEAD
    return row.added_s - sum(each.baseline_s for each in gone) if is_new else row.added_s


def grew_in_every_pair(row: OperatorTimes, pairs: Iterable[Sequence[Profiles]]) -> bool:
    """Returns whether every pair agrees, since in one process any operator can be several percent off."""
    return all(
        any(
            (each.phase, each.name) == (row.phase, row.name) and each.added_s > 0
            for each in side_by_side(*pair)
        )
        for pair in pairs
    )
