"""Tries settings one on top of the other, each in turns with the best so far, and confirms the winner."""

from __future__ import annotations

import dataclasses
import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from gluonbench.cases.case import Case
from gluonbench.cases.pairing import CasePair
from gluonbench.commands.model import choices
from gluonbench.commands.model.choices import Choice, Option
from gluonbench.common import messages
from gluonbench.judge.stats import paired
from gluonbench.judge.stats.verdicts import Rule
from gluonbench.measure.pairs.pair import PairBudget, observe
from gluonbench.measure.pairs.rounds import Checker
from gluonbench.measure.processes.target import Target
from gluonbench.measure.trials.switches import NAIVE_ENGINE
from gluonbench.options.settings import MOST_PAIRS, Settings
from gluonbench.results.comparison import Comparison
from gluonbench.results.model import ThreadCount, Trial, Tuning
from gluonbench.results.observation import Observation

_THRESHOLD = 3.0
_WORTH_KEEPING = 1 + _THRESHOLD / 100
_TRIAL_S, _CONFIRMATION_S = 1.0, 180.0


@dataclass
class Bench:
    """Measures two choices against each other, by the method of `check`."""

    target: Target
    whole: Case
    settings: Settings

    def pair(self, ours: Choice, theirs: Choice, is_second: bool) -> Observation:
        """One fresh pair of processes. The second has the other order, and compares the outputs."""
        budget = PairBudget(_TRIAL_S, [Observation(self.whole.id)] * is_second)
        settings = dataclasses.replace(self.settings, values=is_second)
        with self._target(ours) as baseline, self._target(theirs) as candidate:
            return observe((baseline, candidate), self._match(ours, theirs), settings, budget)

    def against_defaults(self, winner: Choice) -> Comparison:
        settings = dataclasses.replace(self.settings, max_time=_CONFIRMATION_S, threshold=_THRESHOLD)
        with self._target(Choice()) as baseline, self._target(winner) as candidate:
            [found] = Checker(
                (baseline, candidate), [self._match(Choice(), winner)], settings, seeks_gain=True
            ).run()
        return found

    def _target(self, choice: Choice) -> Target:
        return dataclasses.replace(self.target, variables={**self.target.variables, **choice.side.env})

    def _match(self, ours: Choice, theirs: Choice) -> CasePair:
        return CasePair(self.whole, self.whole.on_side(ours.side), self.whole.on_side(theirs.side))


def tune(
    target: Target,
    whole: Case,
    settings: Settings,
    batch: int | None,
    backend: str | None,
    environment: Mapping[str, Any],
    tuning: Tuning,
) -> None:
    """Fills `tuning` as it goes, so that an interruption keeps the trials that were made."""
    tuning.cores, best = environment["cores"], Choice()
    bench = Bench(target, whole, dataclasses.replace(settings, max_time=None, processes=1))
    ctx = target.ctx
    with messages.progress() as progress:

        def attempt(option: Option, over: Choice) -> tuple[Trial, list[Observation]]:
            progress.begin(f"trying {option.name}")
            trial, seen = _try(bench, over, option)
            tuning.trials.append(trial)
            return trial, seen

        for option in choices.options_for(bench.whole, ctx, backend, environment["variables"]):
            if attempt(option, best)[0].kept:
                best = best.plus(option)
        if ctx.startswith("cpu"):
            best = _choose_threads(attempt, best, tuning, environment, batch)
    tuning.settings = [option.name for option in best.options]
    for trial in tuning.trials:
        trial.kept = trial.setting in tuning.settings  # a later one may have taken its place
    if best.options:
        conclude(tuning, bench.against_defaults(best))
    else:
        tuning.verdict = "nothing helps"
    if tuning.verdict == "faster":
        tuning.variables, tuning.code = best.variables, best.code(bench.whole, backend, environment["mxnet"])


