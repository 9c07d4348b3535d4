"""Files that 1.0.0 wrote open whole, and its shards join. They are never regenerated. Needs no MXNet."""

import json

import pytest

# Statuses are given only where the file plainly earns one.
WHOLE = {
    "compare": None,
    "interrupted-run": 2,
    "failure-did-not-come": 1,
    "spec-by-flag": 0,
    "spec-by-suite": 0,
    "run-shard-1-reported-alone": 2,
}
SHARDS = ["run-shard-1", "run-shard-2", "check-shard-1", "check-shard-2"]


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
    assert lost({**then, "complete": False}, document) == []
    assert status != 0


@pytest.mark.parametrize(
    ("names", "key"),
    [
        (["run-shard-1", "run-shard-2"], "results"),
        (["run-shard-1-reported-alone", "run-shard-2"], "results"),
        (["check-shard-2", "check-shard-1"], "comparisons"),
    ],
    ids=["run", "run-once-reported-alone", "check"],
)
def test_shards_join(saved, reported, lost, names, key):
    parts = [saved(name) for name in names]
    then = {case["id"]: case for part in parts for case in part[key]}
    joined, _ = reported(*names)
    assert sorted(case["id"] for case in joined[key]) == sorted(then)
    assert lost(then, {case["id"]: case for case in joined[key]}) == []
    assert lost({name: parts[0][name] for name in ("kind", "settings", "selection")}, joined) == []
    assert (joined["complete"], joined["shard"]) == (True, None)
    assert not set(joined["warnings"]) & set(saved("run-shard-1-reported-alone")["warnings"])
