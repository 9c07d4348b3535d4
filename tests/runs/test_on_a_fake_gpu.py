"""The driver's side of a GPU case, where it takes exact times, or two kinds of card. See also ../gpu."""

import itertools
from types import SimpleNamespace

import pytest

from gluonbench.cases.case import Case
from gluonbench.cases.pairing import CasePair
from gluonbench.cases.work import Work
from gluonbench.commands import self_test
from gluonbench.common.description import Description
from gluonbench.common.errors import CaseError
from gluonbench.common.messages import Progress
from gluonbench.measure.pairs.observing import PairBudget, observe
from gluonbench.measure.processes.stale_heap import StaleHeapDetector
from gluonbench.measure.processes.target import Target
from gluonbench.measure.runs.ceilings import measure_ceilings
from gluonbench.measure.runs.measurement import measure
from gluonbench.options.settings import Settings
from gluonbench.results.comparison import Comparison, PhaseComparison, ValueComparison
from gluonbench.results.result import Result, Verification
from gluonbench.results.samples import Batch, Fingerprint, Prepared
from gluonbench.worker.rpc import protocol
from gluonbench.worker.runtimes.installation import Installation

TRUE_S, FLOOR_S = 5.35e-3, 2e-5


class Card:
    """A target and its worker in one. Its first call takes four seconds."""

    ctx, is_on_gpu, threads, has_served, prepare_request = "gpu", True, None, False, Target.prepare_request

    def __init__(self, early=(), step_s=TRUE_S, capability=8, lacking_memory=0):
        self.early, self.step_s, self.capability = early, step_s, capability
        self.lacking_memory, self.stale_heap, self.asked, self.retired, self.env = (
            lacking_memory,
            StaleHeapDetector(),
            [],
            0,
            {},
        )

    def worker(self, variables=None):
        self.env = dict(variables or {})
        return self

    launch = worker

    def facts(self):
        cuda = {"gpus": [{"name": "Card", "capability": [self.capability, 0], "bus": "0000:01:00.0"}]}
        return Installation("3", "", True, [], self.env, cuda, library=__file__)

    def describe(self, source):
        keys = "lhs data units activation use_bias data_initializer other_initializer dtype run_backward"
        return [
            Description(name, dict.fromkeys(keys.split())) for name in ("nd.dot", "nn.Dense", "nd.copyto")
        ]

    def retire(self):
        self.retired += 1

    def release(self):
        pass

    pause = release

    def ask(self, request, timeout):
        self.asked.append(request)
        if isinstance(request, protocol.Prepare):
            if self.retired < self.lacking_memory:
                raise CaseError("skipped", "it ran out of memory")
            self.steps = itertools.chain(self.early, itertools.repeat(self.step_s * (8 if self.env else 1)))
            return Prepared(
                "imperative", 0, {"forward": 4.0}, cost={"forward": {"flops": 10**9, "bytes": 10**6}}
            )
        if isinstance(request, protocol.Sample):
            times = []
            while len(times) < request.count and sum(times) < (request.seconds or 1e9):
                times.append(next(self.steps))
            return Batch({"forward": times}, sum(times))
        replies = {
            protocol.Verify: Verification("passed"),
            protocol.MeasureFloor: FLOOR_S,
            protocol.TakeFingerprint: Fingerprint(0),
            protocol.ExportValues: SimpleNamespace(tie_error=0),
            protocol.CompareValues: ValueComparison("agree"),
        }
        return replies[type(request)]

    def last(self, kind):
        return [each for each in self.asked if isinstance(each, kind)][-1]


def case(name="nn.Conv2D", **more):
    return Case(
        Work(Description(name, {"dtype": "float32"}, multiplies_matrices=name == "nn.Conv2D"), **more)
    )


def measured(card, of=None, **settings):
    return measure(card, of or case(), Settings(**settings), Progress())


SLOW_STARTS = [[0.0505] * 4, [3.0, 0.05], [0.05 * 0.93**n for n in range(31)]]


@pytest.mark.parametrize("early", SLOW_STARTS)
def test_autotuning_and_rising_clocks_are_not_sampled(early):
    result = measured(Card(early))
    assert result.phases["forward"].median_s == TRUE_S and not result.cut_short
    seen = observe([Card(early[-20:]), Card()], CasePair(case(), case(), case()), Settings(), PairBudget(0.1))
    assert seen.phases["forward"].ratio == pytest.approx(1)


def test_a_users_tolerance_wins_and_a_check_allows_for_tf32_on_either_side():
    card = Card()
    measured(card, verify=True, tolerance={"float32": 1e-3})
    assert card.last(protocol.Verify).tolerances == {"float32": 1e-3}
    card = Card(capability=7)
    observe([card, Card()], CasePair(case(), case(), case()), Settings(), PairBudget(0.1))
    assert card.last(protocol.ExportValues).tolerances == {"float32": 1e-2}


def test_tf32_has_a_ceiling_of_its_own():
    ceilings = measure_ceilings(Card(), [case(), case("nd.relu")], None).dtypes
    assert ceilings["tf32"].flops_per_s == pytest.approx(8 * ceilings["float32"].flops_per_s)


@pytest.mark.parametrize(("lacking", "status"), [(1, "ok"), (9, "skipped")])
def test_a_lack_of_memory_gets_a_fresh_worker(lacking, status):
    assert measured(Card(lacking_memory=lacking)).status == status
    seen = observe(
        [Card(), Card(lacking_memory=lacking)], CasePair(case(), case(), case()), Settings(), PairBudget(0.1)
    )
    assert [fault.status for fault in seen.faults.values()] == ["skipped"] * (status != "ok")


def test_each_trial_of_the_self_test_can_fail():
    def judged(verdict, **more):
        return Comparison("a", "a", verdict, phases={"forward": PhaseComparison(1, 1, 1, verdict)}, **more)

    cases = [judged("same"), judged("inconclusive", doubts={"time": ""}), judged("slower")]
    assert [self_test.identical_sides([each]).outcome for each in cases] == ["passed", "unsure", "FAILED"]
    assert [self_test.planted_slowdown(each).outcome for each in cases] == ["FAILED", "unsure", "passed"]
    loops = [[Result("a", "a", reported={"ratio": ratio, "seconds": 1})] for ratio in (1.01, 0.9, 2)]
    assert [self_test.bare_loop(each).outcome for each in loops] == ["passed", "unsure", "FAILED"]
    runs = [[Result("a", "a", verification=Verification(s))] for s in ("passed", "no reference", "failed")]
    assert [self_test.verified(each).outcome for each in runs] == ["passed", "unsure", "FAILED"]
