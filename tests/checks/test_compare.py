"""`compare`, and the file of accepted changes, on result files made up for the purpose."""

import json
import re
from pathlib import Path

import pytest

from gluonbench import reports
from gluonbench.cli.main import main
from gluonbench.results.documents import Run
from gluonbench.results.result import Phase, Result, Verification


def result(name, seconds=1.0, **more):
    phases = {} if "status" in more else {"forward": Phase.of([seconds] * 20)}
    return Result(name, name, phases=phases, **more)


@pytest.fixture
def compare(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(old, new, *flags, accept=None, both=None, **of_new):
        for name, results, own in (("old.json", old, {}), ("new.json", new, of_new)):
            saved = Run(**{"environment": {"mxnet": "1.9.1", "threads": 1}, **(both or {}), **own})
            saved.results = results
            (tmp_path / name).write_text(reports.render(saved, "json"))
        if accept is not None:
            (tmp_path / "accepted.yaml").write_text(accept)
            flags = (*flags, "--accept", "accepted.yaml")
        status = main(["compare", "old.json", "new.json", *flags])
        printed = capsys.readouterr()
        return status, " ".join((printed.out + printed.err).split())

    return run


def test_verdicts(compare, tmp_path):
    passed, failed = Verification("passed"), Verification("failed", "output 0 is off", error=0.2)
    old = [
        *map(result, ("slower", "faster", "inconclusive", "broke", "gone")),
        result("fixed", status="crashed"),
    ]
    new = [
        result("slower", 3),
        result("faster", 0.3),
        result("inconclusive", 1.2),
        result("fixed", verification=passed),
        result("added"),
    ]
    old.append(result("differs", verification=passed))
    new += [result("differs", verification=failed), result("broke", status="timeout", reason="no answer")]
    status, said = compare(old, new, "--output", "check.json")
    found = {each["id"]: each for each in json.loads((tmp_path / "check.json").read_text())["comparisons"]}
    assert [name for name in found if found[name]["verdict"] != name] == ["added", "gone"]
    assert status == 1 and found["slower"]["phases"]["forward"]["ratio"] == pytest.approx(3)
    for text in ("weak evidence", "only in the old file (gone)", "new file (added)"):
        assert text in said


@pytest.mark.parametrize(
    ("seconds", "flags", "status"),
    [
        (1.2, [], 1),
        (1.2, ["--no-strict"], 0),
        (3.0, ["--no-strict"], 1),
        (1.2, ["--strict"], 1),
        (1.2, ["--bisect"], 125),
        (1.2, ["--bisect", "--strict"], 125),
        (1.0, ["--bisect", "--threshold", "50%"], 0),
        (3.0, ["--bisect"], 1),
        (3.0, ["--output", "old.json"], 2),
    ],
)
def test_exit_status(compare, seconds, flags, status):
    assert compare([result("case")], [result("case", seconds)], *flags)[0] == status


def test_a_case_that_only_one_run_has_is_open(compare):
    runs = [result("kept"), result('lost[a="b: c"]')], [result("kept")]
    status, said = compare(*runs, "--threshold", "50")
    assert status == 1 and said.startswith("Undecided: 1 of 2 cases open")
    [entry] = re.findall(r"- \{case.*?\}", said)
    assert compare(*runs, "--threshold", "50", accept=entry)[0] == 0


FAILED = Verification("failed", "output 0 is off", error=0.2)


@pytest.mark.parametrize(
    ("was", "now", "said"),
    [
        (None, FAILED, "Failed: 1 differs"),
        (Verification("no reference"), FAILED, "Failed: 1 differs"),
        (FAILED, FAILED, "both runs fail --verify"),
        (None, Verification("not verified", "SIGSEGV"), "could not finish in the new run: SIGSEGV"),
    ],
)
def test_a_new_run_that_fails_its_own_verification_does_not_pass(compare, was, now, said):
    found = compare(
        [result("case", verification=was)], [result("case", verification=now)], "--threshold", "50"
    )
    assert found[0] == 1 and said in found[1]


@pytest.mark.parametrize(
    ("old", "verification", "status"),
    [
        (dict(status="crashed"), "passed", 0),
        (dict(status="crashed"), None, 1),
        (dict(status="crashed"), "no reference", 1),
        (dict(status="crashed"), "failed", 1),
        (dict(status="crashed", is_intermittent=True), "passed", 1),
        (dict(status="timeout"), "passed", 1),
    ],
)
def test_a_case_that_the_old_run_lacks_times_for_is_open_unless_it_was_fixed(
    compare, old, verification, status
):
    new = result("case", verification=verification and Verification(verification))
    found = compare([result("case", **old)], [new])
    assert found[0] == status and ("1 fixed" in found[1]) == (status == 0)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (dict(timing=[1]), "timed in different ways"),
        (dict(work={"case": "b"}), "its class, or a file that it reads, has changed"),
        (dict(work={"case": "unknown"}), "in no file"),
        (dict(settings={"cold_cache": True}), "cold_cache was"),
        (dict(environment={"threads": 2, "modules": {"helper": "a"}}), "threads was 1, is 2"),
        (dict(environment={"threads": 1, "modules": {"helper": "b"}}), "the module helper has changed"),
    ],
)
def test_times_of_different_things_clear_nothing_and_excuse_nothing(compare, change, said):
    both = dict(
        work={"case": "a"}, sources={"case": "a"}, environment={"threads": 1, "modules": {"helper": "a"}}
    )

    def compared(seconds, **more):
        return compare([result("case")], [result("case", seconds)], "--threshold", "50", both=both, **more)

    assert compared(1)[0] == 0
    for seconds in (0.2, 1):
        status, text = compared(seconds, **change)
        assert status == 1 and said in text and "1 case: 1 inconclusive" in text
    waiver = "- {case: case, reason: known, comparable: false}"
    assert [compared(seconds, accept=waiver, **change)[0] for seconds in (1, 5)] == [0, 1]


