"""Decides whether two measurements may be resumed, joined, compared or put in one series."""

from __future__ import annotations

import enum
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from gluonbench.common.text import value_text
from gluonbench.options.declaration import Kind
from gluonbench.options.settings import Settings
from gluonbench.results import sides
from gluonbench.results.documents import SAMPLES, UNKNOWN, UNRECORDED, Check, Document
from gluonbench.results.redaction import with_redacted_header
from gluonbench.results.result import Result

Purpose = Literal["resume", "join", "compare"]


class Trait(enum.Enum):
    """What can differ besides a setting."""

    WORK = enum.auto()
    BUILD = enum.auto()
    SOFTWARE = enum.auto()
    MACHINE = enum.auto()
    HOST = enum.auto()
    TIMING = enum.auto()


_REFUSE, _WARN, _ALLOW = "refuse", "warn", "allow"
# A resumed case may mix old and new samples, so resuming asks the most. Shards are meant for other hosts,
# and `compare` for other builds.
_POLICY: dict[Kind | Trait, dict[str, str]] = {
    Trait.WORK: dict(resume=_REFUSE, join=_REFUSE, compare=_WARN),
    Kind.MEASUREMENT: dict(resume=_REFUSE, join=_REFUSE, compare=_WARN),
    Trait.BUILD: dict(resume=_REFUSE, join=_REFUSE, compare=_ALLOW),
    Trait.SOFTWARE: dict(resume=_REFUSE, join=_WARN, compare=_ALLOW),
    Trait.MACHINE: dict(resume=_REFUSE, join=_WARN, compare=_WARN),
    Trait.HOST: dict(resume=_REFUSE, join=_ALLOW, compare=_WARN),
    Trait.TIMING: dict(resume=_ALLOW, join=_WARN, compare=_WARN),
    Kind.JUDGEMENT: dict(resume=_ALLOW, join=_REFUSE, compare=_ALLOW),
    Kind.EFFORT: dict(resume=_ALLOW, join=_ALLOW, compare=_ALLOW),
}
_ENVIRONMENT: dict[str, Kind | Trait] = {
    **dict.fromkeys(("mxnet", "library_sha256"), Trait.BUILD),
    **dict.fromkeys(("ctx", "threads_asked"), Kind.MEASUREMENT),
    **dict.fromkeys(("python", "numpy", "variables", "driver", "cuda", "cudnn", "tf32"), Trait.SOFTWARE),
    **dict.fromkeys(("processor", "gpu", "cores", "threads"), Trait.MACHINE),
    "host": Trait.HOST,
}
# Settings that may differ within a series: a case records its own mode, and the rest do not move a median.
_BESIDE_THE_TIMES = ("mode", "runs", "seed", "verify", "values", "tolerance", "memory", "first_call")
_DIGESTS = (
    ("modules", "module", Trait.WORK),
    ("packages", "package", Trait.SOFTWARE),
    ("hidden_variables", "variable", Trait.SOFTWARE),
)
_NAMED_AT_MOST = 5
_TIMING_FAULTS = {  # of each earlier way
    1: "gluonbench 1.0.0 read imperative blocks of many small operators up to 40% too high",
    2: "gluonbench 1.1.0 counted the time of other programs, and so read too high on a busy machine",
}


@dataclass
class Objections:
    refusals: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def objections(purpose: Purpose, earlier: Document, later: Document) -> Objections:
    """Returns the differences between two documents that forbid this purpose, or call for a warning."""
    said: dict[str, list[str]] = {_REFUSE: [], _WARN: [], _ALLOW: []}
    for trait, text in dict.fromkeys(_differences(*map(with_redacted_header, (earlier, later)))):
        said[_POLICY[trait][purpose]].append(text)
    return Objections(said[_REFUSE], said[_WARN])


def conditions(document: Document) -> dict[str, Any]:
    """Returns what the files of one series must share. The build may vary, and each case has its own work."""
    document = with_redacted_header(document)
    kinds = {each.keyword: each.kind for each in [*Settings.declared(), *Settings.declared(document.kind)]}
    usual = {each.keyword: each.default for each in Settings.declared(document.kind)}
    found: dict[str, Any] = {"kind": document.kind, "way of timing": document.timing}
    for key, value in document.settings.items():
        is_telling = (kinds.get(key) or Kind.MEASUREMENT) is Kind.MEASUREMENT and key not in _BESIDE_THE_TIMES
        if is_telling and value != usual.get(key):
            found[key] = value
    for key, trait in _ENVIRONMENT.items():
        if trait in (Trait.MACHINE, Trait.HOST) or key == "ctx":
            found[key] = document.environment.get(key)
        if isinstance(document, Check) and (trait is Trait.BUILD or key == "threads"):
            found[f"baseline's {key}"] = document.baseline_environment.get(key)
    if isinstance(side := document.settings.get("candidate"), Mapping):  # a path may name the night's build
        own = {name: value for name, value in (side.get("env") or {}).items() if not name.endswith("PATH")}
        found["candidate"] = {**side, "env": own}
    return found


def timing_change(earlier: Document, later: Document) -> str:
    fault = _TIMING_FAULTS.get(min(*earlier.timing, *later.timing), "one file is from a later gluonbench")
    return f"the way of timing has changed: {fault}"


