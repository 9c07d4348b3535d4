"""How many steps a case gets, against a worker whose steps take a known time."""

import pytest

from gluonbench.cases.case import Case
from gluonbench.cases.expectations import Expectations
from gluonbench.cases.work import Work
from gluonbench.commands.documents import Run
from gluonbench.common.description import Description
from gluonbench.common.errors import CaseError
from gluonbench.common.messages import Progress
from gluonbench.measure.processes.stale_heap import StaleHeapDetector
from gluonbench.measure.processes.target import Target
from gluonbench.measure.runs.measurement import measure
from gluonbench.options.settings import Settings
from gluonbench.results.samples import Batch, Prepared
from gluonbench.worker.rpc import protocol
from gluonbench.worker.runtimes.installation import Installation


class SteadyTarget:
    ctx, is_on_gpu, has_served, prepare_request = "cpu", False, False, Target.prepare_request

    def facts(self):
        return Installation("3", "python", True, [])

    def __init__(self, step_s):
        self.step_s, self.steps, self.stale_heap = step_s, 0, StaleHeapDetector()

    def worker(self, variables):
        return self

    def release(self):
        pass

    def ask(self, request, timeout):
        if isinstance(request, protocol.Prepare):
            self.steps += 1
            return Prepared(request.mode, 0, {"forward": self.step_s * 1.5})
        count = min(request.count, int(request.seconds / self.step_s) + 1)
        self.steps += count
        return Batch({"forward": [self.step_s] * count}, count * self.step_s)


@pytest.mark.parametrize(
    ("step_s", "settings", "warmup", "runs", "cut_short"),
    [
        (0.001, {}, 5, 25, False),
        (7, {}, 2, 3, True),
        (7, {"max_time": 1000}, 5, 25, False),
        (7, {"warmup": 4, "runs": 6}, 4, 6, False),
        (7, {"runs": 1}, 2, 1, False),
        (7, {"warmup": 0, "runs": 2}, 0, 2, False),
        (0.25, {}, 4, 9, True),
    ],
)
def test_counts(step_s, settings, warmup, runs, cut_short):
    target, case = SteadyTarget(step_s), Case(Work(Description("Steady", {}, warmup=5, runs=25)))
    result = measure(target, case, Settings(**settings), Progress())
    samples = result.phases["forward"].samples_s
    assert (result.warmup, len(samples), result.cut_short) == (warmup, runs, cut_short)
    assert target.steps == warmup + runs
    assert (step_s * 1.5 in samples) == (warmup == 0)


def test_a_verification_that_never_ended_is_not_taken_for_wrong_values():
    class Stuck(SteadyTarget):
        def ask(self, request, timeout):
            if isinstance(request, protocol.Verify):
                raise CaseError("timeout", "no answer")
            return super().ask(request, timeout)

    result = measure(Stuck(0.001), Case(Work(Description("Steady", {}))), Settings(verify=True), Progress())
    Expectations(failure="wrong values").apply(result)
    assert result.phases and result.is_finding
    assert "not verified: Steady: no answer" in repr(Run(results=[result]))
