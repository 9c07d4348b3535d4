"""What a later process meets does not erase what an earlier one found."""

import pytest

from gluonbench.cases.case import Case
from gluonbench.cases.work import Work
from gluonbench.common.description import Description
from gluonbench.measure.environments import interpreters
from gluonbench.measure.processes.target import Target
from gluonbench.measure.runs import schedule
from gluonbench.options.settings import Settings
from gluonbench.results.result import Phase, Result, Verification


@pytest.mark.parametrize(
    ("later", "status", "note"),
    [
        (dict(phases={"forward": Phase.of([3.0])}, notes=["tried again"]), "ok", "tried again"),
        (dict(status="skipped", reason="no memory"), "ok", "a later process skipped it: no memory"),
        (dict(status="crashed", reason="SIGSEGV"), "crashed", "it ran in an earlier process"),
    ],
)
def test_two_processes(monkeypatch, later, status, note):
    first = Result("a", "a", phases={"forward": Phase.of([1.0])}, verification=Verification("failed"))
    answers, results = iter([first, Result("a", "a", **later)]), {}
    monkeypatch.setattr(schedule, "measure", lambda *_: next(answers))
    target, cases = Target(interpreters.current()), [Case(Work(Description("a", {})))]
    schedule.run_cases(target, cases, Settings(processes=2), results, lambda result: None)
    assert (results["a"].status, results["a"].notes) == (status, [note])
    assert results["a"].verification.status == "failed"
