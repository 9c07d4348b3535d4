"""Calls written for 1.0.0 still mean the same. The record is never regenerated. Needs no MXNet."""

import pytest

import gluonbench


def test_every_public_name_is_still_public():
    names = {"Benchmark", "Unsupported", "UsageError", "check", "get_mx_ndarray", "model", "run"}
    assert names <= set(gluonbench.__all__)
    assert isinstance(gluonbench.__version__, str)


@pytest.mark.parametrize("name", ["run", "check", "model"])
def test_a_function_keeps_its_parameters(broken_parameters, name):
    announced = ["strict was KEYWORD_ONLY = False, and is KEYWORD_ONLY = True"] if name == "check" else []
    assert broken_parameters(name, getattr(gluonbench, name)) == announced  # in CHANGELOG.md


def test_the_exceptions_keep_their_bases():
    assert issubclass(gluonbench.UsageError, ValueError)
    assert issubclass(gluonbench.Unsupported, Exception)
    assert not issubclass(gluonbench.Unsupported, gluonbench.UsageError)
