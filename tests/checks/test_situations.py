"""A check and --verify find what shows only in some situation, and raise no false alarm."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import mxnet as mx
import pytest

import gluonbench
from gluonbench.cases import shapes
from gluonbench.common.errors import CaseError
from gluonbench.judge import situations as judging
from gluonbench.measure.pairs import recurrence, steadiness
from gluonbench.results.comparison import BOTH, ValueComparison
from gluonbench.results.result import Verification

SITUATED = Path(__file__).with_name("situated.py")
OLD = os.environ.get("GLUONBENCH_TEST_PY37")
needs_old = pytest.mark.skipif(not OLD, reason="it needs an environment with MXNet 1.6")


def document_of(*words):
    command = [sys.executable, "-m", "gluonbench", *map(str, words), "--format", "json"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def checked(*words):
    return {
        each["benchmark"]: each
        for each in document_of("check", "--no-times", "--no-memory", *words)["comparisons"]
    }


def outcomes(case, verdict):
    return [each["situation"] for each in case["values"]["outcomes"] if each["verdict"] == verdict]


@pytest.fixture(scope="module")
def situated():
    return checked("--load", SITUATED, "--candidate-env", "BAD=1")


@pytest.mark.parametrize(
    ("name", "situation"),
    [
        ("Overwrites", "second-step"),
        ("BeginsToOverwrite", "add"),
        ("KeepsFirstWeights", "second-step"),
        ("KeepsLargestBatch", "after-another-batch"),
        ("WrongInPredictMode", "predict"),
        ("Overflows", "large"),
        ("RoundsHalvesDown", "ties"),
        ("WrongNowAndThen", "many-calls"),
        ("NeedsBothGradients", "gradient-of-other"),
    ],
)
def test_a_fault_is_found_and_named(situated, name, situation):
    case = situated[name]
    assert case["verdict"] == "differs" and outcomes(case, "differs")[0] == situation
    assert situation in case["values"]["reason"] and "plain" in case["values"]["situations"]


def test_the_command_repeats_just_that_situation(situated):
    [again] = document_of(*shlex.split(situated["Overflows"]["command"])[1:])["comparisons"]
    assert (again["verdict"], again["values"]["situations"], again["phases"]) == ("differs", ["large"], {})


def test_a_crash_costs_only_its_situation(situated):
    case = situated["CrashesInPredictMode"]
    assert case["verdict"] == "broke" and outcomes(case, "broke")[0] == "predict"
    assert (
        "SIGSEGV" in case["reason"] and "predict" in case["reason"] and "ties" in case["values"]["situations"]
    )


def test_a_fault_of_both_builds_is_only_listed(situated):
    case = situated["RaisesOnBothSides"]
    assert (case["verdict"], case["gate"], outcomes(case, "both")) == ("same", "cleared", ["large"])


def test_a_candidate_that_alone_matches_the_reference_is_fixed(situated):
    case = situated["NoLongerOverflows"]
    assert (case["verdict"], case["gate"], outcomes(case, "fixed")) == ("fixed", "cleared", ["large"])


def test_without_a_reference_the_baselines_simpler_step_shows_who_is_right(situated):
    case = situated["NoLongerOverwrites"]
    assert (case["verdict"], case["gate"], outcomes(case, "fixed")[0]) == ("fixed", "cleared", "add")


def test_a_baseline_with_a_wrong_gradient_cannot_accuse_the_candidate_at_ties(situated):
    case = situated["GetsItsGradientRight"]
    assert (case["verdict"], outcomes(case, "fixed")[0], outcomes(case, "differs")) == ("fixed", "plain", [])


@pytest.mark.parametrize(("status", "is_excuse"), [("crashed", True), ("failed", True), ("timeout", False)])
def test_only_a_sides_own_failure_shows_that_it_is_unsteady(monkeypatch, status, is_excuse):
    def failing(*arguments):
        raise CaseError(status, "it went wrong")

    monkeypatch.setattr(steadiness, "against_itself", failing)
    assert bool(steadiness.variation("baseline", *[None] * 5)) == is_excuse


@pytest.mark.parametrize(
    "name", ["SortsTiesTheOtherWay", "RoundsAnotherWayWhenSaturated", "KeysInAnotherOrder"]
)
def test_what_is_open_to_choice_agrees(situated, name):
    assert (situated[name]["verdict"], situated[name]["gate"]) == ("same", "cleared")


@pytest.mark.parametrize("name", ["LengthByProcess", "ReadsUnwrittenMemory"])
def test_a_baseline_that_does_not_repeat_itself_leaves_the_case_open(situated, name):
    case = situated[name]
    assert (case["verdict"], case["gate"]) == ("inconclusive", "open")
    assert "does not repeat" in case["doubts"]["values"]


def test_running_statistics_are_compared_however_many_calls_were_timed():
    words = "check --op BatchNorm --set data=4x3x6x6 momentum=0.5 --candidate-set momentum=0.9 --no-memory"
    [case] = document_of(*words.split(), "--threshold", 500, "--situation", "plain")["comparisons"]
    assert case["verdict"] == "differs" and "running_mean" in case["values"]["reason"]


def test_two_implementations_meet_only_ordinary_values():
    [case] = checked("--op", "nd.round", "--candidate-op", "nd.rint", "--preset", "smoke").values()
    assert case["verdict"] == "same" and "second-step" in case["values"]["situations"]
    halves = "data={values:[0.5,1.5,2.5,-0.5]}"
    [case] = checked("--op", "nd.round", "--candidate-op", "nd.rint", "--set", halves).values()
    assert case["verdict"] == "differs"


GLITCH = """
import os
import pathlib
import mxnet as mx

