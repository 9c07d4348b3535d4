"""A check in the terminal."""

from gluonbench.commands.documents import Check
from gluonbench.results.comparison import ValueComparison


def table(*cases):
    return repr(Check(settings={"threshold": 5}, comparisons=list(cases)))


def test_among_many_open_cases_those_that_could_be_worst_get_a_row(judged):
    vague = [judged(f"vague{n}", "inconclusive", 1.04) for n in range(40)]
    text = table(
        *vague, judged("suspect", "inconclusive", 1.3, reason="only 9 pairs"), judged("steady", "same", 1.0)
    )
    assert text.startswith("Undecided: 41 of 42 cases open (41 could be up to 33% slower)")
    assert "29 more cases are open" in text and "steady" not in text
    assert "1.27 to 1.33" in text and "open: only 9 pairs (suspect)" in text


def test_a_cleared_inconclusive_case_reads_not_slower(judged):
    case = judged("fine", "inconclusive", 1.04, doubts={})
    case.phases["forward"].gate = "cleared"
    assert table(case).startswith("Passed") and "1 case: 1 not slower" in table(case)
    assert "inconclusive" not in table(case)


def test_among_few_cases_each_gets_a_row_and_its_reason(judged):
    text = table(
        judged("vague", "inconclusive", 1.04, reason="about 30 pairs"), judged("steady", "same", 1.0)
    )
    assert "about 30 pairs (vague)" in text and "steady" in text


def test_layers_are_ranked_by_the_time_they_add(judged):
    text = table(judged("rare", "slower", 3.0), judged("frequent", "slower", 1.5, count=10))
    assert text.index("frequent") < text.index("+5.00 ms") < text.index("rare") < text.index("+2.00 ms")


def test_advice_about_values_is_shown_until_the_finding_is_accepted(judged):
    values = ValueComparison("differ", "off by 1", advice="Try --verify.")
    assert "Try --verify." in table(judged("odd", "differs", 1.0, values=values))
    assert "--verify" not in table(judged("odd", "differs", 1.0, values=values, accepted="known"))


def test_a_long_name_is_broken_at_its_hyphens(judged):
    words = ["interleaved", "attention", "scores", "imperative"] * 3
    rows = table(judged("-".join(words), "same", 1.0)).split("\n\n")[1].splitlines()[2:]
    assert len(rows) > 1 and [word for row in rows for word in row.split()[0].split("-") if word] == words


def test_every_case_that_one_file_lacks_is_named_whatever_the_message(judged):
    def cases(prefix, reason, **fields):
        return [
            judged(f"{prefix}{n}", "not comparable", reason=reason, doubts={"faults": reason}, **fields)
            for n in range(6)
        ]

    text = table(*cases("gone", "it is missing", only_in="old"), *cases("odd", "fails only in the tests"))
    assert "(gone0; gone1; gone2; gone3; gone4; gone5)" in text and "(6 cases, such as odd0)" in text
