"""The benchmarks of 1.0.0 keep their names, aliases and parameters. The record is never regenerated.

An id names only what differs from the defaults, so a changed default would give old ids to other work.
"""

import pytest


@pytest.fixture(scope="module")
def today(listed):
    return {entry["name"]: entry for entry in listed()}


def test_every_benchmark_keeps_its_name(today, record):
    assert set(record("benchmarks")) - set(today) == set()


def test_every_benchmark_keeps_its_aliases(today, record):
    then = {(name, alias) for name, entry in record("benchmarks").items() for alias in entry["aliases"]}
    assert then - {(name, alias) for name, entry in today.items() for alias in entry["aliases"]} == set()


@pytest.mark.parametrize("key", ["default_parameters", "smoke_parameters"])
def test_every_benchmark_keeps_its_parameters(today, record, lost, key):
    then = {name: entry[key] for name, entry in record("benchmarks").items()}
    assert lost(then, {name: entry[key] for name, entry in today.items()}) == []
