"""Cases keep the ids of 1.0.0, by which saved files are matched. The records are never regenerated."""

import hashlib
import json

import pytest

ADDED_SINCE = {"release": ["--tag", "!python"]}  # leaves those cases out


@pytest.fixture(scope="module")
def ids(listed):
    return lambda *words: sorted(case["id"] for case in listed(*words))


@pytest.mark.parametrize("suite", ["smoke", "release", "functions", "resnext50", "deform-conv"])
def test_a_suite_keeps_its_ids(ids, record, suite):
    assert ids("--suite", suite, *ADDED_SINCE.get(suite, ())) == record("suite-ids")[suite]


def test_the_largest_suite_keeps_its_ids(ids, record):
    found = ids("--suite", "conv-matrix")
    digest = hashlib.sha256("\n".join(found).encode()).hexdigest()
    assert {"count": len(found), "sha256": digest} == record("suite-ids")["conv-matrix"]


def test_a_shard_keeps_its_cases(ids, record):
    assert (
        ids("--suite", "release", *ADDED_SINCE["release"], "--shard", "1/3")
        == record("suite-ids")["release 1/3"]
    )


@pytest.mark.parametrize("name", ["shapes and words", "specs over a suite"])
def test_typed_parameters_keep_their_ids(ids, record, name):
    then = record("spellings")[name]
    assert ids(*then["arguments"]) == then["ids"]


def test_a_suite_that_model_saved_keeps_its_ids(ids, samples):
    model = json.loads((samples / "1.1.0/model.json").read_text("utf-8"))
    then = sorted(case["id"] for case in [model["whole"], *model["results"]])
    assert ids("--suite", samples / "1.1.0/layers.yaml") == then


def test_a_suite_that_profile_saved_still_runs(command, samples):
    done = command("--suite", samples / "2.0.0/workload.yaml", "--runs", 1, "--format", "json")
    [result] = json.loads(done.stdout)["results"]
    assert result["output_shapes"] == [[2, 2]] and list(result["phases"]) == ["forward", "backward"]
