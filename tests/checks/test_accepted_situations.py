"""Accepted changes, saved runs and histories, where a case fails only in some situations."""

import dataclasses
import datetime

import pytest

import gluonbench
from gluonbench import reports
from gluonbench.common.errors import UsageError
from gluonbench.judge import accept_file, outcomes, situations
from gluonbench.judge.accept_file import Accepted
from gluonbench.results.comparison import Comparison, PhaseComparison, ValueComparison
from gluonbench.results.documents import Check, Run
from gluonbench.results.observation import Fault
from gluonbench.results.result import Phase, Result, Verification

BROKE, OPEN, FINE = "broke", "open", 0.0


def case(name="case", **errors):
    """Takes each situation's error, which is None where it has no size."""

    def judged(situation, error):
        if error == BROKE:
            return situations.broken(situation, Fault("failed", "no"))
        if error == OPEN:
            return situations.named(situation, ValueComparison("not compared", "why"))
        found = ValueComparison("agree") if error == FINE else ValueComparison("differ", "off", error, 1e-4)
        return situations.named(situation, found)

    found = Comparison(name, name, "")
    found.values = situations.combined([judged(*each) for each in {"plain": FINE, **errors}.items()])
    outcomes.conclude(found, None)
    return found


@pytest.mark.parametrize(
    ("errors", "entries", "gate"),
    [
        (dict(add=0.5), [dict(situation=["a*"], max_error=1)], "cleared"),
        (dict(add=0.5, large=0.1), [dict(situation=["add"], max_error=1)], "finding"),
        (dict(add=0.5, large=0.1), [dict(situation=["add"], max_error=1), dict(max_error=0.2)], "cleared"),
        (dict(add=0.1, large=0.5), [dict(situation=["add"], max_error=1), dict(max_error=0.2)], "finding"),
        (dict(add=0.5, fused=BROKE), [dict(max_error=1)], "finding"),
        (dict(add=0.5, fused=BROKE), [dict(max_error=1), dict(situation=["fused"], broke=True)], "cleared"),
        (dict(add=0.5, large=None), [dict(broke=True)], "finding"),
        (dict(add=BROKE, fused=BROKE), [dict(situation=["fused"], broke=True)], "finding"),
        (dict(add=OPEN), [dict(situation=["add"], values=False)], "cleared"),
        (dict(add=OPEN, large=OPEN), [dict(situation=["add"], values=False)], "open"),
    ],
)
def test_each_situation_is_judged_by_the_entries_that_cover_it(errors, entries, gate):
    found = case(**errors)
    accept_file.apply([Accepted("*", "known", **each) for each in entries], found, 5)
    assert found.gate == gate


def test_an_entry_for_a_situation_does_not_cover_a_case_that_broke_as_a_whole():
    found = case(fused=BROKE)
    outcomes.conclude(found, lacks_backward="candidate")
    accept_file.apply([Accepted("*", "known", broke=True, situation=["fused"])], found, 5)
    assert found.gate == "finding"


def test_the_file_takes_a_name_or_a_list_and_warns_of_one_that_was_not_needed(tmp_path):
    path = tmp_path / "accepted.yaml"
    entry = "- {{case: '*', reason: known, broke: true, situation: {}}}\n".format
    path.write_text(entry("fused") + entry("[large, ties]"))
    assert accept_file.unneeded(accept_file.read(path), Check(comparisons=[case(fused=BROKE)])) == [
        "the accepted change '*' in large, ties was not needed"
    ]
    path.write_text(entry("fused, max_ratio: 2"))
    with pytest.raises(UsageError, match="entry of their own"):
        accept_file.read(path)


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [(["add"], ["add"], "same"), (["add"], ["add", "large"], "differs"), (["add"], [], "fixed")],
)
def test_saved_runs_are_compared_situation_by_situation(old, new, verdict):
    def run(failed):
        status, tried = "failed" if failed else "passed", ["plain", "add", "large"]
        verification = Verification(status, "off", 1e-7, None, 1e-4, tried, failed)
        phase = Phase.of([1e-3] * 50, [1e-3] * 10)
        return Run(results=[Result("a", "a", phases={"forward": phase}, verification=verification)])

    [found] = gluonbench.compare(run(old), run(new), threshold=50).comparisons
    assert (found.verdict, found.doubts) == (verdict, {})
    # The plain step's small error must not pass for that of the failed situation.
    accept_file.apply([Accepted("a", "known", max_error=1e-3)], found, 5)
    assert (found.gate == "finding") == (verdict == "differs")


@pytest.fixture
def history(tmp_path):
    def of(nights, accept="[]", **settings):
        (tmp_path / "nights").mkdir(exist_ok=True)
        for number, cases in enumerate(nights):
            created = (datetime.datetime(2026, 1, 1) + datetime.timedelta(days=number)).isoformat()
            check = Check(created=created, settings=settings, comparisons=cases)
            (tmp_path / "nights" / f"{number}.json").write_text(reports.render(check, "json"))
        (tmp_path / "accepted.yaml").write_text(accept)
        return gluonbench.history(tmp_path / "nights", fail_within=7, accept=tmp_path / "accepted.yaml")

    return of


def timed(found):
    return dataclasses.replace(found, phases={"forward": PhaseComparison(1, 1, 1, "same", gate="cleared")})


def test_a_series_goes_on_when_it_gains_situations_and_untimed_cases(history):
    before = [[timed(Comparison("old", "old", "same", values=ValueComparison("agree")))]] * 8
    wider = [timed(case("old", add=0.5)), case("new", plain=0.5), case("fine", add=FINE)]
    found = history([*before, wider, wider])
    assert found.exit_status == 0 and [len(series.nights) for series in found.series] == [10]
    found = history([*before, wider, [*wider[:2], case("fine", add=0.5)]])
    assert [each.id for each in found.breakages if each.fails] == ["fine"]


def test_nights_without_times_fail_only_for_a_breakage(history):
    nights = [[case(add=0.5, fused=FINE)]] * 14
    found = history(nights, times=False)
    assert not (found.has_failed or found.doubts)
    nights.append([case(add=0.5, fused=BROKE)])
    assert [each.verdict for each in history(nights, times=False).breakages if each.fails] == ["broke"]
    accept = "- {case: case, reason: known, situation: fused, broke: true}"
    assert not history(nights, accept, times=False).has_failed
