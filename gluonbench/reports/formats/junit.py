"""JUnit XML, within the schema of Jenkins' xUnit plugin: a test for each case, and findings fail."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from gluonbench.common.text import printable
from gluonbench.reports.formats import terminal
from gluonbench.reports.kinds import report_of
from gluonbench.reports.report import CaseRow, Cases, Fact, Report
from gluonbench.results import sides
from gluonbench.results.documents import Check, Document


def render(document: Document) -> str:
    report = report_of(document)
    tests = _tests(document, report)
    properties = [("Outcome", report.headline)]
    properties += [(fact.name, " ".join(fact.lines)) for fact in report.blocks(Fact) if fact.lines]
    properties += [("Warning", text) for text in report.warnings]
    if isinstance(document, Check):
        properties += [(key, f"{old} -> {new}") for key, old, new in sides.differences(document)]

    def count(tag: str) -> str:
        return str(sum(test.find(tag) is not None for test in tests))

    totals = {"tests": str(len(tests)), "failures": count("failure"), "errors": count("error")}
    suite = _element("testsuite", (), name=report.title, skipped=count("skipped"), **totals)
    suite.set("timestamp", printable(document.created))
    suite.append(Element("properties"))
    suite[0].extend(_element("property", name=name, value=value) for name, value in properties)
    suite.extend(tests)
    root = Element("testsuites", totals, name="gluonbench")
    root.append(suite)
    ElementTree.indent(root)
    # In ASCII, so that the declaration holds whatever the encoding of standard output.
    body = ElementTree.tostring(root, encoding="us-ascii").decode()
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{body}\n'


def _tests(document: Document, report: Report) -> list[Element]:
    if not report.blocks(Cases):  # then the whole document is one test
        test = _element("testcase", classname="gluonbench", name=document.kind)
        if document.exit_status or not document.complete:
            lines = terminal.render(report).splitlines()
            test.append(_element("failure", lines, type=document.kind, message=report.headline))
        return [test]
    [cases] = report.blocks(Cases)
    tests, has_failure = [_test(row, cases.lead) for row in cases.rows], any(r.test.fails for r in cases.rows)
    if not document.complete or document.exit_status == 2 or (document.exit_status and not has_failure):
        # Otherwise a run that died early, or measured nothing, would look green.
        message = report.headline if document.complete else "not every case was measured"
        tests.append(_element("testcase", classname="gluonbench", name="complete"))
        tests[-1].append(_element("error", report.warnings, type="incomplete", message=message))
    return tests


def _test(row: CaseRow, lead: str) -> Element:
    own = row.test
    figures = [f"{name}: {cells[lead].text} {cells[lead].note}".strip() for name, cells in row.phases.items()]
    lines = list(filter(None, [f"{row.label}: {row.status}", *figures, *row.remarks, row.command]))
    test = _element("testcase", classname=own.benchmark, name=own.name, time=f"{own.seconds:.6f}")
    message = f"{row.status}: {row.reason}" if row.reason else row.status
    if own.fails or own.is_skipped:
        tag = "failure" if own.fails else "skipped"
        test.append(_element(tag, [message, *lines], type=row.status, message=message))
    else:
        test.append(_element("system-out", lines))
    return test


def _element(tag: str, lines: Sequence[str] = (), **attributes: str) -> Element:
    """Spells out control characters, most of which XML 1.0 cannot hold even as references."""
    element = Element(tag, {key: printable(value) for key, value in attributes.items()})
    element.text = "\n".join(map(printable, lines)) or None
    return element
