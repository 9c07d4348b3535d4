"""`doctor --self-test`: four trials with known answers, which show how far to trust this machine."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from gluonbench.commands.check import check
from gluonbench.commands.run import run
from gluonbench.common import units
from gluonbench.reports import overview
from gluonbench.results.comparison import CLEARED, FINDING, PLAIN, Comparison
from gluonbench.results.result import Result

PASSED, UNSURE, FAILED = "passed", "unsure", "FAILED"
_CASES = Path(__file__).parents[1] / "worker" / "benchmarks" / "self_test_cases.py"
_CLOSE, _WRONG = 0.05, 0.25  # how far from the bare loop
_BASELINE_PRODUCTS, _PLANTED_PRODUCTS = 4, 6


class SelfCheck(NamedTuple):
    name: str
    outcome: str
    detail: str


def trials(python: str, ctx: str) -> Iterator[SelfCheck]:
    sides = [16, 2048] if ctx.startswith("gpu") else [16, 256]
    own: dict[str, Any] = dict(load=_CASES, ctx=ctx)
    yield bare_loop(run("BareLoop", python=python, sweep={"side": sides}, **own).results)
    # One check for both, since starting its processes is what takes the time.
    *identical, planted = check(
        python,
        python,
        op=["Softmax", "Layer", "Products"],
        set={"side": sides[-1]},
        baseline_set={"count": _BASELINE_PRODUCTS},
        candidate_set={"count": _PLANTED_PRODUCTS},
        max_pairs=8,
        memory=False,
        situation=PLAIN,
        **own,
    ).comparisons
    yield identical_sides(identical)
    yield planted_slowdown(planted)
    # Other situations show MXNet's own faults, which say nothing about this machine.
    yield verified(
        run(suite="smoke", python=python, ctx=ctx, verify=True, situation=PLAIN, max_time=0.1).results
    )


def bare_loop(results: Sequence[Result]) -> SelfCheck:
    name = "Times against a bare loop"
    if reasons := [str(each.reason) for each in results if each.status != "ok"]:
        return SelfCheck(name, FAILED, reasons[0])
    gap = max(abs(each.reported["ratio"] - 1) for each in results)
    said = [
        f"{each.reported['ratio'] - 1:+.1%} at {units.seconds(each.reported['seconds'])}" for each in results
    ]
    return SelfCheck(name, PASSED if gap <= _CLOSE else UNSURE if gap <= _WRONG else FAILED, ", ".join(said))


def identical_sides(cases: Sequence[Comparison]) -> SelfCheck:
    gates = {case.gate for case in cases}
    is_wrong = FINDING in gates or not all(case.phases for case in cases)
    outcome = FAILED if is_wrong else PASSED if gates == {CLEARED} else UNSURE
    return SelfCheck("Identical sides", outcome, "; ".join(map(_ratios, cases)))


def planted_slowdown(case: Comparison) -> SelfCheck:
    is_missed = case.gate == CLEARED or not case.phases or case.verdict in ("differs", "broke")
    outcome = FAILED if is_missed else PASSED if case.gate == FINDING else UNSURE
    return SelfCheck(
        f"A planted slowdown of {_PLANTED_PRODUCTS / _BASELINE_PRODUCTS:g}x", outcome, _ratios(case)
    )


def verified(results: Sequence[Result]) -> SelfCheck:
    others = [each for each in results if not (each.verification and each.verification.status == "passed")]
    outcome = FAILED if any(each.is_finding for each in others) else UNSURE if others else PASSED
    said = [f"{len(results) - len(others)} of {len(results)} agree with NumPy"]
    said += [f"{each.benchmark}: {overview.reason_of(each) or each.status}" for each in others]
    return SelfCheck("The suite smoke", outcome, "; ".join(said))


def _ratios(case: Comparison) -> str:
    if not case.phases or case.verdict == "differs":
        return f"{case.benchmark}: {overview.reason_of(case)}"
    return f"{case.benchmark} {overview.ratio_text(max(case.phases.values(), key=lambda each: each.high))}"


def conclusion(done: Sequence[SelfCheck]) -> str:
    outcomes = {trial.outcome for trial in done}
    if FAILED in outcomes:
        return "Do not trust the results on this machine. Please paste this summary into a bug report."
    if UNSURE in outcomes:
        return (
            "Nothing was wrong, but this machine is noisy: expect open cases, and trust only large changes."
        )
    return "Times and verdicts on this machine can be trusted, to within the intervals above."
