import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gluonbench.common.errors import UsageError

PROPERTY = settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
SPELLINGS = [lambda s: "x".join(map(str, s)), lambda s: str(list(s)), lambda s: str(tuple(s))]


@PROPERTY
@given(
    shape=st.lists(st.integers(1, 2000), min_size=2, max_size=4),
    rate=st.integers(1, 49),
    spell=st.sampled_from(SPELLINGS),
    delimiter=st.sampled_from(",;\t"),
    point=st.sampled_from(".,"),
    title=st.sampled_from(["", "Data\n\n", "sep=;\n", "Our layers, 2024; draft\n"]),
    case=st.sampled_from([str.lower, str.upper, str.title]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_way_of_saving_gives_the_same_case(
    cases_in, shape, rate, spell, delimiter, point, title, case, encoding
):
    text = io.StringIO()
    header = [case(name) for name in (" data", "rate ", "run backward")]
    rows = [header, ["", "", ""], [spell(shape), f"0{point}{rate:02}", case("false")], []]
    csv.writer(text, delimiter=delimiter).writerows(rows)
    [found] = cases_in((title + text.getvalue()).encode(encoding), "shapes.csv", op=["Dropout"])
    assert found.work.changed == {"data": tuple(shape), "rate": rate / 100, "run_backward": False}


@PROPERTY
@given(st.data())
@pytest.mark.parametrize(
    ("name", "clean"),
    [
        ("s.csv", 'name,benchmark,data,units\na,Dense,"(8, 3)",4\n'),
        ("s.yaml", "cases:\n- {benchmark: Dense, matrix: {n: [1, 2]}, parameters: {data: [=n, 3]}}\n"),
        ("s.json", '{"cases": [{"benchmark": "Dense", "parameters": {"data": {"shape": [8, 3]}}}]}'),
    ],
    ids=["csv", "yaml", "json"],
)
def test_a_damaged_file_gives_cases_or_a_message_that_names_it(cases_in, name, clean, data):
    start = data.draw(st.integers(0, len(clean)))
    inserted = data.draw(st.text("[]{}(),:\"'=&*!-.0x \n\t", max_size=3))
    try:
        assert cases_in(clean[:start] + inserted + clean[start + data.draw(st.integers(0, 6)) :], name)
    except UsageError as error:
        assert name in str(error)


@pytest.mark.parametrize(
    "text", ["#,name,units\n1,#1,4\n", ",name,units\n0,#1,4\n", "name,units\n# a, b\n#1,4\n"]
)
def test_row_numbers_and_comments(cases_in, text):
    assert [(case.labels.name, case.id) for case in cases_in(text, "s.csv", op=["Dense"])] == [
        ("#1", "nn.Dense[units=4]")
    ]


def test_columns_that_are_no_parameters(cases_in):
    first, second = cases_in(
        "name,op,mode,tags,data,units,notes\nfc,Dense,hybrid,a;b,(8, 3),4.0,=1+1\np,pad,edge,,1x1x4x4,,\n",
        "s.csv",
    )
    assert (first.id, first.labels.tags, first.labels.provenance) == (
        "nn.Dense[data=8x3,units=4,hybrid]",
        ["a", "b"],
        "=1+1",
    )
    assert (second.work.mode, second.work.changed["mode"]) == (None, "edge")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("data;channels\n1x1x4x4;1,024\n", "line 2, column 'channels': '1,024' could be 1024 or 1.024"),
        ("data;channels\n1x1x4x4;1.000\n", "could be 1000 or 1."),
        ("data;padding\n1x1x4x4;3,0\n", "could be 3 or (3, 0)"),
        ("data,chanels\n1x1x4x4,4\n", "line 1, column 'chanels': no benchmark has such a parameter. Did you"),
        ("data,units\n1x1x4x4,4\n", "unknown nn.Conv2D parameter 'units'"),
        ("channels,mode\n4,hybrid\n8,hybird\n", "line 3, column 'mode': unknown mode 'hybird'. Did you"),
        ("channels;count\n4;2.000\n", "could be 2000 or 2."),
        ("data,Data\n1x1x4x4,4\n", "two columns"),
        ("data,channels\n1,1,4,4,8\n", "under no header"),
        ("data,channels\n1x-1x4,8\n", "is not a shape"),
        ("data,channels\n", "no row below"),
        ("name,channels\na,8\nTotal,8\n", "line 3: the row 'Total' looks like a total"),
        ("name,channels\na,8\nSource: the paper\n", "or a remark"),
        ("channels,activation\n8,relu.\n", "takes one word"),
        ("1x1x4x4,8\n", "no header row"),
    ],
)
def test_refusals(refusal, text, words):
    assert words in refusal(text, "s.csv", op=["Conv2D"])


def test_a_wrong_column_is_reported_once_at_the_header(refusal):
    rows = "".join(f"{side},{side + 1},7\n" for side in range(1, 200))
    first, *lines = refusal(f"Products\nM,N,K\n{rows}", "s.csv", op=["dot"]).splitlines()
    assert "has 3 problems" in first
    for column, line in zip("MNK", lines, strict=True):
        assert f"line 2, column '{column}'" in line and "such as 8x32" in line and "(`lhs`, `rhs`)" in line


def test_a_column_that_suits_some_rows_is_reported_at_the_others(refusal):
    message = refusal("op,units\nDense,4\nConv2D,5\nConv2D,6\n", "s.csv")
    assert (
        "\n" not in message and "line 3, column 'units'" in message and "2 times, last at line 4" in message
    )


def test_a_problem_that_repeats_is_said_once_and_hides_no_other(refusal):
    message = refusal("data,units\n" + "8x3,many\n" * 300 + "8x0,4\n", "s.csv", op=["Dense"])
    assert "has 2 problems" in message and "300 times, last at line 301" in message and "line 302" in message
    assert refusal("units\n1\n2\n3\n", "s.csv").count("no benchmark is named") == 1
    assert refusal("cases:\n" + "- {benchmark: Dence}\n" * 5).count("unknown benchmark") == 1
