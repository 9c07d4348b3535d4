"""Decides what --fail-within fails on: a recent change for the worse, or nights that could not be judged."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta, timezone
from statistics import median

from gluonbench.common.units import counted
from gluonbench.judge.history.nights import Measured, ResultSet
from gluonbench.judge.stats.changes import LEAST_NIGHTS
from gluonbench.results.history import Change, History

_NIGHTS_TO_FAIL = LEAST_NIGHTS + 2  # a step shows on its third night, and fails on that and the next two
_NIGHTS_TO_SHOW = 30  # a step that is small beside the noise may show that late
_NIGHTS_UNJUDGED = 4 * LEAST_NIGHTS  # twice what a new series needs
_SUSPECT_GAP = 3  # times the median gap between nights
_DAY_S = 86_400


def apply(history: History, files: ResultSet, days: float, the_night_before: Callable[[], History]) -> None:
    """Marks the changes and breakages that fail, and adds the doubts.

    `the_night_before` returns the history without its last night, which tells whether a change is new.
    """
    since = files.nights[-1].created - timedelta(days=min(days, 1e5))
    the_night_before = functools.cache(the_night_before)

    def is_recent(change: Change) -> bool:
        nights = history.series[change.series].nights
        if datetime.fromisoformat(change.created) >= since:
            return True
        if files.nights[nights[-1]].created < since:  # its series has ended
            return False
        age = len(nights) - change.end
        return age <= _NIGHTS_TO_FAIL or (
            age <= _NIGHTS_TO_SHOW and not _shows_in(the_night_before(), change)
        )

    for change in history.changes:
        is_standing = change.ratio > 1 and change.accepted is None and not change.is_undone
        change.fails = is_standing and is_recent(change)
    for each in history.breakages:
        each.fails = each.is_new and not each.is_undone and datetime.fromisoformat(each.created) >= since
    history.doubts = _doubts(history, files)


def _shows_in(history: History, change: Change) -> bool:
    """Returns whether `history` has about this change. Another night may move it, or change its kind."""
    return any(
        (each.id, each.phase) == (change.id, change.phase)
        and each.ratio > 1
        and each.end > change.end - LEAST_NIGHTS
        for each in history.changes
    )


def _doubts(history: History, files: ResultSet) -> list[str]:
    newest, doubts = files.nights[-1], []
    lost = sum(created > newest.created for created in files.unusable)
    if files.damaged:
        written = max(os.path.getmtime(name) for night in files.nights for name in night.parts)
        lost += sum(os.path.exists(name) and os.path.getmtime(name) > written for name in files.damaged)
    if lost:
        doubts.append(f"{counted(lost, 'file')} since the last usable night could not be used")
    is_whole = len(newest.parts) > len(newest.shards)
    if not is_whole and len(set(newest.shards)) < newest.shards[0][1]:
        doubts.append("the newest night lacks a shard")
    timed = [night for night in files.nights if night.setup.get("times", True)][-LEAST_NIGHTS:]
    if len(timed) == LEAST_NIGHTS and (spoiled := set.intersection(*(night.disturbed for night in timed))):
        doubts.append(
            f"other programs spoiled the last {LEAST_NIGHTS} times of {counted(len(spoiled), 'case')}"
        )
    last_judged = max((each.nights[-1] for each in history.series if each.is_judged), default=-1)
    if sum(night.setup.get("times", True) for night in files.nights[last_judged + 1 :]) >= _NIGHTS_UNJUDGED:
        doubts.append(f"no series of the last {_NIGHTS_UNJUDGED} nights lasts long enough to be judged")
    return doubts


def dated_ahead(nights: Sequence[Measured]) -> int:
    """Returns how many of the last nights may be last only because of a wrong clock."""
    tomorrow = datetime.now(timezone.utc) + timedelta(days=1)
    future = sum(night.created > tomorrow for night in nights)
    if 0 < future < len(nights):
        return future
    ahead = 0
    gaps = [(after.created - before.created).total_seconds() for before, after in itertools.pairwise(nights)]
    for count in range(1, min(LEAST_NIGHTS, len(gaps))):  # more would be a job that started again
        if gaps[-count] > max(_SUSPECT_GAP * median(gaps[:-count]), _DAY_S):
            ahead = count
    return ahead
