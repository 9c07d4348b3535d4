"""Filters cases by preset, by tag, by name or id, and by whether they are timed."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from gluonbench.cases.case import SuiteCase
from gluonbench.cases.lookup.names import is_like
from gluonbench.cases.overrides import Variant
from gluonbench.cases.suites.syntax.problems import folded
from gluonbench.common.errors import UsageError, did_you_mean, unknown

# The first of these that finds anything counts, so that a result's id always means that one case.
_MATCHES: list[Callable[[Variant, str], bool]] = [
    lambda each, pattern: pattern in (each.case.id, each.case.labels.name),
    lambda each, pattern: pattern == each.origin.case.id,
    lambda each, pattern: is_like(each.case.title, pattern),
    lambda each, pattern: is_like(each.origin.case.title, pattern),
]


def of_preset(cases: list[SuiteCase], preset: str | None) -> list[SuiteCase]:
    if preset is None:
        return cases
    chosen = [case for case in cases if folded(preset) in map(folded, case.presets)]
    if not chosen:
        known = dict.fromkeys(name for case in cases for name in case.presets)
        raise unknown("preset", preset, known) if known else UsageError("these cases have no presets.")
    return chosen


def tagged(cases: list[SuiteCase], tags: Sequence[str]) -> list[SuiteCase]:
    """Returns the cases that have any of the tags, and none of those that begin with `!`."""
    if not tags:
        return cases
    known = {folded(tag): tag for each in cases for tag in each.case.labels.tags}
    wanted = {folded(tag) for tag in tags if not tag.startswith("!")}
    unwanted = {folded(tag[1:]) for tag in tags if tag.startswith("!")}
    for tag in sorted((wanted | unwanted) - set(known)):
        raise unknown("tag", tag, known.values()) if known else UsageError("these cases have no tags.")
    own = [set(map(folded, each.case.labels.tags)) for each in cases]
    chosen = [each for each, has in zip(cases, own) if (not wanted or wanted & has) and not unwanted & has]
    if not chosen:
        raise UsageError(f"no case is left by --tag {' '.join(tags)}.")
    return chosen


def timed(cases: list[SuiteCase]) -> list[SuiteCase]:
    chosen = [each for each in cases if each.case.is_timed]
    if not chosen:
        raise UsageError("the suite does not time these cases, so only a check of values takes them.")
    return chosen


def named(variants: list[Variant], patterns: Sequence[str]) -> list[Variant]:
    chosen: set[int] = set()
    for pattern in patterns:
        tries = ({i for i, each in enumerate(variants) if matches(each, pattern)} for matches in _MATCHES)
        found = next(filter(None, tries), None)
        if found is None:
            hint = did_you_mean(pattern, [each.case.title for each in variants[:5000]])
            raise UsageError(f"the selection has no case {pattern!r}.{hint}")
        chosen |= found
    return [variants[index] for index in sorted(chosen)] if patterns else variants
