"""The command `check`."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Callable, Sequence
from typing import Any

from gluonbench.cases import command_line, digests
from gluonbench.cases.pairing import CasePair
from gluonbench.cases.plan import Plan
from gluonbench.cases.situations import covering
from gluonbench.commands import documents
from gluonbench.commands.explain.explain import explain
from gluonbench.commands.keywords import with_keywords
from gluonbench.commands.planning import Job, planned
from gluonbench.commands.reproducers import folder
from gluonbench.common import messages
from gluonbench.common.errors import UsageError
from gluonbench.judge import accept_file
from gluonbench.judge.accept_file import Accepted
from gluonbench.judge.situations import put_rarest_first
from gluonbench.measure.pairs import memory, untimed
from gluonbench.measure.pairs.rounds import Checker
from gluonbench.measure.processes.target import retire_all
from gluonbench.options.arguments import Arguments
from gluonbench.results import sides
from gluonbench.results.comparison import FINDING, PLAIN, Comparison
from gluonbench.results.documents import Check, CheckedModel
from gluonbench.results.explanation import Explanation
from gluonbench.results.observation import Observation
from gluonbench.results.redaction import redacted

Named = str | os.PathLike[str] | Callable[..., Any]


@with_keywords
def check(
    baseline: Named = "current", candidate: Named | Sequence[Named] = "current", **flags: Any
) -> documents.Check:
    """Measures two sides in turns, and judges each case.

    A side is an environment, or a class, function or block to run in this one. The candidate may be a list
    of those. The keywords are the command's flags; `values=False` is `--no-values`.
    """
    arguments = Arguments.of("check", {"baseline": baseline, "candidate": candidate, **flags})
    accepted = accept_file.read(arguments.settings.accept)
    with planned(arguments, flags) as job:
        document = run_check(job, accepted)
        if arguments.settings.explain:
            with job.recorder.amending():
                explain(document, job.plan, job.targets)
        if arguments.settings.reproducer is not None:
            with job.recorder.amending():
                folder.for_check(document, job.plan, job.targets)
        return documents.Check(**vars(document))


def run_check(job: Job, accepted: Sequence[Accepted]) -> Check:
    """Measures and judges the plan's cases. A model's layers are timed only if its whole is slower."""
    plan, recorder, targets = job.plan, job.recorder, job.targets
    document = _blank(plan, job.environments)
    for warning in document.warnings:
        messages.warn(warning)
    ours = [case.id for case in plan.cases if case.is_timed and plan.settings.times]
    seeks_gain = any(side.precision or side.is_onnx_runtime or side.ops[1:] for side in plan.arguments.sides)
    checker = Checker(targets, list(plan.matches.values()), plan.settings, accepted, seeks_gain)
    for observation in recorder.begin(document):
        if observation.id not in plan.matches:
            raise recorder.refusal(f"{observation.id} is no longer selected")
        checker.add(observation)

    earlier = {each.id: each for each in recorder.earlier.comparisons} if recorder.earlier else {}

    def keep(observation: Observation) -> None:
        checker.add(observation)
        recorder.keep(observation)

    def finish() -> Check:
        document.observations, document.comparisons = checker.observations, checker.comparisons()
        put_rarest_first(document.comparisons)
        for each in document.comparisons:
            each.explanation = _still_holding(earlier.get(each.id), each)
            match = plan.matches[each.id]
            each.command = command_line.command_for(match, _narrowed(plan.arguments, each))
            each.baseline_id = match.baseline.id if match.origin else None
        document.warnings += accept_file.unneeded(accepted, document)
        return document

    with recorder.saving(finish):
        wanted = ours[:1] if plan.network else ours
        if _only_looks_deeper(plan, recorder.earlier, document, wanted):
            checker.run(recorder.keep, [])
        elif _is_slower(checker.run(recorder.keep, wanted)[:1]) and wanted != ours:
            messages.note("the whole model is slower, so its layers are timed too")
            checker.run(recorder.keep, ours)
        _compare_situations(job, checker.observations, keep)
        if plan.settings.memory:
            memory.observe_all(targets, _lacking_memory(plan, checker.observations), plan.settings, keep)
    return document


def _compare_situations(
    job: Job, observations: Sequence[Observation], keep: Callable[[Observation], None]
) -> None:
    """Takes the cases that are yet to be compared in their situations, or to be run at all."""
    plan, settings = job.plan, job.plan.settings
    timed = {seen.id for seen in observations if seen.is_timed}
    done = {seen.id for seen in observations if seen.faults or _has_situations(seen)}
    if plan.network is not None or not settings.values:  # a model's outputs were compared when it was timed
        done |= timed
    pairs = [
        plan.matches[case.id] for case in plan.cases[: 1 if plan.network else None] if case.id not in done
    ]
    suspects = {seen.id for seen in observations if seen.values and seen.values.status == "differ"}
    retire_all(job.targets)
    untimed.observe_all(job.targets, pairs, settings, covering(plan.selected), suspects, keep)
    tried = [seen.values for seen in observations if seen.values and not seen.is_timed]
    has_none = tried and not any(each.situations or each.outcomes for each in tried)
    if settings.situation and has_none and plan.arguments.selection.shard is None:
        names = " or ".join(settings.situation)
        raise UsageError(f"no selected case has the situation {names}. docs/situations.md lists them.")


def _has_situations(seen: Observation) -> bool:
    return not (seen.is_timed or seen.is_of_memory or (seen.values and seen.values.is_own_failure))


def _lacking_memory(plan: Plan, observations: Sequence[Observation]) -> list[CasePair]:
    """Returns the cases that both sides ran, and whose memory is yet to be measured."""
    done = {seen.id for seen in observations if seen.faults or seen.is_of_memory}
    wanted = {seen.id for seen in observations} - done
    return [plan.matches[case.id] for case in plan.cases if case.id in wanted]


def _narrowed(arguments: Arguments, case: Comparison) -> Arguments:
    """Returns the arguments that repeat just the first situation in which a case failed, if it has one."""
    names = case.values.failed_situations if case.values else []
    if not names or PLAIN in names or case.verdict not in ("broke", "differs"):
        return arguments
    settings = dataclasses.replace(
        arguments.settings, situation=names[:1], times=False, memory=False, first_call=False
    )
    return dataclasses.replace(arguments, settings=settings)


def _blank(plan: Plan, environments: Sequence[dict[str, Any]]) -> Check:
    document = Check(
        baseline_environment=environments[0],
        environment=environments[1],
        model=_model_record(plan),
        **digests.header_of(plan),
    )
    document.has_equal_sides = not sides.differences(document) and all(
        match.is_same_work and match.baseline.work.located == match.candidate.work.located
        for match in plan.matches.values()
    )
    document.warnings = _cautions(plan, document)
    return document


def _model_record(plan: Plan) -> CheckedModel | None:
    if plan.network is None:
        return None
    name, facts = plan.network.name, plan.network.facts
    return CheckedModel(
        name, facts.inputs, list(plan.notes), plan.network.further_samples, bool(facts.random_weights)
    )


def _is_slower(cases: Sequence[Comparison]) -> bool:
    return any(
        case.gate == FINDING and phase.gate == FINDING for case in cases for phase in case.phases.values()
    )


def _only_looks_deeper(plan: Plan, earlier: Check | None, document: Check, ids: Sequence[str]) -> bool:
    """Whether a finished check is resumed only to explain or reproduce it. Otherwise its open cases go on."""
    is_asked = plan.settings.explain or plan.settings.reproducer is not None
    if not (is_asked and earlier and earlier.complete and earlier.settings == redacted(document.settings)):
        return False
    return set(ids) <= {seen.id for seen in earlier.observations}


def _still_holding(earlier: Comparison | None, now: Comparison) -> Explanation | None:
    """Returns the explanation from before a resume, unless the verdict has changed."""
    return earlier.explanation if earlier and earlier.verdict == now.verdict else None


def _cautions(plan: Plan, document: Check) -> list[str]:
    found = list(plan.warnings)
    if document.has_equal_sides:
        found.append("both sides load the very same library, with the same settings")
    if document.environment["in_process"]:
        found.append(
            "both sides share the calling process, so what differs between processes is not counted; "
            "define the classes in a file for the full method"
        )
    return found
