"""Compares one case in all of its situations, and decides which side is to blame for a difference."""

from __future__ import annotations

import contextlib
import dataclasses
from collections.abc import Sequence

from gluonbench.cases import situations
from gluonbench.cases.pairing import CasePair
from gluonbench.cases.situations import AS_TIMED, Scope, Situation
from gluonbench.common.conditions import TIES
from gluonbench.common.errors import CaseError
from gluonbench.common.sides import SIDES
from gluonbench.judge import situations as judging
from gluonbench.measure.pairs import observing, steadiness
from gluonbench.measure.pairs.turns import SideSession, sessions_of
from gluonbench.measure.pairs.values import BaselineError
from gluonbench.measure.processes.target import Target, retire_all
from gluonbench.measure.session import patient_for
from gluonbench.options.settings import Settings
from gluonbench.results.comparison import ValueComparison
from gluonbench.results.observation import Fault, Observation
from gluonbench.results.result import NO_REFERENCE, NOT_VERIFIED, Verification
from gluonbench.worker.rpc import protocol

_TRIES = 8  # for a side to show that it does not repeat itself, if the other has shown that
_WILD_ERROR = 1e3
_DEATHS = ("crashed", "timeout")
_NO_FAULTS = ("skipped", "unsupported")


class CaseInSituations:
    def __init__(self, targets: Sequence[Target], twin: Target, pair: CasePair, settings: Settings) -> None:
        """`twin` is a second baseline, whose worker starts only if it is needed."""
        self._targets, self._twin, self.pair, self.settings = targets, twin, pair, settings
        self.is_built_in = pair.baseline.work.description.source is None
        self._refused: set[tuple[str, str | None]] = set()  # parameters and modes that neither side takes
        self._deaths: set[tuple[str, str]] = set()  # each with its side
        self._notes: list[str] = []
        self._operators: list[str] = []
        self.differing: list[Situation] = []
        self.fixed: list[Situation] = []  # in which the baseline's values were wrong
        self.found: list[tuple[Situation, ValueComparison]] = []  # in the order in which they ran

    def observe(self, covers_benchmark: bool) -> Observation:
        pair, settings = self.pair, self.settings
        if pair.case.skip_reason:
            return dataclasses.replace(observing.skipped(pair), is_timed=False)
        sides = self._entered(AS_TIMED, pair)
        seen = observing.untimed(sides[0], sides[1], pair)
        if _may_be_inherited(sides) or (len(seen.faults) == 1 and not self.is_built_in):
            retire_all(self._targets)
            sides = self._entered(AS_TIMED, pair)
            seen = dataclasses.replace(
                observing.untimed(sides[0], sides[1], pair), retried=seen.faults if pair.case.is_timed else {}
            )
        if len(seen.faults) == len(SIDES) and not pair.case.is_timed:
            return judging.without_shared_faults(seen)
        if seen.faults or not (settings.values and pair.compares_values):
            return seen
        scope = Scope.of(pair, self._targets[0].is_on_gpu, covers_benchmark, self._targets[0].is_in_process)
        self.settings = patient_for(settings, sides[0].prepared)
        seen.values = self._compared(
            situations.of_case(pair.baseline, sides[0].prepared, scope, settings.situation)
        )
        seen.notes += dict.fromkeys(self._notes)
        return seen

    def _compared(self, chosen: Sequence[Situation]) -> ValueComparison:
        for situation in chosen:
            values = self._judged(situation)
            if values is None:
                continue
            self.found.append((situation, judging.named(situation.name, values)))
            if values.status == "differ":
                self.differing.append(situation)
            if situation is AS_TIMED and values.status == "not compared" and not values.outcomes:
                break  # the same obstacle would stop all others
        if not self.found:
            self._notes.append("--situation names none that applies to it")
            return ValueComparison("not compared")
        if self.differing and all(target.is_mxnet for target in self._targets):
            self._operators = self._profiled_operators()
        return self.combined()

    def combined(self) -> ValueComparison:
        values = judging.combined([values for _, values in self.found])
        return dataclasses.replace(values, operators=self._operators if values.status == "differ" else [])

    def _entered(self, situation: Situation, pair: CasePair) -> list[SideSession]:
        sides = sessions_of(self._targets, pair, self.settings)
        for side in sides:  # so that the two workers start at the same time
            with contextlib.suppress(CaseError):
                side.target.launch(side.case.work.env)
        for side in sides:
            with side.recording_fault():
                side.enter(situation)
            if side.fault and side.fault.status in _NO_FAULTS and situation is not AS_TIMED:
                break
        return sides

    def _judged(self, situation: Situation) -> ValueComparison | None:
        """Returns the comparison in one situation, or None if it does not apply."""
        work = situation.work_key, situation.mode
        if self._refused & {work, (situation.work_key, None)}:
            return None
        if self._is_plainly_wrong and situation.has_non_finite_inputs:
            return None
        pair = in_situation(self.pair, situation)
        sides, found = self._attempt(situation, pair)
        # A way of dying that a fresh worker has shown in this case needs no second try.
        suspect = {
            f"the {name} died once, perhaps of an earlier situation: {reason}"
            for name, reason in _deaths(sides) - self._deaths
        }
        if suspect and _may_be_inherited(sides):
            sides, found = self._attempt(situation, pair)
            self._notes += suspect if found is not None else ()
        elif found is not None and self._may_be_stale_memory(situation, found, sides):
            retire_all(self._targets)
            sides, found = self._attempt(situation, pair)
        self._deaths |= _deaths(sides)
        baseline, candidate = sides
        if baseline.fault:
            if situation.is_control and situation is not AS_TIMED:
                self._refused.add(work)
            return self._without_baseline(situation, baseline.fault, candidate)
        if candidate.fault:
            return self._without_candidate(situation, baseline, candidate.fault)
        assert found is not None
        if found.status == "agree" or self._is_plainly_wrong:
            return found
        return self._arbitrated(situation, found, sides, pair)

    def _may_be_stale_memory(
        self, situation: Situation, found: ValueComparison, sides: Sequence[SideSession]
    ) -> bool:
        """Returns whether a difference looks like what earlier cases left in MXNet's workspace.

        In fresh workers, a kernel that reads its workspace unwritten finds the same pattern on both sides.
        """
        is_wild = found.where is not None and (found.error is None or found.error > _WILD_ERROR)
        is_settled = bool(self.differing) or situation.has_non_finite_inputs or all(s.is_fresh for s in sides)
        return self.is_built_in and is_wild and not is_settled

    @property
    def _is_plainly_wrong(self) -> bool:
        """Whether its plain step differs. Nearly all others then do, and need no looking into."""
        return AS_TIMED in self.differing

    def _attempt(
        self, situation: Situation, pair: CasePair
    ) -> tuple[list[SideSession], ValueComparison | None]:
        baseline, candidate = sides = self._entered(situation, pair)
        if not (baseline.fault or candidate.fault):
            try:
                return sides, observing.compare_in_full(baseline, candidate, pair, self._is_plainly_wrong)
            except BaselineError as error:
                baseline.fault = error.error
            except CaseError as error:
                candidate.fault = error
        if baseline.fault and not candidate.fault and baseline.fault.status not in _NO_FAULTS:
            self._take_both_parts(candidate, situation)
        elif candidate.fault and not baseline.fault and candidate.fault.status != "skipped":
            self._take_both_parts(baseline, situation)
        return sides, None

    def _take_both_parts(self, side: SideSession, situation: Situation) -> None:
        """Has the side that has not failed do all that either side does, since it may yet fail alike."""
        with side.recording_fault():
            steadiness.against_itself(side.target, side.target, side.case, situation, self.settings)

    def _without_baseline(
        self, situation: Situation, fault: CaseError, candidate: SideSession
    ) -> ValueComparison | None:
        if fault.status in _NO_FAULTS:
            return None
        if candidate.fault is None:
            verification = candidate.verify()
            return judging.after_baseline_failed(
                situation.name, _fault(fault), verification, situation.is_guess
            )
        has_died = bool({fault.status, candidate.fault.status} & set(_DEATHS))
        if situation.is_guess and not has_died and not self._takes_parameters(situation):
            return None
        return judging.failing_on_both(situation.name, _fault(fault), _fault(candidate.fault))

    def _takes_parameters(self, situation: Situation) -> bool:
        """Returns whether the baseline runs with the guessed parameters, so that the conditions failed."""
        if situation.is_control or not situation.parameters or "earlier_shapes" in situation.conditions:
            return False
        side = SideSession(SIDES[0], self._targets[0], situation.applied(self.pair.baseline), self.settings)
        with side.recording_fault():
            side.enter(situation.control)
        if side.fault:
            self._refused.add((situation.work_key, situation.mode))
        return side.fault is None

    def _without_candidate(
        self, situation: Situation, baseline: SideSession, fault: CaseError
    ) -> ValueComparison | None:
        if fault.status == "skipped":
            return None
        if situation.is_guess or situation.has_non_finite_inputs:  # the candidate may be right to refuse it
            status = baseline.verify().status
            if status != "passed" and (status != NO_REFERENCE or situation.has_non_finite_inputs):
                return None
        return judging.broken(situation.name, _fault(fault))

    def _arbitrated(
        self, situation: Situation, found: ValueComparison, sides: Sequence[SideSession], pair: CasePair
    ) -> ValueComparison | None:
        """Asks the reference, and then the baseline itself, whether a difference is the candidate's fault."""
        if found.is_own_failure or not pair.is_same_work or pair.outputs is not None:
            return found
        was, now = (side.verify() for side in sides)
        if situation.has_non_finite_inputs and (was.status == "passed") == (now.status == "passed"):
            return None
        if situation.is_guess and was.status == NOT_VERIFIED:  # not even NumPy takes these shapes
            return None
        settled = judging.settled_by_reference(situation.name, found, was, now)
        if not settled and situation.has_non_finite_inputs and was.status != "passed":
            return None
        if not settled and self._is_unjudged_kink(situation, found, now):
            return None
        if not settled and found.status == "differ" and self._matches_simpler_step(situation, pair):
            settled = judging.fixed_by_simpler_step(situation.name, found)
        if not self.is_built_in:  # which is looked into in fresh processes, once all cases are done
            return settled or found
        reason = self._unsteadiness(situation, pair, found, is_fixed=settled is not None, was=was)
        if reason and situation is AS_TIMED and self.pair.case.is_timed:
            return ValueComparison("not compared", reason)
        if reason:
            return judging.shared(situation.name, reason)
        if settled and settled.outcomes and found.status == "differ":
            self.fixed.append(situation)
        return settled or found

    def _is_unjudged_kink(self, situation: Situation, found: ValueComparison, now: Verification) -> bool:
        """At a tie the reference has no gradient, and a plainly wrong baseline cannot stand in for it."""
        if situation.conditions.get("values") != TIES or now.status != "passed" or "state" in found.differing:
            return False
        outcomes = (each for _, values in self.found for each in values.outcomes)
        return any((each.situation, each.verdict) == (AS_TIMED.name, "fixed") for each in outcomes)

    def _matches_simpler_step(self, situation: Situation, pair: CasePair) -> bool:
        """Returns whether the candidate gives what the baseline gives without the situation's hardship."""
        if situation.simpler is None:
            return False
        baseline, candidate = sessions_of(self._targets, pair, self.settings)
        try:
            baseline.enter(situation.simpler)
            candidate.enter(situation)
            return observing.compare_in_full(baseline, candidate, pair).status == "agree"
        except (CaseError, BaselineError):
            return False

    def _unsteadiness(
        self, situation: Situation, pair: CasePair, found: ValueComparison, is_fixed: bool, was: Verification
    ) -> str | None:
        """Returns how the side that seems right fails to repeat its results, as it may be right by chance."""
        baseline, candidate = self._targets

        def variation(name: str, first: Target, second: Target, tries: int) -> str | None:
            case, settings = getattr(pair, name), self.settings
            reasons = (
                steadiness.variation(name, first, second, case, situation, settings) for _ in range(tries)
            )
            return next(filter(None, reasons), None)

        if is_fixed:
            is_chancy = found.is_unsteady or variation(SIDES[0], baseline, baseline, 1)
            return variation(SIDES[1], candidate, candidate, _TRIES) if is_chancy else None
        if found.status != "differ":
            return found.reason if found.is_unsteady else None
        if variation(SIDES[1], candidate, candidate, 1):
            return variation(SIDES[0], baseline, self._twin, _TRIES)
        return None if was.status == "passed" else variation(SIDES[0], baseline, self._twin, 2)

    def _profiled_operators(self) -> list[str]:
        """Returns the operators of the candidate's forward pass, by which findings are grouped."""
        side = SideSession(SIDES[1], self._targets[1], self.pair.candidate, self.settings)
        with contextlib.suppress(CaseError):
            side.enter(AS_TIMED)
            return sorted(side.ask(protocol.TakeProfile(0.0))["forward"].operators_s)
        return []


def in_situation(pair: CasePair, situation: Situation) -> CasePair:
    baseline, candidate = map(situation.applied, (pair.baseline, pair.candidate))
    return dataclasses.replace(pair, case=baseline, baseline=baseline, candidate=candidate)


def _deaths(sides: Sequence[SideSession]) -> set[tuple[str, str]]:
    return {(side.name, side.fault.reason) for side in sides if side.fault and side.fault.status in _DEATHS}


def _may_be_inherited(sides: Sequence[SideSession]) -> bool:
    """Returns whether a side has died, which the damage of an earlier situation may have caused."""
    return any(side.fault and side.fault.status in _DEATHS and not side.is_fresh for side in sides)


def _fault(error: CaseError) -> Fault:
    return Fault(error.status, error.reason)
