"""What `--fail-within` must not stay green on, and what it must not take for a step."""

import dataclasses
import datetime
import os

import numpy as np
import pytest

from gluonbench import reports
from gluonbench.cli.main import main
from gluonbench.judge.accept_file import Accepted
from gluonbench.results.comparison import Comparison, PhaseComparison, ValueComparison
from gluonbench.results.documents import Check
from gluonbench.results.result import Result, Verification

AGREE, DIFFER = ValueComparison("agree"), ValueComparison("differ", "output 0 is off", 0.1)
IN_A_CHECK = {
    "broke": dict(verdict="broke", reason="SIGSEGV", phases={}, values=None),
    "differs": dict(verdict="differs", values=DIFFER),
    "open": dict(verdict="not comparable", phases={}, values=None, doubts={"faults": "each side failed"}),
}
IN_A_RUN = {
    "broke": dict(status="crashed", reason="SIGSEGV", phases={}, verification=None),
    "differs": dict(verification=Verification("failed", "output 0 is off", 0.1)),
    "open": dict(status="unsupported", reason="no kernel", phases={}, verification=None),
}


def as_check(run):
    cases = [Comparison(each.id, each.benchmark, "same", values=AGREE) for each in run.results]
    for case, result in zip(cases, run.results):
        case.phases = {"forward": PhaseComparison(1000 * result.phases["forward"].median_s, 0, 9, "same")}
    return Check(created=run.created, label=run.label, environment=run.environment, comparisons=cases)


def troubled(kind, verdict, nights):
    def edit(night, run):
        for result in run.results:
            result.verification = Verification("passed")
        document = as_check(run) if kind == "check" else run
        if night in nights:
            case = document.comparisons[0] if kind == "check" else run.results[0]
            vars(case).update((IN_A_CHECK if kind == "check" else IN_A_RUN)[verdict])
        return [document]

    return edit


def dated(days):
    def edit(night, run):
        run.created = (datetime.datetime(2026, 1, 1) + datetime.timedelta(days=days(night))).isoformat()
        return [run]

    return edit


@pytest.mark.parametrize("kind", ["run", "check"])
@pytest.mark.parametrize("verdict", ["broke", "differs", "open"])
@pytest.mark.parametrize(("count", "cases"), [(2, 1), (24, 8)])
def test_a_case_that_newly_breaks_comes_first_and_fails_at_once(history, noisy, kind, verdict, count, cases):
    found = history(noisy(cases, count), troubled(kind, verdict, [count - 1]), fail_within=7)
    assert [(each.id, each.verdict, each.before_label) for each in found.breakages] == [
        ("c0", verdict, f"v{count - 2}")
    ]
    assert found.exit_status == 1 and reports.render(found, "table").startswith("Failed: 1 case ")
    assert all("c0" in reports.render(found, name) for name in ("html", "markdown", "csv", "junit", "json"))


@pytest.mark.parametrize(
    ("nights", "accepted", "status"),
    [
        (range(20, 24), None, 1),
        (range(24), None, 0),  # an old finding
        (range(5, 24), None, 0),
        (range(20, 23), None, 0),  # mended
        ([*range(20), 23], None, 1),
        (range(20, 24), dict(max_error=0.2), 0),
        (range(20, 24), dict(max_error=0.01), 1),
        (range(20, 24), dict(max_ratio=9), 1),
    ],
)
@pytest.mark.parametrize("kind", ["run", "check"])
def test_only_a_recent_standing_unaccepted_breakage_fails(history, noisy, kind, nights, accepted, status):
    entries = [Accepted(case="c0", reason="known", **accepted)] if accepted else []
    assert history(noisy(), troubled(kind, "differs", nights), entries, fail_within=7).exit_status == status


def test_a_night_without_verify_mends_no_wrong_values(history, noisy):
    wrong = troubled("run", "differs", [22])
    found = history(noisy(), lambda night, run: wrong(night, run) if night < 23 else [run], fail_within=7)
    assert found.exit_status == 1


@pytest.mark.parametrize(("failing_night", "status"), [(23, 1), (22, 0)])
def test_a_file_that_no_longer_imports_broke_until_it_does(history, noisy, failing_night, status):
    def edit(night, run):
        if night == failing_night:
            run.results = [Result("mine.py", "mine.py", status="failed", stands_for_file=True)]
        return [run]

    assert history(noisy(), edit, fail_within=7).exit_status == status


@pytest.mark.parametrize("every_days", [1, 7, 30])
@pytest.mark.parametrize(("since", "status"), [(21, 1), (19, 1), (10, 0)])
def test_a_doubled_time_fails_however_often_files_come(history, noisy, every_days, since, status):
    times = noisy()
    times[0, since:] *= 2
    assert history(times, dated(lambda night: (night - 23) * every_days), fail_within=7).exit_status == status


