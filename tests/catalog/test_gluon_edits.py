"""The parts of the harness's gluon_edits.py on which its figure depends."""

import ast
import importlib
from pathlib import Path

import pytest

SOURCE = b'''
def helper(x):
    """Unchanged: 1 + 1."""
    assert x > 0
    return x.mean(axis=1, name="n" + "m")

class Base:
    def f(self, a, b):
        if a:
            self.c = a * (b + 0.5)
        return helper(a)

class Child(Base):
    pass
'''


@pytest.fixture
def harness(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks" / "harness")
    return importlib.import_module


def test_each_edit_changes_one_thing_that_computes(harness):
    before = set(ast.unparse(ast.parse(SOURCE)).splitlines())
    edited = [ast.parse(edit.applied(SOURCE)) for edit in harness("one_line_edits").edits_of("f.py", SOURCE)]
    new = [line.strip() for tree in edited for line in ast.unparse(tree).splitlines() if line not in before]
    assert sorted(new) == [
        "if not a:",
        "pass",
        "return x.mean(axis=2, name='n' + 'm')",
        "return x.mean(name='n' + 'm')",
        "return x.sum(axis=1, name='n' + 'm')",
        "self.c = a * (b + 0.25)",
        "self.c = a * (b - 0.5)",
        "self.c = a / (b + 0.5)",
    ]


def test_a_class_reaches_what_its_base_calls(harness):
    reach = harness("one_line_edits").reach_of([SOURCE])
    assert (reach["Child"], reach["helper"]) == ({"Child", "Base", "helper"}, {"helper"})


def test_edits_share_a_copy_only_if_no_benchmark_could_see_both(harness):
    dense, container, loss = (harness("one_line_edits").Edit("f", name, 1, "", 0, 0, "") for name in "DCL")
    chosen = {dense: ["dense"], container: ["container"], loss: ["loss"]}
    uses = {"dense": {"D"}, "container": {"C", "D"}, "loss": {"L"}}
    assert harness("gluon_edits").batches(chosen, uses) == [[dense, loss], [container]]
