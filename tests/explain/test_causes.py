"""From profiles to a cause, with times that are made up."""

import functools
import random

import pytest

from gluonbench import reports
from gluonbench.commands.explain import causes
from gluonbench.commands.explain.remedies import Slowdown, as_typed
from gluonbench.judge import operators
from gluonbench.measure.trials import switches
from gluonbench.measure.trials.conditions import Suspect
from gluonbench.reports import explanations
from gluonbench.reports.causes import groups
from gluonbench.results.comparison import Comparison, Departure, PhaseComparison, Tail, ValueComparison
from gluonbench.results.documents import Check
from gluonbench.results.explanation import Explanation, Remedy
from gluonbench.results.profile import Kernel, Profile


def phase(ratio, baseline_ms=1.0, **more):
    verdict, gate = ("slower", "finding") if ratio > 1.05 else ("same", "cleared")
    return PhaseComparison(
        ratio, ratio, ratio, verdict, baseline_ms / 1e3, ratio * baseline_ms / 1e3, gate=gate, **more
    )


def slower(ratio, name="case", **more):
    return Comparison(name, name, "slower", phases={"forward": phase(ratio)}, **more)


def profile(wall_ms, **operators_ms):
    return {"forward": Profile(wall_ms / 1e3, {name: ms / 1e3 for name, ms in operators_ms.items()})}


