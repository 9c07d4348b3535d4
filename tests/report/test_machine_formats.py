import csv
import io
import json
import shlex
import subprocess

import junitparser
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gluonbench import reports
from gluonbench.commands.documents import Run
from gluonbench.common.text import printable
from gluonbench.reports.text import command_text
from gluonbench.results.history import Breakage
from gluonbench.results.result import Result


def csv_rows(document, **dialect):
    return list(csv.reader(io.StringIO(reports.render(document, "csv")), **dialect))


def junit_suite(document):
    (suite,) = junitparser.JUnitXml.fromstring(reports.render(document, "junit").encode())
    return suite


def junit_outcomes(document):
    return {case.name: [type(each).__name__ for each in case.result] for case in junit_suite(document)}


def test_csv_has_a_row_for_each_case_and_phase_in_plain_numbers(sample):
    run = sample("run")
    rows = csv.DictReader(io.StringIO(reports.render(run, "csv")))
    found = {(row["id"], row["phase"]): float(row["median_s"]) for row in rows if row["phase"]}
    assert found == {(r.id, name): phase.median_s for r in run.results for name, phase in r.phases.items()}


def test_csv_keeps_a_case_that_was_not_timed(mixed_run):
    rows = {row["id"]: row for row in csv.DictReader(io.StringIO(reports.render(mixed_run, "csv")))}
    assert [rows["dead"][key] for key in ("status", "reason", "median_s")] == ["crashed", "SIGFPE", ""]
    assert float(rows["good"]["flops_per_s"]) == 2e9


def test_rows_of_a_model_add_up_to_its_layers(sample):
    model = sample("model")
    assert sum(row["total_s"] or 0 for row in model.to_rows() if not row["whole"]) == pytest.approx(
        model.layers_s
    )


def test_rows_have_a_column_for_what_was_swept(timed):
    results = [timed(f"c{n}", parameters={"axis": n, "data": [2, 3]}, changed=["axis"]) for n in (-1, 0)]
    header, *rows = csv_rows(Run(results=results))
    assert "param_data" not in header
    assert [row[header.index("param_axis")] for row in rows] == ["-1", "0"]  # a number is no formula


@pytest.mark.parametrize("delimiter", ",;")
def test_no_csv_cell_is_a_formula(hostile_document, delimiter):
    cells = [cell for row in csv_rows(hostile_document, delimiter=delimiter) for cell in row]
    assert any("=1+1" in cell for cell in cells)
    assert [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))] == []


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.text(st.characters() | st.sampled_from('=+-@,;"\r\n\t<&'), min_size=1))
def test_any_reason_leaves_csv_and_xml_in_shape(reason):
    run = Run(results=[Result("a", "a", status="failed", reason=reason)])
    header, row = csv_rows(run)
    assert len(row) == len(header)
    assert not row[header.index("reason")].lstrip().startswith(("=", "+", "-", "@"))
    (case,) = junit_suite(run)
    assert case.result[0].message == f"failed: {printable(reason)}"


def test_junit_fails_findings_and_skips_what_is_unsupported(mixed_run):
    assert junit_outcomes(mixed_run) == {
        "good": [],
        "refused": ["Skipped"],
        "wrong": ["Failure"],
        "dead": ["Failure"],
        "known": ["Skipped"],
    }
    suite = junit_suite(mixed_run)
    assert (suite.tests, suite.failures, suite.errors, suite.skipped) == (5, 2, 0, 2)


def test_junit_follows_the_checks_own_rules(mixed_check):
    def failing():
        return {name for name, outcome in junit_outcomes(mixed_check).items() if outcome == ["Failure"]}

    assert failing() == {"worse", "worst", "gone", "open"}
    mixed_check.settings["strict"] = False
    assert failing() == {"worse", "worst", "gone"}
    assert junit_outcomes(mixed_check)["open"] == ["Skipped"]


def test_junit_of_an_unfinished_run_is_not_green(timed):
    assert junit_outcomes(Run(results=[timed("a")], complete=False)) == {"a": [], "complete": ["Error"]}


def test_junit_holds_any_text(hostile_document, hostile):
    assert any(printable(hostile) in case.name for case in junit_suite(hostile_document))


def test_github_benchmark_keeps_one_unit_and_stable_names(timed):
    run = Run(results=[timed("tiny", 2e-6), timed("huge", 3.0), Result("dead", "dead", status="crashed")])
    entries = json.loads(reports.render(run, "github-benchmark"))
    assert [(e["name"], e["unit"], e["value"]) for e in entries] == [
        ("tiny forward", "ms", pytest.approx(0.002)),
        ("huge forward", "ms", 3000),
    ]
    assert all(set(entry) == {"name", "unit", "value", "range", "extra"} for entry in entries)


def test_github_benchmark_of_a_check_has_the_ratios(mixed_check):
    values = {e["name"]: e["value"] for e in json.loads(reports.render(mixed_check, "github-benchmark"))}
    assert (values["worst forward"], values["better forward"]) == (7.0, 0.5)


def test_a_printed_command_means_the_same_to_the_shell():
    word = "a'b\n$(echo c) `d` \x1b\u202e;"
    line = command_text(shlex.join(["printf", "%s", word]))
    assert line.isprintable()
    assert subprocess.run(["bash", "-c", line], capture_output=True, check=True).stdout == word.encode()


def test_a_suites_rates_stand_only_in_the_forward_row(timed):
    result = timed("case", metrics={"rows/s": 3.0})
    result.phases["backward"] = result.phases["forward"]
    assert [row["metric_rows/s"] for row in Run(results=[result]).to_rows()] == [3.0, None]


def test_a_historys_breakages_and_steps_keep_to_their_columns(sample):
    history = sample("history")
    history.breakages = [Breakage("a", "broke", "gone", "1.json", "2.json", None, None, history.created)]
    breakage, step = csv.DictReader(io.StringIO(reports.render(history, "csv")))
    assert (breakage["verdict"], breakage["ratio"]) == ("broke", "")
    assert (step["verdict"], float(step["ratio"])) == ("", history.steps[0].ratio)
