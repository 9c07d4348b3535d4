"""`model --tune`: tries each switch on top of the best ones so far, and confirms the winning combination."""

from __future__ import annotations

import dataclasses
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.cases.pairing import CasePair
from gluonbench.commands.model import recipe
from gluonbench.judge import whole_step
from gluonbench.judge.stats.verdicts import Rule
from gluonbench.measure.processes.target import Target
from gluonbench.measure.trials import switches
from gluonbench.measure.trials.conditions import TunedModel
from gluonbench.measure.trials.switches import Switch
from gluonbench.measure.trials.trial import Method, Outcome, try_setting
from gluonbench.options.settings import MOST_PAIRS, Settings
from gluonbench.results.comparison import Comparison
from gluonbench.results.model import ThreadCount, Trial, Tuning
from gluonbench.results.observation import Observation

_THRESHOLD = 3.0  # percent
_WORTH_KEEPING = 1 + _THRESHOLD / 100  # a speedup
_BRIEF_PAIR_S, _CONFIRMATION_S = 1.0, 180.0


def tune(
    target: Target,
    whole: Case,
    settings: Settings,
    batch: int | None,
    backend: str | None,
    environment: Mapping[str, Any],
    tuning: Tuning,
) -> None:
    """Looks for the settings with which a model runs fastest. `backend` is the build's name for oneDNN.

    Fills in `tuning` as it goes, so that an interruption keeps the trials that were made.
    """
    tuning.cores = environment["cores"]
    search = _Search(target, whole, settings, tuning)
    for switch in switches.for_tuning(TunedModel(whole, target.is_on_gpu, backend, environment["variables"])):
        trial, _ = search.try_switch(switch)
        if trial.kept:
            search.keep(switch)
    if not target.is_on_gpu:
        _choose_threads(search, environment, batch)
    tuning.settings = [switch.name for switch in search.best]
    for trial in tuning.trials:
        trial.kept = trial.setting in tuning.settings  # a later switch may have replaced it
    if not search.best:
        tuning.verdict = "nothing helps"
        return
    conclude(tuning, search.confirm())
    if tuning.verdict == "faster":
        winner = switches.combined(search.best)
        tuning.variables = switches.variables_of(winner)
        tuning.code = recipe.code_for(whole.on_side(winner).work, backend, environment["mxnet"])


@dataclass
class _Search:
    target: Target
    whole: Case
    settings: Settings
    tuning: Tuning
    best: list[Switch] = field(default_factory=list)

    def try_switch(self, switch: Switch) -> tuple[Trial, list[Observation]]:
        """Times the best switches with and without one more. Returns the trial, and its pairs if they ran.

        One pair of workers can be off by several percent, so a gain must show in a second one too.
        That one also compares the outputs.
        """
        pairs = [dataclasses.replace(self.settings, values=values) for values in (False, True)]
        method = Method(pairs, _BRIEF_PAIR_S, _is_promising)
        outcome = self._compare(switch.name, self.best, self._best_with(switch), method)
        last = outcome.brief_pairs[-1]
        trial = Trial(switch.name, kept=outcome.is_promising, reason=_why_unusable(last))
        self.tuning.trials.append(trial)
        if last.faults:
            return trial, []
        trial.speedup = _speedup(outcome.brief_pairs)
        return trial, outcome.brief_pairs

    def keep(self, switch: Switch) -> None:
        self.best = self._best_with(switch)

    def confirm(self) -> Comparison:
        """Checks the best switches together against the defaults."""
        settings = dataclasses.replace(self.settings, max_time=_CONFIRMATION_S, threshold=_THRESHOLD)
        outcome = self._compare(
            "the best settings", [], self.best, Method(confirmation=settings, seeks_gain=True)
        )
        assert outcome.confirmation is not None
        return outcome.confirmation

    def _best_with(self, switch: Switch) -> list[Switch]:
        return [*(each for each in self.best if each.name != switch.replaces), switch]

    def _compare(self, name: str, baseline: list[Switch], candidate: list[Switch], method: Method) -> Outcome:
        sides = switches.combined(baseline), switches.combined(candidate)
        case_pair = CasePair(self.whole, self.whole, self.whole)
        return try_setting(name, sides, (self.target, self.target), [case_pair], method)[self.whole.id]