sin, seen, when = mx.nd.sin, [], os.environ["GLITCH"]
marker = pathlib.Path(__file__).with_name("a worker has called it")

def glitching(data, **options):
    global earlier, first_size
    if not seen:
        earlier, first_size = marker.read_text() if marker.exists() else "", abs(data).max()
        marker.write_text(earlier + "x")
    is_first_worker = not earlier
    seen.append(data)
    is_second_call = sum(each is data for each in seen) == 2
    instances = len(set(map(id, seen)))
    is_wrong = {
        "once": is_first_worker and is_second_call and data is seen[0],
        "once in two workers": len(earlier) < 2 and is_second_call and data is seen[0],
        "in every instance": is_second_call,
        "in one worker": is_first_worker,
        "now and then": is_second_call and instances % 5 == (1 if is_first_worker else 3),
        "after another situation": abs(data).max() > 20 > first_size,
    }[when]
    return sin(data, **options) + float(bool(is_wrong))

mx.nd.sin = glitching
"""


@pytest.mark.parametrize(
    ("when", "side", "verdict"),
    [
        ("once", "candidate", "same"),
        ("once in two workers", "candidate", "inconclusive"),
        ("in every instance", "candidate", "differs"),
        ("now and then", "candidate", "differs"),
        ("after another situation", "candidate", "differs"),
        ("in one worker", "candidate", "inconclusive"),
        ("in one worker", "baseline", "same"),
    ],
)
def test_a_difference_counts_only_if_it_comes_back_in_fresh_workers(
    tmp_path, monkeypatch, when, side, verdict
):
    for name, fewer in {"_TRIES": 6, "_PATIENCE": 1, "_RETURNS": 2}.items():
        monkeypatch.setattr(recurrence, name, fewer)
    (tmp_path / "sitecustomize.py").write_text(GLITCH)
    situations = ["plain", "large"] if when == "after another situation" else "plain"
    options = dict(preset="smoke", times=False, memory=False, situation=situations)
    env = {f"{side}_env": {"PYTHONPATH": tmp_path, "GLITCH": when}}
    [case] = gluonbench.check(op="nd.sin", **env, **options).comparisons
    assert case.verdict == verdict
    assert any("too rarely" in note for note in case.notes) == (verdict == "same")


RACE = """
import os
import mxnet as mx

sin, seen = mx.nd.sin, []

def racing(data):
    if not any(each is data for each in seen):
        seen.append(data)
    if os.environ["SIDE"] == "new":
        return sin(data) + 1
    return sin(data) + (len(seen) if len(seen) > 6 and abs(data).max() > 20 else 0)

mx.nd.sin = racing
"""


def test_a_race_of_the_baseline_excuses_only_its_own_situation(tmp_path, monkeypatch):
    monkeypatch.setattr(recurrence, "_PROMPT_RETURNS", 1)
    (tmp_path / "sitecustomize.py").write_text(RACE)
    sides = {"baseline_env": "old", "candidate_env": "new"}
    env = {key: {"PYTHONPATH": tmp_path, "SIDE": side} for key, side in sides.items()}
    options = dict(preset="smoke", times=False, memory=False, situation=["large", "small"])
    [case] = gluonbench.check(op="nd.sin", **env, **options).comparisons
    found = {each.situation: each.verdict for each in case.values.outcomes}
    assert (case.verdict, found) == ("differs", {"large": BOTH, "small": "differs"})


SHORTCUTS = """
import mxnet as mx

