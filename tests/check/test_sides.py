"""What a suite states reaches another benchmark that stands in for its own."""

import pytest

from gluonbench import UsageError
from gluonbench.plan.case import Case
from gluonbench.plan.selection import Selection
from gluonbench.plan.sides import SideChoice, match_cases
from gluonbench.suites.lookup.library import Library
from gluonbench.suites.lookup.names import Description

OLD, NEW = Description("Old", {"batch": 32, "hidden": 8}), Description("New", {"batch": 8, "units": 8})


def candidate_for(parameters):
    sides = [SideChoice("baseline"), SideChoice("candidate", op="New")]
    library = Library(lambda source: [OLD, NEW])
    [match] = match_cases([Case.of(OLD, parameters)], sides, Selection(suite="s.yaml"), library, pytest.fail)
    return match.candidate


def test_a_value_that_equals_the_first_benchmarks_default_is_carried_over():
    assert candidate_for({"batch": 32}).all_parameters["batch"] == 32


def test_a_parameter_that_the_other_lacks_is_refused():
    with pytest.raises(UsageError, match="New has no parameter 'hidden'"):
        candidate_for({"hidden": 1024})
