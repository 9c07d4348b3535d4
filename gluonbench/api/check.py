"""`gluonbench check` as a function."""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from gluonbench.api import arguments, reproducing
from gluonbench.api.arguments import Benchmarks, Location
from gluonbench.checks import accept_file, outcomes
from gluonbench.checks.rounds import Checker, Standard
from gluonbench.common import messages
from gluonbench.common.errors import UsageError
from gluonbench.plan import digests
from gluonbench.plan import selection as selecting
from gluonbench.plan.selection import Selection
from gluonbench.plan.settings import Settings
from gluonbench.plan.sides import SideChoice, match_cases
from gluonbench.processes.target import Target
from gluonbench.report import environment
from gluonbench.results.documents import Check, as_data
from gluonbench.results.observation import Observation, observations_of
from gluonbench.store import files
from gluonbench.store.recorder import Paths, Recorder
from gluonbench.suites.lookup import sources
from gluonbench.suites.lookup.library import Library
from gluonbench.suites.lookup.names import Description

# A command that reproduces a case repeats these where they were given.
_REPEATED = (
    "ctx",
    "threads",
    "mode",
    "threshold",
    "max_pairs",
    "warmup",
    "runs",
    "timeout",
    "seed",
    "tolerance",
)


def check(
    baseline: Location | type = "current",
    candidate: Location | type = "current",
    *,
    op: Benchmarks | None = None,
    suite: Location | None = None,
    case: str | Sequence[str] | None = None,
    tag: str | Sequence[str] | None = None,
    load: Location | Sequence[Location] | None = None,
    set: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    dtype: Any = None,
    preset: str | None = None,
    ctx: Any = "cpu",
    threads: int | None = None,
    mode: str | None = None,
    baseline_op: str | type | None = None,
    candidate_op: str | type | None = None,
    baseline_set: Mapping[str, Any] | None = None,
    candidate_set: Mapping[str, Any] | None = None,
    baseline_env: Mapping[str, Any] | None = None,
    candidate_env: Mapping[str, Any] | None = None,
    baseline_mode: str | None = None,
    candidate_mode: str | None = None,
    baseline_threads: int | None = None,
    candidate_threads: int | None = None,
    threshold: float = Standard.threshold,
    max_pairs: int = Standard.max_pairs,
    values: bool = True,
    tolerance: Mapping[str, float] | None = None,
    strict: bool = False,
    accept: Location | None = None,
    warmup: int | None = None,
    runs: int | None = None,
    max_time: float | None = None,
    timeout: float | None = None,
    seed: int = 0,
    output: Paths = (),
    resume: bool = False,
    shard: str | None = None,
) -> Check:
    """Measures two sides in turns, and judges. A side is an environment, or a class to run in this one.

    The other arguments are the command's flags; `values=False` is `--no-values`.
    """
    given = dict(locals())
    sides = [
        _side("baseline", baseline, baseline_op, baseline_set, baseline_env, baseline_mode, baseline_threads),
        _side(
            "candidate",
            candidate,
            candidate_op,
            candidate_set,
            candidate_env,
            candidate_mode,
            candidate_threads,
        ),
    ]
    selection = _with_default(
        arguments.make_selection(op, suite, case, tag, load, arguments.with_dtype(set, dtype), sweep, preset),
        sides,
    )
    settings = Settings(mode, seed, warmup, runs, max_time, timeout, tolerance=dict(tolerance or {}))
    standard, accepted = Standard(threshold, max_pairs, values), accept_file.read(accept)
    recorder, part = Recorder(output, resume), selecting.parse_shard(shard)
    loaded = sources.python_files(selection.load)

    with contextlib.ExitStack() as stack:
        targets = _targets(stack, sides, selection, ctx, threads)
        document = Check(shard=part, settings=_record(settings, standard, sides, strict))
        document.baseline_environment, document.environment = map(_environment, targets, sides)
        library = Library(lambda source: _describe(targets, source), loaded)
        everything = selecting.select(selection, library, targets[0].ctx, messages.warn)
        matched = match_cases(everything, sides, selection, library, document.warnings.append)
        ours = {each.id for each in selecting.take_shard(everything, part)}
        matches = {match.case.id: match for match in matched if match.case.id in ours}
        document.selection = selecting.digest(everything)
        on_sides = [each for match in matched for each in (match.baseline, match.candidate)]
        document.sources = digests.of(selection, on_sides, sides)
        document.warnings += _cautions(document)
        for warning in document.warnings:
            messages.warn(warning)

        checker = Checker(targets, list(matches.values()), settings, standard, family=len(everything))
        earlier = recorder.begin(document, lambda saved: as_data(observations_of(saved.comparisons)), matches)
        for entry in earlier:
            if entry["id"] not in matches:
                raise UsageError(
                    f"cannot resume: {entry['id']} is no longer selected. Name another --output."
                )
            checker.add(files.record_from(Observation, entry, "the resumed check"))
        defaults = inspect.signature(check).parameters
        flags = {name: given[name] for name in _REPEATED if given[name] != defaults[name].default}

        def finish() -> Check:
            document.comparisons = checker.comparisons()
            for each in document.comparisons:
                each.command = reproducing.command_for(
                    matches[each.id], sides, selection, {**flags, "no_values": not values}
                )
                if matches[each.id].candidate.expectations.foresees(each.reason or ""):
                    outcomes.mark_foreseen(each)
            accept_file.apply(accepted, document)
            return document

        with recorder.saving(finish):
            checker.run(recorder.keep)
    return document


