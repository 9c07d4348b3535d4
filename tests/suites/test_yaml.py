import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gluonbench.cases.suites.syntax.problems import Problems
from gluonbench.cases.suites.syntax.yaml_json import parse_yaml


def parsed(text):
    problems = Problems("s.yaml")
    data = parse_yaml(text, problems)
    problems.refuse_if_any()
    return data


@pytest.mark.parametrize(
    "text",
    [
        "- {case: x, reason: slower :( since 1.9}",
        "- {reason: slower (see the log, case: x, max_ratio: 1.2}\n- {reason: faster :), case: y}",
        "{a: (open, b: [c), d], e: ''}",
        "{a: (open, b): ''}",
        "[sad :(, happy :)]",
        "[slower :-( now, faster :-) later]",
        "[a (b, 'c)', &d d, *d, {e: f)}]",
        "[first), second), (third]",
        "a:\t1\t# tabs that do not indent\nb: {c: why?, d: a:b}",
    ],
)
def test_text_reads_as_yaml_says(text):
    assert parsed(text) == yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@settings(derandomize=True, deadline=None, database=None, max_examples=100)
@given(st.lists(st.text("a ()", min_size=1, max_size=5).map(str.strip).filter(bool), max_size=4))
def test_parentheses_never_reach_past_another_key(texts):
    data = {f"k{index}": text for index, text in enumerate(texts)}
    assert parsed("{" + ", ".join(f"{key}: {text}" for key, text in data.items()) + "}") == data


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("[(8, 3), (1, 1, 1), 4]", ["(8, 3)", "(1, 1, 1)", 4]),
        ("{a: open (, b: (8, 3), c: 1e-5}", {"a": "open (", "b": "(8, 3)", "c": 1e-5}),
        ("{a: 2 * max(n, dim(x, 0)), b: 8:30}", {"a": "2 * max(n, dim(x, 0))", "b": "8:30"}),
    ],
)
def test_a_pair_of_parentheses_holds_its_commas(text, data):
    assert parsed(text) == data
