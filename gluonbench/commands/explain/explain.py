"""`check --explain`: adds an explanation to each finding that is slower or has other values."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence

from gluonbench.cases.pairing import CasePair
from gluonbench.cases.plan import Plan, in_order_of_variables
from gluonbench.cases.situations import Scope
from gluonbench.commands.explain import causes, remedies
from gluonbench.commands.explain.profiling import PairProfiles, profile_pair
from gluonbench.commands.explain.remedies import Slowdown
from gluonbench.commands.reproducers import situation
from gluonbench.common import messages
from gluonbench.common.errors import CaseError
from gluonbench.common.sides import SIDES
from gluonbench.judge.stats.paired import LEAST_PAIRS
from gluonbench.measure.processes.target import Target, retire_all
from gluonbench.measure.runs import profiles
from gluonbench.measure.session import CaseSession
from gluonbench.options.settings import Settings
from gluonbench.reports import explanations as sentences
from gluonbench.results.comparison import FINDING, PLAIN, Comparison, ValueComparison
from gluonbench.results.documents import Check
from gluonbench.results.explanation import Explanation
from gluonbench.results.profile import OVERHEAD
from gluonbench.results.result import NOT_VERIFIED


def explain(check: Check, plan: Plan, targets: Sequence[Target]) -> None:
    """Explains the findings of a finished check that have no explanation yet.

    An explanation is stored only once it is whole, so that --resume can tell which are left to do.
    """
    findings = {each.id: each for each in check.comparisons if each.gate == FINDING and not each.explanation}
    slowdowns, ordered = [], in_order_of_variables(plan.matches[case_id].case for case_id in findings)
    for case in ordered:
        phase = causes.slowed_phase(findings[case.id])
        if phase and all(target.is_mxnet for target in targets):
            seen = [each for each in check.observations if each.id == case.id and each.is_timed]
            slowdowns.append(Slowdown(plan.matches[case.id], findings[case.id], phase, seen))
    by_id = _explain_slowdowns(slowdowns, check, targets, plan.settings)
    for case in ordered:
        finding, explanation = findings[case.id], by_id.get(case.id)
        if finding.values and finding.values.status == "differ":
            explanation = explanation or Explanation("")
            case_pair, name = plan.matches[case.id], _worst_situation(finding.values)
            explanation.reference = _verify_both(case_pair, name, targets, plan.settings)
            text = sentences.of_difference(
                finding.values, name, explanation.reference, _compares_versions(case_pair, check)
            )
            explanation.summary = f"{text} {explanation.summary}".strip()
        elif finding.verdict == "slower" and explanation is None:
            explanation = Explanation(_why_not_profiled(finding))
        finding.explanation = explanation
    retire_all(targets)


def _explain_slowdowns(
    slowdowns: Sequence[Slowdown], check: Check, targets: Sequence[Target], settings: Settings
) -> dict[str, Explanation]:
    """Returns each case's explanation by id, with its operators, kernels and remedies."""
    pairs: dict[str, list[PairProfiles]] = {case.id: [] for case in slowdowns}
    by_id: dict[str, Explanation] = {}
    for number in range(1, LEAST_PAIRS + 1):
        for case in _with_progress(f"profiling, pair {number} of {LEAST_PAIRS}", slowdowns):
            is_pinned = case.observations[0].is_pinned
            try:
                pairs[case.id].append(profile_pair(targets, case.case_pair, settings, is_pinned))
            except CaseError as error:
                by_id[case.id] = Explanation(f"it could not be profiled: {error.reason}.")
        slowdowns = [case for case in slowdowns if case.id not in by_id]
        retire_all(targets)
    for case in slowdowns:
        by_id[case.id] = causes.explained(case.comparison, case.phase, pairs[case.id])
    _add_kernels(by_id, slowdowns, targets, settings)
    if not targets[1].is_in_process:  # this process cannot change its variables any more
        remedies.add_remedies(by_id, slowdowns, targets, check.environment, settings)
    for explanation in by_id.values():
        if explanation.remedies:
            explanation.summary += f" {sentences.of_remedy(explanation.remedies[0])}"
    return by_id


def _add_kernels(
    by_id: Mapping[str, Explanation],
    slowdowns: Sequence[Slowdown],
    targets: Sequence[Target],
    settings: Settings,
) -> None:
    for side, target in zip(SIDES, targets):
        with profiles.verbose_target(target) as verbose:
            for slowdown in _with_progress(f"finding the {side}'s kernels", slowdowns):
                explanation, case = by_id[slowdown.id], getattr(slowdown.case_pair, side)
                with_symbols = explanation.cause != OVERHEAD
                with contextlib.suppress(CaseError):  # the operators are worth reporting without kernels
                    profiles.add_kernels(verbose, case, settings, explanation.profiles[side], with_symbols)


def _worst_situation(values: ValueComparison) -> str:
    """Returns the situation of the largest difference, which is the one that `values.where` describes."""
    worst = (each for each in values.outcomes if (each.verdict, each.error) == ("differs", values.error))
    return next((each.situation for each in worst), PLAIN)


def _verify_both(
    case_pair: CasePair, name: str, targets: Sequence[Target], settings: Settings
) -> dict[str, str]:
    """Returns, by side, the status of the comparison with the NumPy reference in the named situation."""
    statuses, scope = dict.fromkeys(SIDES, NOT_VERIFIED), Scope.of(case_pair, targets[0].is_on_gpu)
    try:
        failed = situation.named(name, case_pair.baseline, scope, targets[0], settings)
    except CaseError:
        return statuses
    for side, target, case in zip(SIDES, targets, (case_pair.baseline, case_pair.candidate)):
        session = CaseSession(target, failed.applied(case), settings, pauses=True)
        with contextlib.suppress(CaseError):
            session.enter(failed)
            statuses[side] = session.verify().status
        session.release()
    return statuses


def _compares_versions(case_pair: CasePair, check: Check) -> bool:
    """Returns whether both sides run the same built-in benchmark, on different versions of MXNet."""
    is_built_in = case_pair.case.work.description.source is None
    versions_differ = check.environment["mxnet"] != check.baseline_environment["mxnet"]
    return case_pair.is_same_work and is_built_in and versions_differ


def _why_not_profiled(finding: Comparison) -> str:
    if causes.slowed_phase(finding):
        return "only MXNet can be profiled, and one side is another runtime."
    return "only its first call or a few slow ones are slower, which no profile shows."


def _with_progress(title: str, slowdowns: Sequence[Slowdown]) -> Iterator[Slowdown]:
    with messages.progress() as progress:
        for number, case in enumerate(slowdowns, 1):
            progress.begin(f"{title}: [{number}/{len(slowdowns)}] {case.case_pair.case.title}", number == 1)
            yield case