def _side(
    name: str, python: Any, op: Any, parameters: Any, env: Any, mode: str | None, threads: int | None
) -> SideChoice:
    if isinstance(python, type):
        if op is not None:
            raise UsageError(f"the {name} is given both as a class and as {name}_op. Choose one.")
        python, op = "current", python
    return SideChoice(name, python, op, arguments.with_dtype(parameters), env or {}, mode, threads)


def _with_default(selection: Selection, sides: Sequence[SideChoice]) -> Selection:
    if selection.op or selection.suite is not None:
        return selection
    own = [side.op for side in sides if side.op is not None]
    if len(own) == 1:
        raise UsageError("only one side has a benchmark. Name the other's with --op, or with its own flag.")
    if own:
        return dataclasses.replace(selection, op=own[:1])
    return selection if selection.load else dataclasses.replace(selection, suite="release")


def _targets(
    stack: contextlib.ExitStack,
    sides: Sequence[SideChoice],
    selection: Selection,
    ctx: Any,
    threads: int | None,
) -> tuple[Target, Target]:
    local = arguments.local_classes(
        [*selection.op, *(side.op for side in sides)],
        [selection.set, *(side.set for side in sides)],
        selection.sweep,
    )
    baseline, candidate = (
        stack.enter_context(
            arguments.make_target(s.python, ctx, threads if s.threads is None else s.threads, s.env, local)
        )
        for s in sides
    )
    baseline.launch(), candidate.launch()  # so that they start side by side
    return baseline, candidate


def _environment(target: Target, side: SideChoice) -> dict[str, Any]:
    try:
        return target.environment()
    except UsageError as error:
        raise UsageError(f"the {side.name}: {error}") from None


def _describe(targets: Sequence[Target], source: str | None) -> list[Description]:
    """A file that only one side can load makes its cases `broke` or `fixed`, and is no reason to stop."""
    try:
        return targets[0].describe(source)
    except UsageError:
        return targets[1].describe(source)


def _record(
    settings: Settings, standard: Standard, sides: Sequence[SideChoice], strict: bool
) -> dict[str, Any]:
    of_runs_only = ("verify", "memory", "processes")
    recorded = {side.name: side.record() for side in sides}
    for name, value in recorded["candidate"]["env"].items():
        if value == recorded["baseline"]["env"].get(name) and str(sides[0].env[name]) != str(
            sides[1].env[name]
        ):
            recorded["candidate"]["env"][name] = "<hidden, differs>"
    return {
        **{name: value for name, value in dataclasses.asdict(settings).items() if name not in of_runs_only},
        **dataclasses.asdict(standard),
        "strict": bool(strict),
        **recorded,
    }


def _cautions(document: Check) -> list[str]:
    found = []
    if not environment.differences(document):
        found.append("both sides load the very same library, with the same settings")
    if document.environment["in_process"]:
        found.append(
            "both sides share the calling process, so what differs between processes is not counted; "
            "define the classes in a file for the full method"
        )
    return found
