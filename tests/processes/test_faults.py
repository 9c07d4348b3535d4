"""Whatever a case does to its worker, it becomes a row, and the run goes on."""

import json
import platform

import pytest

import gluonbench
from gluonbench.common.errors import CaseError
from gluonbench.measure.environments import interpreters
from gluonbench.measure.processes.target import Target
from gluonbench.worker.rpc import protocol

QUICK = dict(warmup=1, runs=2)


def rows(run):
    return {result.benchmark: result for result in run.results}


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_users_mistakes_cost_only_their_own_rows(cli, faulty):
    line = 1 + next(n for n, text in enumerate(faulty.read_text().splitlines()) if "1 / 0" in text)
    failing = {
        "Reads": "EOFError",
        "Exits": "sys.exit(3)",
        "Raises": f"ZeroDivisionError: division by zero ({faulty}, line {line})",
        "BadConstructor": "KeyError: 'forgotten'",
        "Outgrows": "MemoryError",
        "LeavesAnError": "ValueError: first",
    }
    names = ["Prints", *failing, "ClosesOutput", "Fine"]
    done = cli("--load", faulty, "--op", *names, "--runs", 2, "--format", "json", input="not for workers\n")
    results = {result["benchmark"]: result for result in json.loads(done.stdout)["results"]}
    assert done.returncode == 1
    assert "Traceback" not in done.stderr and "forged" not in done.stderr
    assert {name: results[name]["status"] for name in names} == {
        name: "failed" if name in failing else "ok" for name in names
    }
    for name, cause in failing.items():
        assert cause in results[name]["reason"]
    assert not any(result["notes"] for result in results.values())


def test_a_file_that_fails_at_import_is_a_row(tmp_path):
    (tmp_path / "broken.py").write_text("import os\nimport no_such_module\n")
    (tmp_path / "typo.py").write_text("def (\n")
    (tmp_path / "sound.py").write_text(
        "from gluonbench import Benchmark\n"
        "class Sound(Benchmark):\n"
        "    def forward(self):\n"
        "        return self.tensor('x', (2,)) + 1\n"
    )
    found = rows(gluonbench.run(load=tmp_path, set={"run_backward": False}, **QUICK))
    assert [result.status for result in found.values()] == ["failed", "ok", "failed"]
    assert "no_such_module" in found["broken.py"].reason and "broken.py, line 2" in found["broken.py"].reason
    assert "SyntaxError" in found["typo.py"].reason and "line 1" in found["typo.py"].reason


@pytest.mark.skipif(platform.machine() != "x86_64", reason="other processors divide by zero without a signal")
@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *((name, "SIGFPE") for name in ("ZeroGroups", "ZeroNormGroups", "DividesByZero", "EmptyRange")),
        ("SlicesAConvolution", "SIGFPE"),
        ("ScattersFarAway", "SIGSEGV"),
        ("LastFarAway", "SIGSEGV"),
        ("DiesBeforeItsChild", "SIGKILL"),
    ],
)
def test_each_death_is_named(faulty, name, cause):
    with Target(interpreters.current()) as target, pytest.raises(CaseError, match=cause) as caught:
        target.worker().ask(protocol.Prepare(name, str(faulty), {}), 60)
    assert caught.value.status == "crashed"


def test_a_crashed_case_is_tried_once_more_in_a_fresh_worker(faulty):
    names = ["ExitsHard", "KilledOnce", "Damages", "Innocent"]
    run = gluonbench.run(names, load=faulty, **QUICK)
    found = rows(run)
    assert [found[name].status for name in names] == ["crashed", "ok", "ok", "ok"]
    assert "exited with status 0" in found["ExitsHard"].reason
    assert found["ExitsHard"].notes == ["crashed again in a fresh worker"]
    assert "tried again after a crash: killed by SIGKILL" in found["KilledOnce"].notes[0]
    assert "tried again after a crash: killed by SIGABRT" in found["Innocent"].notes[0]
    assert run.exit_status == 1


def test_a_corrupted_heap_does_not_cost_the_next_case(faulty):
    run = gluonbench.run(["LabelTooLarge", "Fine"], load=faulty, **QUICK)
    assert rows(run)["Fine"].status == "ok"


def test_a_hang_inside_mxnet_ends_at_the_timeout(faulty):
    stuck, fine = gluonbench.run(["Stuck", "Fine"], load=faulty, timeout=3, **QUICK).results
    assert (stuck.status, stuck.reason) == ("timeout", "not done within the --timeout of 3 s")
    assert fine.status == "ok"


def test_what_cannot_fit_or_run_here_is_no_finding():
    sweep = {"data": [(10**6, 10**7), (2, 2)], "dtype": ["float16", "float32"]}
    run = gluonbench.run("Dense", sweep=sweep, **QUICK)
    assert [result.status for result in run.results] == ["skipped", "skipped", "unsupported", "ok"]
    assert "at least 146 TiB of memory" in run.results[1].reason
    assert run.exit_status == 0
    run.results.pop()
    assert run.exit_status == 2


def test_a_file_that_is_mended_loses_its_row_on_a_resume(tmp_path):
    arguments = dict(load=tmp_path / "mine.py", output="run.json", resume=True, **QUICK)
    text = (
        "from gluonbench import Benchmark\nclass Mine(Benchmark):\n"
        "    def build(self): self.data, self.block = self.tensor('data', 4), lambda x: x + x\n"
    )
    (tmp_path / "mine.py").write_text(text + "(")
    assert list(rows(gluonbench.run(**arguments))) == ["mine.py"]
    (tmp_path / "mine.py").write_text(text)
    assert {name: row.status for name, row in rows(gluonbench.run(**arguments)).items()} == {"Mine": "ok"}