def _try(bench: Bench, best: Choice, option: Option) -> tuple[Trial, list[Observation]]:
    """One pair of processes can be off by several percent, so a gain must show in a second one too."""
    trial, seen = Trial(option.name), []
    for is_second in (False, True):
        found = bench.pair(best, best.plus(option), is_second)
        if found.faults:
            side, fault = next(iter(found.faults.items()))
            whose = "" if side == "candidate" else "the other side "
            return Trial(option.name, reason=f"{whose}{fault.status}: {fault.reason}"), []
        seen.append(found)
        trial.speedup = 1 / statistics.geometric_mean(map(_step_ratio, seen))
        if found.values is not None and found.values.status == "differ":
            trial.reason = f"it changes the outputs: {found.values.reason}"
        if trial.reason or trial.speedup < _WORTH_KEEPING or _step_ratio(found) > 1:
            return trial, seen
    trial.kept = True
    return trial, seen


def _choose_threads(
    attempt: Callable[[Option, Choice], tuple[Trial, list[Observation]]],
    best: Choice,
    tuning: Tuning,
    environment: Mapping[str, Any],
    batch: int | None,
) -> Choice:
    """Every count meets the same opponent, so that their latencies share one scale whatever the drift."""
    now = environment["threads"]
    is_naive = NAIVE_ENGINE.items() <= {**environment["variables"], **best.variables}.items()
    counts = [count for count in choices.thread_counts(tuning.cores) if count != now]
    # More threads may pay only with the naive engine, which alone gained nothing. So they are tried together.
    variants = [(count, False) for count in counts]
    variants += [(count, True) for count in counts if count > 1 and not is_naive]
    # With one core there is no other count, and its latency still has to be measured.
    tried = {each: attempt(choices.threads_option(*each), best) for each in variants or [(now, False)]}
    pairs = [seen for _, observations in tried.values() for seen in observations]
    if pairs:
        usual_s = statistics.median(sum(times.baseline_s for times in seen.phases.values()) for seen in pairs)
        latencies = {each: usual_s / trial.speedup for each, (trial, _) in tried.items() if trial.speedup}
        latencies.update({(now, False): usual_s} if now and now <= tuning.cores else {})
        tuning.thread_counts = [
            ThreadCount(
                count,
                seconds,
                batch and batch / seconds,
                batch and batch / seconds / count,
                naive or is_naive,
            )
            for (count, naive), seconds in sorted(latencies.items())
        ]
    gaining = {each: trial for each, (trial, _) in tried.items() if trial.kept and each in variants}
    if environment["threads_asked"]:
        for trial in gaining.values():
            trial.reason = "--threads fixes the count"
        return best
    most = max((trial.speedup or 0.0 for trial in gaining.values()), default=0.0)
    as_good = [each for each, trial in gaining.items() if (trial.speedup or 0.0) * _WORTH_KEEPING >= most]
    return best.plus(choices.threads_option(*min(as_good))) if as_good else best


def conclude(tuning: Tuning, confirmation: Comparison) -> None:
    """Judges a whole step: in training, a faster backward pass may pay for a slower forward one."""
    tuning.confirmation, tuning.verdict = confirmation, "not confirmed"
    phases = list(confirmation.phases.values())
    if not phases:
        return
    weights = [phase.baseline_s or 0.0 for phase in phases]
    ratios = [_weighted(pair, weights) for pair in zip(*(phase.pair_ratios for phase in phases))]
    estimate = paired.estimate(ratios)
    tuning.speedup, tuning.high, tuning.low = (1 / ratio for ratio in (estimate.ratio, *estimate.interval))
    if confirmation.values is not None and confirmation.values.status == "differ":
        tuning.verdict = "differs"
    elif Rule(_THRESHOLD, tests=MOST_PAIRS).verdict(estimate) == "faster":
        tuning.verdict = "faster"


def _step_ratio(seen: Observation) -> float:
    phases = seen.phases.values()
    return _weighted([times.ratio for times in phases], [times.baseline_s for times in phases])


def _weighted(ratios: Sequence[float], weights: Sequence[float]) -> float:
    return sum(ratio * weight for ratio, weight in zip(ratios, weights)) / sum(weights)
