"""Inline code is code in every format, users' backticks stay text, and two sides are told apart."""

import html
import re

import cmarkgfm
import pytest
from cmarkgfm.cmark import Options

from gluonbench import reports
from gluonbench.commands.documents import Check, Run
from gluonbench.results.result import Result

OURS = "saved runs cannot rule out a slowdown; `gluonbench check` would settle it"
THEIRS = "Check failed: `axis` is out of range"


def as_html(document, name):
    if name == "notebook":
        return document._repr_html_()
    if name == "markdown":
        text = reports.render(document, name)
        return cmarkgfm.github_flavored_markdown_to_html(text, Options.CMARK_OPT_UNSAFE)
    return re.sub(r"<script.*", "", reports.render(document, name), flags=re.DOTALL)


@pytest.mark.parametrize("name", ["html", "notebook", "markdown"])
def test_our_inline_code_is_code(name, sample, judged):
    page = as_html(sample("history"), name)
    assert "for <code>git bisect run</code>, in your" in page and "`" not in page
    case = judged("a", "inconclusive", 1.1, doubts={"time": OURS})
    page = as_html(Check(comparisons=[case], warnings=["`check` measures in turns"]), name)
    assert "; <code>gluonbench check</code> would" in page and "<code>check</code> measures" in page
    assert "`" not in page


@pytest.mark.parametrize("name", ["html", "notebook", "markdown"])
def test_users_backticks_stay_text(name):
    failed = Result("a", "`check`", status="failed", reason=THEIRS)
    page = html.unescape(as_html(Run(results=[failed], warnings=["`a`.json is not from `run`"]), name))
    assert all(text in page for text in (THEIRS, "`check`", "`a`.json is not from", "<code>run</code>"))


def test_the_terminal_keeps_both(judged):
    text = repr(Check(comparisons=[judged("a", "inconclusive", 1.1, doubts={"time": OURS}, notes=[THEIRS])]))
    assert OURS in text and THEIRS in text


@pytest.mark.parametrize("name", ["table", "markdown", "html", "svg", "junit"])
@pytest.mark.parametrize(
    ("key", "old", "new", "shown"),
    [
        ("label", "/builds/a-long-name-for-the-tree-before-the-change", "/builds/after", None),
        ("label", "mxnet @ git+file:///mx@1a2b3c4", "mxnet @ git+file:///mx@5d6e7f8", ("1a2b3c4", "5d6e7f8")),
        ("library", "/one/libmxnet.so", "/two/libmxnet.so", None),
        ("library_sha256", "a" * 64, "b" * 64, ("hash " + "a" * 12, "hash " + "b" * 12)),
    ],
)
def test_two_builds_of_one_version_are_told_apart(judged, name, key, old, new, shown):
    alike = {"mxnet": "1.9.1", "label": "current", "library": "/mx/libmxnet.so", "library_sha256": "0" * 64}
    sides = {"baseline_environment": {**alike, key: old}, "environment": {**alike, key: new}}
    text = reports.render(Check(comparisons=[judged("a", "same", 1.0)], **sides), name)
    baseline, candidate = shown or (old, new)
    assert text.index(baseline) < text.index(candidate)
    if name == "markdown":
        assert re.search(rf"- Baseline: .*{baseline}.*\n- Candidate: .*{candidate}", text)


def test_two_versions_need_no_path(mixed_check):
    mixed_check.environment["label"], mixed_check.baseline_environment["label"] = "/new", "/old"
    assert "- Baseline: MXNet 1.6.0 on cpu\n" in reports.render(mixed_check, "markdown")
