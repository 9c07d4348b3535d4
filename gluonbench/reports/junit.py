"""JUnit XML, within the schema of Jenkins' xUnit plugin: a test for each case, and findings fail."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from gluonbench.common import units
from gluonbench.common.text import printable
from gluonbench.reports import check_text, overview
from gluonbench.reports.text import command_text
from gluonbench.results import sides
from gluonbench.results.comparison import OPEN, Comparison
from gluonbench.results.documents import Check, Document
from gluonbench.results.result import Result


def render(document: Document) -> str:
    properties = [*overview.setting(document), *(("Warning", text) for text in overview.warnings(document))]
    if isinstance(document, Check):
        properties[:0] = [
            ("Outcome", check_text.headline(document)[1]),
            ("Compared", check_text.scope(document)),
        ]
        tests = [_comparison(document, label, case) for label, case in overview.ranked(document)]
        properties += [(key, f"{old} -> {new}") for key, old, new in sides.differences(document)]
    else:
        tests = [_result(label, result) for label, result in overview.named_results(document)]
    has_failure = any(test.find("failure") is not None for test in tests)
    if not document.complete or document.exit_status == 2 or (document.exit_status and not has_failure):
        # Otherwise a run that died early, or measured nothing, would look green.
        message = "not every case was measured" if not document.complete else overview.outcome(document)[1]
        tests.append(_element("testcase", classname="gluonbench", name="complete"))
        tests[-1].append(_element("error", overview.warnings(document), type="incomplete", message=message))
    return _document(document, overview.title(document), properties, tests)


def of_outcome(document: Document, title: str, headline: str, lines: Sequence[str]) -> str:
    """One test, for a document that has no cases."""
    test = _element("testcase", classname="gluonbench", name=document.kind)
    if document.exit_status or not document.complete:
        test.append(_element("failure", lines, type=document.kind, message=headline))
    return _document(document, title, [("Outcome", headline)], [test])


def _document(
    document: Document, title: str, properties: Sequence[tuple[str, str]], tests: Sequence[Element]
) -> str:
    def count(tag: str) -> str:
        return str(sum(test.find(tag) is not None for test in tests))

    totals = {"tests": str(len(tests)), "failures": count("failure"), "errors": count("error")}
    suite = _element("testsuite", (), name=title, skipped=count("skipped"), **totals)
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


def _result(label: str, result: Result) -> Element:
    times = [f"{name}: {units.seconds(phase.median_s)}" for name, phase in result.phases.items()]
    tag = "failure" if result.is_finding else None if overview.status_of(result) == "ok" else "skipped"
    seconds = sum(phase.median_s for phase in result.phases.values())
    lines = [label, *times, *result.notes]
    return _test(result, seconds, tag, overview.status_of(result), overview.reason_of(result), lines)


def _comparison(check: Check, label: str, case: Comparison) -> Element:
    ratios = [f"{name} {overview.ratio_text(phase)}" for name, phase in case.phases.items()]
    is_open = case.gate == OPEN or case.verdict == "not comparable"
    tag = "failure" if check.fails(case) else "skipped" if is_open else None
    lines = [
        f"{label}: {check_text.verdict_of(case)}",
        *ratios,
        *check_text.established(case),
        *([f"accepted: {case.accepted}"] if case.accepted else []),
        *case.notes,
        *([command_text(case.command)] if case.command else []),
    ]
    seconds = sum(phase.candidate_s or 0 for phase in case.phases.values())
    doubts = "; ".join(case.doubts.values()) if case.gate == OPEN else None
    reason = doubts or overview.reason_of(case) or ", ".join(ratios)
    return _test(case, seconds, tag, check_text.verdict_of(case), reason, lines)


def _test(
    case: Result | Comparison,
    seconds: float,
    tag: str | None,
    kind: str,
    reason: str | None,
    lines: list[str],
) -> Element:
    name = f"{case.name} {case.id}" if case.name else case.id  # only the id is sure to be unique
    test = _element("testcase", classname=case.benchmark, name=name, time=f"{seconds:.6f}")
    message = f"{kind}: {reason}" if reason else kind
    if tag:
        test.append(_element(tag, [message, *lines], type=kind, message=message))
    else:
        test.append(_element("system-out", lines))
    return test


def _element(tag: str, lines: Sequence[str] = (), **attributes: str) -> Element:
    """XML 1.0 cannot hold most control characters, not even as references."""
    element = Element(tag, {key: printable(value) for key, value in attributes.items()})
    element.text = "\n".join(map(printable, lines)) or None
    return element
