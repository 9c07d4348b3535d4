"""Thread counts, shared charts, notebooks and SVG files."""

import json
from xml.etree import ElementTree

import pytest

from gluonbench import reports
from gluonbench.commands.documents import Run
from gluonbench.reports import environment
from gluonbench.reports.charts import sweeps
from gluonbench.results.result import Phase, Result

HOSTILE = "<script>$x$ & var(--no)"


def timed(benchmark, seconds, **more):
    phases = {"forward": Phase.of([seconds * share for share in (0.9, 1, 1.2)])}
    return Result(f"{benchmark}{more}", benchmark, phases=phases, **more)


def test_variants_over_one_sweep_share_a_chart(tmp_path):
    results = [timed(name, n / 100, parameters={"n": n}) for name in ("A", "B", HOSTILE) for n in (1, 2, 4)]
    other = [timed("D", n / 100, parameters={"n": n}) for n in (8, 16)]
    assert [each.benchmarks for each in sweeps.sweeps(results + other)] == [["A", "B", HOSTILE], ["D"]]
    run = Run(results=results)
    run.save(tmp_path / "chart.svg")
    root = ElementTree.parse(tmp_path / "chart.svg").getroot()
    assert root.tag == "{http://www.w3.org/2000/svg}svg" and HOSTILE in "".join(root.itertext())
    assert not any("var(" in each.get("style", "") for each in root.iter())
    shown = run._repr_html_()
    assert "<table" in shown and "<svg" in shown and "<script" not in shown


@pytest.mark.parametrize("results", [[], [Result("a", "a", status="failed")], [timed("a", 1)]])
def test_any_run_has_a_picture(results):
    text = "".join(ElementTree.fromstring(reports.render(Run(results=results), "svg")).itertext())
    assert ("Median times" in text) == any(each.phases for each in results)


def test_threads_have_a_speedup_and_an_efficiency():
    run = Run(environment={"threads": 1}, results=[timed("a", s, threads=n) for n, s in ((2, 0.8), (8, 0.4))])
    assert [(row["speedup"], row["efficiency"]) for row in run.to_rows()] == [(1, 1), (2, 0.5)]
    assert "2 or 8 threads" in repr(run) and "a 8 threads" in repr(run)
    assert all("50%" in reports.render(run, name) for name in ("table", "markdown", "html"))


@pytest.mark.parametrize(
    ("changes", "threads", "hint"),
    [
        ({}, 1, "4"),
        ({"cores_idle": 0.1}, 1, None),
        ({"cores_idle": 1}, 1, "2"),
        ({}, 2, None),
        ({"threads": 4}, 4, None),
    ],
)
def test_more_threads_are_advised_only_where_they_could_help(changes, threads, hint):
    where = {"cores": 4, "threads": 1, "cores_used": 1.0, "cores_idle": 2.9, **changes}
    said = environment.idle_cores_hint(where, [timed("a", 1, threads=threads)])
    assert (said and said[-2]) == hint


def test_several_thread_counts_give_a_row_each(cli):
    done = cli("--op", "relu", "--preset", "smoke", "--threads", 1, 2, "--runs", 2, "--format", "json")
    results = json.loads(done.stdout)["results"]
    assert [each["threads"] for each in results] == [1, 2] and results[1]["id"].endswith(",2-thread]")
    assert "--threads 1 2 4" in cli("--op", "relu", "--sweep", "threads=[1,2]").stderr


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("model x --dtype float16", "--dtype is a flag of run, list, check."),
        ("--op relu --verfy", "Did you mean '--verify'?"),
        ("--op relu --zebra", "--zebra. See"),
    ],
)
def test_a_suggestion_is_worth_taking(cli, words, said):
    assert said in cli(*words.split()).stderr