def test_slow_calls_that_only_the_new_run_has_are_open(compare):
    old, new = result("case"), result("case")
    new.phases["forward"] = Phase.of([1.0] * 95 + [45.0] * 5)
    assert [compare([old], [each], "--threshold", "50")[0] for each in (old, new)] == [0, 1]
    assert compare([new], [new], "--threshold", "50")[0] == 0


def test_a_new_run_that_crashed_once_is_open(compare):
    assert compare([result("case")], [result("case", is_intermittent=True)], "--threshold", "50")[0] == 1


@pytest.mark.parametrize(
    ("flags", "status", "said"), [([], 0, "16.0 MiB to 272 MiB"), (["--memory"], 1, "HEAVIER")]
)
def test_a_large_change_in_saved_peaks(compare, flags, status, said):
    old, new = (result("case", peak_memory_bytes=mib * 2**20, memory_growth_bytes=0) for mib in (16, 272))
    found = compare([old], [new], "--threshold", "50", *flags)
    assert found[0] == status and said in found[1]


def test_memory_that_was_not_saved_does_not_pass(compare):
    assert compare([result("case")], [result("case")], "--threshold", "50", "--memory", "--bisect")[0] == 125


@pytest.mark.parametrize(("verification", "status"), [(None, 0), ("passed", 0), ("no reference", 125)])
def test_values_count_where_both_runs_asked_for_them(compare, verification, status):
    runs = [result("case", verification=verification and Verification(verification))]
    assert compare(runs, runs, "--threshold", "50", "--bisect")[0] == status


def test_no_case_in_common_exits_2(compare):
    assert compare([result("one")], [result("other")])[0] == 2


@pytest.mark.parametrize(
    ("entry", "status", "said"),
    [
        ("{case: MaxPool*, reason: new back end, max_ratio: 4}", 0, "accepted: new back end"),
        ("{case: nn.MaxPool2D, reason: known, max_ratio: 2.5}", 1, "forward is past max_ratio (2.5)"),
        ("{case: nn.MaxPool2D, reason: known, max_error: 0.1}", 1, "past max_ratio"),
        ("{case: nn.Dense, reason: known, max_ratio: 4}", 1, "SLOWER"),
        ("{case: nn.MaxPool2D, reason: known}", 2, "it needs a limit"),
        ("{case: nn.MaxPool2D, max_ratio: 4}", 2, "reason"),
        ("{case: nn.MaxPool2D, reason: known, max_ration: 4}", 2, "Did you mean 'max_ratio'"),
    ],
)
def test_accepted_changes(compare, entry, status, said):
    found = compare([result("nn.MaxPool2D")], [result("nn.MaxPool2D", 3)], accept=f"- {entry}\n")
    assert found[0] == status and said in found[1]


def test_an_accepted_slowdown_does_not_cover_a_crash(compare):
    sides = [result("case")], [result("case", status="crashed", reason="SIGSEGV")]
    assert compare(*sides, accept="- {case: case, reason: known, max_ratio: 9}")[0] == 1
    assert compare(*sides, accept="- {case: case, reason: known, broke: true}")[0] == 0


