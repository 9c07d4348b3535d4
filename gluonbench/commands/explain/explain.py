"""Adds an explanation to each finding of a finished check that is slower or differs."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from gluonbench.cases.plan import Plan, in_order_of_variables
from gluonbench.commands.explain import causes, remedies
from gluonbench.commands.explain.profiling import Pair, profile_pair
from gluonbench.commands.explain.remedies import Slowdown
from gluonbench.common import messages
from gluonbench.common.errors import CaseError
from gluonbench.common.sides import SIDES
from gluonbench.judge.stats.paired import LEAST_PAIRS
from gluonbench.measure.processes import gpus
from gluonbench.measure.processes.deadline import Deadline
from gluonbench.measure.processes.target import Target
from gluonbench.measure.runs import profiles
from gluonbench.measure.trials import switches
from gluonbench.reports import explanations
from gluonbench.results.comparison import FINDING, Comparison
from gluonbench.results.documents import Check
from gluonbench.results.explanation import Explanation
from gluonbench.results.profile import OVERHEAD
from gluonbench.results.result import NOT_VERIFIED
from gluonbench.worker.rpc import protocol


def explain(check: Check, plan: Plan, targets: Sequence[Target]) -> None:
    """A finding gets its explanation only once that is whole, so that --resume can tell what is left."""
    findings = {each.id: each for each in check.comparisons if each.gate == FINDING and not each.explanation}
    explainer, slowdowns = _Explainer(check, plan, targets), []
    for case in in_order_of_variables(plan.matches[key].case for key in findings):
        found, phase = findings[case.id], causes.slowed_phase(findings[case.id])
        if phase and all(target.is_mxnet for target in targets):
            seen = [each for each in check.observations if each.id == case.id]
            slowdowns.append(Slowdown(plan.matches[case.id], found, phase, seen))
    by_id = explainer.of_slowdowns(slowdowns)
    for key, found in findings.items():
        explanation = by_id.get(key)
        if found.values and found.values.status == "differ":
            explanation = explainer.with_difference(found, explanation or Explanation(""))
        elif found.verdict == "slower" and causes.slowed_phase(found) and explanation is None:
            explanation = Explanation("only MXNet can be profiled, and one side is another runtime.")
        elif found.verdict == "slower" and explanation is None:
            explanation = Explanation(
                "only its first call or a few slow ones are slower, which no profile shows."
            )
        found.explanation = explanation
    explainer.retire()


@dataclass
class _Explainer:
    check: Check
    plan: Plan
    targets: Sequence[Target]

    def retire(self) -> None:
        for target in self.targets:
            target.retire()

    def of_slowdowns(self, cases: Sequence[Slowdown]) -> dict[str, Explanation]:
        pairs: dict[str, list[Pair]] = {case.comparison.id: [] for case in cases}
        found: dict[str, Explanation] = {}
        for pair in range(LEAST_PAIRS):
            for case in _announced(f"profiling, pair {pair + 1} of {LEAST_PAIRS}", cases):
                is_pinned = case.observations[0].is_pinned
                try:
                    pairs[case.comparison.id].append(
                        profile_pair(self.targets, case.match, self.plan.settings, is_pinned)
                    )
                except CaseError as error:
                    found[case.comparison.id] = Explanation(f"it could not be profiled: {error.reason}.")
            cases = [case for case in cases if case.comparison.id not in found]
            self.retire()
        for case in cases:
            found[case.comparison.id] = causes.explained(
                case.comparison, case.phase, pairs[case.comparison.id]
            )
        self._add_kernels(cases, found)
        if self.targets[1].local_classes is None:  # the variables of this process are fixed
            self._add_remedies(cases, found)
        return found

    def _add_kernels(self, cases: Sequence[Slowdown], found: Mapping[str, Explanation]) -> None:
        for name, target in zip(SIDES, self.targets):
            with profiles.verbose_target(target) as verbose:
                for case in _announced(f"finding the {name}'s kernels", cases):
                    explanation, own = found[case.comparison.id], getattr(case.match, name)
                    with contextlib.suppress(CaseError):  # the operators are known without them
                        with_symbols = explanation.cause != OVERHEAD
                        profiles.add_kernels(
                            verbose, own, self.plan.settings, explanation.profiles[name], with_symbols
                        )

    def _add_remedies(self, cases: Sequence[Slowdown], found: Mapping[str, Explanation]) -> None:
        trials: dict[str, tuple[Mapping[str, str], list[Slowdown]]] = {}
        for case in cases:
            explanation = found[case.comparison.id]
            suspect = switches.Suspect(
                self.check.environment, explanation, case.comparison.mode != "imperative"
            )
            has = {**case.match.candidate.work.env, **self.check.environment["variables"]}
            for setting, variables in switches.settings_to_try(suspect, has).items():
                trials.setdefault(setting, (variables, []))[1].append(case)
                explanation.tried.append(setting)
        for setting, (variables, tried) in trials.items():
            for key, remedy in remedies.confirmed(
                self.targets, setting, variables, tried, self.plan.settings
            ).items():
                found[key].remedies.append(remedy)
        for explanation in (each for each in found.values() if each.remedies):
            explanation.remedies.sort(
                key=lambda each: (each.values == "differ", not each.restores, each.ratio)
            )
            explanation.summary += f" {explanations.of_remedy(explanation.remedies[0])}"

    def with_difference(self, found: Comparison, explanation: Explanation) -> Explanation:
        assert found.values is not None
        match, settings = self.plan.matches[found.id], self.plan.settings
        for name, target, case in zip(SIDES, self.targets, (match.baseline, match.candidate)):
            try:
                with target.holding(case.work, settings) as worker:
                    usual = gpus.tolerances([gpus.uses_tf32(worker.facts(), target.ctx, case.work)])
                    request = protocol.Verify({**usual, **case.expectations.tolerance, **settings.tolerance})
                    explanation.reference[name] = worker.ask(
                        request, Deadline(settings.timeout).left()
                    ).status
            except CaseError:
                explanation.reference[name] = NOT_VERIFIED
        are_other_versions = match.is_same_work and match.case.work.description.source is None
        are_other_versions &= self.check.environment["mxnet"] != self.check.baseline_environment["mxnet"]
        said = explanations.of_difference(found.values, explanation.reference, are_other_versions)
        explanation.summary = f"{said} {explanation.summary}".strip()
        return explanation


def _announced(title: str, cases: Sequence[Slowdown]) -> Iterator[Slowdown]:
    with messages.progress() as progress:
        for number, case in enumerate(cases, 1):
            progress.begin(f"{title}: [{number}/{len(cases)}] {case.match.case.title}", number == 1)
            yield case
