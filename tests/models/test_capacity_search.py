"""The search of `capacity`, against a machine whose speeds are made up."""

import contextlib
import csv
import io
import json
import random

import numpy as np
import pytest

from gluonbench import UsageError, reports
from gluonbench.cases.models import inputs
from gluonbench.commands.capacity.search import Search, layouts
from gluonbench.common.errors import CaseError
from gluonbench.options.network import NetworkChoice
from gluonbench.results.capacity import Capacity
from gluonbench.results.files import storage


class MadeUpLoad:
    def __init__(self, each, seconds_of):
        self.each, self.seconds_of, self.latencies_s, self.busy_s = each, seconds_of, [], 0.0

    def run_for(self, seconds):
        until = self.busy_s + seconds * self.each.processes
        while self.busy_s < until:
            self.latencies_s.append(self.seconds_of(self.each, len(self.latencies_s)))
            self.busy_s += self.latencies_s[-1]

    def memory_bytes(self):
        return 2**20 * self.each.processes


def usual(each, call):
    return (0.004 + 0.002 * each.batch) / each.threads**0.8


def searched(limits, seconds_of=usual, given_batch=1):
    found = Capacity(name="net", limits_s=limits, environment={"cores": 2})
    search = Search(found, lambda each: contextlib.nullcontext(MadeUpLoad(each, seconds_of)), given_batch)
    for layout in layouts(2, None, "cpu"):
        search.climb(*layout, [2**power for power in range(11)], may_stop=True)
    search.confirm()
    return found


def test_the_best_has_the_most_samples_within_the_limit_on_enough_calls():
    found = searched({"p99": 0.05})
    best = found.best
    assert (best.batch, best.processes, best.threads, found.exit_status) == (16, 2, 1, 0)
    assert found.variables["OMP_NUM_THREADS"] == "1"
    assert best.samples_per_s == pytest.approx(2 * 16 / 0.036) and best.calls >= 500 and best.was_repeated
    assert max(each.batch for each in found.configurations if each.threads == 1) == 32


def test_rare_slow_calls_that_a_short_trial_misses_are_met_in_confirming():
    def stalling(each, call):
        return 0.2 if each.batch == 16 and call > 80 and call % 25 == 0 else usual(each, call)

    found = searched({"p99": 0.05}, stalling)
    assert found.best.batch != 16
    assert any(each.was_repeated and not each.keeps_limit for each in found.configurations)


def test_a_limit_that_nothing_keeps_exits_1_and_names_the_nearest():
    found = searched({"p99": 0.001})
    assert found.best is None and found.exit_status == 1
    assert "No configuration keeps the limit" in reports.render(found, "table")
    assert "<failure" in reports.render(found, "junit")


def test_a_graph_with_a_fixed_batch_is_served_at_that_batch():
    def fixed(each, call):
        if each.batch != 4:
            raise CaseError("failed", "the shapes do not fit")
        return usual(each, call)

    found = searched({"p50": 1}, fixed, given_batch=4)
    assert found.best.batch == 4 and "could not run with batch 8, 1 process" in reports.render(found, "table")


def test_the_best_never_breaks_its_limit():
    draw = random.Random(0)
    for _ in range(15):
        limits = {f"p{draw.choice([50, 90, 99])}": draw.uniform(0.004, 0.1)}
        best = searched(limits, lambda each, call: usual(each, call) * draw.lognormvariate(0, 0.2)).best
        assert best is None or all(best.latency_s[name] <= most for name, most in limits.items())


@pytest.mark.parametrize("cores", [1, 2, 3, 6, 64])
def test_layouts_stay_within_the_cores_and_can_fill_them(cores):
    used = [processes * threads for processes, threads in layouts(cores, None, "cpu")]
    assert max(used) == cores and min(used) == 1


def test_it_is_saved_and_rendered_in_every_format(tmp_path):
    found = searched({"p99": 0.05})
    (tmp_path / "c.json").write_text(reports.render(found, "json"))
    again = storage.load(tmp_path / "c.json")
    assert again.best == found.best
    rows = list(csv.DictReader(io.StringIO(reports.render(again, "csv"))))
    assert [row["batch"] for row in rows if row["best"] == "true"] == ["16"]
    assert all("queue" in reports.render(again, name) for name in ("table", "markdown", "html"))
    assert "<svg" in reports.render(again, "html") and json.loads(reports.render(again, "github-benchmark"))


@pytest.mark.parametrize(
    ("said", "limits"), [({"P99": "50 ms"}, {"p99": 0.05}), ({"p99.90": "1.5s"}, {"p99.9": 1.5})]
)
def test_limits_are_read(said, limits):
    assert NetworkChoice(latency=said).latency == pytest.approx(limits)


@pytest.mark.parametrize(
    "said", [{"p99": "50"}, {"p100": "5ms"}, {"p0": "5ms"}, {"mean": "5ms"}, {"p99": "0ms"}]
)
def test_a_limit_that_could_be_misread_is_refused(said):
    with pytest.raises(UsageError, match="such as p99=50ms"):
        NetworkChoice(latency=said)


def test_inputs_are_resized_along_their_batch():
    given = inputs.parse_inputs({"steps": np.ones((7, 2, 3)), "lengths": (2,), "table": (5, 5)})
    found = inputs.resized(given, {"steps": 1, "lengths": 0}, batch=9)
    assert found.specs == {"steps": [7, 9, 3], "lengths": [9], "table": [5, 5]}
    assert found.arrays["steps"].shape == (7, 9, 3)
