"""What a suite states reaches another benchmark that stands in for its own."""

import json

import pytest

from gluonbench import UsageError
from gluonbench.cases.plan import make_plan
from gluonbench.common.description import Description
from gluonbench.options.arguments import Arguments

DEFAULTS = {"Old": {"batch": 32, "hidden": 8}, "New": {"batch": 8, "units": 8}}


@pytest.fixture
def candidate_for(tmp_path):
    def describe(source):
        """Only the suite loads the two."""
        return [Description(name, defaults, source) for name, defaults in DEFAULTS.items() if source]

    def candidate(parameters):
        (tmp_path / "cells.py").touch()
        suite = {"load": "cells.py", "cases": [{"benchmark": "Old", "parameters": parameters}]}
        (tmp_path / "suite.json").write_text(json.dumps(suite))
        arguments = Arguments.of("check", {"suite": tmp_path / "suite.json", "candidate_op": "New"})
        [match] = make_plan(arguments, describe, pytest.fail).matches.values()
        return match.candidate.work

    return candidate


def test_a_value_that_equals_the_first_benchmarks_default_is_carried_over(candidate_for):
    work = candidate_for({"batch": 32})
    assert (work.benchmark, work.parameters["batch"]) == ("New", 32)


def test_a_parameter_that_the_other_lacks_is_refused(candidate_for):
    with pytest.raises(UsageError, match="New has no parameter 'hidden'"):
        candidate_for({"hidden": 1024})