def test_an_entry_that_is_no_longer_needed_is_named(compare):
    accept = "- {case: case, reason: known, max_ratio: 9}"
    assert "'case' was not needed" in compare([result("case")], [result("case", 0.2)], accept=accept)[1]


def test_an_expected_failure_that_now_runs_is_fixed(compare):
    old = result("case", status="failed", reason="no kernel", expected_failure=True)
    new = result("case", status="failed", ran_unexpectedly=True, verification=Verification("passed"))
    status, said = compare([old], [new])
    assert status == 0 and "1 fixed" in said


def test_a_failure_that_the_suite_expects_is_accepted_as_in_a_check(compare):
    status, said = compare([result("case")], [result("case", status="failed", expected_failure=True)])
    assert status == 0 and "accepted: the suite expects it to fail" in said


def test_a_file_that_no_longer_imports_broke(compare):
    new = [
        result("Kept"),
        result("mine.py", status="failed", reason="ImportError: no contrib", stands_for_file=True),
    ]
    status, said = compare([result("Kept"), result("Lost")], new)
    assert status == 1 and "BROKE mine.py the candidate failed: ImportError" in said


@pytest.mark.parametrize(("flags", "status"), [([], 2), (["--bisect"], 125)])
def test_an_unfinished_run_does_not_pass(compare, flags, status):
    old = [result("first"), result("second")]
    assert compare(old, old[:1], "--threshold", "50", *flags, complete=False)[0] == status


@pytest.mark.parametrize(
    ("pattern", "case", "status"),
    [
        ("nd.log[data=32x1024]", "nd.log2", 1),
        ("nd.sin[hybrid]", "nd.sinh", 1),
        ("nd.log[data=32x1024]", "nd.log[data=32x1024]", 0),
        ("nd.log[data=*]", "nd.log[data=32x1024]", 0),
    ],
)
def test_the_brackets_of_an_id_are_no_pattern(compare, pattern, case, status):
    accept = f"- {{case: '{pattern}', reason: known, max_ratio: 9}}"
    assert compare([result(case)], [result(case, 3)], accept=accept)[0] == status


@pytest.mark.parametrize(("limit", "status"), [(9, 0), (1.21, 125)])
def test_bisect_clears_an_inconclusive_case_within_its_limit(compare, limit, status):
    accept = f"- {{case: case, reason: known, max_ratio: {limit}}}"
    assert compare([result("case")], [result("case", 1.2)], "--bisect", accept=accept)[0] == status


@pytest.mark.parametrize("step", [1, -1])
def test_the_two_ids_that_a_tensor_spec_once_had_meet(capsys, step):
    samples = Path(__file__).parents[1] / "stored_files" / "samples" / "1.0.0"
    main(
        [
            "compare",
            *[str(samples / f"spec-by-{way}.json") for way in ("flag", "suite")][::step],
            "--format",
            "json",
        ]
    )
    [case] = json.loads(capsys.readouterr().out)["comparisons"]
    assert list(case["phases"]) == ["forward", "backward"]


@pytest.mark.parametrize(
    ("was", "now", "meet"),
    [
        ({"data": 8}, {"data": [8]}, True),
        ({"data": {"shape": 8, "low": 0.0}}, {"data": {"shape": [8], "low": 0}}, True),
        ({"data": {"file": "./x.npy"}}, {"data": {"file": "x.npy"}}, True),
        ({"layout": "nchw"}, {"layout": "NCHW"}, True),
        ({"data": 8}, {"data": [9]}, False),
    ],
)
def test_other_spellings_that_once_had_their_own_id_meet(compare, was, now, meet):
    old, new = result("case", parameters=was), result("case", 3, parameters=now)
    old.id = "case[as it was]"
    assert ("SLOWER" in compare([old], [new])[1]) == meet


def test_a_verification_that_now_crashes_broke(compare):
    new = result("case", verification=Verification("not verified", "SIGSEGV"))
    status, said = compare([result("case", verification=Verification("passed"))], [new])
    assert status == 1 and "BROKE case the candidate failed: not verified: SIGSEGV" in said


def test_a_disturbed_old_time_is_open_and_no_limit_waives_it(compare):
    old = result("a")
    old.phases["forward"].is_disturbed = True
    status, said = compare([old], [result("a")], accept="- {case: a, reason: noisy, max_ratio: 5}")
    assert status == 1 and "other programs" in said
