import pytest

from gluonbench.commands.documents import Check, Run
from gluonbench.reports.text import WIDTH, labels
from gluonbench.results.result import Result, Verification


def line_with(text, start):
    return [line.split() for line in text.splitlines() if line.startswith(start)]


def test_a_suites_metrics_and_primary_case_are_shown(timed):
    metrics = {"gflops": 12.5, "images/s": 3200.0, "a/s": 1.0, "b/s": 2.0}
    text = repr(Run(results=[timed("main", primary=True, metrics=metrics), timed("other")]))
    assert "Suite GFLOP/s" in text
    assert line_with(text, "main")[1:] == [
        ["main", "(primary)", "1.00", "ms", "12.5", "3,200", "1"],
        ["main", "(primary)", "1.00", "ms", "2"],
    ]
    assert len(line_with(text, "other")) == 1


def test_the_error_of_int8_stands_beside_its_speed(timed):
    errors = {"int8": 0.0071, "float32": 3e-7}
    text = repr(
        Run(results=[timed(n, verification=Verification("passed", error=e)) for n, e in errors.items()])
    )
    assert line_with(text, "int8")[0][-2:] == ["passed", "0.0071"]
    assert line_with(text, "float32")[0][-1] == "passed"


def test_many_refusals_are_summed_up_by_reason(timed):
    refused = [
        Result(f"c{n}", f"c{n}", status=("skipped", "unsupported")[n % 2], reason="why") for n in range(100)
    ]
    text = repr(Run(results=[timed("a"), *refused]))
    assert "skipped: why (50 cases, such as c0)" in text
    assert len(text.splitlines()) < 15


def test_the_widest_table_fits_the_page(sample):
    run = sample("run")
    for result in run.results:
        result.peak_memory_bytes, result.verification = 2**30, Verification("passed", error=0.012)
    assert max(map(len, repr(run).splitlines())) <= WIDTH


def test_assert_passed_fails_with_the_table(mixed_run, mixed_check):
    for document, headline in (
        (mixed_run, "Findings: 1 crashed, 1 wrong values"),
        (mixed_check, "Failed: 1 broke"),
    ):
        with pytest.raises(AssertionError, match=f"^{headline}") as failure:
            document.assert_passed()
        assert repr(document) in str(failure.value)


def test_assert_passed_needs_a_whole_measurement(timed, judged):
    Run(results=[timed("a")]).assert_passed()
    Run(results=[Result("a", "a", status="failed", expected_failure=True)]).assert_passed()
    Check(comparisons=[judged("a", "slower", 2.0, accepted="known")]).assert_passed()
    with pytest.raises(AssertionError, match="Unfinished"):
        Run(results=[timed("a")], complete=False).assert_passed()
    with pytest.raises(AssertionError, match="Nothing could be measured"):
        Run(results=[Result("a", "a", status="unsupported")]).assert_passed()


def test_a_label_says_only_what_tells_the_cases_apart(timed):
    cases = [
        timed("a", parameters={"data": [2, 3], "dtype": "float32"}, mode="hybrid"),
        Result("a2", "a", {"data": [2, 3], "dtype": "float16"}, status="unsupported"),
        *(timed("b", mode=mode) for mode in ("hybrid", "static")),
        timed("c", parameters={"data": [2, 3], "axis": 1}, env={"OMP_NUM_THREADS": "1"}),
    ]
    assert labels(cases) == [
        "a dtype=float32",
        "a dtype=float16",
        "b hybrid",
        "b static",
        "c data=2x3 OMP_NUM_THREADS=1",
    ]


def test_a_long_layer_name_keeps_its_end_on_one_line(sample):
    model = sample("model")
    model.results[0].name = "stage_" * 12 + "conv7"
    [[name, *_]] = line_with(repr(model), "...")
    assert name.endswith("stage_conv7") and model.results[0].name.endswith(name[3:])
