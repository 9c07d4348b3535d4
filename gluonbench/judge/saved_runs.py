"""Judges two saved runs."""

from __future__ import annotations

from typing import Any

from gluonbench.common import units
from gluonbench.common.units import counted
from gluonbench.judge import failures, memory, outcomes, slow_calls
from gluonbench.judge.stats import unpaired
from gluonbench.judge.stats.turns import mean_over_median
from gluonbench.judge.stats.verdicts import Estimate, Rule
from gluonbench.options.settings import Settings
from gluonbench.results import sides
from gluonbench.results.comparison import (
    CLEARED,
    FAULTS,
    FINDING,
    MEMORY,
    OPEN,
    TIME,
    WORK,
    Comparison,
    PhaseComparison,
    Tail,
    ValueComparison,
)
from gluonbench.results.documents import Check, Run
from gluonbench.results.files import compatibility, migrations
from gluonbench.results.model import Model, results_of
from gluonbench.results.observation import Fault
from gluonbench.results.result import NOT_VERIFIED, Phase, Result

Saved = Run | Model


def compare_saved(old: Saved, new: Saved, settings: Settings) -> Check:
    """Judges each case of two saved runs. Two files of the same shard give that shard of a check."""
    after = {result.id: result for result in results_of(new)}
    before = migrations.under_todays_ids(results_of(old), after)
    threshold, shard = settings.threshold, new.shard if old.shard == new.shard else None
    rule = Rule(threshold, 2 * max(1, len(before.keys() & after.keys())) * (new.shard or (1, 1))[1])
    check = Check(
        method="saved", baseline_environment=_labelled(old), environment=_labelled(new), shard=shard
    )
    check.timing, check.selection = sorted({*old.timing, *new.timing}), new.selection
    check.settings = {
        **settings.record("compare"),
        "baseline": {"mode": _modes(before, after)},
        "candidate": {"mode": _modes(after, before)},
    }
    check.comparisons = [
        _compare(before.get(key), after.get(key), rule, settings.memory) for key in {**after, **before}
    ]
    for comparison in (each for each in check.comparisons if each.phases):
        if unlike := compatibility.why_times_differ(old, new, before[comparison.id], after[comparison.id]):
            _doubt_times(comparison, unlike)
    check.has_equal_sides = (
        not sides.differences(check) and not compatibility.objections("join", old, new).refusals
    )
    lacking = [
        text for age, saved in (("old", old), ("new", new)) if (text := _why_incomplete(age, saved, shard))
    ]
    check.complete, check.warnings = not lacking, [*_cautions(old, new), *lacking]
    return check


def _labelled(saved: Saved) -> dict[str, Any]:
    """Returns a run's environment with its --label, by which reports tell two builds of one version apart."""
    return {**saved.environment, "run_label": saved.label} if saved.label else saved.environment


def _doubt_times(comparison: Comparison, cause: str) -> None:
    """Leaves a case open whose two times are not alike, as that may hide a slowdown. A finding stays one."""
    judged: list[Comparison | PhaseComparison] = [comparison, *comparison.phases.values()]
    for each in judged:
        if each.verdict in ("faster", "same"):
            each.verdict = "inconclusive"
    comparison.doubts[WORK] = f"the two times are not of the same thing: {cause}"
    if comparison.gate == FINDING:
        comparison.notes.append(comparison.doubts[WORK])


def _why_incomplete(age: str, saved: Saved, shard: tuple[int, int] | None) -> str | None:
    if saved.shard != shard and saved.shard and saved.shard[1] > 1:
        return (
            f"the {age} run is only shard {saved.shard[0]}/{saved.shard[1]}; `gluonbench report` joins them"
        )
    return None if saved.complete or saved.awaits_other_shards else f"the {age} run is unfinished"


def _modes(ours: dict[str, Result], theirs: dict[str, Result]) -> str:
    ran = [each for key, each in ours.items() if each.phases and key in theirs and theirs[key].phases]
    return " ".join(sorted({each.mode for each in ran if each.mode}))


def _compare(old: Result | None, new: Result | None, rule: Rule, with_memory: bool) -> Comparison:
    either = new or old
    assert either is not None
    found = outcomes.blank_comparison(either)
    if old is None and either.stands_for_file and either.is_finding:
        # A file that cannot be imported stands as one case, in place of those that it defines.
        found.verdict, found.reason = outcomes.of_faults({"candidate": Fault(either.status, either.reason)})
        return found
    if old is None or new is None:
        found.only_in = "new" if old is None else "old"
        found.reason = found.doubts[FAULTS] = f"only in the {found.only_in} file"
        return found
    unlike = [
        key
        for key, value in old.parameters.items()
        if not migrations.is_one_value(key, new.parameters.get(key, value), value)
    ]
    if unlike:
        found.reason = found.doubts[FAULTS] = (
            f"the default of {unlike[0]} changed, so these are not the same work"
        )
        return found
    both = {"baseline": old, "candidate": new}
    faults = {
        side: Fault(each.status, each.reason, each.expected_failure or each.is_duplicate)
        for side, each in both.items()
        if each.status != "ok" and not each.ran_unexpectedly
    }
    was, now = old.verification, new.verification
    if not faults and was and now and (was.status, now.status) == ("passed", NOT_VERIFIED):
        faults["candidate"] = Fault("failed", f"{NOT_VERIFIED}: {now.reason}")
    if faults:
        outcomes.conclude_from_faults(found, faults)
        if found.verdict == "fixed":
            outcomes.confirm_fix(found, faults["baseline"], not old.is_intermittent, [now])
        return found
    if not (old.phases and new.phases):
        found.reason = found.doubts[FAULTS] = old.reason or new.reason or "it has no times"
        return found
    for name, ours in old.phases.items():
        theirs = new.phases.get(name)
        if theirs is not None and min(ours.median_s, theirs.median_s) > 0:
            found.phases[name] = phase = _phase(ours, theirs, rule)
            if phase.gate == OPEN:
                found.doubts[TIME] = (
                    "saved runs cannot rule out a slowdown; `gluonbench check` would settle it"
                )
            if phase.is_disturbed and phase.gate == OPEN:
                found.doubts[TIME] = (
                    "other programs held the cores in one of the runs, so its time is too long"
                )
    calls = max(len(phase.samples_s) for phase in new.phases.values())
    found.too_few_calls = calls < slow_calls.CALLS_IN_ALL
    if new.is_intermittent:
        found.doubts[FAULTS] = "the candidate crashed, and ran when it was tried again"
    found.values = _values(old, new)
    _add_memory(found, old, new, with_memory)
    lacking = [side for side, each in both.items() if "backward" not in each.phases]
    # Running without --verify waives the values, as --no-values does in a check.
    wants_values = bool(was and now) or new.is_finding
    outcomes.conclude(found, lacking[0] if len(lacking) == 1 else None, wants_values)
    return found


