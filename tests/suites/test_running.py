import json
from pathlib import Path

import pytest

import gluonbench
from gluonbench.cases.expectations import Expectations
from gluonbench.results.result import Phase, Result, Verification

SAMPLE = Path(__file__).parent / "samples/format-1.yaml"


def test_a_suite_runs_and_resumes(cli, tmp_path):
    command = ["--suite", SAMPLE, "--runs", 2, "--warmup", 1, "--output", "run.json"]
    assert cli(*command, "--tag", "!smoke").returncode == 0
    first = json.loads((tmp_path / "run.json").read_text())["results"]
    resumed = cli(*command, "--resume")
    assert resumed.returncode == 0 and f"measurements of {len(first)} cases" in resumed.stderr
    results = {each["name"]: each for each in json.loads((tmp_path / "run.json").read_text())["results"]}
    assert len(results) == len(first) + 2 and all(results[each["name"]] == each for each in first)

    assert [results[name]["output_shapes"] for name in ("scaled", "unscaled")] == [[[4, 2]], [[4, 3]]]
    assert (results["bad-groups"]["status"], results["bad-groups"]["expected_failure"]) == ("failed", True)
    dense = results["fc-8-6-float32"]
    seconds = dense["phases"]["forward"]["median_s"]
    assert dense["metrics"] == pytest.approx(
        {"gflops": 2 * 8 * 16 * 6 / seconds / 1e9, "rows/s": 8 / seconds}
    )
    assert dense["provenance"] == {"source": "the tests"}


@pytest.mark.parametrize(("file", "named"), [("mine.yaml", "the suite"), ("mine.py", "Twice")])
def test_results_from_before_an_edit_are_not_resumed(tmp_path, file, named):
    (tmp_path / "mine.py").write_text(
        "from gluonbench import Benchmark\n"
        "class Twice(Benchmark):\n"
        "    def build(self): self.data = self.tensor('data', 4)\n"
        "    def forward(self): return 2 * self.data\n"
    )
    (tmp_path / "mine.yaml").write_text("load: mine.py\ncases: [{benchmark: Twice, metrics: {rows: 2}}]")
    arguments = dict(suite=tmp_path / "mine.yaml", runs=1, output=tmp_path / "run.json", resume=True)
    gluonbench.run(**arguments)
    saved = (tmp_path / "run.json").read_bytes()
    (tmp_path / file).write_text((tmp_path / file).read_text().replace("2", "30"))
    with pytest.raises(gluonbench.UsageError, match=f"run.json: {named} has changed. Name"):
        gluonbench.run(**arguments)
    assert (tmp_path / "run.json").read_bytes() == saved


def test_a_case_is_not_resumed_under_another_count(tmp_path):
    cases = [{"benchmark": "Dense", "parameters": {"data": [2, 2], "units": n}} for n in (4, 8)]
    (tmp_path / "suite.json").write_text(json.dumps({"cases": cases}))
    arguments = dict(suite=tmp_path / "suite.json", runs=1, output=tmp_path / "run.json", resume=True)
    assert [result.count for result in gluonbench.run(**arguments, set={"units": 4}).results] == [2]
    with pytest.raises(gluonbench.UsageError, match="another name or count"):
        gluonbench.run(**arguments)


def test_list_shows_a_shard_without_running(cli):
    listed = json.loads(cli("list", "--suite", SAMPLE, "--shard", "2/2", "--format", "json").stdout)
    ids = sorted(SAMPLE.with_suffix(".ids").read_text().split())
    assert sorted(case["id"] for case in listed) == ids[1::2]


def ran(**more):
    phases = {"forward": Phase(0.5)}
    return Result("id", "b", output_shapes=[[2, 3]], output_dtypes=["float32"], phases=phases, **more)


@pytest.mark.parametrize(
    ("expected", "result", "is_finding"),
    [
        (dict(outputs=(((2, 3), "float32"),)), ran(), False),
        (dict(outputs=((None, "float16"),)), ran(), True),
        (dict(outputs=((None, None),) * 2), ran(), True),
        (dict(failure=True), ran(), True),
        (dict(failure=True), Result("id", "b", status="crashed", reason="SIGFPE"), False),
        (dict(failure="groups"), Result("id", "b", status="crashed", reason="SIGFPE"), True),
        (dict(failure="wrong values"), ran(), False),
        (dict(failure="wrong values"), ran(verification=Verification("failed", "off")), False),
        (dict(failure="wrong values"), ran(verification=Verification("passed")), True),
    ],
)
def test_expectations(expected, result, is_finding):
    Expectations(**expected).apply(result)
    assert result.is_finding == is_finding


@pytest.mark.parametrize(
    ("keys", "failure"), [(set(), True), ({"run_backward"}, False), ({"gradients"}, False)]
)
def test_any_change_may_mend_an_expected_failure(keys, failure):
    assert Expectations(failure=True).after_changing(keys).failure == failure
