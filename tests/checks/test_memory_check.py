"""The memory of a check's two sides: its conditions, its gaps and its verdicts."""

import dataclasses
import os
import re
import subprocess
import sys
from pathlib import Path

import mxnet as mx
import numpy as np
import pytest

import gluonbench
from gluonbench.commands.planning import planned
from gluonbench.commands.reproducers import script
from gluonbench.judge import comparisons, memory
from gluonbench.measure.pairs import memory as measuring
from gluonbench.options.arguments import Arguments
from gluonbench.results.comparison import MEMORY, Comparison
from gluonbench.results.files import compatibility, storage
from gluonbench.results.samples import NEW_SHAPES, NEW_THREADS, MemoryUse

pytestmark = pytest.mark.skipif(not os.access("/proc/self/clear_refs", os.W_OK), reason="needs /proc")
KIB, MIB = 2**10, 2**20
SIDED = str(Path(__file__).with_name("sided.py"))

# A candidate's sitecustomize.py, which gives four operators a leak each.
LEAKS = """
import threading, numpy as np
vars(np).update(bool=bool)
import mxnet as mx
kept = {}

def leak(name, key, size):
    real = getattr(mx.nd, name)
    def call(data, *others, **named):
        kept.setdefault((name, key(data)), b"x" * size)
        return real(data, *others, **named)
    setattr(mx.nd, name, call)

leak("exp", lambda data: len(kept), 2**11)
leak("sin", lambda data: data.shape, 2**16)
leak("FullyConnected", lambda data: threading.current_thread(), 2**22)
leak("cos", lambda data: 0, 2**16)
"""


def judged(timed=True, **flags):
    """Returns each case's comparison, from its memory alone."""
    seen = []
    with planned(Arguments.of("check", flags), flags) as job:
        case_pairs = [
            dataclasses.replace(each, case=dataclasses.replace(each.case, is_timed=timed))
            for each in job.plan.matches.values()
        ]
        measuring.observe_all(job.targets, case_pairs, job.plan.settings, seen.append)
    found = {}
    for each in seen:
        name = each.id.partition("[")[0]
        found[name] = Comparison(each.id, name, "same")
        comparisons._add_memory(found[name], [each])
    return found


