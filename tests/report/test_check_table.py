"""A check in the terminal."""

from gluonbench.api.documents import Check
from gluonbench.results.comparison import ValueComparison


def table(*cases):
    return repr(Check(settings={"threshold": 5}, comparisons=list(cases)))


def test_among_many_cases_only_those_that_seem_changed_get_a_row(judged):
    vague = [judged(f"vague{n}", "inconclusive", 1.04, reason=f"about {n} pairs") for n in range(40)]
    text = table(*vague, judged("suspect", "inconclusive", 1.3, reason="about 99 pairs"))
    assert "vague" not in text and "not shown: 40 cases" in text and "ends at 1.06" in " ".join(text.split())
    assert "1.27 to 1.33" in text and "about 99 pairs (suspect)" in text


def test_among_few_cases_each_gets_a_row_and_its_reason(judged):
    text = table(
        judged("vague", "inconclusive", 1.04, reason="about 30 pairs"), judged("steady", "same", 1.0)
    )
    assert "about 30 pairs (vague)" in text and "steady" in text and "not shown" not in text


def test_layers_are_ranked_by_the_time_they_add(judged):
    text = table(judged("rare", "slower", 3.0), judged("frequent", "slower", 1.5, count=10))
    assert text.index("frequent") < text.index("+5.00 ms") < text.index("rare") < text.index("+2.00 ms")


def test_differing_values_come_with_the_way_to_tell_which_side_is_right(judged):
    assert "--verify" in table(judged("odd", "differs", 1.0, values=ValueComparison("differ", "off by 1")))
    assert "--verify" not in table(judged("worse", "slower", 2.0))


def test_a_long_name_is_broken_at_its_hyphens(judged):
    words = ["interleaved", "attention", "scores", "imperative"] * 3
    rows = table(judged("-".join(words), "same", 1.0)).split("\n\n")[0].splitlines()[2:]
    assert len(rows) > 1 and [word for row in rows for word in row.split()[0].split("-") if word] == words


def test_many_cases_that_seem_changed_share_one_remark(judged):
    text = table(*(judged(f"case{n}", "inconclusive", 1.3, reason=f"about {n} pairs") for n in range(20)))
    assert "case19" in text and "20 cases seem changed" in text and "pairs" not in text
