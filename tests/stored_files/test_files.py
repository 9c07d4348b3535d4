"""The files of each release open whole, and its shards join. Needs no MXNet."""

import json

import pytest

import gluonbench

# Statuses are given only where the file plainly earns one.
WHOLE = {
    "1.0.0/compare": None,
    "1.0.0/interrupted-run": 2,
    "1.0.0/failure-did-not-come": 1,
    "1.0.0/spec-by-flag": 0,
    "1.0.0/spec-by-suite": 0,
    "1.0.0/run-shard-1-reported-alone": 2,
    "1.1.0/compare": None,
    "1.1.0/check": None,
    "1.1.0/model-check": None,
    "1.1.0/interrupted-run": 2,
    **dict.fromkeys((f"1.1.0/{name}" for name in ("run", "roofline", "model", "capacity", "history")), 0),
    "2.0.0/run": 0,
    "2.0.0/check": 1,
    "2.0.0/profile": 0,
}
SHARDS = [
    "1.0.0/run-shard-1",
    "1.0.0/run-shard-2",
    "1.0.0/check-shard-1",
    "1.0.0/check-shard-2",
    "1.1.0/run-shard-1",
]


@pytest.fixture
def saved(samples):
    return lambda name: json.loads((samples / f"{name}.json").read_text("utf-8"))


@pytest.fixture
def reported(command, samples):
    def report(*names):
        done = command("report", *(samples / f"{name}.json" for name in names), "--format", "json")
        assert done.stdout, done.stderr
        return json.loads(done.stdout), done.returncode

    return report


@pytest.mark.parametrize("name", WHOLE)
def test_a_file_opens_whole(saved, reported, lost, name):
    document, status = reported(name)
    assert lost(saved(name), document) == []
    assert WHOLE[name] in (None, status)


@pytest.mark.parametrize("name", SHARDS)
def test_a_lone_shard_opens_whole_and_does_not_pass(saved, reported, lost, name):
    then = saved(name)
    document, status = reported(name)
    assert set(then.pop("warnings")) <= set(document["warnings"])
    assert lost({**then, "complete": False, "awaits_other_shards": True}, document) == []
    assert status != 0


@pytest.mark.parametrize(
    ("names", "key"),
    [
        (["1.0.0/run-shard-1", "1.0.0/run-shard-2"], "results"),
        (["1.0.0/run-shard-1-reported-alone", "1.0.0/run-shard-2"], "results"),
        (["1.0.0/check-shard-2", "1.0.0/check-shard-1"], "comparisons"),
        (["1.1.0/run-shard-2", "1.1.0/run-shard-1"], "results"),
    ],
    ids=["run", "run-once-reported-alone", "check", "run-of-1.1.0"],
)
def test_shards_join(saved, reported, lost, names, key):
    parts = [saved(name) for name in names]
    then = {case["id"]: case for part in parts for case in part[key]}
    joined, _ = reported(*names)
    assert sorted(case["id"] for case in joined[key]) == sorted(then)
    assert lost(then, {case["id"]: case for case in joined[key]}) == []
    assert lost({name: parts[0][name] for name in ("kind", "settings", "selection")}, joined) == []
    assert (joined["complete"], joined["shard"]) == (True, None)
    assert not set(joined["warnings"]) & set(saved("1.0.0/run-shard-1-reported-alone")["warnings"])


def test_what_a_name_or_a_sentence_told_becomes_a_field(samples):
    [quantized] = gluonbench.report(samples / "1.1.0/roofline.json").results
    assert (
        quantized.is_quantized and not gluonbench.report(samples / "1.1.0/run.json").results[0].is_quantized
    )
    compared = gluonbench.report(samples / "1.1.0/compare.json").comparisons
    assert {case.parameters["units"]: case.only_in for case in compared} == {2: "old", 3: None, 4: "new"}


def test_a_name_decides_nothing_in_a_file_of_today(samples, tmp_path):
    run = gluonbench.report(samples / "1.1.0/run.json")
    run.results[0].benchmark = "NotQuantized"
    run.save(tmp_path / "run.json")
    assert not gluonbench.report(tmp_path / "run.json").results[0].is_quantized
