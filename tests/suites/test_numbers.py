"""Numbers as spreadsheets write them, in each place where one can be typed."""

import pytest

from gluonbench.cases.expressions import evaluate
from gluonbench.common.errors import UsageError
from gluonbench.judge import accept_file
from gluonbench.options import values

SPACES = pytest.mark.parametrize("space", ["\u00a0", "\u202f", "\u2009"], ids=["no-break", "narrow", "thin"])


@pytest.fixture
def accepted(tmp_path):
    def entry(limits):
        (tmp_path / "accepted.yaml").write_text(f"- case: a\n  reason: 1.10\n  {limits}\n", encoding="utf-8")
        return accept_file.read(tmp_path / "accepted.yaml")[0]

    return entry


@SPACES
def test_grouped_digits_in_flags_and_expressions(space):
    grouped = f"1{space}024"
    assert values.parse_value(grouped) == values.integer(grouped) == values.number(grouped) == 1024
    assert values.parse_value(f"8x{grouped}") == values.parse_value(f"(8, {grouped})") == (8, 1024)
    assert values.parse_choices(f"[{grouped},\u22121{space}000{space}000.5]") == [1024, -1_000_000.5]
    assert evaluate(f"2 * {grouped}", {}) == 2048


@SPACES
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("s.csv", "op;name;data;units;count\nDense;1_024;8x1_024;1_024,00;1_024\n"),
        (
            "s.yaml",
            "cases: [{op: Dense, name: 1_024, parameters: {data: [8, 1_024], units: 1_024}, count: 1_024}]",
        ),
        (
            "s.json",
            '{"cases": [{"op": "Dense", "name": "1_024", "count": "1_024", '
            '"parameters": {"data": {"shape": "8x1_024"}, "units": "1_024"}}]}',
        ),
    ],
)
def test_grouped_digits_in_a_suite(cases_in, space, name, text):
    [case] = cases_in(text.replace("_", space), name)
    assert case.id == "nn.Dense[data=8x1024,units=1024]"
    assert (case.labels.count, case.labels.name) == (1024, f"1{space}024")


@pytest.mark.parametrize("text", ["8 128", "1\u00a024", "1024\u00a0512", "1\u00a00245", "0.5\u00a0000"])
def test_other_spaces_between_digits_make_no_number(text):
    assert values.parse_value(text) == text


def test_columns_that_a_formula_reads(cases_in, refusal):
    flags = dict(op=["Dense"], set={"data": "=(M,K)"})
    assert cases_in("M;K\n8,0;1\u00a0024\n", "s.csv", **flags)[0].id == "nn.Dense[data=8x1024]"
    assert "'2.000' could be 2000 or 2." in refusal("M;K\n8;2.000\n", "s.csv", **flags)


def test_a_setting_of_a_tensor_takes_a_decimal_comma_unless_it_is_ambiguous(cases_in, refusal):
    text = "cases: [{op: Dense, parameters: {data: {scale: '%s'}}}]"
    assert cases_in(text % "0,125")[0].work.changed == {"data": {"scale": 0.125}}
    assert "could be 1125 or 1.125" in refusal(text % "1,125")


@pytest.mark.parametrize(
    ("written", "size"), [("65536", 65536), ("64KiB", 65536), ("1.5 MB", 1_500_000), ("1\u00a0024 b", 1024)]
)
def test_an_accepted_growth_is_a_size(accepted, written, size):
    entry = accepted(f"max_growth: {written}")
    assert (entry.max_growth, entry.reason) == (size, "1.10")


@pytest.mark.parametrize(
    "limit",
    [
        "max_growth: 0",
        "max_growth: 3 pages",
        "max_growth: 1,024",
        "max_ratio: 1",
        "max_ratio: 1e999",
        "broke: 2",
    ],
)
def test_a_wrong_limit_is_refused_with_its_line(accepted, limit):
    with pytest.raises(UsageError, match=rf"line 3, \[0\].{limit.partition(':')[0]}: "):
        accepted(limit)
