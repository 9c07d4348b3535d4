"""The order of turns and rounds, with workers that only pretend."""

import dataclasses
import itertools
import types

import pytest

from gluonbench.checks import rounds
from gluonbench.checks.rounds import Checker
from gluonbench.common.description import Description
from gluonbench.plan.matches import Match
from gluonbench.plan.settings import Settings
from gluonbench.processes.leftovers import Leftovers
from gluonbench.processes.target import Target
from gluonbench.results.samples import Batch, Prepared
from gluonbench.serving import protocol
from gluonbench.suites.cases.case import Case
from gluonbench.suites.cases.work import Work


class FakeTarget:
    """Is its own worker. `seconds(benchmark, process)` is the time of a step."""

    ctx, preparing = "cpu", Target.preparing

    def __init__(self, name, log, seconds, churns=lambda benchmark, is_first: False):
        self.name, self.log, self.seconds, self.churns = name, log, seconds, churns
        self.leftovers, self.process, self.served, self.awake = Leftovers(), 0, 0, False

    def launch(self, variables):
        return self

    worker = launch

    def ask(self, request, timeout):
        assert not self.other.awake
        self.awake = True
        if isinstance(request, protocol.Prepare):
            self.benchmark, self.served = request.benchmark, self.served + 1
            return Prepared("imperative", 0, {}, is_first=self.served == 1)
        self.log.append((self.name, self.benchmark, self.process))
        churning = self.churns(self.benchmark, self.served == 1)
        step = self.seconds(self.benchmark, self.process) * (5 if churning else 1)
        return Batch({"forward": [9 * step, step, step]}, 0.004, is_churning=churning)

    def pause(self):
        self.awake = False

    def release(self):
        pass

    def retire(self):
        self.process, self.served = self.process + 1, 0


def checked(names, seconds, settings=None, **candidate):
    log = []
    targets = FakeTarget("A", log, lambda *_: 1.0), FakeTarget("B", log, seconds, **candidate)
    targets[0].other, targets[1].other = targets[1], targets[0]
    matches = [Match(*[Case(Work(Description(name, {})))] * 3) for name in names]
    return Checker(targets, matches, dataclasses.replace(settings or Settings(), values=False)).run(), log


def wavering(benchmark, process):
    return 1.3 if benchmark == "open" and process % 2 else 1.0


def test_turns_are_swapped_and_so_is_the_side_that_begins():
    _, log = checked(["steady"], wavering)
    rounds = ["".join(side for side, *_ in turns) for _, turns in itertools.groupby(log, lambda e: e[2])]
    assert rounds == ["AB" + "ABBA" * 4, "BA" + "BAAB" * 4] * 2 + ["AB" + "ABBA" * 4]  # a warm-up first


def test_only_open_cases_get_further_pairs():
    (steady, still_open), _ = checked(["steady", "open"], wavering)
    assert (steady.verdict, len(steady.phases["forward"].pair_ratios)) == ("same", 5)
    assert (still_open.verdict, len(still_open.phases["forward"].pair_ratios)) == ("inconclusive", 24)
    assert steady.phases["forward"].baseline_s == 1  # the cold first sample of a turn is left out


def test_a_spent_budget_ends_the_rounds_after_the_fifth():
    (found,), _ = checked(["open"], wavering, Settings(max_time=1e-9))
    assert len(found.phases["forward"].pair_ratios) == 5


def test_a_case_slowed_by_an_earlier_ones_leftovers_moves_to_a_fresh_worker():
    found, log = checked(list("abcd"), wavering, churns=lambda name, is_first: name == "a" and not is_first)
    assert found[0].phases["forward"].pair_ratios == [1] * 5
    assert max(process for side, _, process in log if side == "B") == 5  # one restart; then it goes first


def test_page_faults_that_are_a_cases_own_are_measured():
    found, log = checked(list("abcd"), wavering, churns=lambda name, is_first: name == "a")
    assert found[0].verdict == "slower"
    assert max(process for side, _, process in log if side == "B") <= 5  # one restart at most


def test_the_case_that_seems_slower_gets_more_of_the_budget(monkeypatch):
    """Shared evenly, the budget gives each case about 10 pairs, and this slowdown needs more."""
    now = [0.0]
    monkeypatch.setattr(rounds, "time", types.SimpleNamespace(monotonic=lambda: now[0]))

    def seconds(benchmark, process):
        now[0] += 1 / 9
        return (1.25 if benchmark == "slow" else 1.0) * (1.07 if process % 2 else 1 / 1.07)

    (slow, *others), _ = checked(["slow", *map(str, range(59))], seconds, Settings(max_time=10))
    pairs = [len(case.phases["forward"].pair_ratios) for case in (slow, *others)]
    assert slow.verdict == "slower" and pairs[0] > 1 + max(pairs[1:])
    assert now[0] <= 10 * 60 + 1


@pytest.mark.parametrize(("max_time", "verdict"), [(None, "slower"), (3, "inconclusive")])
def test_only_a_likely_slowdown_outlasts_the_default_time(monkeypatch, max_time, verdict):
    now = [0.0]
    monkeypatch.setattr(rounds, "time", types.SimpleNamespace(monotonic=lambda: now[0]))

    def seconds(benchmark, process):
        now[0] += 1 / 27
        return (1.25 if benchmark == "slow" else 1.0) * (1.07 if process % 2 else 1 / 1.07)

    (slow, *others), _ = checked(["slow", *map(str, range(59))], seconds, Settings(max_time=max_time))
    assert slow.verdict == verdict
    assert max(len(case.phases["forward"].pair_ratios) for case in others) == 10  # all that the budget gives
