import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gluonbench.cases.expressions import evaluate
from gluonbench.common.errors import UsageError

NAMES = {"n": 4, "layout": "NCHW", "shapes": {"x": [2, 3, 5]}}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("2 * dim(shapes.x, -1) + size(shapes.x) / n", 17.5),
        ("(n,) + shapes.x[1:] + (1,) * 2", (4, 3, 5, 1, 1)),
        ("'big' if 1 < n <= 4 and not layout == 'NHWC' else none", "big"),
        ("ceil(n / 3) ** rank(shapes.x) % 5", 3),
        ("(n and 2, 0 or n, 5000000 ** 2)", (True, True, 25 * 10**12)),
    ],
)
def test_values(text, value):
    assert evaluate(text, NAMES) == value


@pytest.mark.parametrize(
    "text",
    [
        *("__import__('os')", "n.__class__", "shapes.keys()", "lambda: 1", "[n for n in shapes.x]"),
        *("9 ** 9 ** 9", "(10 ** 30) ** 100", "1 << 999999", "'a' * 10 ** 9", "'%999999999d' % 1"),
        *("(1,) * 10 ** 12", "((1,) * 64,) * 64", "size(('a', 10 ** 12))", "1 / 0", "(-1) ** 0.5", "1e999"),
        *("-" * 900 + "1", "(" * 400 + "1" + ")" * 400, "1+" * 600 + "1", "dim(shapes.x, 7)", ""),
        *(
            "shapes.items",
            "max",
            "f'{n}'",
            "b'a'",
            "...",
            "n in shapes.x",
            "n is 4",
            "max(n, key=abs)",
            "n = 1",
        ),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(text):
    with pytest.raises(UsageError):
        evaluate(text, NAMES)


def _joined(parts):
    def join(left, sign, right):
        values = {"+": left[1] + right[1], "-": left[1] - right[1], "*": left[1] * right[1]}
        return f"({left[0]} {sign} {right[0]})", values[sign]

    return st.builds(join, parts, st.sampled_from("+-*"), parts)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.recursive(st.integers(-99, 99).map(lambda n: (str(n), n)), _joined, max_leaves=10))
def test_arithmetic_is_pythons(pair):
    assert evaluate(pair[0], {}) == pair[1]


TOKENS = "n shapes.x layout 0 -1 2.5 99 'a' none ( ) [ ] , : + * ** / % < if else not size( max( dim( ."


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.sampled_from(TOKENS.split()), max_size=7))
def test_any_text_gives_a_small_value_or_a_usage_error(tokens):
    with contextlib.suppress(UsageError):
        assert len(repr(evaluate(" ".join(tokens), NAMES))) < 3000
