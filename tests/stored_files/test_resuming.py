"""What 1.1.0 left unfinished goes on with --resume. 1.0.0 timed in another way, so its files do not."""

import json

import pytest

# The commands that were stopped.
RUN = ["--warmup", 50, "--runs", 3, "--suite"]
CHECK = [
    "check",
    "--op",
    "Dense",
    "--set",
    "data=2x8",
    "--sweep",
    "units=[2,3]",
    "--candidate-mode",
    "hybrid",
]
CHECK += ["--warmup", 1, "--runs", 3, "--max-pairs", 5]


@pytest.fixture(scope="module")
def environment(command, tmp_path_factory):
    """This machine's, since a resume refuses results from another."""
    path = tmp_path_factory.mktemp("fresh") / "run.json"
    done = command("--op", "Dense", "--preset", "smoke", "--warmup", 1, "--runs", 1, "--output", path)
    assert done.returncode == 0, done.stderr
    return json.loads(path.read_text("utf-8"))["environment"]


@pytest.fixture
def output(tmp_path):
    return tmp_path / "result.json"


@pytest.fixture
def plant_journal(samples, environment, output):
    """Copies a journal to where --resume looks for it, and returns its entries."""

    def plant(name):
        first, *lines = (samples / name).read_text("utf-8").splitlines(keepends=True)
        header = json.loads(first)
        header.update({key: environment for key in ("environment", "baseline_environment") if key in header})
        output.with_suffix(".json.journal").write_text("".join([json.dumps(header), "\n", *lines]), "utf-8")
        return [json.loads(line) for line in lines]

    return plant


@pytest.fixture
def resume(command, output):
    def finish(*words):
        done = command(*words, "--output", output, "--resume")
        assert done.returncode in (0, 1), done.stderr  # a check's verdict depends on the machine
        document = json.loads(output.read_text("utf-8"))
        assert document["complete"]
        return document

    return finish


def by_id(cases):
    return {case["id"]: case for case in cases}


def assert_finished(results, held, lost):
    assert [(each["name"], each["status"]) for each in results] == [(f"fc-{n}", "ok") for n in (2, 3, 4, 5)]
    assert len(held) == 2
    assert lost(by_id(held), by_id(results)) == []


def test_a_killed_run_goes_on(plant_journal, resume, samples, lost):
    held = plant_journal("1.1.0/killed-run.json.journal")
    assert_finished(resume(*RUN, samples / "1.1.0/sizes.yaml")["results"], held, lost)


def test_an_interrupted_run_goes_on(environment, output, resume, samples, lost):
    saved = json.loads((samples / "1.1.0/interrupted-run.json").read_text("utf-8"))
    output.write_text(json.dumps({**saved, "environment": environment}), "utf-8")
    assert_finished(resume(*RUN, samples / "1.1.0/sizes.yaml")["results"], saved["results"], lost)


def test_a_killed_check_goes_on(plant_journal, resume, lost):
    held = plant_journal("1.1.0/killed-check.json.journal")
    comparisons = by_id(resume(*CHECK)["comparisons"])
    assert set(comparisons) == set(by_id(held))
    for case_id, comparison in comparisons.items():
        pairs = [entry for entry in held if entry["id"] == case_id]
        assert lost(pairs[0]["values"], comparison["values"]) == []
        for phase in ("forward", "backward"):
            ratios = comparison["phases"][phase]["pair_ratios"]
            assert len(ratios) > len(pairs)
            assert ratios[: len(pairs)] == pytest.approx([pair["phases"][phase]["ratio"] for pair in pairs])


def test_a_check_of_a_model_goes_on(environment, output, resume, samples, lost):
    saved = json.loads((samples / "1.1.0/model-check.json").read_text("utf-8"))
    output.write_text(json.dumps({**saved, "environment": environment, "baseline_environment": environment}))
    words = ["--input", "data=2,8", "--warmup", 1, "--runs", 3, "--max-pairs", 5]
    resumed = resume("check", "--model", samples / "1.1.0/tiny-symbol.json", *words)
    assert resumed["work"] == saved["work"]
    assert lost(saved["observations"][0]["phases"], resumed["observations"][0]["phases"]) == []


@pytest.mark.parametrize(
    "name", ["killed-run.json.journal", "killed-check.json.journal", "interrupted-run.json"]
)
def test_what_the_first_release_left_is_refused_and_kept(command, samples, output, name):
    planted = output.with_name(f"result.{name.partition('.')[2]}")
    planted.write_bytes((samples / "1.0.0" / name).read_bytes())
    words = CHECK if "check" in name else [*RUN, samples / "1.0.0/sizes.yaml"]
    done = command(*words, "--output", output, "--resume")
    assert done.returncode == 2 and "way of timing has changed" in done.stderr and "1.0.0" in done.stderr
    assert planted.read_bytes() == (samples / "1.0.0" / name).read_bytes()