def _phase(old: Phase, new: Phase, rule: Rule) -> PhaseComparison:
    estimate = unpaired.estimate(old, new)
    verdict = rule.verdict(estimate)
    gate = FINDING if verdict == "slower" else CLEARED if rule.clears(estimate) else OPEN
    # A disturbed time is too long, which can fake a slowdown in the new run, and hide one in the old.
    if new.is_disturbed if gate == FINDING else old.is_disturbed:
        verdict, gate = "inconclusive", OPEN
    tail = _tail(old, new, estimate) if gate != FINDING else None
    if tail:
        verdict, gate = "inconclusive", OPEN
    times = old.median_s, new.median_s
    return PhaseComparison(
        estimate.ratio,
        *estimate.interval,
        verdict,
        *times,
        estimate.p_value,
        [],
        gate,
        new.median_s,
        tail,
        old.is_disturbed or new.is_disturbed,
    )


def _tail(old: Phase, new: Phase, estimate: Estimate) -> Tail | None:
    """Returns the slow calls that only the new run has. They may be the machine's, so they are no finding."""
    if not (old.samples_s and new.samples_s):
        return None
    tail = mean_over_median(new.samples_s) / mean_over_median(old.samples_s)
    if min(tail, tail * estimate.ratio) < slow_calls.TELLING_TAIL:
        return None
    low, high = estimate.interval
    slow = sum(call > slow_calls.SLOW_CALL * new.median_s for call in new.samples_s)
    return Tail(tail * estimate.ratio, tail * low, tail * high, OPEN, slow / len(new.samples_s))


def _add_memory(found: Comparison, old: Result, new: Result, is_judged: bool) -> None:
    if old.peak_memory_bytes is None or new.peak_memory_bytes is None:
        if is_judged:
            found.doubts[MEMORY] = "memory not compared: that takes two runs with --memory"
        return
    compared = memory.compared(
        (old.peak_memory_bytes, old.memory_growth_bytes), (new.peak_memory_bytes, new.memory_growth_bytes)
    )
    if is_judged:
        found.memory = compared
        if compared.growth is None:
            found.doubts[MEMORY] = "the growth of memory was not compared, since a run of 1.0.0 has none"
        return
    for what, each in (("peak memory", compared.peak), ("growth of memory in a call", compared.growth)):
        if each and each.verdict != "same":
            was, now = units.memory(each.baseline_bytes), units.memory(each.candidate_bytes)
            found.notes.append(f"the {what} went from {was} to {now}; --memory judges that")


def _values(old: Result, new: Result) -> ValueComparison:
    """Compares the outputs' shapes and the results of --verify, since result files hold no tensors."""
    shapes = [[shape or [1] for shape in each.output_shapes] for each in (old, new)]
    if all(shapes) and shapes[0] != shapes[1]:
        return ValueComparison("differ", f"the outputs have the shapes {shapes[1]}, and had {shapes[0]}")
    was, now = old.verification, new.verification
    if now and now.status == "failed" and not new.expected_failure:
        if was and was.status == "failed" and not was.failed_situations:
            return ValueComparison("not compared", f"both runs fail --verify: {now.reason}")
        return failures.of_verifications(now, was)
    if was and now and was.failed_situations and now.status == "passed":
        return failures.of_verifications(now, was)
    if now and now.status == NOT_VERIFIED:
        return ValueComparison("not compared", f"--verify could not finish in the new run: {now.reason}")
    if was and now and was.status == now.status == "passed":
        return ValueComparison("agree", "each side agrees with the reference")
    return ValueComparison("not compared", "that takes two runs with --verify, and a baseline that passed")


def _cautions(old: Saved, new: Saved) -> list[str]:
    processes = [saved.settings.get("processes") or 1 for saved in (old, new)]
    advice = "`check` measures in turns, and finds smaller changes"
    if processes == [1, 1]:
        advice = (
            f"A spread of {unpaired.ASSUMED_DEVIATION:.0%} between processes is assumed, so only large "
            "changes show. `run --processes 10` measures that spread, and `check` avoids it"
        )
    basis = f"{processes[0]} and {counted(processes[1], 'process')} at different times"
    unlike = compatibility.objections("compare", old, new).warnings
    return [
        f"saved runs are weak evidence: {basis}. {advice}",
        *(f"from the old run to the new, {text}" for text in unlike),
    ]
