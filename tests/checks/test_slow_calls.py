"""Slow calls among slow steps, with workers that only pretend, and a clock that they move."""

import types

import pytest

from gluonbench.cases.case import Case
from gluonbench.cases.pairing import CasePair
from gluonbench.cases.work import Work
from gluonbench.commands.documents import Check
from gluonbench.common.description import Description
from gluonbench.measure.pairs import rounds
from gluonbench.measure.processes.stale_heap import StaleHeapDetector
from gluonbench.measure.processes.target import Target
from gluonbench.options.settings import Settings
from gluonbench.results.samples import Batch, Prepared
from gluonbench.worker.rpc import protocol


class Stepping:
    """A target that is its own worker. `seconds(benchmark, call)` is the time of a call."""

    ctx, is_on_gpu, has_served, prepare_request = "cpu", False, False, Target.prepare_request
    is_in_process = True  # so that the sides are prepared one after the other

    def __init__(self, clock, seconds):
        self.clock, self.seconds, self.stale_heap = clock, seconds, StaleHeapDetector()
        self.launch = self.worker = lambda variables: self
        self.pause = self.release = self.retire = lambda: None

    def ask(self, request, timeout):
        if isinstance(request, protocol.Prepare):
            self.benchmark, self.calls = request.benchmark, 1
            return Prepared("imperative", 0, {})
        if not isinstance(request, protocol.Sample):
            return None
        times = []
        while len(times) < request.count and sum(times) < request.seconds:
            self.calls += 1
            times.append(self.seconds(self.benchmark, self.calls))
        self.clock.now += sum(times)
        return Batch({"forward": times}, sum(times))


@pytest.fixture
def checked(monkeypatch):
    clock = types.SimpleNamespace(now=0.0)
    monkeypatch.setattr(rounds, "time", types.SimpleNamespace(monotonic=lambda: clock.now))

    def check(step_s, slow_s, quick_cases=0):
        def usual(name, call):
            return step_s if name == "heavy" else 0.001

        def stalling(name, call):
            return slow_s if name == "heavy" and call % 20 == 0 else usual(name, call)

        names = ["heavy", *map(str, range(quick_cases))]
        matches = [CasePair(*[Case(Work(Description(name, {})))] * 3) for name in names]
        targets = Stepping(clock, usual), Stepping(clock, stalling)
        found = rounds.Checker(targets, matches, Settings(values=False, pin=False)).run()
        return Check(comparisons=found), clock.now

    return check


@pytest.mark.parametrize(("step_s", "quick_cases"), [(0.11, 0), (0.11, 50), (0.5, 50), (1.5, 0), (3, 0)])
def test_a_slow_20th_call_is_found_however_long_the_step(checked, step_s, quick_cases):
    check, _ = checked(step_s, 45 * step_s, quick_cases)
    assert check.comparisons[0].verdict == "slower" and "in the tail" in check.comparisons[0].reason


@pytest.mark.parametrize(("step_s", "is_watched"), [(0.11, True), (1.2, True), (3, False), (7, False)])
def test_watching_keeps_to_the_checks_time_and_the_outcome_says_if_that_was_too_short(
    checked, step_s, is_watched
):
    check, spent_s = checked(step_s, step_s)
    assert check.exit_status == 0 and spent_s < 120 + 6 * step_s
    assert ("only the typical time was judged" in repr(check).partition("\n")[0]) != is_watched
