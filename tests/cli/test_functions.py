"""The commands as public functions, and their typed signatures."""

import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import gluonbench
from gluonbench.cli.commands import COMMANDS

TESTS = Path(__file__).parents[1]
SAMPLES = TESTS / "stored_files" / "samples" / "1.1.0"
SHARDS = [SAMPLES / f"run-shard-{number}.json" for number in (1, 2)]


def test_every_command_that_makes_a_document_is_public():
    assert set(COMMANDS) - set(gluonbench.__all__) == {"list", "doctor"}


def test_report_opens_a_file_and_joins_shards(tmp_path):
    joined = gluonbench.report(SAMPLES.glob("run-shard-*.json"), output=tmp_path / "run.json")
    joined.assert_passed()
    again = gluonbench.report(tmp_path / "run.json")
    assert [each.id for each in again.results] == ["nn.Dense[data=2x8,units=2]", "nn.Dense[data=2x8,units=3]"]
    assert again.to_rows() == joined.to_rows() and "2 cases: 2 ok" in repr(again)


def test_a_lost_shard_does_not_pass():
    lone = gluonbench.report(SHARDS[0])
    assert lone.exit_status == 2
    with pytest.raises(AssertionError, match="missing shard 2/2"):
        lone.assert_passed()


def test_compare_takes_files_and_what_a_function_returned():
    old, new = SAMPLES / "run.json", gluonbench.report(SAMPLES / "run.json")
    for phase in new.results[0].phases.values():
        phase.median_s *= 9
        phase.samples_s = [9 * each for each in phase.samples_s]
        phase.process_medians_s = [9 * each for each in phase.process_medians_s]
    found = gluonbench.compare(old, new, threshold=20)
    assert (found.comparisons[0].verdict, found.exit_status) == ("slower", 1)
    assert found.comparisons[0].phases["forward"].ratio == pytest.approx(9)


def test_two_runs_of_one_version_are_named_by_their_labels(tmp_path):
    new = gluonbench.report(SAMPLES / "run.json")
    new.label = "9d8e7f6"
    gluonbench.compare(SAMPLES / "run.json", new, output=tmp_path / "compare.md")
    lines = (tmp_path / "compare.md").read_text().splitlines()
    assert any("Baseline" in line and "1.9.1 (3f2c1ab)" in line for line in lines)
    assert any("Candidate" in line and "1.9.1 (9d8e7f6)" in line for line in lines)


def test_history_reads_files(tmp_path):
    found = gluonbench.history(SAMPLES / "run.json", output=tmp_path / "history.html")
    assert (found.kind, len(found.nights)) == ("history", 1) and (tmp_path / "history.html").exists()
    unfinished = [SAMPLES / "run.json", SAMPLES / "interrupted-run.json"]
    with pytest.raises(AssertionError, match="unfinished"):
        gluonbench.history(unfinished, fail_within=7).assert_passed()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gluonbench.report([]), "nothing to report"),
        (lambda: gluonbench.report(3), "must be a result file"),
        (lambda: gluonbench.history([]), "Name their files"),
        (lambda: gluonbench.compare(SAMPLES / "history.json", SAMPLES / "run.json"), "holds a history"),
        (lambda: gluonbench.compare(SAMPLES / "run.json", SAMPLES / "run.json", threshold=-1), "positive"),
        (lambda: gluonbench.model(None), "expected a name"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(gluonbench.UsageError, match=message):
        call()


def test_the_stub_follows_the_options():
    script = runpy.run_path(str(TESTS / "write_stub.py"))
    assert script["STUB"].read_text() == script["stub"](), "run python tests/write_stub.py"


def test_a_type_checker_knows_the_keywords(tmp_path):
    lines = [
        "import gluonbench",
        "gluonbench.run('Dense', threads=[1, 2], sweep={'units': range(1, 3)}).results[0].phases",
        "gluonbench.check(candidate_mode='hybrid', values=False, output='check.html').assert_passed()",
        "gluonbench.run('Dense', treads=2)",
        "gluonbench.check(candidate_mode='hybird')",
    ]
    (tmp_path / "use.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "use.py"]
    said = subprocess.run(command, cwd=TESTS.parent, capture_output=True, text=True).stdout
    assert [line.split(":")[1] for line in said.splitlines() if ": error: " in line] == ["4", "5"], said
