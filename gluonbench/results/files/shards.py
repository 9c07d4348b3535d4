"""Makes one document of the shards of a run or a check."""

from __future__ import annotations

import dataclasses
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

from gluonbench.common.errors import UsageError
from gluonbench.common.units import counted
from gluonbench.results.ceilings import Ceilings
from gluonbench.results.comparison import FINDING, Comparison
from gluonbench.results.documents import Check, Document, Run
from gluonbench.results.files import compatibility

Named = tuple[str, Document]  # a file's name and what it holds
_NAMED_AT_MOST = 10


def join(parts: Sequence[Named]) -> Document:
    """Joins shards. It refuses a repeated or foreign one, and a missing one leaves the result unfinished."""
    if len(parts) == 1:
        only, lacking = parts[0][1], gaps(parts)
        return dataclasses.replace(
            only,
            warnings=list(dict.fromkeys([*only.warnings, *lacking])),
            complete=only.complete and not lacking,
            awaits_other_shards=bool(lacking) and not _was_interrupted(only),
        )
    unlike = _require_one_family(parts)
    lacking, documents = gaps(parts), sorted((each for _, each in parts), key=lambda each: each.shard or ())
    own = [text for part in parts for text in part[1].warnings if text not in gaps([part])]
    used = [each.environment["cores_used"] for each in documents if each.environment.get("cores_used")]
    whole = dataclasses.replace(
        max(documents, key=lambda each: len(each.work)),
        created=min(document.created for document in documents),
        timing=sorted({method for each in documents for method in each.timing}),
        shard=None,
        complete=not lacking,
        awaits_other_shards=False,
        warnings=list(dict.fromkeys([*lacking, *unlike, *own])),
    )
    whole.environment = {**whole.environment, **({"cores_used": max(used)} if used else {})}
    if isinstance(whole, Check):
        whole.comparisons, homes = _cases(documents, lambda case: (case.gate == FINDING, _pairs(case)))
        whole.observations = [
            seen
            for each in documents
            if isinstance(each, Check)
            for seen in each.observations
            if homes.get(seen.id) is each
        ]
    elif isinstance(whole, Run):
        whole.results, _ = _cases(documents, lambda result: result.is_finding)
        if "processes" in whole.settings:  # `compare` weighs its evidence by that
            whole.settings = {
                **whole.settings,
                "processes": min(d.settings.get("processes", 1) for d in documents),
            }
        whole.ceilings = _ceilings(documents)
        if whole.ceilings and unlike:
            whole.ceilings = None
            whole.warnings.append("the roofline is left out, since one machine's ceilings do not fit another")
    return whole


def gaps(parts: Sequence[Named]) -> list[str]:
    """Returns what keeps these shards from being the whole selection."""
    shards = [document.shard for _, document in parts if document.shard]
    if not shards:
        return []
    total, present = shards[0][1], {number for number, _ in shards}
    absent = (f"{number}/{total}" for number in range(1, total + 1) if number not in present)
    named = ", ".join(itertools.islice(absent, _NAMED_AT_MOST))
    more = total - len(present) - _NAMED_AT_MOST
    found = [
        *([f"missing shard {named}" + (f" and {more:,} more" if more > 0 else "")] if named else []),
        *(f"unfinished shard in {name}" for name, document in parts if _was_interrupted(document)),
    ]
    # A selection that grew between the shards deals its cases out differently.
    measured = {case.id for _, document in parts for case in _cases_of(document)}
    lost = sorted({key for _, document in parts for key in document.work} - measured)
    if lost and not found:
        return [f"no shard has {counted(len(lost), 'case')}, such as {lost[0]}; --resume each shard"]
    return found


def _was_interrupted(shard: Document) -> bool:
    return not (shard.complete or shard.awaits_other_shards)


def _require_one_family(parts: Sequence[Named]) -> list[str]:
    """Refuses shards that do not belong together. Returns warnings where their times may not compare."""
    seen: dict[int, str] = {}
    for name, document in parts:
        if document.shard is None or not isinstance(document, Run | Check):
            raise UsageError(
                f"{name} is no shard: only files made with --shard can be joined. "
                "Report it alone, or judge two runs with `gluonbench compare`."
            )
    first_name, first = max(parts, key=lambda part: len(part[1].work))
    warnings = []
    for name, document in parts:
        assert document.shard is not None and first.shard is not None
        number, total = document.shard
        found = (
            compatibility.Objections()
            if document is first
            else compatibility.objections("join", first, document)
        )
        if total != first.shard[1]:
            found.refusals.append(f"the number of shards was {first.shard[1]}, is {total}")
        is_within = bool(document.work) and document.work.keys() <= first.work.keys()
        if document.selection != first.selection and not is_within:
            found.refusals.append("the selection of cases is another")
        if found.refusals:
            raise UsageError(
                f"{name} does not belong with {first_name}: {'; '.join(found.refusals)}. "
                "Give every shard the same MXNet, files and flags, but for --shard."
            )
        if number in seen:
            raise UsageError(
                f"shard {number}/{total} is given twice: {seen[number]} and {name}. Leave one out."
            )
        seen[number] = name
        warnings += [f"from {first_name} to {name}, {text}" for text in found.warnings]
    return warnings


def _cases_of(document: Document) -> list[Any]:
    return document.comparisons if isinstance(document, Check) else getattr(document, "results", [])


def _cases(
    documents: Sequence[Document], weight: Callable[[Any], Any]
) -> tuple[list[Any], dict[str, Document]]:
    """Returns all cases, and the shard of each. Where two shards have a case, the greater `weight` wins."""
    kept: dict[str, Any] = {}
    homes = {}
    for document in documents:
        for case in _cases_of(document):
            if case.id not in kept or weight(case) > weight(kept[case.id]):
                kept[case.id], homes[case.id] = case, document
    ordered = sorted(
        kept.values(), key=lambda case: (_natural(case.benchmark), _natural(case.name or case.id))
    )
    return ordered, homes


def _pairs(case: Comparison) -> int:
    return max((len(phase.pair_ratios) for phase in case.phases.values()), default=0)


def _natural(text: str) -> list[Any]:
    """Returns a key for natural sorting, so that units=64 comes before units=128."""
    return [
        int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"([0-9]{1,18})", text))
    ]


def _ceilings(documents: Sequence[Document]) -> Ceilings | None:
    """Merges the shards' ceilings. Where several have measured a dtype, the first one's ceiling holds."""
    measured = [each.ceilings for each in documents if isinstance(each, Run) and each.ceilings]
    dtypes = {dtype: ceiling for each in reversed(measured) for dtype, ceiling in each.dtypes.items()}
    return Ceilings(dtypes, measured[0].cache_bytes) if measured else None