def test_a_small_step_fails_on_the_night_that_it_first_shows(history, noisy):
    times = noisy(1, 60, seed=3)
    times[0, 40:] *= 1.07
    for count in range(43, 61):
        found = history(times[:, :count], fail_within=1)
        if found.changes:
            break
    assert count > 45 and found.exit_status == 1


@pytest.mark.parametrize("cases", [1, 8])
@pytest.mark.parametrize("runners", [2, 3, 5])
@pytest.mark.parametrize("kind", ["run", "check"])
def test_like_runners_that_take_turns_share_their_series(history, noisy, kind, runners, cases):
    def edit(night, run):
        run.environment["host"] = f"runner-{night % runners}"
        return [as_check(run) if kind == "check" else run]

    times = noisy(cases, 30) * (1 + (0.3 if kind == "run" else 0) * (np.arange(30) % runners % 2))
    assert history(times, edit, fail_within=7).exit_status == 0
    times[0, 27:] *= 2
    found = history(times, edit, fail_within=7)
    assert found.exit_status == 1 and [(each.id, each.after_label) for each in found.changes] == [
        ("c0", "v27")
    ]


@pytest.mark.parametrize("ahead_days", [6, 60, 36500])
@pytest.mark.parametrize("wrong", [[2], [2, 3]])
def test_an_old_file_that_is_dated_ahead_hides_nothing(history, noisy, ahead_days, wrong):
    ahead, times = dated(lambda night: 21 + night + ahead_days if night in wrong else night), noisy()
    assert history(times, ahead, fail_within=7).exit_status == 0
    crashed = troubled("run", "broke", [23])
    assert history(times, lambda *given: crashed(given[0], *ahead(*given)), fail_within=7).exit_status == 1
    times[0, 17:] *= 2
    found = history(times, ahead, fail_within=7)
    assert found.exit_status == 1 and "dated far ahead" in str(found.left_out)


@pytest.mark.parametrize(("unfinished", "status"), [(range(19, 24), 1), ([23], 1), (range(18, 23), 0)])
def test_nights_that_did_not_finish_are_no_pass(history, noisy, unfinished, status):
    def edit(night, run):
        return [dataclasses.replace(run, complete=night not in unfinished)]

    found = history(noisy(), edit, fail_within=7)
    assert found.exit_status == status and history(noisy(), edit).exit_status == 0
    assert reports.render(found, "table").startswith("Undecided") == bool(status)


@pytest.mark.parametrize(
    ("name", "text", "status"),
    [
        (
            "last.json.journal",
            '{"format": 1, "kind": "run", "created": "2026-02-01", "complete": false}\n',
            1,
        ),
        ("old.json.journal", '{"format": 1, "kind": "run", "created": "2026-01-05", "complete": false}\n', 0),
        ("last.json", '{"format": 1, "ki', 1),
        ("package.json", "{}", 0),
    ],
)
def test_nor_is_a_night_that_was_killed_or_is_damaged(history, noisy, tmp_path, name, text, status):
    history(noisy())
    (tmp_path / name).write_text(text)
    os.utime(tmp_path / name, (4e9, 4e9))
    assert main(["history", str(tmp_path), "--fail-within", "7"]) == status


def test_nor_is_a_night_that_lacks_a_shard(history, noisy):
    def sharded(lost):
        def edit(night, run):
            parts = [dataclasses.replace(run, shard=(k + 1, 2), results=run.results[k::2]) for k in range(2)]
            return parts[:1] if night == lost else parts

        return edit

    assert [history(noisy(), sharded(lost), fail_within=7).exit_status for lost in (22, 23)] == [0, 1]


def test_nor_is_a_history_whose_series_keep_beginning_anew(history, noisy):
    def edit(night, run):
        run.environment["processor"] = f"model {night // 2}"
        return [run]

    assert [history(noisy(count=n), edit, fail_within=7).exit_status for n in (4, 24)] == [0, 1]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("speed", [0.6, 1.5])
def test_a_machine_that_changes_speed_unevenly_gives_one_shift(history, noisy, seed, speed):
    times = noisy(30, 30, seed)
    times[:, 15:] *= speed * np.exp(np.random.RandomState(seed).uniform(-0.2, 0.2, (30, 1)))
    found = history(times)
    assert [each.id for each in found.changes] == ["everything"]
    times[4, 15:] *= 2.5
    times[5, 22:] *= 1.2
    assert [(each.id, each.after_label) for each in history(times).steps] == [("c5", "v22"), ("c4", "v15")]


@pytest.mark.parametrize("kind", ["run", "check"])
@pytest.mark.parametrize(("nights", "fails"), [(2, False), (3, True)])
def test_a_case_whose_last_times_were_all_disturbed_cannot_pass(history, noisy, kind, nights, fails):
    def edit(night, run):
        document = as_check(run) if kind == "check" else run
        case = document.comparisons[0] if kind == "check" else run.results[0]
        case.phases["forward"].is_disturbed = night >= 24 - nights
        return [document]

    found = history(noisy(), edit, fail_within=7)
    assert found.exit_status == fails == ("other programs" in " ".join(found.doubts))
