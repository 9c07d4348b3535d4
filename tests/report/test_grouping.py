"""Findings by their cause, and a check of the whole catalog in every format."""

import dataclasses

import pytest

from gluonbench import reports
from gluonbench.commands.documents import Check, Run
from gluonbench.judge import outcomes, situations
from gluonbench.reports.causes import groups
from gluonbench.results.comparison import Comparison, ValueComparison
from gluonbench.results.observation import Fault
from gluonbench.results.result import Verification

TRIED = ["plain", "add", "reused+add", "static+add", "fused", "large", "axis=1", "axis=1+add"]
OFF = "the gradient of data is off by 0.5"


def word(number):
    """Names differ by letters, since like messages are told without their numbers."""
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


def case(benchmark, operators=(), differs=(), broke=(), both=(), fixed=(), error="no fusion"):
    fault = Fault("failed", error)

    def judged(name):
        if name in broke:
            return situations.broken(name, fault)
        if name in both:
            return situations.failing_on_both(name, fault, fault)
        if name in fixed:
            return situations.after_baseline_failed(name, fault, Verification("passed"), False)
        values = ValueComparison("differ", OFF, 0.5) if name in differs else ValueComparison("agree")
        return situations.named(name, dataclasses.replace(values, operators=list(operators)))

    found = Comparison(benchmark, benchmark, "", command=f"gluonbench check --op {benchmark}")
    found.values = situations.combined(list(map(judged, TRIED)))
    outcomes.conclude(found, None)
    return found


def causes(*cases):
    found = groups(Check(comparisons=list(cases)))
    return [(group.verdict, group.cause, [label for label, _ in group.members]) for group in found]


def catalog_check():
    everywhere = ["reused+add"]
    cases = [case(f"nd.{word(n)}", [word(n)], everywhere) for n in range(500)]
    cases += [case(f"nn.B{word(n)}", differs=everywhere, broke=["fused"]) for n in range(100)]
    cases += [case("nd.softmax", ["softmax"], [*everywhere, "large"])]
    cases += [case(f"np.s{word(n)}", both=["fused"], fixed=["large"], error="old") for n in range(100)]
    cases += [
        Comparison(f"npx.{n}", f"npx.{n}", "not comparable", f"each side cannot run it: no {word(n)}")
        for n in range(300)
    ]
    return Check(settings={"times": False, "threshold": 5}, comparisons=cases)


def test_one_operator_is_the_cause_for_its_block_and_its_functions():
    found = causes(
        case("nd.FullyConnected", ["FullyConnected"], ["add", "static+add"]),
        case("npx.fully_connected", ["_npx_fully_connected"], ["add"]),
        case("nn.Dense", ["Activation", "FullyConnected"], ["add"]),
        case("rnn.RNNCell", ["Activation", "FullyConnected"], ["large"]),
        *(case(f"nd.{word(n)}") for n in range(4)),
    )
    assert found == [
        ("differs", "FullyConnected (in add)", ["npx.fully_connected", "nn.Dense", "nd.FullyConnected"]),
        ("differs", "rnn.RNNCell (in large)", ["rnn.RNNCell"]),
    ]


def test_a_fault_of_one_situation_does_not_bury_an_operators_own():
    found = [(*group[:2], len(group[2])) for group in causes(*catalog_check().comparisons)]
    assert found == [
        ("broke", "the candidate failed: no fusion (in fused)", 100),
        ("differs", "unrelated benchmarks (in reused+add)", 601),
        ("differs", "nd.softmax (in large)", 1),
    ]


@pytest.mark.parametrize(("sound", "count"), [(2, 1), (4, 3)])
def test_an_argument_is_the_cause_if_most_benchmarks_that_got_it_fail(sound, count):
    wrong = [case(f"loss.{name}", differs=["axis=1", "axis=1+add"]) for name in "abc"]
    found = causes(*wrong, *(case(f"np.s{word(n)}") for n in range(sound)))
    assert len(found) == count
    assert (found[0][1] == "the argument axis of loss.a, loss.b, loss.c") == (count == 1)


