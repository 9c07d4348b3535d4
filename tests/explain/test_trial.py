"""Trying a setting, with workers that only pretend."""

import pytest

from gluonbench.cases.case import Case
from gluonbench.cases.pairing import CasePair
from gluonbench.cases.work import Work
from gluonbench.common.description import Description
from gluonbench.measure.environments import interpreters
from gluonbench.measure.processes.target import Target
from gluonbench.measure.processes.workers import Worker
from gluonbench.measure.trials.trial import Method, try_setting
from gluonbench.options.settings import Settings
from gluonbench.options.sides import Side
from gluonbench.results.samples import Batch, Prepared
from gluonbench.worker.rpc import protocol

SETTINGS = Settings(values=False, pin=False, runs=8)


class MadeUpWorker(Worker):
    """Threads, static mode and the variables OWN and FAST each speed up `helped`, and no other benchmark."""

    def __init__(self, target, case_variables):
        self.speed = (target.threads or 1) * 2 ** len({"OWN", "FAST"} & set(target.variables))

    def facts(self):
        raise NotImplementedError

    def _exchange(self, request, timeout):
        if isinstance(request, protocol.Prepare):
            speed = self.speed * (5 if request.mode == "static" else 1)
            self.step_s = 1 / speed if request.benchmark == "helped" else 1
            return Prepared(request.mode, 0.0, {"forward": self.step_s})
        if isinstance(request, protocol.Sample):
            return Batch({"forward": [self.step_s] * request.count}, request.count * self.step_s)
        return None


@pytest.fixture
def tried(monkeypatch):
    monkeypatch.setattr(Target, "_start", lambda *given: MadeUpWorker(*given))
    monkeypatch.setattr(Target, "worker", Target.launch)
    target = Target(interpreters.current(), variables={"OWN": "1"})
    case_pairs = [CasePair(*[Case(Work(Description(name, {})))] * 3) for name in ("helped", "other")]
    method = Method(
        [SETTINGS] * 2,
        is_promising=lambda pairs: pairs[-1].phases["forward"].ratio < 0.9,
        confirmation=SETTINGS,
    )
    return lambda *sides: try_setting("it", sides, (target, target), case_pairs, method)


def test_only_a_promising_case_is_confirmed_and_in_pairs_of_its_own(tried):
    helped, other = tried(Side(), Side(env={"FAST": "1"})).values()
    assert (len(helped.brief_pairs), helped.confirmation.verdict) == (2, "faster")
    assert helped.confirmation.phases["forward"].pair_ratios == [0.5] * len(helped.confirming_pairs)
    assert (len(other.brief_pairs), other.is_promising, other.confirmation) == (1, False, None)


def test_a_setting_is_laid_over_what_a_side_already_has(tried):
    helped = tried(Side(threads=2), Side(env={"FAST": "1"}, threads=3, mode="static"))["helped"]
    times = helped.brief_pairs[0].phases["forward"]
    assert (times.baseline_s, times.candidate_s) == pytest.approx((1 / (2 * 2), 1 / (3 * 4 * 5)))