def explained(ratio, *pairs):
    return causes.explained(slower(ratio), "forward", pairs * (3 // len(pairs)))


def test_the_operator_that_added_the_time_is_named():
    found = explained(5, (profile(2, take=1.3, relu=0.5), profile(10, take=9.2, relu=0.5)))
    assert found.summary == "forward: take takes 9.20 ms, was 1.30 ms."
    assert [row.name for row in found.operators] == ["take", "overhead", "relu"]


def test_time_that_no_operator_accounts_for_is_overhead():
    found = explained(2, (profile(1, relu=0.8), profile(2, relu=0.8)))
    assert found.cause == "overhead" and "takes 1.20 ms, was 200 us" in found.summary


@pytest.mark.parametrize(
    ("old", "new", "is_same"),
    [
        ("_backward_where", "_backward_np_where", True),
        ("broadcast_mul", "_npi_multiply", True),
        ("_backward_broadcast_mul", "_backward_npi_broadcast_mul", True),
        ("_plus_scalar", "_npi_add_scalar", True),
        ("broadcast_div", "_npi_true_divide", True),
        ("where", "_backward_np_where", False),
        ("_minus_scalar", "_npi_rsubtract_scalar", False),
        ("softmax", "log_softmax", False),
        ("broadcast_to", "_npi_add", False),
    ],
)
def test_renamed_operators_are_matched_and_others_are_not(old, new, is_same):
    rows = operators.side_by_side(profile(1, **{old: 1}), profile(2, **{new: 2}))
    assert (rows[0].name, rows[0].baseline_name) == (new, old if is_same else None)


def test_rows_add_up_to_each_sides_wall_time():
    draw, names = random.Random(0), ["mean", "_npi_mean", "elemwise_add", "broadcast_add", "_npi_add", "dot"]
    for _ in range(200):
        sides = [
            profile(10, **{n: draw.random() for n in draw.sample(names, draw.randrange(7))}) for _ in "ab"
        ]
        rows = operators.side_by_side(*sides)
        assert sum(row.baseline_s for row in rows) == pytest.approx(0.01)
        assert sum(row.candidate_s for row in rows) == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("ratio", "pairs", "said"),
    [
        (2, [(profile(3, a=1, b=1, c=1), profile(6, a=2, b=2, c=2))], "nothing stands out"),
        (2, [(profile(1, a=1), profile(1.1, a=1.1))], "does not add up to the verdict"),
        # A new operator that took the place of another, at the same cost.
        (1.5, [(profile(6, old=3, a=1, b=1, c=1), profile(9, new=3, a=2, b=2, c=2))], "nothing stands out"),
        (
            2,
            [(profile(1, a=1), profile(2, a=2))] * 2 + [(profile(1, a=1), profile(2, a=0.9))],
            "in every pair",
        ),
    ],
)
def test_no_cause_is_guessed(ratio, pairs, said):
    found = explained(ratio, *pairs)
    assert found.cause is None and said in found.summary


def test_operators_that_exceed_the_wall_time_are_said_to():
    assert "more than the wall time" in explained(2, (profile(1, a=1.9), profile(2, a=3.9))).summary


def test_the_phase_that_adds_most_is_explained_and_slow_calls_are_not():
    case = Comparison("", "", "slower", phases={"forward": phase(3, 0.1), "backward": phase(1.5, 1)})
    assert causes.slowed_phase(case) == "backward"
    case.phases = {"first_call": phase(3), "forward": phase(1, tail=Tail(3, 2, 4, "finding", 0.1))}
    case.phases["forward"].verdict = "slower"
    assert causes.slowed_phase(case) is None


def test_a_remedy_takes_away_half_and_does_not_move_it_to_the_other_phase():
    case = Comparison("", "", "slower", phases={"forward": phase(3), "backward": phase(1)})
    is_helped = Slowdown(None, case, "forward", []).is_helped
    helps = functools.partial(is_helped, {"forward": 3, "backward": 1})
    assert helps({"forward": 1.9, "backward": 1})
    assert not helps({"forward": 2.1, "backward": 1})
    assert not helps({"forward": 1, "backward": 3.5})
    assert not helps({})
    assert not is_helped({"forward": 2, "backward": 1}, {"forward": 1.9, "backward": 1})


def tried(version, operator, has=(), kernels=(), features=()):
    both = {
        side: {"forward": Profile(1, {operator: 1}, kernels=list(kernels))}
        for side in ("baseline", "candidate")
    }
    environment = {"mxnet": version, "ctx": "cpu", "threads": 1, "features": features}
    suspect = Suspect(environment, Explanation("", "forward", operator, profiles=both), False, dict(has))
    return set(map(as_typed, switches.for_explaining(suspect)))


def test_only_switches_that_could_apply_are_tried_under_the_builds_own_names():
    pooling = dict(operator="Pooling", kernels=[Kernel("pooling", "simple_nchw:any", 1, 1)])
    assert tried("1.9.1", **pooling, features=["MKLDNN"]) == {"MXNET_MKLDNN_ENABLED=0"}
    assert "MXNET_ONEDNN_ENABLED=0" in tried("2.0.0", **pooling, features=["ONEDNN"])
    assert tried("1.9.1", **pooling, features=["MKLDNN"], has={"MXNET_MKLDNN_ENABLED": "0"}) == {
        "MXNET_MKLDNN_ENABLED=1"
    }
    assert "MXNET_SAFE_ACCUMULATION=0" in tried("2.0.0", "_backward_Embedding")
    assert tried("1.9.1", "_backward_take", has={"MXNET_SAFE_ACCUMULATION": "1"}) == {
        "MXNET_SAFE_ACCUMULATION=0"
    }
    assert tried("1.9.1", "relu") == set()


@pytest.mark.parametrize(
    ("baseline", "candidate", "said"),
    [
        ("passed", "failed", "The baseline agrees with the reference, and the candidate does not."),
        ("failed", "no reference", "The baseline does not agree with the reference."),
        ("failed", "failed", "Neither side agrees"),
        ("passed", "passed", "the definition has changed"),
        ("no reference", "no reference", "No reference could tell"),
    ],
)
def test_a_difference_says_where_and_who_is_right(baseline, candidate, said):
    values = ValueComparison(
        "differ", "off", 1, 1e-4, where=Departure("output 0", 3, 8, [1, 2], "2.0", "0.5", 0.25)
    )
    text = explanations.of_difference(values, "plain", {"baseline": baseline, "candidate": candidate}, True)
    assert text.startswith("output 0: 3 of 8 elements differ. The worst, at [1, 2], is 0.5, was 2.0.")
    assert "0.25 times" in text and said in text


@pytest.fixture
def check():
    def case(name, ratio, cause, setting=None):
        remedies = [Remedy(setting, 1, 1, 1, "forward", True)] if setting else []
        found = explained(ratio, (profile(1, **{cause: 1}), profile(ratio, **{cause: ratio})))
        found.remedies = remedies
        return slower(ratio, name, explanation=found)

    cases = [case("a", 2, "take", "SAFE=0"), case("b", 3, "Embedding", "SAFE=0"), case("c", 3.5, "dot")]
    return Check(comparisons=[*cases, case("d", 1.2, "_backward_dot"), Comparison("e", "e", "broke", "gone")])


def test_findings_that_share_a_cause_are_grouped_by_time_added(check):
    found = [(group.cause, [label for label, _ in group.members]) for group in groups(check)]
    assert found == [
        ("gone", ["e"]),
        ("Embedding, take; SAFE=0 helps", ["b", "a"]),
        ("dot, _backward_dot", ["c", "d"]),
    ]


@pytest.mark.parametrize("name", ["table", "markdown", "html"])
def test_reports_lead_with_the_groups(check, name):
    text = reports.render(check, name).partition("<body>")[2 if name == "html" else 0]
    assert text.index("SAFE=0 helps") < text.index("Embedding takes 3.00 ms")
    assert text.index("Causes") < text.index("SLOWER" if name == "table" else "Findings")