@pytest.mark.skipif(not mx.__version__.startswith("1."), reason="the planted leaks are in mx.nd")
def test_the_screen_finds_each_kind_of_leak_in_cases_that_are_never_timed(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(LEAKS)
    monkeypatch.setattr(measuring, "_MOST_THOROUGH_CASES", 0)
    names = ["nd.exp", "nd.sin", "nn.Dense", "nd.cos", "nn.LayerNorm"]
    found = judged(False, op=names, preset="smoke", candidate_env={"PYTHONPATH": str(tmp_path)})
    assert "growth" in found["nd.exp"].memory.heavier
    assert [list(found[name].memory.heavier) for name in names[1:]] == [[NEW_SHAPES], [NEW_THREADS], [], []]
    assert found["nd.sin"].memory.new_shapes.candidate_bytes == pytest.approx(64 * KIB, rel=0.1)
    assert "each call on a new shape" in memory.reason(found["nd.sin"].memory)
    assert found["nn.LayerNorm"].notes == ["both sides keep more memory after each call from a new thread"]


def test_the_workspace_of_one_case_does_not_hide_that_of_the_next(monkeypatch):
    monkeypatch.setattr(measuring, "_MOST_THOROUGH_CASES", 0)
    found = judged(op=["nd.sort", "nd.argsort"], set={"data": (256, 1024), "run_backward": False})
    # The arrays take 3 MiB at most, and each of four workspaces takes 1 MiB or more.
    assert min(case.memory.peak.candidate_bytes for case in found.values()) > 6 * MIB, found
    assert not any(case.memory.heavier for case in found.values())


def test_a_users_class_is_only_called_as_it_is(tmp_path):
    found = judged(False, load=SIDED, op=["OldCell"])["OldCell"].memory
    assert found.growth.verdict == "same" and found.new_shapes is found.new_threads is found.peak is None


def test_classes_in_this_process_get_their_growth_and_a_note_on_the_peak():
    kept = []

    class Sound(gluonbench.Benchmark):
        default_parameters = {"data": (4, 4), "run_backward": False}

        def build(self):
            self.data = self.tensor("data")

        def forward(self):
            return self.data * 2

    class Leaking(Sound):
        def forward(self):
            kept.append(np.ones(2**16, np.uint8))
            return self.data * 2

    (found,) = judged(baseline=Sound, candidate=Leaking).values()
    assert found.memory.growth.baseline_bytes == 0 and list(found.memory.heavier) == ["growth"]
    assert found.notes[0].startswith("peak memory was not compared") and not found.doubts


LATE_FAILURE = """
import os
from gluonbench import Benchmark

class FailsLate(Benchmark):
    default_parameters = {"data": (4, 4), "run_backward": False}

    def build(self):
        self.data, self.calls = self.tensor("data"), 0

    def forward(self):
        self.calls += 1
        assert self.calls < 10 or "FAILS" not in os.environ
        return self.data * 2
"""


@pytest.mark.parametrize("fails_on_both", [False, True])
def test_only_a_fault_of_the_candidate_alone_leaves_the_memory_open(tmp_path, fails_on_both):
    (tmp_path / "late.py").write_text(LATE_FAILURE)
    sides = {"baseline_env": {"FAILS": 1} if fails_on_both else {}, "candidate_env": {"FAILS": 1}}
    found = judged(load=str(tmp_path / "late.py"), **sides)["FailsLate"]
    assert (MEMORY in found.doubts, bool(found.notes)) == (not fails_on_both, fails_on_both)


@pytest.mark.parametrize(
    ("was", "now", "is_tiny", "verdict"),
    [(0, 2 * KIB, True, "heavier"), (0, 2 * KIB, False, "same"), (KIB, 3 * KIB, True, "same")],
)
def test_a_small_leak_counts_only_where_a_tiny_case_begins_to_have_it(was, now, is_tiny, verdict):
    found = memory.of_sides(*(MemoryUse(None, growth, is_tiny=is_tiny) for growth in (was, now)))
    assert found.growth.verdict == verdict


def test_a_check_without_memory_may_be_resumed_with_it_but_not_joined():
    stored = Path(__file__).parents[1] / "stored_files" / "samples" / "1.1.0"
    checks = (storage.load(path) for path in sorted(stored.glob("*check*.json")))
    earlier = next(each for each in checks if each.settings.get("memory") is False)
    later = dataclasses.replace(earlier, settings={**earlier.settings, "memory": True})
    assert not compatibility.objections("resume", earlier, later).refusals
    assert compatibility.objections("join", earlier, later).refusals
    assert compatibility.objections("resume", later, earlier).refusals


def test_the_script_of_a_finding_shows_the_growth_under_each_condition(tmp_path):
    statements = [
        "ctx, array, kept = mx.cpu(), mx.nd.array, {}",
        "data = array(np.ones((2, 3)))",
        "def forward():\n    kept.setdefault(data.shape, b'x' * 2**20)\n    return [data * 2]",
        "def step():\n    return forward(), {'forward': 1.0}",
    ]
    text = script.composed(
        "case", [statements], "", {}, [MEMORY, NEW_SHAPES, NEW_THREADS], [{"numpy": "1.26.4", "features": []}]
    )
    printed = subprocess.run([sys.executable, "-c", text], capture_output=True, text=True, check=True).stdout
    growth = {words: float(kib) for words, kib in re.findall(r"each call (.*): (.*) KiB", printed)}
    assert growth["on a new shape"] == pytest.approx(1024, rel=0.1)
    assert growth["as it is"] < 32 and growth["from a new thread"] > 1024
