"""The catalog against MXNet's own registry of operators."""

import collections
import ctypes

import pytest

from gluonbench.catalog import benchmarks
from gluonbench.worker.runtimes.compat import mx
from gluonbench.worker.timing.hooks import hooks_of

pytestmark = pytest.mark.skipif(mx.__version__ != "1.9.1", reason="coverage is defined by MXNet 1.9.1")

# By the operator's C name, each with its reason.
EXCLUDED = {}


def c_name(name):
    """The name that an operator was registered under, which all its aliases share."""
    handle, found = ctypes.c_void_p(), ctypes.c_char_p()
    mx.base.check_call(mx.base._LIB.NNGetOpHandle(name.encode(), ctypes.byref(handle)))
    strings = [ctypes.POINTER(ctypes.c_char_p)() for _ in range(3)]
    ignored = [ctypes.c_char_p(), ctypes.c_uint(), *strings, ctypes.c_char_p(), ctypes.c_char_p()]
    mx.base.check_call(
        mx.base._LIB.MXSymbolGetAtomicSymbolInfo(handle, *map(ctypes.byref, [found, *ignored]))
    )
    return found.value.decode()


@pytest.fixture(scope="module")
def public():
    """The public names of each distinct operator."""
    names = collections.defaultdict(list)
    for name in mx.operator.get_all_registered_operators():
        if not name.startswith("_"):
            names[c_name(name)].append(f"nd.{name}")
    return dict(names)


@pytest.fixture(scope="module")
def owners():
    """The benchmarks that answer to each name."""
    found = collections.defaultdict(list)
    for name, benchmark in benchmarks().items():
        for known_as in (name, *hooks_of(benchmark).aliases):
            found[known_as].append(name)
    return dict(found)


@pytest.fixture(scope="module")
def covered(public, owners):
    return {operator for operator, names in public.items() if any(name in owners for name in names)}


def test_the_registry_has_247_public_operators(public):
    assert len(public) == 247
    assert sorted(public["Concat"]) == ["nd.Concat", "nd.concat"]


def test_every_operator_is_covered_or_excluded_with_a_reason(public, covered):
    assert sorted(set(public) - covered) == sorted(EXCLUDED)
    assert all(EXCLUDED.values())


def test_at_least_95_percent_are_covered(public, covered):
    assert len(covered) >= 0.95 * len(public)


def test_all_names_of_an_operator_lead_to_one_benchmark(public, owners, covered):
    for operator in sorted(covered):
        reached = {name: owners.get(name) for name in public[operator]}
        assert all(reached.values()), reached
        assert len({benchmark for found in reached.values() for benchmark in found}) == 1, reached


def test_no_name_leads_to_two_benchmarks(owners):
    assert {name: found for name, found in owners.items() if len(found) > 1} == {}


def test_no_benchmark_stands_for_two_operators(public, owners):
    operators = collections.defaultdict(set)
    for operator, names in public.items():
        for name in names:
            for benchmark in owners.get(name, ()):
                operators[benchmark].add(operator)
    assert {benchmark: found for benchmark, found in operators.items() if len(found) > 1} == {}