def why_times_differ(earlier: Document, later: Document, was: Result, now: Result) -> str | None:
    """Returns what besides the build sets the two times of one case apart, if anything does."""
    if len({*earlier.timing, *later.timing}) > 1:
        return "the two files were timed in different ways"
    old, new = conditions(earlier), conditions(later)
    for key in {**old, **new}:
        if key not in ("kind", "host") and old.get(key) != new.get(key):
            return _change(key, old.get(key), new.get(key))
    digests = {earlier.work.get(was.id, UNRECORDED), later.work.get(now.id, UNRECORDED)}
    if UNKNOWN in digests:
        return "its class is in no file, so an edit to it would go unseen"
    if UNRECORDED in digests:  # a file of 1.0.0 has only the digest of each class's file
        digests = {each.sources.get(now.benchmark, UNRECORDED) for each in (earlier, later)}
    if len(digests) > 1:
        return "its class, or a file that it reads, has changed"
    changes = _of_code(earlier.environment, later.environment) if now.benchmark in later.sources else ()
    return next((text for trait, text in changes if trait is Trait.WORK), None)


def software(document: Document) -> dict[str, Any]:
    """Returns what may change within a series, and could explain a step."""
    keys = [key for key, trait in _ENVIRONMENT.items() if trait is Trait.SOFTWARE]
    environment = with_redacted_header(document).environment
    hidden = {f"hash of {name}": mark for name, mark in environment.get("hidden_variables", {}).items()}
    return {**{key: environment.get(key) for key in keys}, **hidden, **sides.imported_code(environment)}


def _differences(earlier: Document, later: Document) -> Iterator[tuple[Kind | Trait, str]]:
    if earlier.kind != later.kind:
        yield Kind.MEASUREMENT, _change("the kind", earlier.kind, later.kind)
    for key, trait in _ENVIRONMENT.items():
        was, now = earlier.environment.get(key), later.environment.get(key)
        if was != now:
            yield trait, _change(key, was, now)
        if isinstance(earlier, Check) and isinstance(later, Check):
            theirs = earlier.baseline_environment.get(key), later.baseline_environment.get(key)
            if theirs[0] != theirs[1] and theirs != (was, now):
                yield trait, _change(f"the baseline's {key}", *theirs)
    yield from _of_code(earlier.environment, later.environment)
    if isinstance(earlier, Check) and isinstance(later, Check):
        yield from _of_code(earlier.baseline_environment, later.baseline_environment)
    yield from _of_settings(earlier.settings, later.settings, later.kind)
    yield from ((Trait.WORK, text) for text in _of_work(earlier, later))
    if len({*earlier.timing, *later.timing}) > 1:
        yield Trait.TIMING, timing_change(earlier, later)


def _of_code(earlier: Mapping[str, Any], later: Mapping[str, Any]) -> Iterator[tuple[Trait, str]]:
    """Yields the changes in code and hidden variables, as far as both files have recorded their digests."""
    digests = {each.get("python_sha256") for each in (earlier, later)} - {None}
    if len(digests) > 1:
        yield Trait.BUILD, "MXNet's Python code has changed"
    for key, noun, trait in _DIGESTS:
        was, now = earlier.get(key, {}), later.get(key, {})
        changed = [name for name in now if was.get(name, now[name]) != now[name]]
        yield from ((trait, f"the {noun} {name} has changed") for name in changed[:_NAMED_AT_MOST])


def _of_settings(
    earlier: Mapping[str, Any], later: Mapping[str, Any], command: str
) -> Iterator[tuple[Kind, str]]:
    """Yields the changed settings. A file from before a setting existed was measured with its default."""
    declared, defaults = (
        {each.keyword: each.kind for each in [*Settings.declared(), *Settings.declared(command)]},
        vars(Settings()),
    )
    for key in {**earlier, **later}:
        was, now = (each.get(key, defaults.get(key)) for each in (earlier, later))
        kind = declared.get(key) or Kind.MEASUREMENT
        if command == "check" and key == "memory" and now:
            kind = Kind.JUDGEMENT  # it is measured after the times, so a resumed check can add it
        if was != now:
            yield kind, _change(f"the setting {key}", was, now)


def _of_work(earlier: Document, later: Document) -> list[str]:
    """Returns the changes in the work. The cases' digests decide, and the sources name the cause.

    Files of 1.0.0 have only the sources.
    """
    causes = [
        f"{name} is in no file, so an edit to it would go unseen"
        if UNKNOWN in now
        else f"{name} {'have' if name == SAMPLES else 'has'} changed"
        for name, now in later.sources.items()
        if name in earlier.sources and (earlier.sources[name] != now or UNKNOWN in now)
    ]
    if not (earlier.work and later.work):
        return causes

    def is_changed(key: str) -> bool:
        was, now = ((each.work[key], each.expectations.get(key)) for each in (earlier, later))
        return was != now or now[0] == UNKNOWN

    changed = [
        f"{key} has changed"
        for key, digest in later.work.items()
        if key in earlier.work and (causes if UNRECORDED in (digest, earlier.work[key]) else is_changed(key))
    ]
    return (causes or changed)[:_NAMED_AT_MOST] if changed else []


def _change(what: str, was: Any, now: Any) -> str:
    most = 12 if what.endswith("sha256") else None
    return f"{what} was {value_text(was)[:most]}, is {value_text(now)[:most]}"
