"""Flags, a suite file and keyword arguments say the same in the same words."""

import argparse
import functools
import json
import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gluonbench.cases.plan import make_plan
from gluonbench.cases.suites.parameters import read_parameter
from gluonbench.cli import flags
from gluonbench.commands.keywords import options_of
from gluonbench.common.parameters import is_numeric, is_tensor
from gluonbench.options.arguments import Arguments

PARSER = argparse.ArgumentParser()
flags.add(PARSER, options_of("run"))


def spelled(value, *spellings):
    """A value for a keyword, with words for a flag or a file."""
    return st.tuples(st.just(value), st.sampled_from(spellings))


def whole_number(number):
    return spelled(number, str(number), f"{number}.0", f"{number}e0")


def shape(sides):
    crossed = ["x".join(map(str, sides))] if len(sides) > 1 else []
    return spelled(sides, *crossed, str(sides), str(tuple(sides)))


def mapping(entries):
    words = ", ".join(f"{key}: {text}" for key, (_, text) in entries.items())
    return {key: value for key, (value, _) in entries.items()}, f"{{{words}}}"


COUNTS = st.integers(1, 300).flatmap(whole_number)
SHAPES = st.lists(st.integers(1, 300), min_size=1, max_size=4).flatmap(shape)
FRACTIONS = st.sampled_from([(0.5, ".5"), (1e-5, "1e-5"), (1, "1.0"), (0.0, "0")])
TRUTHS = spelled(True, "true", "TRUE", "1") | spelled(False, "False", "0")
SPEC = {
    "shape": SHAPES.filter(lambda pair: len(pair[0]) == 1 or "x" in pair[1]),
    "low": spelled(-1.0, "-1", "-1.0"),
    "seed": COUNTS,
    "grad": spelled(False, "false"),
}
TENSORS = (
    SHAPES
    | COUNTS
    | st.fixed_dictionaries({}, optional=SPEC).filter(bool).map(mapping)
    | spelled({"file": "x.npy"}, "{file: x.npy}", "{file: ./x.npy}")
)
PARAMETERS = {
    "nn.Dense": dict(
        data=TENSORS,
        units=COUNTS,
        use_bias=TRUTHS,
        activation=spelled("relu", "relu", "ReLU") | spelled(None, "none"),
        dtype=spelled(np.float64, "float64"),
    ),
    "nd.dot": dict(lhs=TENSORS, rhs=TENSORS, rhs_initializer=spelled({"low": 0.0}, "{low: 0}")),
    "nn.Conv2D": dict(strides=SHAPES | COUNTS, layout=spelled("NHWC", "NHWC", "nhwc")),
    "nn.Dropout": dict(rate=FRACTIONS),
    "nd.broadcast_axis": dict(size=SHAPES | COUNTS, axis=spelled((0, 2), "0,2", "[0, 2]")),
    "nd.multi_sgd_update": dict(lrs=FRACTIONS | spelled([0.1, 0.2], "[0.1, 0.2]", "0.1,0.2")),
    "nd.slice": dict(step=spelled((None, 2), "(none, 2)", "[None, 2]")),
}


@settings(
    derandomize=True, deadline=None, database=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
@given(st.data())
def test_flags_files_and_keywords_give_the_same_plan(describe, tmp_path, data):
    def plan(**given):
        cases = make_plan(Arguments.of("run", given), describe, pytest.fail).cases
        return [(case.id, json.dumps(case.work.parameters, sort_keys=True)) for case in cases]

    op = data.draw(st.sampled_from(list(PARAMETERS)))
    drawn = data.draw(st.fixed_dictionaries({}, optional=PARAMETERS[op]).filter(bool))
    words = {key: text for key, (_, text) in drawn.items()}
    expected = plan(op=op, set={key: value for key, (value, _) in drawn.items()})

    parsed = PARSER.parse_args(["--op", op, "--set", *map("=".join, words.items())])
    assert plan(**{key: value for key, value in vars(parsed).items() if value is not None}) == expected

    (tmp_path / "x.npy").touch()
    files = {
        "s.yaml": "cases:\n- parameters:\n" + "".join(f"    {key}: {text}\n" for key, text in words.items()),
        "s.json": json.dumps({"cases": [{"parameters": words}]}),
        "s.csv": "\n".join(",".join(map(json.dumps, row)) for row in (words, words.values())),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        assert plan(op=op, suite=tmp_path / name) == expected, text


def stated_types(descriptions):
    """For each numeric parameter of the catalog, its type in the signature of MXNet's operator or block."""
    from gluonbench.worker.runtimes.compat import mx

    for each in descriptions:
        root = mx if each.name.startswith("nd.") else mx.gluon
        found = functools.reduce(lambda owner, name: getattr(owner, name, None), each.name.split("."), root)
        for key, default in each.default_parameters.items():
            stated = re.search(rf"^\s*{key} *: *([^,\n]*)", (found and found.__doc__) or "", re.MULTILINE)
            if stated and is_numeric(default) and not is_tensor(each.default_parameters, key):
                yield each, key, stated[1]


def test_a_suite_takes_what_the_signatures_of_mxnet_take(describe):
    stated = list(stated_types(describe(None)))
    assert len(stated) > 500
    for each, key, kind in stated:
        if re.search("tuple|Shape|list", kind):
            assert read_parameter(each, key, [3, 2]) == (3, 2)
        # The documentation calls these a float and a number, but MXNet parses them as integers.
        is_whole = (each.name, key) in [("nd.random.negative_binomial", "k"), ("nd.linspace", "num")]
        if re.search("float|double|number|scalar", kind) and not is_whole:
            assert read_parameter(each, key, 0.5) == 0.5