def test_errors_that_name_their_own_benchmark_are_one_cause():
    gone = [Comparison(name, name, "broke", f"there is no operator {name}") for name in ("nd.a", "nd.b")]
    assert [labels for _, _, labels in causes(*gone)] == [["nd.a", "nd.b"]]


def test_cases_that_are_always_wrong_are_not_blamed_on_a_situation():
    found = causes(*(case(f"nd.{name}", differs=TRIED) for name in "abcd"))
    assert [cause for _, cause, _ in found] == ["nd.a", "nd.b", "nd.c", "nd.d"]


@pytest.mark.parametrize(("sound", "count"), [(100, 40), (10, 1)])
def test_plain_faults_are_one_cause_only_if_most_benchmarks_have_them(sound, count):
    wrong = [case(f"nd.{word(n)}", [word(n)], differs=TRIED) for n in range(40)]
    assert len(causes(*wrong, *(case(f"np.s{word(n)}") for n in range(sound)))) == count


def test_putting_the_rarest_situation_first_adds_no_cause():
    cases = [
        case("nn.A", broke=["add", "fused"]),
        *(case(f"nn.B{word(n)}", broke=["add"]) for n in range(12)),
    ]
    situations.put_rarest_first(cases)
    assert cases[0].reason.endswith("(in fused, add)") and len(causes(*cases)) == 1


def test_a_slowdown_is_grouped_by_its_benchmark_also_where_the_values_differ(judged):
    wrong = judged("b", "slower", 3.0, benchmark="nn.Dense", values=ValueComparison("differ", OFF))
    wrong.verdict = "differs"
    found = causes(judged("a", "slower", 2.0, benchmark="nn.Dense"), wrong)
    assert [(*group[:2], len(group[2])) for group in found] == [
        ("differs", "nn.Dense", 1),
        ("slower", "nn.Dense", 2),
    ]


@pytest.mark.parametrize("format_name", ["table", "markdown"])
def test_the_whole_catalog_fits_a_few_screens(format_name):
    text = reports.render(catalog_check(), format_name)
    assert len(text.splitlines()) < 80 and len(text) < 6000
    assert text.count("gluonbench check --op") == 3 and "--op nd.softmax" in text
    words = " ".join(text.split())
    assert "all 601 findings" in words and "No times were compared" in words
    assert words.index("Fixed in the candidate") < words.index("the baseline failed: old: 100 cases")
    assert words.index("Faults of both builds") < words.index("each side failed: old: 100 cases")


def test_hundreds_of_accepted_findings_are_counted():
    check = catalog_check()
    for each in check.comparisons[:601]:
        each.accepted = "known"
    text = repr(check)
    assert text.startswith("Passed: no regression in 701 cases, beyond 601 accepted; 300 not compared; no t")
    assert "accepted: known (600 cases" in text and len(text.splitlines()) < 40


def test_a_few_unrelated_findings_get_no_groups_and_name_only_some_situations():
    check = Check(comparisons=[case("nd.a", differs=TRIED), case("nd.b", differs=["large"])])
    assert "Causes" not in repr(check) and "(in plain, add, reused+add, and 5 more)" in repr(check)
    row = check.to_rows()[0]
    assert (row["situations"], row["failed_situations"]) == (len(TRIED), "; ".join(TRIED))


def test_a_pass_says_what_it_leaves_out():
    text = repr(Check(settings={"times": False, "situation": ["*add"]}, comparisons=[case("nd.a")]))
    assert " ".join(text.split()).startswith(
        "Passed: no regression in 1 case; no times were compared; values were compared only in *add."
    )
    assert "values were compared in 8 situations" in text


def test_verify_counts_the_situations_and_names_some_that_failed(timed):
    wrong = Verification("failed", f"{OFF} (in {', '.join(TRIED[1:])})", None, None, None, TRIED, TRIED[1:])
    text = " ".join(repr(Run(results=[timed("a", verification=wrong)])).split())
    assert "FAILED 1 of 8" in text and "(in add, reused+add, static+add, and 4 more)" in text
