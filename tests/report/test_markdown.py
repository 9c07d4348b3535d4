"""Read back through cmark-gfm, GitHub's own parser."""

import dataclasses
from xml.etree import ElementTree

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options
from hypothesis import given, settings
from hypothesis import strategies as st

from gluonbench import reports
from gluonbench.common.text import printable
from gluonbench.results.documents import Check, Run
from gluonbench.results.history import Breakage
from gluonbench.results.result import Result

OUR_TAGS = "body h2 h3 p ul li code pre strong br table thead tbody tr th td details summary"


def parsed(document):
    html = cmarkgfm.github_flavored_markdown_to_html(
        reports.render(document, "markdown"), Options.CMARK_OPT_UNSAFE
    )
    return ElementTree.fromstring(f"<body>{html.replace('<br>', '<br/>')}</body>")


def cells(table):
    return [["".join(cell.itertext()) for cell in row] for row in table.iter("tr")]


def test_findings_come_first_and_the_rest_is_folded(mixed_check):
    page = parsed(mixed_check)
    assert "Failed: 1 broke, 2 slower, of 7 cases" in page.find("h2").text
    findings, still_open, differences = map(cells, page.findall("table"))
    assert [row[0] for row in findings[1:]] == ["gone", "worst", "worse"]
    assert findings[2][2].startswith("7.00x (6.86 to 7.14)")
    assert [row[0] for row in still_open[1:]] == ["open"]
    assert differences[1] == ["mxnet", "1.6.0", "1.9.1"]
    assert {row[0] for row in cells(page.find("details/table"))[1:]} == {
        "steady",
        "tolerated",
        "better",
    }
    assert page.find("details/pre/code").text == "gluonbench check --op worse\n"


def test_layers_rank_by_what_they_cost_the_model(judged):
    check = Check(comparisons=[judged("rare", "slower", 2.0), judged("common", "slower", 1.2, count=12)])
    assert [row[0] for row in cells(parsed(check).find("table"))[1:]] == ["common", "rare"]


def test_no_text_becomes_markup(hostile_document, hostile):
    page = parsed(hostile_document)
    assert {element.tag for element in page.iter()} <= set(OUR_TAGS.split())
    assert len(page.findall("h2")) == 1
    assert any(
        printable(hostile) in cell for table in page.iter("table") for row in cells(table) for cell in row
    )


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text("a |`\\<>&;*_~[]()!#@:/.\n-", min_size=1).filter(str.strip))
def test_any_reason_reads_back_as_it_was(reason):
    page = parsed(Run(results=[Result("a", "a", status="failed", reason=reason)]))
    assert cells(page.find("table"))[1] == ["a", "failed", printable(reason).strip()]
    assert page.find(".//a") is None


def test_a_huge_check_fits_a_comment_and_keeps_its_worst(judged):
    names = [f"\u4e2d\u6587 {'long ' * 20}{number}" for number in range(5000)]
    cases = [
        judged(name, "slower" if n % 2 else "same", 1 + n / 1000, command=f"gluonbench check --case '{name}'")
        for n, name in enumerate(names)
    ]
    check = Check(comparisons=cases, baseline_environment={"mxnet": "1.6.0"})
    assert len(reports.render(check, "markdown").encode()) <= 65_536
    page = parsed(check)
    _, findings, differences = map(cells, page.findall("table"))
    assert findings[1][0] == names[-1]
    assert f"{2500 - len(findings) + 1:,} more left out" in "".join(page.itertext())
    assert differences[1][1] == "1.6.0"


def test_the_headline_tells_of_cases_that_were_not_compared(judged):
    check = Check(comparisons=[judged("a", "same", 1.0), judged("b", "not comparable")])
    assert "; 1 not compared" in reports.render(check, "markdown").splitlines()[0]


def test_a_history_with_a_step_every_night_fits_a_comment(sample):
    history = sample("history")
    breakage = Breakage("a", "broke", "gone", "before.json", "after.json", None, None, history.created)
    history.breakages = [dataclasses.replace(breakage, after=f"night-{n}.json") for n in range(2000)]
    text = reports.render(history, "markdown")
    assert len(text.encode()) <= 65_536 and "night-0.json" in text and "more left out" in text


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([*"a1 _-+=.:)<>/", "www", "http", "smile"]), min_size=1).map("".join))
def test_text_that_is_not_set_as_code_reads_back_too(warning):
    page = parsed(Run(warnings=[warning]))
    assert "".join(page.find("ul/li").itertext()) == f":warning: {warning.strip()}".strip()
    assert {element.tag for element in page.iter()} <= {"body", "h2", "p", "ul", "li", "code"}


@pytest.mark.parametrize("text", ["@someone", "#12", "GH-12", ":smile:", "1a2b3c4", "$x$", "a@b.org"])
def test_what_github_would_link_is_set_as_code(text):
    assert parsed(Run(warnings=[f"see {text}"])).find("ul/li/code").text == f"see {text}"
