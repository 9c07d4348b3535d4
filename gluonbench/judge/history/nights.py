"""Groups result files into nights, each with its figures and the setup that it was measured in."""

from __future__ import annotations

import dataclasses
import json
import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from gluonbench.judge.history.troubles import Trouble, troubles_of
from gluonbench.results.comparison import Comparison
from gluonbench.results.documents import Check, Document
from gluonbench.results.files import compatibility
from gluonbench.results.history import MEMORY
from gluonbench.results.model import results_of
from gluonbench.results.result import Result

_LONGEST_NIGHT = timedelta(hours=12)  # from its first shard to its last
_LEAST_PEAK = 2**21  # the meter is exact only from here up


class Key(NamedTuple):
    """What names a series within its setup."""

    id: str
    phase: str
    unit: str
    mode: str | None
    threads: int | None
    work: str


@dataclass
class Measured:
    """One file, or the shards of one night, reduced to what a history needs."""

    created: datetime
    label: str | None
    build: str | None  # as --python or --candidate named it
    setup: dict[str, Any]
    software: dict[str, Any]
    shards: list[tuple[int, int]]
    selection: str | None
    parts: dict[str, dict[Key, float]] = field(default_factory=dict)  # by file
    troubles: dict[Trouble, Comparison | None] = field(default_factory=dict)
    situations: set[str] = field(default_factory=set)  # in which any case's values were checked
    disturbed: set[str] = field(default_factory=set)  # the cases with a time that other programs spoiled
    host: str | None = None  # which stays here when it is taken out of the setup

    def file_of(self, key: Key) -> str:
        return next((name for name, figures in self.parts.items() if key in figures), next(iter(self.parts)))


@dataclass
class ResultSet:
    """All the files of a history: its nights, and the files that could not be used."""

    nights: list[Measured] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    cases: dict[Key, Result | Comparison] = field(default_factory=dict)  # one record of each
    own_classes: set[str] = field(default_factory=set)
    failed_files: set[str] = field(default_factory=set)  # each stands as a case only while it cannot load
    unusable: list[datetime] = field(default_factory=list)  # when each lost night was made
    damaged: list[str] = field(default_factory=list)  # files whose date cannot be read
    _keys: dict[Any, Any] = field(default_factory=dict)  # one key for all nights saves memory

    def without_last(self, count: int) -> ResultSet:
        return dataclasses.replace(self, nights=self.nights[:-count])

    def add(self, name: str, document: Document, created: datetime) -> None:
        if not (document.complete or document.awaits_other_shards):
            self.left_out[name] = f"{name} is unfinished."
            self.unusable.append(created)
            return
        figures = {}
        for case, key, value in _figures(document):
            if 0 < value < math.inf:
                self.cases.setdefault(key, case)
                figures[self._keys.setdefault(key, key)] = value
        troubles = {
            self._keys.setdefault(trouble, trouble): amiss
            for case in _cases(document)
            for trouble, amiss in troubles_of(case)
        }
        self.own_classes.update(document.sources)
        self.failed_files.update(each.id for each in results_of(document) if each.stands_for_file)
        about = (
            document.environment.get("label"),
            compatibility.conditions(document),
            compatibility.software(document),
        )
        shards = [document.shard] if document.shard else []
        night = Measured(
            created, document.label, *about, shards, document.selection, {name: figures}, troubles
        )
        night.host = night.setup["host"]
        for case in _cases(document):
            values = case.values if isinstance(case, Comparison) else case.verification
            night.situations.update(map(sys.intern, values.situations if values else ()))
            if any(each.is_disturbed for each in case.phases.values()):
                night.disturbed.add(case.id)
        self.nights.append(night)


def _cases(document: Document) -> Sequence[Result | Comparison]:
    return document.comparisons if isinstance(document, Check) else results_of(document)


def _figures(document: Document) -> Iterator[tuple[Result | Comparison, Key, float]]:
    for case in _cases(document):
        work = document.work.get(case.id) or json.dumps(
            [case.parameters, document.sources.get(case.benchmark)]
        )
        about = case.mode, getattr(case, "threads", None) or document.environment.get("threads"), work
        if isinstance(case, Comparison):
            ratios = {name: each.worst.ratio for name, each in case.phases.items() if not each.is_disturbed}
            yield from ((case, Key(case.id, name, "ratio", *about), ratio) for name, ratio in ratios.items())
            peak = case.memory.peak.candidate_bytes if case.memory and case.memory.peak else None
        else:
            times = {name: each.median_s for name, each in case.phases.items() if not each.is_disturbed}
            yield from ((case, Key(case.id, name, "s", *about), seconds) for name, seconds in times.items())
            peak = case.peak_memory_bytes
        if peak is not None and (case.phases or peak > _LEAST_PEAK):  # hundreds of untimed cases are tiny
            yield case, Key(case.id, MEMORY, "bytes", *about), max(peak, _LEAST_PEAK)


def joined(ordered: Sequence[Measured]) -> list[Measured]:
    """Merges the shards and the copies of each night into one."""
    nights: list[Measured] = []
    recent: list[Measured] = []
    for each in ordered:
        recent = [night for night in recent if each.created - night.created <= _LONGEST_NIGHT]
        night = next((night for night in reversed(recent) if _belongs(each, night)), None)
        if night is None:
            nights.append(each)
            recent.append(each)
        else:
            night.parts.update(each.parts)
            night.troubles.update(each.troubles)
            night.disturbed |= each.disturbed
            night.situations |= each.situations
            night.shards += each.shards
    return nights


def _belongs(file: Measured, night: Measured) -> bool:
    """Whether a file is another shard of this night, or a copy. A folder may hold shards and their join."""
    if {**file.setup, "host": None} != {**night.setup, "host": None} or file.label != night.label:
        return False
    [figures] = file.parts.values()
    if file.shards and file.shards[0] not in night.shards and file.selection == night.selection:
        if night.shards and file.shards[0][1] == night.shards[0][1]:
            return True
        return all(
            any(part.get(key) == value for part in night.parts.values()) for key, value in figures.items()
        )
    return file.created == night.created and any(
        part.items() <= figures.items() for part in night.parts.values()
    )
