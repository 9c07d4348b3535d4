"""`check` with real pairs of processes. What is said of times rests on changes of a hundredfold."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import gluonbench
from gluonbench.cli.bisect import bisect_status
from gluonbench.results.files import storage

SIDED = str(Path(__file__).with_name("sided.py"))
BRIEF = {"max_pairs": 5, "runs": 4, "memory": False}
BRIEFLY = ["--max-pairs", "5", "--runs", "4", "--no-memory"]


@pytest.fixture(scope="module")
def eventful(tmp_path_factory):
    path = tmp_path_factory.mktemp("check") / "check.json"
    names = [
        "Slows",
        "WrongOutput",
        "Raises",
        "Crashes",
        "Hangs",
        "Refuses",
        "LosesBackward",
        "Mended",
        "MendedUnprovably",
        "MendedWrongly",
        "HungBefore",
        "NeverWorks",
    ]
    words = ["check", "--load", SIDED, "--op", *names, "--candidate-env", "SIDE=1", "--timeout", "4"]
    command = [
        sys.executable,
        "-m",
        "gluonbench",
        *words,
        "--runs",
        "4",
        "--no-memory",
        "--threshold",
        "300",
        "--output",
        path,
    ]
    return subprocess.run(command, capture_output=True, text=True), storage.load(path), command


class TestEventfulCheck:
    @pytest.mark.parametrize(
        ("name", "verdict", "said"),
        [
            ("Slows", "slower", None),
            ("WrongOutput", "differs", None),
            ("Raises", "broke", "the candidate failed: RuntimeError: no such kernel"),
            ("Crashes", "broke", "SIGSEGV"),
            ("Hangs", "broke", "the candidate timed out"),
            ("Refuses", "broke", "not on this build"),
            ("LosesBackward", "broke", "the candidate has no backward pass"),
            ("Mended", "fixed", "an old bug"),
            ("MendedUnprovably", "inconclusive", "there is no reference"),
            ("MendedWrongly", "inconclusive", "does not pass --verify"),
            ("HungBefore", "inconclusive", "the baseline timed out"),
            ("NeverWorks", "not comparable", "each side cannot run it"),
        ],
    )
    def test_verdict(self, eventful, name, verdict, said):
        (found,) = [each for each in eventful[1].comparisons if each.id == name]
        assert found.verdict == verdict
        assert said in found.reason if said else found.reason is None

    def test_the_sizes_of_the_changes(self, eventful):
        found = {each.id: each for each in eventful[1].comparisons}
        slow = found["Slows"].phases["forward"]
        assert slow.low < slow.ratio < slow.high and slow.candidate_s >= 0.002 and len(slow.pair_ratios) >= 5
        assert found["WrongOutput"].values.error == pytest.approx(0.01, rel=0.01)
        assert found["Crashes"].notes == ["the candidate crashed in 2 of 2 processes"]

    def test_the_outcome_comes_first_then_findings_then_counts_then_the_sides(self, eventful):
        done = eventful[0]
        marks = [
            "Failed: 5 broke",
            "BROKE",
            "DIFFERS",
            "SLOWER",
            "12 cases: 5 broke, 1 differs, 1 slower",
            "Sides differ in",
        ]
        places = [done.stdout.index(mark) for mark in marks]
        assert done.returncode == 1 and places == sorted(places) and places[0] == 0
        assert "very same library" not in done.stdout

    def test_the_printed_command_reproduces_the_case(self, eventful, cli):
        (command,) = [each.command for each in eventful[1].comparisons if each.id == "Refuses"]
        done = cli(*shlex.split(command)[1:], "--format", "json")
        assert command in eventful[0].stdout
        assert [(c["id"], c["verdict"]) for c in json.loads(done.stdout)["comparisons"]] == [
            ("Refuses", "broke")
        ]

    def test_bisect_calls_it_bad(self, eventful):
        assert bisect_status(eventful[1]) == 1


@pytest.fixture(scope="module")
def subtle(tmp_path_factory):
    variables = {"SIDE": 1, "COUNTERS": tmp_path_factory.mktemp("counters")}
    flags = dict(threshold=100, max_pairs=8, max_time=1000, situation="plain", candidate_env=variables)
    parts = [
        dict(op=["CrashesEveryOtherProcess", "WrongInLaterProcesses", "SlowNowAndThen"], memory=False),
        dict(op="SlowToStart", first_call=True, memory=False),  # which takes fresh workers for each case
        dict(op=["Workspace", "Leaks", "FillsACache", "LeaksInPieces"], times=False),
    ]
    checks = [gluonbench.check(load=SIDED, **flags, **part) for part in parts]
    return {case.id: case for check in checks for case in check.comparisons}


@pytest.mark.parametrize(
    ("name", "verdict", "said"),
    [
        ("CrashesEveryOtherProcess", "broke", "the candidate crashed in"),
        ("WrongInLaterProcesses", "differs", "not in every process"),
        ("SlowNowAndThen", "slower", "lies in the tail"),
        ("SlowToStart", "slower", "first_call"),
        ("Workspace", "heavier", "its peak memory is"),
        ("LeaksInPieces", "heavier", "more after each call"),
        ("Leaks", "heavier", "more after each call"),
    ],
)
def test_what_the_median_of_one_process_does_not_show(subtle, name, verdict, said):
    assert subtle[name].verdict == verdict and said in str(subtle[name])


def test_a_cache_that_fills_once_is_no_leak(subtle):
    assert subtle["FillsACache"].memory.growth.candidate_bytes == 0
    assert 60_000 < subtle["Leaks"].memory.growth.candidate_bytes < 80_000


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="there is only one core")
@pytest.mark.parametrize(("flags", "cores"), [({}, 1), ({"pin": False}, 2), ({"threads": 2}, 2)])
def test_a_case_is_held_to_one_core_only_if_it_has_one_thread(tmp_path, monkeypatch, flags, cores):
    monkeypatch.setenv("COUNTERS", str(tmp_path))
    run = gluonbench.run("CountsCores", load=SIDED, runs=2, **{"threads": 1, "pin": True, **flags})
    assert min(int((tmp_path / "cores").read_text()), 2) == cores
    assert run.results[0].is_pinned == (cores == 1)


def test_two_implementations_get_the_same_sizes_inputs_and_weights(cli):
    words = [
        "--load",
        SIDED,
        "--baseline-op",
        "OldCell",
        "--candidate-op",
        "NewCell",
        "--sweep",
        "batch=[1,32]",
    ]
    check = json.loads(cli("check", *words, *BRIEFLY, "--format", "json").stdout)
    # 32 is the old cell's default, and must still reach the new one, or the inputs would not correspond.
    assert [(c["id"], c["values"]["status"]) for c in check["comparisons"]] == [
        ("OldCell[batch=1]", "agree"),
        ("OldCell", "agree"),
    ]
    assert "--set batch=32" in check["comparisons"][1]["command"] and check["warnings"] == []


def test_identical_sides_are_warned_of_and_a_finished_check_resumes_as_it_was(tmp_path):
    arguments = dict(op="nd.relu", preset="smoke", threads=1, output=tmp_path / "check.json", **BRIEF)
    first = gluonbench.check(**arguments)
    assert "very same library" in first.warnings[0]
    headline = " ".join(repr(first).partition("\n\n")[0].split())
    assert "the same build with the same settings" in headline
    assert "only the typical time was judged" in headline
    again = gluonbench.check(**arguments, resume=True)
    assert again.comparisons == first.comparisons
    assert all(seen.is_pinned for seen in first.observations if seen.is_timed)
    assert 0 < first.comparisons[0].floor_s < 0.1
    assert gluonbench.check(**arguments, resume=True, threshold=1e6).comparisons[0].verdict == "same"


def test_classes_without_a_file_are_checked_in_this_process():
    class Once(gluonbench.Benchmark):
        default_parameters = {"data": (4, 4)}

        def build(self):
            self.data = self.tensor("data")

        def forward(self):
            return self.data + self.data

    class Thrice(Once):
        def forward(self):
            return self.data * 3

    cores = os.sched_getaffinity(0)
    check = gluonbench.check(Once, Thrice, sweep={"data": [(2, 2), (3, 3)]}, **BRIEF)
    assert [each.verdict for each in check.comparisons] == ["differs", "differs"]
    assert "share the calling process" in repr(check) and check.comparisons[0].command is None
    assert {row["verdict"] for row in check.to_rows()} == {"differs"}
    assert os.sched_getaffinity(0) == cores


def test_nothing_comparable_exits_2_or_125(cli):
    words = ["check", "--load", SIDED, "--op", "NeverWorks"]
    assert (cli(*words).returncode, cli(*words, "--bisect").returncode) == (2, 125)


def test_a_shard_is_judged_as_strictly_as_the_whole(monkeypatch):
    from gluonbench.judge.stats import paired

    families, rule_for = [], paired.rule_for
    monkeypatch.setattr(paired, "rule_for", lambda *given: families.append(given[1]) or rule_for(*given))
    check = gluonbench.check(
        load=SIDED, op="NeverWorks", sweep={"data": [(n, 2) for n in range(1, 7)]}, shard="1/3"
    )
    assert (len(check.comparisons), families) == (2, [6])


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (dict(op="Dense", candidate_set={"unit": 3}), "Did you mean 'units'"),
        (dict(op=["Dense", "LSTM"], candidate_op="GRU"), "stands in for one benchmark"),
        (dict(candidate_op="GRU"), "only one side has a benchmark"),
        (dict(baseline_op="Dense", candidate_op="GRU", set={"units": 3}), "--baseline-set"),
        (dict(op="Dense", threshold=0), "threshold must be a positive number"),
        (dict(op="Dense", max_pairs=4), "at least 5"),
        (dict(op="Dense", candidate_mode="hybird"), "Did you mean 'hybrid'"),
    ],
)
def test_mistakes_are_refused_before_measuring(arguments, said):
    with pytest.raises(gluonbench.UsageError, match=said):
        gluonbench.check(**arguments)


@pytest.mark.parametrize("release", ["1.6.0", "2.0.0b1"])
def test_another_release_works_as_a_side(release):
    names = ["Conv2D", "MaxPool2D", "BatchNorm", "Dense", "nd.batch_dot", "nd.argsort", "nn.Dropout"]
    names += ["rnn.LSTM", "nn.GroupNorm", "nd.GroupNorm"]
    flags = dict(preset="smoke", situation="plain", threshold=1000, **BRIEF)
    check = gluonbench.check(f"mxnet=={release}", op=names, **flags)
    assert check.baseline_environment["mxnet"].startswith(release[:5])
    assert [each.values.status for each in check.comparisons] == ["agree"] * len(names)
    assert all(len(each.phases["forward"].pair_ratios) >= 3 for each in check.comparisons)


def test_a_suite_accepts_only_the_failure_that_it_names(tmp_path):
    cases = [
        {"benchmark": "Raises", "expect": {"failure": "no such kernel"}},
        {"benchmark": "CrashesOnRealWeights", "expect": {"failure": "wrong values"}},
        {"benchmark": "NeverWorks", "expect": {"failure": True}},
    ]
    (tmp_path / "suite.json").write_text(json.dumps({"format": 1, "cases": cases}))
    sides = {"baseline_env": {"KERNEL": "naive"}, "candidate_env": {"KERNEL": "tiled", "SIDE": 1}}
    check = gluonbench.check(suite=tmp_path / "suite.json", load=SIDED, **sides, **BRIEF)
    assert [(each.verdict, bool(each.accepted)) for each in check.comparisons] == [
        ("broke", True),
        ("broke", False),
        ("not comparable", False),
    ]
    assert check.comparisons[2].notes == ["the suite expects it to fail"]
    assert {"the suite", "Raises", "the candidate's KERNEL"} <= set(check.sources)
    assert "SIGSEGV" in check.comparisons[1].reason and check.exit_status == 1
    assert "<hidden, differs>" in repr(check) and "tiled" not in repr(check)
