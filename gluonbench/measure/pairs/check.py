"""Carries out the plan of a check."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from gluonbench.cases import command_line, digests
from gluonbench.cases.plan import Plan
from gluonbench.common import messages
from gluonbench.judge import accept_file
from gluonbench.judge.accept_file import Accepted
from gluonbench.measure.pairs.rounds import Checker
from gluonbench.measure.processes.target import Target
from gluonbench.results import sides
from gluonbench.results.comparison import FINDING, Comparison
from gluonbench.results.documents import Check
from gluonbench.results.explanation import Explanation
from gluonbench.results.files.recorder import Recorder
from gluonbench.results.redaction import redacted


def carry_out(
    plan: Plan,
    targets: Sequence[Target],
    environments: Sequence[dict[str, Any]],
    accepted: Sequence[Accepted],
    recorder: Recorder,
) -> Check:
    document = Check(
        baseline_environment=environments[0],
        environment=environments[1],
        model=plan.model,
        **digests.header_of(plan),
    )
    document.has_equal_sides = not sides.differences(document) and all(
        match.is_same_work and match.baseline.work.located == match.candidate.work.located
        for match in plan.matches.values()
    )
    document.warnings = _cautions(plan, document)
    for warning in document.warnings:
        messages.warn(warning)
    renamed = plan.former_ids() if accepted else {}
    accepted = [entry.model_copy(update={"case": renamed.get(entry.case, entry.case)}) for entry in accepted]
    ours = [case.id for case in plan.cases]
    seeks_gain = any(side.precision or side.is_onnx_runtime or side.ops[1:] for side in plan.arguments.sides)
    checker = Checker(targets, list(plan.matches.values()), plan.settings, accepted, seeks_gain)
    for observation in recorder.begin(document, plan.former_ids):
        if observation.id not in plan.matches:
            raise recorder.refusal(f"{observation.id} is no longer selected")
        checker.add(observation)

    earlier = {each.id: each for each in recorder.earlier.comparisons} if recorder.earlier else {}

    def finish() -> Check:
        document.observations, document.comparisons = checker.observations, checker.comparisons()
        for each in document.comparisons:
            each.explanation = _still_holding(earlier.get(each.id), each)
            match = plan.matches[each.id]
            each.command = command_line.command_for(match, plan.arguments)
            each.baseline_id = match.baseline.id if match.origin else None
        document.warnings += accept_file.unneeded(accepted, document)
        return document

    with recorder.saving(finish):
        wanted = ours[:1] if plan.model else ours
        if _only_looks_deeper(plan, recorder.earlier, document, wanted):
            checker.run(recorder.keep, [])
        elif _is_slower(checker.run(recorder.keep, wanted)[:1]) and wanted != ours:
            messages.note("the whole model is slower, so its layers are timed too")
            checker.run(recorder.keep, ours)
    return document


def _is_slower(cases: Sequence[Comparison]) -> bool:
    return any(
        case.gate == FINDING and phase.gate == FINDING for case in cases for phase in case.phases.values()
    )


def _only_looks_deeper(plan: Plan, earlier: Check | None, document: Check, ids: Sequence[str]) -> bool:
    """Otherwise, resuming a finished check gives its open cases more pairs."""
    is_asked = plan.settings.explain or plan.settings.reproducer is not None
    if not (is_asked and earlier and earlier.complete and earlier.settings == redacted(document.settings)):
        return False
    return set(ids) <= {seen.id for seen in earlier.observations}


def _still_holding(earlier: Comparison | None, now: Comparison) -> Explanation | None:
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