def _is_promising(pairs: Sequence[Observation]) -> bool:
    if _why_unusable(pairs[-1]):
        return False
    return _speedup(pairs) >= _WORTH_KEEPING and whole_step.ratio(pairs[-1]) <= 1


def _why_unusable(seen: Observation) -> str | None:
    if seen.faults:
        side, fault = next(iter(seen.faults.items()))
        whose = "" if side == "candidate" else "the other side "
        return f"{whose}{fault.status}: {fault.reason}"
    if seen.values is not None and seen.values.status == "differ":
        return f"it changes the outputs: {seen.values.reason}"
    return None


def _choose_threads(search: _Search, environment: Mapping[str, Any], batch: int | None) -> None:
    """Tries each number of threads, records its latency, and keeps the fewest that are as good as the best.

    Every number is timed against the same baseline, so the latencies share one scale whatever the drift.
    """
    tuning, current = search.tuning, environment["threads"]
    variables = {**environment["variables"], **switches.combined(search.best).env}
    is_naive = switches.NAIVE_ENGINE.items() <= variables.items()
    counts = [count for count in switches.thread_counts(tuning.cores) if count != current]
    # A variant is a number of threads, and whether it comes with the naive engine. More threads may pay
    # only with that engine, even where it gained nothing alone.
    variants = [(count, False) for count in counts]
    if not is_naive:
        variants += [(count, True) for count in counts if count > 1]

    trials, pairs = {}, []
    for variant in variants or [(current, False)]:  # with one core, its latency must still be measured
        trials[variant], seen = search.try_switch(switches.threads_switch(*variant))
        pairs += seen
    if pairs:
        usual_s = statistics.median(sum(times.baseline_s for times in seen.phases.values()) for seen in pairs)
        latencies_s = {variant: usual_s / trial.speedup for variant, trial in trials.items() if trial.speedup}
        if current and current <= tuning.cores:
            latencies_s[current, False] = usual_s
        for (count, adds_naive), latency_s in sorted(latencies_s.items()):
            rate = batch / latency_s if batch else None
            rate_per_core = rate / count if rate else None
            tuning.thread_counts.append(
                ThreadCount(count, latency_s, rate, rate_per_core, adds_naive or is_naive)
            )

    speedups = {variant: trials[variant].speedup or 0.0 for variant in variants if trials[variant].kept}
    if environment["threads_asked"]:
        for variant in speedups:
            trials[variant].reason = "--threads fixes the count"
    elif speedups:
        most = max(speedups.values())
        fewest = min(variant for variant, speedup in speedups.items() if speedup * _WORTH_KEEPING >= most)
        search.keep(switches.threads_switch(*fewest))


def conclude(tuning: Tuning, confirmation: Comparison) -> None:
    """Sets the verdict and the speedup from the check of the winner.

    It judges a whole step, since in training a faster backward pass may pay for a slower forward pass.
    """
    tuning.confirmation, tuning.verdict = confirmation, "not confirmed"
    if not confirmation.phases:
        return
    estimate = whole_step.estimate(confirmation)
    tuning.speedup, tuning.high, tuning.low = (1 / ratio for ratio in (estimate.ratio, *estimate.interval))
    if confirmation.values is not None and confirmation.values.status == "differ":
        tuning.verdict = "differs"
    elif Rule(_THRESHOLD, tests=MOST_PAIRS).verdict(estimate) == "faster":
        tuning.verdict = "faster"


def _speedup(pairs: Sequence[Observation]) -> float:
    return 1 / statistics.geometric_mean(map(whole_step.ratio, pairs))
