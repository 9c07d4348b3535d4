"""Makes one document of the shards of a run or a check."""

from __future__ import annotations

import dataclasses
import itertools
import re
from collections.abc import Sequence
from typing import Any

from gluonbench.common.errors import UsageError
from gluonbench.report.text import value_text
from gluonbench.results.ceilings import Ceilings
from gluonbench.results.documents import Check, Document, Run

Named = tuple[str, Document]  # a file's name and what it holds
# Shards that differ in these measured different things.
_MEASURED = ("mxnet", "ctx", "threads_asked")
# Shards that differ in these measured the same thing, but their times do not compare.
_MACHINE = ("processor", "gpu", "cores", "threads", "library_sha256", "variables", "python", "numpy")
_NAMED_AT_MOST = 10


def join(parts: Sequence[Named]) -> Document:
    """Refuses a repeated or foreign shard. A missing one leaves the document unfinished."""
    if len(parts) > 1:
        _require_one_family(parts)
    lacking = gaps(parts)
    if len(parts) == 1:
        only = parts[0][1]
        warnings = list(dict.fromkeys([*only.warnings, *lacking]))
        return dataclasses.replace(only, warnings=warnings, complete=only.complete and not lacking)
    parts = sorted(parts, key=lambda part: part[1].shard or ())
    documents, unlike = [document for _, document in parts], _machine_differences(parts)
    own = [warning for document in documents for warning in document.warnings if not _is_about_gap(warning)]
    used = [each.environment["cores_used"] for each in documents if each.environment.get("cores_used")]
    whole = dataclasses.replace(
        documents[0],
        created=min(document.created for document in documents),
        environment={**documents[0].environment, **({"cores_used": max(used)} if used else {})},
        shard=None,
        complete=not lacking,
        warnings=list(dict.fromkeys([*lacking, *unlike, *own])),
    )
    if isinstance(whole, Check):
        whole.comparisons = _cases(parts, "comparisons")
    elif isinstance(whole, Run):
        whole.results = _cases(parts, "results")
        whole.ceilings = _ceilings(documents)
        if whole.ceilings and unlike:
            whole.ceilings = None
            whole.warnings.append("the roofline is left out, since one machine's ceilings do not fit another")
    return whole


def gaps(parts: Sequence[Named]) -> list[str]:
    """What keeps these shards from being the whole selection."""
    shards = [document.shard for _, document in parts if document.shard]
    if not shards:
        return []
    total, present = shards[0][1], {number for number, _ in shards}
    absent = (f"{number}/{total}" for number in range(1, total + 1) if number not in present)
    named = ", ".join(itertools.islice(absent, _NAMED_AT_MOST))
    more = total - len(present) - _NAMED_AT_MOST
    return [
        *([f"missing shard {named}" + (f" and {more:,} more" if more > 0 else "")] if named else []),
        *(f"unfinished shard in {name}" for name, document in parts if _was_interrupted(document)),
    ]


def _was_interrupted(shard: Document) -> bool:
    """A shard that was once reported alone is also marked unfinished, but only for want of the others."""
    causes = {warning.split()[0] for warning in shard.warnings if _is_about_gap(warning)}
    return not shard.complete and causes != {"missing"}


def _is_about_gap(warning: str) -> bool:
    return warning.startswith(("missing shard ", "unfinished shard "))


def _require_one_family(parts: Sequence[Named]) -> None:
    first_name, first = parts[0]
    seen: dict[int, str] = {}
    for name, document in parts:
        if document.shard is None or not isinstance(document, Run | Check):
            raise UsageError(
                f"{name} is no shard: only files made with --shard can be joined. "
                "Report it alone, or judge two runs with `gluonbench compare`."
            )
        ours, theirs = _identity(first), _identity(document)
        for key in {**ours, **theirs}:
            if ours.get(key) != theirs.get(key):
                raise UsageError(
                    f"{name} does not belong with {first_name}: {key} is {value_text(theirs.get(key))} "
                    f"against {value_text(ours.get(key))}. Give every shard the same flags but for --shard."
                )
        for source, digest in document.sources.items():
            if first.sources.get(source, digest) != digest:
                raise UsageError(
                    f"{name} does not belong with {first_name}: {source} changed between them. "
                    "Run the older one again."
                )
        number, total = document.shard
        if number in seen:
            raise UsageError(
                f"shard {number}/{total} is given twice: {seen[number]} and {name}. Leave one out."
            )
        seen[number] = name


def _identity(document: Document) -> dict[str, Any]:
    return {
        "the kind": document.kind,
        "the number of shards": document.shard and document.shard[1],
        "the selection of cases": document.selection,
        **_traits(document, _MEASURED),
        **{f"the setting {key}": value for key, value in document.settings.items() if key != "timeout"},
    }


def _traits(document: Document, keys: Sequence[str]) -> dict[str, Any]:
    baseline = document.baseline_environment if isinstance(document, Check) else {}
    return {
        **{key: document.environment.get(key) for key in keys},
        **{f"the baseline's {key}": baseline.get(key) for key in keys if baseline},
    }


def _machine_differences(parts: Sequence[Named]) -> list[str]:
    """Another host of the same make is what sharding is for, and is no cause for a warning."""
    found: dict[str, dict[str, str]] = {}
    for name, document in parts:
        for key, value in _traits(document, _MACHINE).items():
            text = value_text(value)[: 12 if key.endswith("sha256") else None]
            found.setdefault(key, {}).setdefault(text, name)
    return [
        f"the shards' machines differ in {key}: "
        + ", ".join(f"{text} in {name}" for text, name in values.items())
        for key, values in found.items()
        if len(values) > 1 and values != found.get(key.partition("the baseline's ")[2])
    ]


def _cases(parts: Sequence[Named], field: str) -> list[Any]:
    homes: dict[str, str] = {}
    for name, document in parts:
        for case in getattr(document, field):
            if case.id in homes:
                raise UsageError(f"{case.id} is in both {homes[case.id]} and {name}. Run one of them again.")
            homes[case.id] = name
    cases = [case for _, document in parts for case in getattr(document, field)]
    return sorted(cases, key=lambda case: (_natural(case.benchmark), _natural(case.name or case.id)))


def _natural(text: str) -> list[Any]:
    """So that units=64 comes before units=128."""
    return [
        int(piece) if index % 2 else piece for index, piece in enumerate(re.split(r"([0-9]{1,18})", text))
    ]


def _ceilings(documents: Sequence[Document]) -> Ceilings | None:
    """A shard has the ceilings of its own cases' dtypes. Where several have one, the first one's holds."""
    measured = [each.ceilings for each in documents if isinstance(each, Run) and each.ceilings]
    dtypes = {dtype: ceiling for each in reversed(measured) for dtype, ceiling in each.dtypes.items()}
    return Ceilings(dtypes, measured[0].cache_bytes) if measured else None
