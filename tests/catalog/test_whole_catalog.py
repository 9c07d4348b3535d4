"""Every benchmark at its smoke size, through the real command."""

import fnmatch
import json
import subprocess
import sys

import pytest

from gluonbench import catalog
from gluonbench.common.parameters import with_universal
from gluonbench.worker.runtimes import compat

# Those of docs/catalog.md that show at the smoke size in float32.
FAULTS = {"nn.SELU"}
if compat.VERSION < (2, 0):
    FAULTS.add("nd.nag_mom_update")
if compat.VERSION == (1, 7):
    FAULTS.add("nn.GELU")
RANDOM = ["nd.random.*", "nd.sample_*", "*Dropout*", "rnn.ZoneoutCell"]
MUST_HAVE_A_REFERENCE = ["*conv*", "*pool*", "*norm*", "rnn.*", "nd.RNN", "*loss*", *RANDOM]


def matches(name, patterns):
    return any(fnmatch.fnmatch(name.lower(), pattern.lower()) for pattern in patterns)


@pytest.fixture(scope="module", params=["imperative", "hybrid"])
def run(request, tmp_path_factory):
    words = f"--op * --preset smoke --verify --warmup 1 --runs 2 --format json --mode {request.param}"
    finished = subprocess.run(
        [sys.executable, "-m", "gluonbench", *words.split()],
        cwd=tmp_path_factory.mktemp("catalog"),
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 1, finished.stderr  # for MXNet's faults
    return request.param, {row["benchmark"]: row for row in json.loads(finished.stdout)["results"]}


def verdicts(rows):
    return {name: row["verification"]["status"] for name, row in rows.items() if row["status"] == "ok"}


def test_the_glob_takes_every_benchmark(run):
    offered = {name for name in catalog.benchmarks() if name.startswith(("nd.", "nn.", "rnn.", "loss."))}
    assert offered - set(run[1]) == set()


def test_nothing_fails_crashes_or_hangs(run):
    rows = run[1].values()
    assert {row["id"]: row["reason"] for row in rows if row["status"] not in ("ok", "unsupported")} == {}
    assert [row["id"] for row in rows if any("crash" in note for note in row["notes"])] == []


def test_little_is_unsupported(run):
    mode, rows = run
    unsupported = {name for name, row in rows.items() if row["status"] == "unsupported"}
    if mode == "imperative" and compat.VERSION == (1, 9):
        assert unsupported <= {"nd.amp_multicast", "nn.SiLU"}
    assert len(unsupported) < (0.05 if mode == "imperative" else 0.25) * len(rows)


def test_exactly_the_documented_faults_fail_verification(run):
    mode, rows = run
    failed = {name for name, verdict in verdicts(rows).items() if verdict == "failed"}
    in_place = {"nd.nag_mom_update"} if mode == "hybrid" else set()  # no graph can hold it
    assert failed == FAULTS - in_place, {name: rows[name]["verification"]["reason"] for name in failed}


def test_at_least_85_percent_of_the_deterministic_have_a_reference(run):
    deterministic = [verdict for name, verdict in verdicts(run[1]).items() if not matches(name, RANDOM)]
    assert deterministic.count("no reference") <= 0.15 * len(deterministic)


def test_the_main_layers_and_the_random_operators_all_have_one(run):
    lacking = [name for name, verdict in verdicts(run[1]).items() if verdict == "no reference"]
    assert [name for name in lacking if matches(name, MUST_HAVE_A_REFERENCE)] == []


def test_every_timed_backward_pass_with_a_fixed_answer_is_checked(run):
    rows = run[1]
    passed = [name for name, verdict in verdicts(rows).items() if verdict == "passed"]
    timed = [name for name in passed if "backward" in rows[name]["phases"] and not matches(name, RANDOM)]
    assert len(timed) > 150
    assert [name for name in timed if rows[name]["verification"]["gradient_error"] is None] == []


@pytest.mark.parametrize("smoke", [False, True], ids=["default", "smoke"])
def test_no_softmax_runs_over_one_element(smoke):
    found = {name: cls for name, cls in catalog.benchmarks().items() if matches(name, ["*softm*", "*KLDiv*"])}
    assert len(found) >= 8
    for name, cls in found.items():
        parameters = with_universal({**cls.default_parameters, **(cls.smoke_parameters if smoke else {})})
        assert (parameters.get("data") or parameters["pred"])[parameters.get("axis", -1)] > 1, name