sin, norm = mx.nd.sin, mx.nd.norm
mx.nd.sin = lambda data: sin(data) * (data.shape[-1] < 1000)
mx.nd.norm = lambda data, **given: norm(data, **given) * (data.square().sum() * 0 + 1)
"""


def test_long_axes_and_large_halves_are_tried(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(SHORTCUTS)
    words = ["--op", "nd.sin", "nd.norm", "--preset", "smoke", "--candidate-env", f"PYTHONPATH={tmp_path}"]
    found = checked(*words, "--situation", "plain", "large", "long-axis", "dtype=float16*")
    assert outcomes(found["nd.sin"], "differs") == ["long-axis"]
    assert outcomes(found["nd.norm"], "differs") == ["dtype=float16+large"]


def test_a_long_axis_does_not_make_a_huge_covariance():
    words = ["--op", "np.random.multivariate_normal", "--preset", "smoke"]
    [case] = checked(*words, "--situation", "plain", "long-axis").values()
    assert case["values"]["situations"] == ["plain"]


def test_a_part_of_the_default_check_passes_against_itself():
    check = document_of("check", "--no-times", "--no-memory", "--shard", "7/60")
    compared = [each["values"]["situations"] for each in check["comparisons"] if each["values"]]
    assert check["outcome"] == "passed" and sum(map(len, compared)) > 200
    assert any("catalog" in each["tags"] for each in check["comparisons"])


@needs_old
def test_real_faults_of_an_old_release():
    words = ["--suite", "release", "--tag", "catalog", "--op", "nd.LRN", "nd.take", "rnn.GRU"]
    words += ["--situation", "add", "*axis=*", "num_layers=3,hidden_size=8"]
    worse, better = checked(*words, "--candidate", OLD), checked(*words, "--baseline", OLD)
    assert {name: each["verdict"] for name, each in worse.items()} == dict.fromkeys(worse, "differs")
    assert "add" in outcomes(worse["nd.LRN"], "differs") and "add" in outcomes(better["nd.LRN"], "fixed")
    assert any("axis=" in each for each in outcomes(better["nd.take"], "fixed"))


@needs_old
def test_verify_finds_a_gradient_that_grows_with_every_step():
    words = ["--op", "take", "--preset", "smoke", "--set", "axis=1", "--verify", "--runs", 2]
    words += ["--situation", "second-step"]
    found = [document_of(*words, "--python", each)["results"][0]["verification"] for each in (OLD, "current")]
    assert [each["status"] for each in found] == ["failed", "passed"]
    assert found[0]["failed_situations"] == ["second-step"] and "second-step" in found[0]["reason"]


def test_verify_notes_a_fault_in_a_remote_use_and_fails_on_it_if_asked():
    words = ["--op", "MaxPool1D", "--preset", "smoke", "--verify", "--runs", 2]
    [usual], [asked] = (document_of(*words, *more)["results"] for more in ([], ["--situation", "predict-*"]))
    assert usual["verification"]["status"] == "passed" and "predict-with-backward" in str(usual["notes"])
    assert asked["verification"]["failed_situations"] == ["predict-with-backward"]


def test_a_situation_may_skip_a_case_but_not_all(cli):
    words = [
        "check",
        "--no-times",
        "--no-memory",
        "--op",
        "relu",
        "argmax",
        "--preset",
        "smoke",
        "--situation",
    ]
    assert cli(*words, "add").returncode == 0
    done = cli(*words, "ad")
    assert done.returncode == 2 and "no selected case has the situation ad." in done.stderr


def test_verify_does_not_pass_in_a_situation_that_no_case_has(cli):
    words = ["--op", "relu", "--preset", "smoke", "--runs", 2, "--verify", "--situation"]
    assert [cli(*words, name).returncode for name in ("add", "ad")] == [0, 1]


def test_the_calling_process_is_spared_the_situations_that_may_kill_it():
    check = gluonbench.check(
        *[lambda x: mx.nd.softmax(x)] * 2, set={"x": (2, 16, 4, 4)}, times=False, memory=False
    )
    situations = check.comparisons[0].values.situations
    assert check.outcome == "passed" and "add" in situations and "convolved" not in situations


@pytest.mark.parametrize(
    ("differing", "gradient_error", "is_fixed"),
    [
        (["outputs"], None, True),
        (["gradients"], 0.0, True),
        (["gradients"], None, False),
        (["outputs", "state"], 0.0, False),
    ],
)
def test_fixed_needs_the_reference_to_cover_all_that_differs(differing, gradient_error, is_fixed):
    found = ValueComparison("differ", "off", 1.0, 1e-4, differing=differing)
    was, now = Verification("failed", "wrong"), Verification("passed", gradient_error=gradient_error)
    assert (judging.settled_by_reference("add", found, was, now) is not None) == is_fixed


def test_guessed_shapes_keep_equal_sizes_equal():
    product = {"lhs": (8, 16), "rhs": (16, 4), "bias": (1, 4)}
    assert shapes.odd(product) == {"lhs": (9, 17), "rhs": (17, 5), "bias": (1, 5)}
    assert shapes.with_batch({"pred": (8, 3), "label": (8,)}, 1) == {"pred": (1, 3), "label": (1,)}
    assert shapes.as_images({"lhs": (4, 6), "rhs": (1, 6)}, 16) == {
        "lhs": (2, 16, 4, 6),
        "rhs": (2, 16, 1, 6),
    }
    assert shapes.states_channels({"data": (6, 5)}, {"in_channels": 5})
    assert shapes.larger({"data": (2, 3, 5, 6)}) == {"data": (5, 3, 8, 9)}
