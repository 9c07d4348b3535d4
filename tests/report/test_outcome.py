"""Every format leads with the outcome, and says what was compared."""

import pytest

from gluonbench import reports
from gluonbench.cli.bisect import bisect_status
from gluonbench.commands.documents import Check, Run
from gluonbench.results.comparison import Comparison, PhaseComparison, ValueComparison
from gluonbench.results.result import Verification

AGREE = ValueComparison("agree", None, 2e-7, 1e-4, ["outputs", "gradients"])
UNCOMPARED = dict(
    values=ValueComparison("not compared", "no room"), doubts={"values": "values not compared: no room"}
)


@pytest.fixture
def checks(judged):
    good = judged("good", "same", 1.0, values=AGREE)
    return {
        "clean": [good],
        "finding": [good, judged("bad", "slower", 2.0), judged("vague", "inconclusive", 1.1)],
        "accepted": [good, judged("bad", "slower", 2.0, accepted="known")],
        "open time": [good, judged("vague", "inconclusive", 1.1)],
        "open values": [good, judged("blind", "same", 1.0, **UNCOMPARED)],
        "both fail": [good, judged("dead", "not comparable", doubts={"faults": "each side failed"})],
        "both unsupported": [good, judged("absent", "not comparable")],
        "baseline fails everywhere": [judged("mended", "fixed")],
        "our failure": [
            judged(
                "blind",
                "same",
                1.0,
                **{**UNCOMPARED, "values": ValueComparison("not compared", is_own_failure=True)},
            )
        ],
    }


@pytest.mark.parametrize(
    ("name", "outcome", "lenient", "strict", "bisect"),
    [
        ("clean", "passed", 0, 0, 0),
        ("finding", "failed", 1, 1, 1),
        ("accepted", "passed", 0, 0, 0),
        ("open time", "undecided", 0, 1, 125),
        ("open values", "undecided", 0, 1, 125),
        ("both fail", "undecided", 0, 1, 125),
        ("both unsupported", "passed", 0, 0, 0),
        ("baseline fails everywhere", "undecided", 0, 1, 125),
        ("our failure", "undecided", 2, 2, 125),
    ],
)
def test_outcome_and_statuses(checks, name, outcome, lenient, strict, bisect):
    check, strictly = (Check(settings={"strict": each}, comparisons=checks[name]) for each in (False, True))
    assert (check.outcome, check.exit_status, strictly.exit_status) == (outcome, lenient, strict)
    assert bisect_status(check) == bisect_status(strictly) == bisect
    for format_name in (
        set(reports.FORMATS) - {"github-benchmark"} if name.startswith("baseline") else reports.FORMATS
    ):
        text = reports.render(check, format_name).lower()
        assert outcome in text[:700], format_name
        assert outcome == "passed" or "passed:" not in text
    assert (
        "<failure" in reports.render(strictly, "junit") or "<error" in reports.render(strictly, "junit")
    ) == bool(strict)
    if strict:
        with pytest.raises(AssertionError, match=outcome.capitalize()):
            strictly.assert_passed()


@pytest.mark.parametrize("format_name", sorted(set(reports.FORMATS) - {"json", "svg"}))
def test_what_was_compared_reaches_every_format(checks, format_name):
    text = " ".join(reports.render(Check(comparisons=checks["open values"]), format_name).split())
    # The table sums up, and the other formats have a line for each case.
    said = "values agree in 1" if format_name == "table" else "outputs and gradients agree"
    assert f"{said}, to 2e-07 relative to the baseline" in text
    assert "values not compared: no room" in text


def test_a_check_is_strict_unless_it_says_otherwise(checks):
    with pytest.raises(AssertionError, match="Undecided"):
        Check(comparisons=checks["open time"]).assert_passed()


@pytest.mark.parametrize("format_name", ["table", "markdown", "html", "junit", "csv"])
def test_every_format_says_how_to_accept_what_no_flag_decides(checks, format_name):
    assert "comparable: false" in reports.render(Check(comparisons=checks["both fail"]), format_name)


@pytest.mark.parametrize(
    ("statuses", "shard", "status"),
    [(["no reference"], None, 1), (["no reference", "passed"], None, 0), (["no reference"], (1, 2), 0)],
)
def test_a_run_that_verified_nothing_does_not_pass(timed, statuses, shard, status):
    results = [timed(each, verification=Verification(each)) for each in statuses]
    run = Run(settings={"verify": True}, results=results, shard=shard)
    assert run.exit_status == status and ("nothing was verified" in repr(run)) == bool(status)


def test_an_unfinished_check_is_undecided(checks):
    assert repr(Check(comparisons=checks["clean"], complete=False)).startswith(
        "Undecided: the check is unfinished"
    )


def test_a_finding_is_summed_up_by_the_phase_that_is_slower():
    phases = {
        "forward": PhaseComparison(0.5, 0.4, 0.6, "faster", 1.0, 0.5, gate="cleared"),
        "backward": PhaseComparison(3.0, 2.0, 4.0, "slower", 1.0, 3.0, gate="finding"),
    }
    check = Check(comparisons=[Comparison("case", "case", "slower", phases=phases)])
    assert 'message="slower: backward 3.00x (2.00 to 4.00)"' in reports.render(check, "junit")
